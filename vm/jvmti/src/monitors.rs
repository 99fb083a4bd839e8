//! Who owns and awaits the monitors of objects.

use peaberry_library::jni::Reference;
use peaberry_runtime::{Handle, Mutator, Thread};
use peaberry_vm::java_thread::Status;
use peaberry_vm::{locks, vm};

use crate::error::Result;
use crate::function::Agent;
use crate::memory::{Out, OutList, field_of};
use crate::subject::{Subject, hidden_frames};

functions! {
    10 GetOwnedMonitorInfo, LIVE, OWNED_MONITOR_INFO => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, out: OutList<Reference>| {
        out.give_objects(owned(thread, subject)?.into_iter().map(|held| held.0))
    };
    153 GetOwnedMonitorStackDepthInfo, LIVE, MONITOR_STACK_DEPTH_INFO => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, out: OutList<Held>| {
        out.give_each(owned(thread, subject)?, |out, (object, depth)| {
            out.set(Held { monitor: Reference::NULL, depth });
            Out::give_object(field_of!(out, Held, monitor), object)
        })
    };
    11 GetCurrentContendedMonitor, LIVE, CONTENDED_MONITOR => |_, thread: &mut Mutator<'s>, subject: Subject<'s>, out: Out<Reference>| {
        let counts = vm().jdk.release.waiting_is_contending || subject.status(thread) == Status::Blocked as i32;
        out.give_object(subject.alive(thread)?.stopped(thread, |thread, part| part.awaited.handle(thread)).flatten().filter(|_| counts))
    };
    59 GetObjectMonitorUsage, LIVE, MONITOR_INFO => usage;
}

/// `jvmtiMonitorStackDepthInfo`
#[repr(C)]
struct Held {
    monitor: Reference,
    depth: i32,
}

/// `jvmtiMonitorUsage`
#[repr(C)]
struct Usage {
    owner: Reference,
    entries: i32,
    entrant_count: i32,
    entrants: *mut Reference,
    waiter_count: i32,
    waiters: *mut Reference,
}

/// Each once, with the depth of the innermost frame that has entered it.
fn owned<'s>(thread: &mut Mutator<'s>, subject: Subject<'s>) -> Result<Vec<(Handle<'s>, i32)>> {
    let found = subject.alive(thread)?.stopped(thread, |thread, part| {
        let (mut all, hidden) = (Vec::<(Handle, i32)>::new(), hidden_frames(part));
        for (depth, object) in locks::held_by(thread, part) {
            if all.iter().all(|known| known.0.obj(thread) != object) {
                all.push((thread.handle(object), depth.map_or(-1, |depth| depth.saturating_sub(hidden) as i32)));
            }
        }
        all
    });
    Ok(found.unwrap_or_default())
}

fn usage(_: Agent, thread: &mut Mutator, object: Handle, out: Out<Usage>) -> Result {
    thread.stop_the_world(|world| {
        let (object, monitors) = (object.obj(world), vm().monitors);
        let (owner, (entries, waiters)) = (monitors.owner(world, object), monitors.usage(world, object));
        let parts = || world.threads.iter().flat_map(|platform| platform.with_mounted());
        let named = |part: &Thread| peaberry_vm::java_thread::owner_of(part).handle(world);
        let is_waiting = |part: &Thread| waiters.iter().any(|waiter| std::ptr::eq(waiter.innermost(), part));
        let counts = |part: &Thread| vm().jdk.release.waiting_is_contending || !is_waiting(part);
        let entrants = parts().filter(|part| part.awaited.get(world) == Some(object) && counts(part));
        Out::set(field_of!(out, Usage, entries), entries as i32);
        Out::give_object(
            field_of!(out, Usage, owner),
            parts().find(|part| Some(part.lock_word.get()) == owner).and_then(named),
        )?;
        OutList { count: field_of!(out, Usage, entrant_count), first: field_of!(out, Usage, entrants) }
            .give_objects(entrants.filter_map(named))?;
        let list = OutList { count: field_of!(out, Usage, waiter_count), first: field_of!(out, Usage, waiters) };
        list.give_objects(waiters.iter().filter_map(|waiter| named(waiter.innermost())))
    })
}
