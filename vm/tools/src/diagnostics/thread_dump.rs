//! Thread dumps, in the form that tools written for HotSpot's can read.

use std::fmt::{
    Write as _, {self},
};

use peaberry_options::VM_NAME;
use peaberry_platform::clock;
use peaberry_runtime::class::Shape;
use peaberry_runtime::{Handle, Mutator};
use peaberry_vm::{describe, java_thread, vm};

use super::snapshot::{
    BLOCKED, Detail, IN_WAIT, PARKED, SLEEPING, Snapshot, WITH_TIMEOUT, {self},
};

/// `<0x00000007d5a3c2f8> (a java.lang.Object)`
fn lock(thread: &Mutator, object: Handle) -> String {
    let (object, class) = (object.obj(thread), object.class());
    let mirrored =
        if class.shape == Shape::Mirror { format!(" for {}", object.mirrored_class()) } else { String::new() };
    format!("<{:#018x}> (a {class}{mirrored})", object.address())
}

fn write_heading(thread: &Mutator, out: &mut String, subject: &Snapshot) -> fmt::Result {
    let (object, status) = (subject.object.obj(thread), subject.status);
    let waiting = if status & WITH_TIMEOUT != 0 { "TIMED_WAITING" } else { "WAITING" };
    let (activity, state, reason) = match () {
        () if status & BLOCKED != 0 => ("waiting for monitor entry", "BLOCKED", " (on object monitor)"),
        () if status & IN_WAIT != 0 => ("in Object.wait()", waiting, " (on object monitor)"),
        () if status & PARKED != 0 => ("waiting on condition", waiting, " (parking)"),
        () if status & SLEEPING != 0 => ("waiting on condition", waiting, " (sleeping)"),
        () => ("runnable", "RUNNABLE", ""),
    };
    let (id, daemon) = (java_thread::id(object), if java_thread::is_daemon(object) { " daemon" } else { "" });
    let cpu = clock::cpu_time(subject.os_id, true).unwrap_or_default().as_secs_f64() * 1e3;
    write!(
        out,
        "\"{}\" #{id}{daemon} prio={} cpu={cpu:.2}ms ",
        java_thread::name_of(object),
        java_thread::priority(object)
    )?;
    writeln!(out, "tid={id:#018x} nid={:#x} {activity}\n   java.lang.Thread.State: {state}{reason}", subject.os_id)
}

fn write_stack(thread: &Mutator, out: &mut String, subject: &Snapshot) -> fmt::Result {
    for (depth, &each) in subject.frames.iter().enumerate() {
        writeln!(out, "\tat {}", describe::frame(each))?;
        if let Some(awaited) = subject.awaited.filter(|_| depth == 0) {
            let verb = match () {
                () if subject.status & IN_WAIT != 0 => "waiting on",
                () if subject.status & PARKED != 0 => "parking to wait for ",
                () => "waiting to lock",
            };
            writeln!(out, "\t- {verb} {}", lock(thread, awaited))?;
        }
        for (_, object) in subject.monitors.iter().filter(|held| held.0 == Some(depth)) {
            writeln!(out, "\t- locked {}", lock(thread, *object))?;
        }
    }
    let mut unplaced = subject.monitors.iter().filter(|held| held.0.is_none());
    unplaced.try_for_each(|(_, object)| writeln!(out, "\t- locked {}", lock(thread, *object)))
}

fn write_deadlock(thread: &Mutator, out: &mut String, cycle: &[&Snapshot]) -> fmt::Result {
    let name = |object: Handle| java_thread::name_of(object.obj(thread));
    writeln!(out, "\nFound one Java-level deadlock:\n=============================")?;
    for (subject, (awaited, owner)) in
        cycle.iter().filter_map(|subject| Some((subject, subject.awaited.zip(subject.owner)?)))
    {
        let what = if subject.status & PARKED != 0 { "for ownable synchronizer" } else { "to lock monitor" };
        writeln!(out, "\"{}\":\n  waiting {what} {},", name(subject.object), lock(thread, awaited))?;
        writeln!(out, "  which is held by \"{}\"\n", name(owner))?;
    }
    writeln!(out, "Java stack information for the threads listed above:\n{}", "=".repeat(51))?;
    for subject in cycle {
        writeln!(out, "\"{}\":", name(subject.object))?;
        write_stack(thread, out, subject)?;
    }
    Ok(())
}

fn write_all(thread: &Mutator, out: &mut String, threads: &[Snapshot]) -> fmt::Result {
    let property = |key| vm().options.property(key).unwrap_or_default().display();
    writeln!(out, "Full thread dump {VM_NAME} ({} {}):", property("java.vm.version"), property("java.vm.info"))?;
    for subject in threads {
        writeln!(out)?;
        write_heading(thread, out, subject)?;
        write_stack(thread, out, subject)?;
    }
    let cycles = snapshot::deadlocks(thread, threads, BLOCKED | PARKED);
    cycles.iter().try_for_each(|cycle| write_deadlock(thread, out, cycle))?;
    match cycles.len() {
        0 => {}
        1 => writeln!(out, "\nFound 1 deadlock.")?,
        count => writeln!(out, "\nFound {count} deadlocks.")?,
    }
    write!(out, "\nHeap\n{}", heap_summary())
}

pub fn heap_summary() -> String {
    let heap = vm().heap.usage();
    let line =
        |name, total: usize, used: usize| format!(" {name} generation total {}K, used {}K\n", total >> 10, used >> 10);
    line("young", heap.young_committed, heap.young_used) + &line("old", heap.old_committed, heap.old_used)
}

/// Every platform thread's stack, with the locks that it holds and awaits. Allocates nothing in the heap.
pub fn text(thread: &mut Mutator) -> String {
    let threads = Snapshot::take(thread, Detail { frames: usize::MAX, monitors: true }, |_| true);
    let mut text = String::new();
    write_all(thread, &mut text, &threads).expect("a string takes any text");
    text
}
