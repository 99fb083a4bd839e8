//! Thin, listed and inflated locks all behave as one owner and one count.

use std::time::Duration;

use peaberry_runtime::collection::{Cause, Kind};
use peaberry_runtime::root::{Root, Strength};
use peaberry_runtime::{Mutator, Thread};

use crate::machine::{CLASSES, Machine, field, run};

#[derive(Clone, Copy, Default)]
struct Lock {
    /// The thread's number, and how often it has entered.
    owner: Option<(usize, u32)>,
    hash: Option<i32>,
}

/// Lets one OS thread play several threads, one step at a time.
fn as_thread<R>(thread: &'static Thread, step: impl FnOnce(&mut Mutator) -> R) -> R {
    // SAFETY: the thread is attached and safe between its steps.
    unsafe {
        let result = thread.enter_running().scope(step);
        thread.enter_safe();
        result
    }
}

fn new_root(machine: &Machine, thread: &mut Mutator) -> Root {
    Root::new(Strength::Strong, Some(machine.heap.allocate_instance(thread, CLASSES.node).unwrap().obj(thread)))
}

fn step(
    machine: &Machine,
    thread: &mut Mutator,
    me: usize,
    (root, lock): &mut (Root, Lock),
    random: &mut fastrand::Rng,
) {
    let (monitors, object) = (machine.monitors, root.get(thread).unwrap());
    let entries = lock.owner.filter(|owner| owner.0 == me).map(|owner| owner.1);
    match random.u8(..100) {
        ..35 => {
            // Sometimes more often than the mark word can count.
            for _ in 0..if random.u8(..20) == 0 { 70 } else { 1 } {
                let may_enter = lock.owner.is_none_or(|owner| owner.0 == me);
                assert_eq!(monitors.try_enter(thread, object), may_enter);
                if may_enter {
                    lock.owner.get_or_insert((me, 0)).1 += 1;
                }
            }
        }
        35..85 => {
            let exits = if random.bool() { 1 } else { entries.unwrap_or(1) };
            assert!((0..exits).all(|_| monitors.exit(thread, object).is_ok() == entries.is_some()));
            if let Some(entries) = entries {
                lock.owner = (entries > exits).then(|| (me, entries - exits));
            }
        }
        85..88 => {
            let hash = monitors.identity_hash(thread, object);
            assert_eq!(hash, *lock.hash.get_or_insert(hash));
        }
        88..92 => assert_eq!(monitors.notify(thread, object, random.bool()).is_ok(), entries.is_some()),
        92..95 => {
            let outcome = monitors.wait(thread, thread.handle(object), None, |_| true);
            assert_eq!(outcome.ok(), entries.map(|_| false));
        }
        95..97 if lock.owner.is_none() => (*root, *lock) = (new_root(machine, thread), Lock::default()),
        _ => machine.heap.collect(thread, if random.bool() { Cause::Eden } else { Cause::Requested }),
    }
    assert_eq!(monitors.holds(thread, root.get(thread).unwrap()), lock.owner.is_some_and(|owner| owner.0 == me));
}

#[test]
fn a_monitor_has_one_owner_and_one_hash() {
    for seed in 0..8 {
        let (machine, mut random) = (Machine::new(), fastrand::Rng::with_seed(seed));
        let threads = [(); 3].map(|()| machine.thread());
        // SAFETY: the token is not used.
        threads.iter().for_each(|thread| unsafe { thread.attach(0).enter_safe() });
        let mut locks = [(); 4].map(|()| (as_thread(threads[0], |thread| new_root(&machine, thread)), Lock::default()));
        for _ in 0..3000 {
            let (me, lock) = (random.usize(..threads.len()), random.usize(..locks.len()));
            as_thread(threads[me], |thread| step(&machine, thread, me, &mut locks[lock], &mut random));
        }
        as_thread(threads[0], |thread| machine.heap.collect(thread, Cause::Requested));
        assert!(machine.monitors.inflated() <= locks.iter().filter(|lock| lock.1.owner.is_some()).count());
    }
}

#[test]
fn threads_take_turns_while_their_object_moves() {
    const THREADS: i32 = 3;
    const TURNS: i32 = 200;
    let machine = Machine::new();
    let (heap, monitors) = (&machine.heap, machine.monitors);
    let root = run(machine.thread(), |thread| new_root(&machine, thread));
    let play = move |thread: &mut Mutator, me| {
        let (object, count) = (root.handle(thread).unwrap(), field::<i32>("id"));
        for _ in 0..TURNS {
            monitors.enter(thread, object);
            while count.get(object) % THREADS != me {
                let deadline = std::time::Instant::now() + Duration::from_secs(60);
                assert!(monitors.wait(thread, object, Some(deadline), |_| false).unwrap(), "a notification was lost");
            }
            let before = count.get(object);
            thread.scope(|thread| heap.allocate_array(thread, CLASSES.ints, 5000).map(drop)).unwrap();
            count.set(object, before + 1);
            monitors.notify(thread, object.obj(thread), true).and(monitors.exit(thread, object.obj(thread))).unwrap();
        }
    };
    std::thread::scope(|scope| {
        for (me, thread) in (0..THREADS).map(|me| (me, machine.thread())) {
            scope.spawn(move || run(thread, |thread| play(thread, me)));
        }
    });
    assert_eq!(run(machine.thread(), |thread| field::<i32>("id").get(root.get(thread).unwrap())), THREADS * TURNS);
    assert!(heap.statistics().of(Kind::Young).count > 20);
}
