//! A stopped thread takes no step, and a handshake stops no other.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

use peaberry_runtime::thread::Threads;
use peaberry_runtime::{Mutator, Thread};

use crate::machine::run;

const WORKERS: usize = 3;

/// Gives `body` workers that count their steps, and that poll or block between them.
fn with_workers(seed: u64, body: impl FnOnce(&mut Mutator, [&'static Thread; WORKERS], &[AtomicU64; WORKERS])) {
    let set: &Threads = Box::leak(Box::default());
    let [own, workers @ ..] = [(); WORKERS + 1].map(|()| Thread::new(set, 1 << 12).unwrap());
    let (steps, is_over) = (<[AtomicU64; WORKERS]>::default(), AtomicBool::new(false));
    let work = |thread: &mut Mutator, me: usize| {
        let mut random = fastrand::Rng::with_seed(seed * 10 + me as u64);
        while !is_over.load(SeqCst) {
            steps[me].fetch_add(1, SeqCst);
            if random.u8(..8) == 0 { thread.blocked(std::thread::yield_now) } else { thread.poll() }
        }
    };
    std::thread::scope(|scope| {
        (0..WORKERS).for_each(|me| _ = scope.spawn(move || run(workers[me], |thread| work(thread, me))));
        while steps.iter().any(|steps| steps.load(SeqCst) == 0) {
            std::thread::yield_now();
        }
        run(own, |thread| body(thread, workers, &steps));
        is_over.store(true, SeqCst);
    });
}

fn read(steps: &[AtomicU64; WORKERS]) -> [u64; WORKERS] {
    steps.each_ref().map(|steps| steps.load(SeqCst))
}

#[test]
fn no_thread_runs_while_the_world_is_stopped() {
    with_workers(1, |thread, _, steps| {
        for _ in 0..200 {
            let (attached, before, after) = thread.stop_the_world(|world| {
                let before = read(steps);
                std::thread::yield_now();
                (world.threads.len(), before, read(steps))
            });
            assert_eq!((attached, before), (WORKERS + 1, after));
            thread.blocked(std::thread::yield_now);
        }
    });
}

#[test]
fn a_handshake_stops_one_thread_and_lets_the_others_run() {
    with_workers(2, |thread, workers, steps| {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..60 {
            // A worker that the last handshake stopped may have yet to wake, and that takes the lock.
            let earlier = read(steps);
            thread.blocked(|| await_steps(steps, earlier, None));
            let chosen = random.usize(..WORKERS);
            let seen = thread.handshake(
                |_| Some(workers[chosen]),
                |_, _| {
                    let before = read(steps);
                    await_steps(steps, before, Some(chosen));
                    read(steps)[chosen] - before[chosen]
                },
            );
            assert_eq!(seen, Some(0));
        }
    });
}

fn await_steps(steps: &[AtomicU64; WORKERS], since: [u64; WORKERS], except: Option<usize>) {
    while (0..WORKERS).any(|each| Some(each) != except && read(steps)[each] == since[each]) {
        std::thread::yield_now();
    }
}

#[test]
fn there_is_no_handshake_with_a_thread_that_is_not_attached() {
    let set: &Threads = Box::leak(Box::default());
    let [own, absent] = [(); 2].map(|()| Thread::new(set, 1 << 12).unwrap());
    run(own, |thread| {
        assert_eq!(thread.handshake(|_| Some(absent), |_, _| ()), None);
        assert_eq!(thread.handshake(|_| Some(own), |_, _| ()), Some(()));
    });
}
