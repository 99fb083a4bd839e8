//! A minor collection in miniature, on the collector's own steps.

use std::sync::atomic::Ordering::Relaxed;

use loom::sync::Arc;
use loom::thread;

use super::crew::{Attendance, Busy, Packets, forward};
use super::sync::{AtomicU64, Mutex};
use super::{Guarded, check};

/// What each object refers to. Two lead to the last, so that workers may race to copy it.
const GRAPH: [&[usize]; 4] = [&[1, 2], &[3], &[3], &[]];
const WORKERS: usize = 2;

struct Collection {
    /// Zero, or one more than the worker that has the copy.
    headers: [AtomicU64; GRAPH.len()],
    copies: [[Guarded; GRAPH.len()]; WORKERS],
    packets: Packets<(usize, usize)>,
    busy: Busy,
    inside: Attendance,
    is_posted: Mutex<bool>,
}

impl Collection {
    fn copy(&self, worker: usize, object: usize, stack: &mut Vec<(usize, usize)>) {
        if self.headers[object].load(Relaxed) == 0 && forward(&self.headers[object], 0, worker as u64 + 1).is_ok() {
            self.copies[worker][object].touch();
            stack.push((worker, object));
        }
    }

    fn work(&self, worker: usize, mut stack: Vec<(usize, usize)>) {
        loop {
            while let Some((maker, object)) = stack.pop() {
                self.copies[maker][object].touch();
                GRAPH[object].iter().for_each(|&referent| self.copy(worker, referent, &mut stack));
                self.packets.share(&mut stack);
            }
            let wait = |is_over: &dyn Fn() -> bool| {
                while !is_over() && self.packets.is_empty() {
                    thread::yield_now();
                }
            };
            match self.packets.take() {
                Some(packet) => stack = packet,
                None if self.busy.rest(wait) => {}
                None => return,
            }
        }
    }
}

#[test]
fn each_object_is_copied_and_scanned_once_whenever_the_helper_comes() {
    check(|| {
        let (headers, copies, packets, inside) = Default::default();
        let collection =
            Arc::new(Collection { headers, copies, packets, inside, busy: Busy::alone(), is_posted: Mutex::new(true) });
        let helper = thread::spawn({
            let collection = collection.clone();
            move || {
                if collection.is_posted.lock().then(|| collection.inside.enter()).is_some() {
                    if collection.busy.join() {
                        collection.work(1, Vec::new());
                    }
                    collection.inside.leave();
                }
            }
        });
        let mut stack = Vec::new();
        collection.copy(0, 0, &mut stack);
        collection.work(0, stack);
        *collection.is_posted.lock() = false;
        while !collection.inside.is_empty() {
            thread::yield_now();
        }
        // Before the join, which would order what the protocol has to.
        for object in 0..GRAPH.len() {
            let maker = collection.headers[object].load(Relaxed) as usize - 1;
            assert_eq!([maker, 1 - maker].map(|worker| collection.copies[worker][object].touch()), [3, 1]);
        }
        assert!(collection.packets.take_all().next().is_none());
        helper.join().unwrap();
    });
}
