//! `ThreadMXBean`. A thread is named by its id, and zero stands for the current one.

use std::sync::atomic::{AtomicBool, Ordering};

use peaberry_classfile::BasicType;
use peaberry_library::natives::stack_trace;
use peaberry_platform::clock;
use peaberry_runtime::thread::stall::{ARE_TIMED, Stalls};
use peaberry_runtime::{Handle, Obj, Thread, Throws};
use peaberry_vm::known::{KnownClass, OBJECT, THREAD};
use peaberry_vm::value::Value;
use peaberry_vm::{call, java_thread, objects, threads, vm};
use rustc_hash::FxHashMap;

use crate::diagnostics::snapshot::{
    BLOCKED, Detail, PARKED, Snapshot, {self},
};

static THREAD_INFO: KnownClass = KnownClass::new("java/lang/management/ThreadInfo");
/// In the state that `ThreadInfo` takes.
const IN_NATIVE: i32 = 0x40_0000;

/// Both are measured anyway. The class library hides the figures when they are turned off.
static CPU_TIME: AtomicBool = AtomicBool::new(true);
static ALLOCATED_MEMORY: AtomicBool = AtomicBool::new(true);

builtins! {
    "sun/management/VMManagementImpl" {
        "getLiveThreadCount" => |_: &Thread, _: Obj| threads::counts().live as i32,
        "getDaemonThreadCount" => |_: &Thread, _: Obj| threads::counts().daemons as i32,
        "getPeakThreadCount" => |_: &Thread, _: Obj| threads::counts().peak as i32,
        "getTotalThreadCount" => |_: &Thread, _: Obj| threads::counts().started as i64,
        "isThreadCpuTimeEnabled" => |_: &Thread, _: Obj| CPU_TIME.load(Ordering::Relaxed),
        "isThreadAllocatedMemoryEnabled" => |_: &Thread, _: Obj| ALLOCATED_MEMORY.load(Ordering::Relaxed),
        "isThreadContentionMonitoringEnabled" => |_: &Thread, _: Obj| ARE_TIMED.load(Ordering::Relaxed),
    }
    "sun/management/ThreadImpl" {
        "getThreads" => |thread: &Thread| objects::collect_array(thread, THREAD.get(), threads::all(thread), Ok),
        "resetPeakThreadCount0" => |_: &Thread| threads::reset_peak(),
        "setThreadCpuTimeEnabled0" => |_: &Thread, on: bool| CPU_TIME.store(on, Ordering::Relaxed),
        "setThreadAllocatedMemoryEnabled0" => |_: &Thread, on: bool| ALLOCATED_MEMORY.store(on, Ordering::Relaxed),
        "setThreadContentionMonitoringEnabled0" => |_: &Thread, on: bool| ARE_TIMED.store(on, Ordering::Relaxed),
        "resetContentionTimes0" => reset_contention_times,
        "getThreadTotalCpuTime0" => |thread: &Thread, id: i64| cpu_times::<true>(thread, &[id])[0],
        "getThreadUserCpuTime0" => |thread: &Thread, id: i64| cpu_times::<false>(thread, &[id])[0],
        "getThreadAllocatedMemory0" => |thread: &Thread, id: i64| allocations(thread, &[id])[0],
        "getThreadTotalCpuTime1" => |thread: &Thread, ids: Obj, result: Handle| fill(thread, ids, result, cpu_times::<true>),
        "getThreadUserCpuTime1" => |thread: &Thread, ids: Obj, result: Handle| fill(thread, ids, result, cpu_times::<false>),
        "getThreadAllocatedMemory1" => |thread: &Thread, ids: Obj, result: Handle| fill(thread, ids, result, allocations),
        "getTotalThreadAllocatedMemory" => |thread: &Thread| {
            let live = |threads: &[&Thread]| threads.iter().map(|each| each.innermost().allocated_bytes()).sum::<usize>();
            thread.stop_the_world(|world| live(world.threads) + vm().threads.allocated_by_retired()) as i64
        },
        "findMonitorDeadlockedThreads0" => |thread: &Thread| deadlocked(thread, BLOCKED),
        "findDeadlockedThreads0" => |thread: &Thread| deadlocked(thread, BLOCKED | PARKED),
        "getThreadInfo1" => |thread: &Thread, ids: Obj, depth: i32, result: Handle| {
            let infos = dump(thread, Some(ids), false, false, depth)?;
            infos.obj().copy_elements(0, result.obj(), 0, infos.length().min(result.length()));
            Ok(())
        },
        "dumpThreads0" => dump,
    }
}

fn longs(array: Obj) -> Vec<i64> {
    array.with_elements(|values: &mut [i64]| values.to_vec())
}

/// What `measure` finds in each thread, or -1 where there is none.
fn measure_each(thread: &Thread, ids: &[i64], measure: impl Fn(&Thread) -> i64) -> Vec<i64> {
    if ids == [0] {
        return vec![measure(thread.platform())];
    }
    let objects = threads::all(thread).into_iter().map(Handle::obj);
    let by_id: FxHashMap<i64, Obj> = objects.map(|object| (java_thread::id(object), object)).collect();
    ids.iter().map(|id| by_id.get(id).and_then(|&object| java_thread::of(object)).map_or(-1, &measure)).collect()
}

