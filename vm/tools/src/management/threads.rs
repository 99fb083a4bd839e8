//! `ThreadMXBean`. A thread is named by its id, and zero stands for the current one.

use std::sync::atomic::{AtomicBool, Ordering};

use peaberry_classfile::BasicType;
use peaberry_library::natives::stack_trace;
use peaberry_platform::clock;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::thread::stall::{ARE_TIMED, Stalls};
use peaberry_runtime::{Handle, Mutator, Obj, Thread, Throws};
use peaberry_vm::known::{KnownClass, OBJECT, THREAD};
use peaberry_vm::value::Value;
use peaberry_vm::{call, java_thread, objects, threads, vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostics::snapshot::{
    BLOCKED, Detail, PARKED, Snapshot, {self},
};

static THREAD_INFO: KnownClass = KnownClass::new("java/lang/management/ThreadInfo");
/// In the state that `ThreadInfo` takes.
const IN_NATIVE: i32 = 0x40_0000;
const SUSPENDED: i32 = 0x10_0000;

/// Both are measured anyway. The class library hides the figures when they are turned off.
static CPU_TIME: AtomicBool = AtomicBool::new(true);
static ALLOCATED_MEMORY: AtomicBool = AtomicBool::new(true);

builtins! {
    "sun/management/VMManagementImpl" {
        "getLiveThreadCount" => |_: &Mutator, _: Obj| threads::counts().live as i32,
        "getDaemonThreadCount" => |_: &Mutator, _: Obj| threads::counts().daemons as i32,
        "getPeakThreadCount" => |_: &Mutator, _: Obj| threads::counts().peak as i32,
        "getTotalThreadCount" => |_: &Mutator, _: Obj| threads::counts().started as i64,
        "isThreadCpuTimeEnabled" => |_: &Mutator, _: Obj| CPU_TIME.load(Ordering::Relaxed),
        "isThreadAllocatedMemoryEnabled" => |_: &Mutator, _: Obj| ALLOCATED_MEMORY.load(Ordering::Relaxed),
        "isThreadContentionMonitoringEnabled" => |_: &Mutator, _: Obj| ARE_TIMED.load(Ordering::Relaxed),
    }
    "sun/management/ThreadImpl" {
        "getThreads" => |thread: &mut Mutator<'s>| objects::array_of(thread, THREAD.get(), &threads::all(thread)),
        "resetPeakThreadCount0" => |_: &Mutator| threads::reset_peak(),
        "setThreadCpuTimeEnabled0" => |_: &Mutator, on: bool| CPU_TIME.store(on, Ordering::Relaxed),
        "setThreadAllocatedMemoryEnabled0" => |_: &Mutator, on: bool| ALLOCATED_MEMORY.store(on, Ordering::Relaxed),
        "setThreadContentionMonitoringEnabled0" => |_: &Mutator, on: bool| ARE_TIMED.store(on, Ordering::Relaxed),
        "resetContentionTimes0" => reset_contention_times,
        "getThreadTotalCpuTime0" => |thread: &mut Mutator, id: i64| cpu_times::<true>(thread, &[id])[0],
        "getThreadUserCpuTime0" => |thread: &mut Mutator, id: i64| cpu_times::<false>(thread, &[id])[0],
        "getThreadAllocatedMemory0" => |thread: &mut Mutator, id: i64| allocations(thread, &[id])[0],
        "getThreadTotalCpuTime1" => |thread: &mut Mutator, ids: Handle, result: Handle| fill(thread, ids, result, cpu_times::<true>),
        "getThreadUserCpuTime1" => |thread: &mut Mutator, ids: Handle, result: Handle| fill(thread, ids, result, cpu_times::<false>),
        "getThreadAllocatedMemory1" => |thread: &mut Mutator, ids: Handle, result: Handle| fill(thread, ids, result, allocations),
        "getTotalThreadAllocatedMemory" => |thread: &mut Mutator| {
            let live = |threads: &[&Thread]| threads.iter().map(|each| each.innermost().allocated_bytes()).sum::<usize>();
            thread.stop_the_world(|world| live(world.threads) + vm().threads.allocated_by_retired()) as i64
        },
        "findMonitorDeadlockedThreads0" => |thread: &mut Mutator<'s>| deadlocked(thread, BLOCKED),
        "findDeadlockedThreads0" => |thread: &mut Mutator<'s>| deadlocked(thread, BLOCKED | PARKED),
        "getThreadInfo1" => |thread: &mut Mutator, ids: Handle, depth: i32, result: Handle| {
            let infos = dump(thread, Some(ids), false, false, depth)?;
            infos.obj(thread).copy_elements(0, result.obj(thread), 0, infos.length().min(result.length()));
            Throws::Ok(())
        },
        "dumpThreads0" => dump,
    }
}

fn longs(array: Obj) -> Vec<i64> {
    array.to_vec::<i64>()
}

/// What `measure` finds in each thread, or -1 where there is none.
fn measure_each(thread: &Mutator, ids: &[i64], measure: impl Fn(&Thread) -> i64) -> Vec<i64> {
    if ids == [0] {
        return vec![measure(thread.platform())];
    }
    let find = |&id| java_thread::of(threads::with_id(thread, id)?.obj(thread));
    ids.iter().map(|id| find(id).map_or(-1, &measure)).collect()
}

fn cpu_times<const WITH_KERNEL: bool>(thread: &mut Mutator, ids: &[i64]) -> Vec<i64> {
    measure_each(thread, ids, |each| {
        clock::cpu_time(each.os_id.load(Ordering::Relaxed), WITH_KERNEL).map_or(0, |time| time.as_nanos() as i64)
    })
}

fn allocations(thread: &mut Mutator, ids: &[i64]) -> Vec<i64> {
    let measure = |thread: &Mutator| measure_each(thread, ids, |each| each.innermost().allocated_bytes() as i64);
    match *ids {
        [0] => measure(thread),
        [id] => {
            let object = threads::with_id(thread, id);
            let bytes = thread.handshake(
                |thread| java_thread::of(object?.obj(thread)),
                |_, each| each.innermost().allocated_bytes() as i64,
            );
            // One that has just been started has not joined the others yet.
            vec![bytes.or_else(|| java_thread::of(object?.obj(thread)).map(|_| 0)).unwrap_or(-1)]
        }
        _ => thread.stop_the_world(|world| measure(world)),
    }
}

fn fill(thread: &mut Mutator, ids: Handle, result: Handle, measure: fn(&mut Mutator, &[i64]) -> Vec<i64>) {
    let values = measure(thread, &longs(ids.obj(thread)));
    result.obj(thread).elements().iter().zip(values).for_each(|(to, value)| to.set(value));
}

fn reset_contention_times(thread: &mut Mutator, id: i64) {
    thread.stop_the_world(|world| {
        let is_meant =
            |each: &&&Thread| id == 0 || each.carrier.get(world).is_some_and(|object| java_thread::id(object) == id);
        for stalls in world.threads.iter().filter(is_meant).flat_map(|each| [&each.blockings, &each.waits]) {
            stalls.restart_clock();
        }
    });
}

fn deadlocked<'s>(thread: &mut Mutator<'s>, kinds: i32) -> Throws<Option<Handle<'s>>> {
    let threads = Snapshot::take(thread, Detail::default(), |_| true);
    let found: Vec<Handle> =
        snapshot::deadlocks(thread, &threads, kinds).concat().iter().map(|each| each.object).collect();
    (!found.is_empty()).then(|| objects::array_of(thread, THREAD.get(), &found)).transpose()
}

