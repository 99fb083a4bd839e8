//! The runtime's own protocol files, built on `loom`, which tries the interleavings and the weak orderings.

mod collector;
#[path = "../../src/protocol/crew.rs"]
mod crew;
#[path = "../../src/protocol/gate.rs"]
mod gate;
#[path = "../../src/protocol/lock.rs"]
mod lock;

use std::sync::atomic::Ordering::{Acquire, Relaxed};

use loom::cell::UnsafeCell;
use loom::sync::{Arc, RwLock};
use loom::thread;
use peaberry_layout::mark::{INFLATED, LISTED, OWNER_SHIFT, TAG_BITS, TAG_MASK, THIN, UNLOCKED};

use self::gate::Gate;
use self::lock::{Entry, Inflated, UNCLAIMED};

mod sync {
    use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

    pub use loom::hint::spin_loop;
    use loom::sync::atomic::{self, fence};
    pub use loom::sync::atomic::{AtomicU32, AtomicU64};

    /// `loom` weakens a sequentially consistent access to acquire and release, but knows that order for fences. A fence
    /// after each such store is how processors give it.
    macro_rules! sequential {
        ($name:ident($type:ty)) => {
            #[derive(Default)]
            pub struct $name(atomic::$name);

            impl $name {
                pub fn load(&self, order: Ordering) -> $type {
                    self.0.load(order)
                }

                pub fn store(&self, value: $type, order: Ordering) {
                    self.0.store(value, order);
                    if order == SeqCst {
                        fence(SeqCst);
                    }
                }
            }
        };
    }
    sequential!(AtomicBool(bool));
    sequential!(AtomicUsize(usize));

    /// For its updates, none of which is sequentially consistent.
    impl std::ops::Deref for AtomicUsize {
        type Target = atomic::AtomicUsize;

        fn deref(&self) -> &Self::Target {
            &self.0
        }
    }

    impl AtomicUsize {
        pub fn new(value: usize) -> Self {
            Self(atomic::AtomicUsize::new(value))
        }
    }

    #[derive(Default)]
    pub struct Mutex<T>(loom::sync::Mutex<T>);

    impl<T> Mutex<T> {
        pub fn new(value: T) -> Self {
            Self(loom::sync::Mutex::new(value))
        }

        pub fn lock(&self) -> loom::sync::MutexGuard<'_, T> {
            self.0.lock().unwrap()
        }
    }

    #[derive(Default)]
    pub struct RawMutex(atomic::AtomicBool);

    impl RawMutex {
        pub fn try_lock(&self) -> bool {
            self.0.compare_exchange(false, true, Acquire, Relaxed).is_ok()
        }

        pub fn lock(&self) {
            while !self.try_lock() {
                spin_loop();
            }
        }

        pub unsafe fn unlock(&self) {
            assert!(self.0.swap(false, Release));
        }
    }
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

/// `loom` fails a model in which two threads could touch this without one access happening before the other.
#[derive(Default)]
struct Guarded(UnsafeCell<u32>);

impl Guarded {
    fn touch(&self) -> u32 {
        // SAFETY: that is what is being checked, before the access.
        self.0.with_mut(|count| unsafe {
            *count += 1;
            *count
        })
    }
}

#[derive(Default)]
struct Stopping {
    gate: Gate,
    requests: RwLock<()>,
    heap: Guarded,
}

impl Stopping {
    fn wait(&self) {
        self.gate.wait(|| (), || self.requests.read());
    }

    fn enter_running(&self) {
        if !self.gate.try_running() {
            self.wait();
        }
    }

    fn stop(&self) {
        let _request = self.requests.write();
        self.gate.close();
        while !self.gate.has_stopped() {
            thread::yield_now();
        }
        self.heap.touch();
        self.gate.open(0);
    }
}

