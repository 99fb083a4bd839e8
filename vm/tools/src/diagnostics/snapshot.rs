//! What all threads are doing at one moment, and who waits for whom.

use std::sync::atomic::Ordering;

use peaberry_runtime::class::Reference;
use peaberry_runtime::frame::Stack;

use peaberry_runtime::thread::stall::Stalls;
use peaberry_runtime::{Handle, JavaFrame, Mutator, Obj, Thread};
use peaberry_vm::backtrace::is_shown;
use peaberry_vm::known::{KnownClass, KnownField, THREAD};
use peaberry_vm::{java_thread, locks, natives, threads, vm};
use rustc_hash::FxHashMap;

static SYNCHRONIZER: KnownClass = KnownClass::new("java/util/concurrent/locks/AbstractOwnableSynchronizer");
static EXCLUSIVE_OWNER: KnownField<Reference> = SYNCHRONIZER.field("exclusiveOwnerThread");
pub(super) static PARK_BLOCKER: KnownField<Reference> = THREAD.field("parkBlocker");

/// Bits of `Thread.threadStatus`, as JVMTI defines them.
pub const WITH_TIMEOUT: i32 = 0x20;
pub const SLEEPING: i32 = 0x40;
pub const IN_WAIT: i32 = 0x100;
pub const PARKED: i32 = 0x200;
pub const BLOCKED: i32 = 0x400;

/// One platform thread. Its handles belong to the thread that looked.
pub struct Snapshot<'s> {
    pub object: Handle<'s>,
    pub os_id: u32,
    pub status: i32,
    pub is_in_c: bool,
    pub is_suspended: bool,
    pub frames: Vec<JavaFrame>,
    /// With the depth of the frame that has entered each, where that is known.
    pub monitors: Vec<(Option<usize>, Handle<'s>)>,
    /// The object whose monitor the thread is entering or waiting on, or that it has parked for.
    pub awaited: Option<Handle<'s>>,
    /// The thread that holds `awaited`.
    pub owner: Option<Handle<'s>>,
    pub stalls: [Stalls; 2],
}

/// How much to find out, besides what each thread waits for.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub frames: usize,
    pub monitors: bool,
}

impl<'s> Snapshot<'s> {
    /// The threads whose `java.lang.Thread` is `wanted`. A safepoint.
    pub fn take(thread: &mut Mutator<'s>, detail: Detail, wanted: impl Fn(Obj) -> bool) -> Vec<Self> {
        let objects = threads::all(thread);
        thread.stop_the_world(|world| {
            let lockers = world.threads.iter().flat_map(|each| each.with_mounted());
            let owners: FxHashMap<u32, Obj> =
                lockers.filter_map(|each| Some((each.lock_word.get(), each.carrier.get(world)?))).collect();
            let owner_of = |lock: Obj| {
                vm().monitors.owner(world, lock).and_then(|word| owners.get(&word)).map(|&owner| world.handle(owner))
            };
            let objects = objects.iter().map(|object| object.obj(world)).filter(|&object| wanted(object));
            objects
                .filter_map(|object| Some(Self::of(world, java_thread::of(object)?, object, detail, &owner_of)))
                .collect()
        })
    }

    /// One thread, for which the others stop only if the owner of a monitor has to be found. A safepoint.
    pub fn of_one(thread: &mut Mutator<'s>, detail: Detail, id: i64) -> Option<Self> {
        let (object, has_owner) = (threads::with_id(thread, id)?, std::cell::Cell::new(false));
        let owner_of = |lock: Obj| (has_owner.set(vm().monitors.is_owned(lock)), None).1;
        let alone = thread.handshake(
            |thread| java_thread::of(object.obj(thread)),
            |thread, subject| Self::of(thread, subject, object.obj(thread), detail, &owner_of),
        );
        // One that has just been started has not joined the others yet.
        alone
            .filter(|_| !has_owner.get())
            .or_else(|| Self::take(thread, detail, |other| java_thread::id(other) == id).pop())
    }