/// Without ids, all threads. A negative depth is no limit.
fn dump<'s>(
    thread: &mut Mutator<'s>,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    depth: i32,
) -> Throws<Handle<'s>> {
    let ids = ids.obj(thread).map(longs);
    let synchronizers = if synchronizers { snapshot::owned_synchronizers(thread) } else { Vec::new() };
    let detail = Detail { frames: depth.try_into().unwrap_or(usize::MAX), monitors };
    let threads = match ids.as_deref() {
        Some(&[id]) => Vec::from_iter(Snapshot::of_one(thread, detail, id)),
        Some(ids) => {
            let wanted = FxHashSet::from_iter(ids);
            Snapshot::take(thread, detail, |object| wanted.contains(&java_thread::id(object)))
        }
        None => Snapshot::take(thread, detail, |_| true),
    };
    let ordered: Vec<Option<&Snapshot>> = match ids {
        Some(ids) => {
            let by_id =
                FxHashMap::from_iter(threads.iter().map(|each| (java_thread::id(each.object.obj(thread)), each)));
            ids.iter().map(|id| by_id.get(id).copied()).collect()
        }
        None => threads.iter().map(Some).collect(),
    };
    let class = THREAD_INFO.load(thread)?;
    objects::collect_nullable(thread, class, ordered, |thread, each| {
        each.map(|each| info(thread, each, &synchronizers)).transpose()
    })
}

fn info<'s>(thread: &mut Mutator<'s>, subject: &Snapshot, synchronizers: &[(Handle, Handle)]) -> Throws<Handle<'s>> {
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
    let status =
        subject.status | if subject.is_in_c { IN_NATIVE } else { 0 } | if subject.is_suspended { SUSPENDED } else { 0 };
    let mut arguments = vec![subject.object.into(), status.into(), subject.awaited.into(), subject.owner.into()];
    arguments.extend(subject.stalls.into_iter().flat_map(figures));
    arguments.push(stack_trace::elements(thread, &subject.frames)?.into());
    arguments
        .push(objects::array_of(thread, OBJECT.get(), &Vec::from_iter(monitors.iter().map(|held| held.1)))?.into());
    arguments.push(objects::primitive_array(thread, BasicType::Int, &depths)?.into());
    arguments.push(objects::array_of(thread, OBJECT.get(), &owned)?.into());
    call::construct(thread, THREAD_INFO.get(), DESCRIPTOR, &arguments)
}