fn cpu_times<const WITH_KERNEL: bool>(thread: &Thread, ids: &[i64]) -> Vec<i64> {
    measure_each(thread, ids, |each| {
        clock::cpu_time(each.os_id.load(Ordering::Relaxed), WITH_KERNEL).map_or(0, |time| time.as_nanos() as i64)
    })
}

fn allocations(thread: &Thread, ids: &[i64]) -> Vec<i64> {
    let measure = || measure_each(thread, ids, |each| each.innermost().allocated_bytes() as i64);
    match *ids {
        [0] => measure(),
        [id] => {
            let object = threads::all(thread).into_iter().find(|&object| java_thread::id(object.obj()) == id);
            let bytes =
                thread.handshake(|| java_thread::of(object?.obj()), |each| each.innermost().allocated_bytes() as i64);
            // One that has just been started has not joined the others yet.
            vec![bytes.or_else(|| java_thread::of(object?.obj()).map(|_| 0)).unwrap_or(-1)]
        }
        _ => thread.stop_the_world(|_| measure()),
    }
}

fn fill(thread: &Thread, ids: Obj, result: Handle, measure: fn(&Thread, &[i64]) -> Vec<i64>) {
    let values = measure(thread, &longs(ids));
    result.obj().with_elements(|result: &mut [i64]| result.iter_mut().zip(values).for_each(|(to, value)| *to = value));
}

fn reset_contention_times(thread: &Thread, id: i64) {
    thread.stop_the_world(|world| {
        let is_meant =
            |each: &&&Thread| id == 0 || each.carrier.get().is_some_and(|object| java_thread::id(object) == id);
        for stalls in world.threads.iter().filter(is_meant).flat_map(|each| [&each.blockings, &each.waits]) {
            stalls.restart_clock();
        }
    });
}

fn deadlocked(thread: &Thread, kinds: i32) -> Throws<Option<Handle>> {
    let threads = Snapshot::take(thread, Detail::default(), |_| true);
    let found = snapshot::deadlocks(&threads, kinds).concat();
    (!found.is_empty()).then(|| objects::collect_array(thread, THREAD.get(), found, |each| Ok(each.object))).transpose()
}

/// Without ids, all threads. A negative depth is no limit.
fn dump(thread: &Thread, ids: Option<Obj>, monitors: bool, synchronizers: bool, depth: i32) -> Throws<Handle> {
    let ids = ids.map(longs);
    let synchronizers = if synchronizers { snapshot::owned_synchronizers(thread) } else { Vec::new() };
    let detail = Detail { frames: depth.try_into().unwrap_or(usize::MAX), monitors };
    let threads =
        Snapshot::take(thread, detail, |object| ids.as_ref().is_none_or(|ids| ids.contains(&java_thread::id(object))));
    let ordered: Vec<Option<&Snapshot>> = match ids {
        Some(ids) => {
            ids.iter().map(|&id| threads.iter().find(|each| java_thread::id(each.object.obj()) == id)).collect()
        }
        None => threads.iter().map(Some).collect(),
    };
    objects::collect_array(thread, THREAD_INFO.load(thread)?, ordered, |each| {
        each.map(|each| info(thread, each, &synchronizers)).transpose()
    })
}

fn info(thread: &Thread, subject: &Snapshot, synchronizers: &[(Handle, Handle)]) -> Throws<Handle> {
    const DESCRIPTOR: &str = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ[Ljava/lang/StackTraceElement;\
                              [Ljava/lang/Object;[I[Ljava/lang/Object;)V";
    let figures = |Stalls { count, time }| {
        let milliseconds = if ARE_TIMED.load(Ordering::Relaxed) { time.as_millis() as i64 } else { -1 };
        [count as i64, milliseconds].map(Value::from)
    };
    let is_in_frames = |held: &&(Option<usize>, Handle)| held.0.is_none_or(|depth| depth < subject.frames.len());
    let monitors: Vec<_> = subject.monitors.iter().filter(is_in_frames).collect();
    let depths: Vec<i32> = monitors.iter().map(|held| held.0.map_or(-1, |depth| depth as i32)).collect();
    let owned: Vec<Handle> = synchronizers.iter().filter(|pair| pair.0 == subject.object).map(|pair| pair.1).collect();
    let status = subject.status | if subject.is_in_c { IN_NATIVE } else { 0 };
    let mut arguments = vec![subject.object.into(), status.into(), subject.awaited.into(), subject.owner.into()];
    arguments.extend(subject.stalls.into_iter().flat_map(figures));
    arguments.push(stack_trace::elements(thread, &subject.frames)?.into());
    arguments.push(objects::collect_array(thread, OBJECT.get(), monitors, |held| Ok(held.1))?.into());
    arguments.push(objects::primitive_array(thread, BasicType::Int, &depths)?.into());
    arguments.push(objects::collect_array(thread, OBJECT.get(), owned, Ok)?.into());
    call::construct(thread, THREAD_INFO.get(), DESCRIPTOR, &arguments)
}