    fn of(
        thread: &Mutator<'s>,
        subject: &'static Thread,
        object: Obj,
        detail: Detail,
        owner_of: &dyn Fn(Obj) -> Option<Handle<'s>>,
    ) -> Self {
        let (mut frames, mut monitors) = (Vec::new(), Vec::new());
        // A mounted virtual thread's frames lie on top of its carrier's.
        for part in subject.with_mounted() {
            let all = || Stack::of(part).java_frames();
            for (depth, lock) in if detail.monitors { locks::held_by(thread, part) } else { Vec::new() } {
                let shown_depth = |depth| frames.len() + all().take(depth).filter(is_shown).count();
                monitors.push((depth.map(shown_depth), thread.handle(lock)));
            }
            frames.extend(all().filter(is_shown).take(detail.frames - frames.len()));
        }
        frames.iter().for_each(|frame| frame.keep(thread));
        let status = java_thread::status(object);
        let (awaited, owner) = match subject.innermost().awaited.get(thread) {
            Some(lock) => (Some(lock), owner_of(lock)),
            None => {
                let blocker = PARK_BLOCKER.get(object).filter(|_| status & PARKED != 0);
                let synchronizer = blocker.filter(|blocker| SYNCHRONIZER.is_supertype_of(blocker.class()));
                (blocker, synchronizer.and_then(|it| EXCLUSIVE_OWNER.get(it)).map(|owner| thread.handle(owner)))
            }
        };
        let handle = |object| thread.handle(object);
        Self {
            object: handle(object),
            os_id: subject.os_id.load(Ordering::Relaxed),
            status,
            is_suspended: subject.is_suspended(),
            is_in_c: Stack::of(subject.innermost())
                .java_frames()
                .next()
                .is_some_and(|top| natives::is_bound_to_c(top.method)),
            frames,
            monitors,
            awaited: awaited.map(handle),
            owner,
            stalls: [subject.blockings.get(), subject.waits.get()],
        }
    }
}

/// The `java.util.concurrent` locks that some thread holds, each after its owner. Runs a full collection.
pub fn owned_synchronizers<'s>(thread: &mut Mutator<'s>) -> Vec<(Handle<'s>, Handle<'s>)> {
    let (Some(class), mut found) = (SYNCHRONIZER.loaded(), Vec::new()) else { return Vec::new() };
    vm().heap.inspect(thread, |thread, objects| {
        for object in objects.iter() {
            let owner = object.class().is_subtype_of(class).then(|| EXCLUSIVE_OWNER.get(object)).flatten();
            found.extend(owner.map(|owner| (thread.handle(owner), thread.handle(object))));
        }
    });
    found
}

/// The cycles of threads that each wait for a lock of the next. `kinds` has [`BLOCKED`], and perhaps [`PARKED`].
pub fn deadlocks<'a, 's>(thread: &Mutator, threads: &'a [Snapshot<'s>], kinds: i32) -> Vec<Vec<&'a Snapshot<'s>>> {
    let positions: FxHashMap<usize, usize> =
        threads.iter().map(|each| each.object.obj(thread).address()).zip(0..).collect();
    let next = |position: usize| {
        let waiter = &threads[position];
        positions.get(&waiter.owner.filter(|_| waiter.status & kinds != 0)?.obj(thread).address()).copied()
    };
    let (mut visited, mut cycles) = (vec![false; threads.len()], Vec::new());
    for start in 0..threads.len() {
        let is_new = |&position: &usize| !std::mem::replace(&mut visited[position], true);
        let path: Vec<usize> =
            std::iter::successors(Some(start), |&position| next(position)).take_while(is_new).collect();
        let entry = path.last().and_then(|&last| next(last)).and_then(|end| path.iter().position(|&it| it == end));
        cycles.extend(entry.map(|entry| path[entry..].iter().map(|&position| &threads[position]).collect()));
    }
    cycles
}