#[test]
fn a_stopped_thread_and_its_requester_never_share_the_heap() {
    check(|| {
        let shared = Arc::new(Stopping::default());
        let mutator = thread::spawn({
            let shared = shared.clone();
            move || {
                shared.enter_running();
                shared.heap.touch();
                if shared.gate.is_closed() {
                    shared.wait();
                }
                shared.heap.touch();
                shared.gate.enter_safe();
                shared.enter_running();
                shared.heap.touch();
                shared.gate.enter_safe();
            }
        });
        shared.stop();
        mutator.join().unwrap();
        assert_eq!(shared.heap.touch(), 5);
    });
}

/// One object, with a monitor for each thread to inflate it with.
struct Locking {
    word: sync::AtomicU32,
    monitors: [Inflated; 2],
    field: Guarded,
}

/// One thread, with how often it has entered a lock that it has listed.
struct Locker<'a> {
    object: &'a Locking,
    index: u32,
    listed: std::cell::Cell<u32>,
}

impl Locker<'_> {
    fn me(&self) -> u32 {
        (self.index + 1) << OWNER_SHIFT | THIN
    }

    fn monitor(&self) -> &Inflated {
        let Locking { word, monitors, .. } = self.object;
        loop {
            let mark = word.load(Acquire);
            if mark & TAG_MASK == INFLATED {
                let monitor = &monitors[(mark >> TAG_BITS) as usize];
                if self.listed.get() > 0 && monitor.owner.load(Relaxed) == UNCLAIMED {
                    monitor.reentries.store(self.listed.take() - 1, Relaxed);
                    monitor.owner.store(self.me(), Relaxed);
                }
                return monitor;
            }
            monitors[self.index as usize].replace(word, mark, self.index);
        }
    }

    fn enter(&self) {
        let (word, list) = (&self.object.word, || self.listed.update(|count| count + 1));
        if !lock::enter_unmarked(word, self.me()) {
            match lock::enter(word, self.me(), 1, || (self.listed.get() > 0).then(list).is_some()) {
                Entry::Done => {}
                Entry::ToBeListed => list(),
                Entry::NeedsMonitor => {
                    while !self.monitor().try_enter(self.me()) {
                        thread::yield_now();
                    }
                }
            }
        }
    }

    fn exit(&self) {
        let Err(mark) = lock::exit_thin(&self.object.word, self.me()) else { return };
        if mark & TAG_MASK == LISTED && (self.listed.get() > 1 || lock::exit_listed(&self.object.word, mark)) {
            return self.listed.update(|count| count - 1);
        }
        let monitor = self.monitor();
        assert_eq!(monitor.owner.load(Relaxed), self.me());
        if !monitor.exit_reentry() {
            monitor.release();
        }
    }
}

/// One thread enters twice and the other once, and either may inflate the lock under the other.
fn contend(hash: u32) {
    check(move || {
        let word = sync::AtomicU32::new(hash << TAG_BITS | UNLOCKED);
        let object = Arc::new(Locking { word, monitors: Default::default(), field: Guarded::default() });
        let locked = |object: &Locking, index, depth| {
            let locker = Locker { object, index, listed: 0.into() };
            (0..depth).for_each(|_| locker.enter());
            for _ in 0..depth {
                object.field.touch();
                locker.exit();
            }
        };
        let other = thread::spawn({
            let object = object.clone();
            move || locked(&object, 1, 1)
        });
        locked(&object, 0, 2);
        other.join().unwrap();
        assert_eq!(object.field.touch(), 4);
        let last = Locker { object: &object, index: 0, listed: 0.into() };
        assert!(last.monitor().try_enter(last.me()), "the lock has not been released");
        assert_eq!(last.monitor().hash.load(Relaxed), hash);
    });
}

#[test]
fn a_thin_lock_excludes_across_its_inflation() {
    contend(0);
}

#[test]
fn a_listed_lock_excludes_across_its_inflation_and_keeps_its_hash() {
    contend(1234);
}
