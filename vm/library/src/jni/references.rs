//! Local, global and weak references.

use jni_sys::{JNI_ERR, JNI_OK, jobjectRefType};
use peaberry_runtime::class::Shape;
use peaberry_runtime::handle::Slot;
use peaberry_runtime::root::{
    Strength, {self},
};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Root, Throws};
use peaberry_vm::known::OBJECT;
use peaberry_vm::{exception, vm};

use super::Env;

/// A `jobject`: null, or the address of a slot with its kind in the low bits. Only C code and this module make one,
/// and only a running thread reads one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Reference(usize);

const GLOBAL: usize = 1;
const WEAK: usize = 2;
const KIND: usize = GLOBAL | WEAK;

impl Reference {
    pub const NULL: Self = Self(0);

    /// A reference in the C code's present frame.
    #[inline]
    pub fn local(thread: &Mutator, object: Option<Obj>) -> Self {
        Self(object.map_or(0, |object| thread.handles.insert(object, thread.local_frame.get()) as usize))
    }

    /// A reference that ends with the VM's present handle scope.
    #[inline]
    pub fn argument(thread: &Mutator, object: Option<Obj>) -> Self {
        Self(object.map_or(0, |object| thread.handle(object).as_slot() as usize))
    }

    /// # Safety
    /// `bits` must be a `jobject` that C code has passed.
    #[inline]
    pub unsafe fn from_bits(bits: u64) -> Self {
        Self(bits as usize)
    }

    #[inline]
    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    fn slot(self) -> Option<&'static Slot> {
        // SAFETY: C code only passes references that are still valid.
        unsafe { ((self.0 & !KIND) as *const Slot).as_ref() }
    }

    #[inline]
    pub fn get<'t>(self, thread: &'t Mutator) -> Option<Obj<'t>> {
        self.slot()?.get(thread)
    }

    /// A new handle, because the collector may clear a weak reference at any safepoint.
    #[inline]
    pub fn handle<'s>(self, thread: &Mutator<'s>) -> Option<Handle<'s>> {
        self.get(thread).map(|object| thread.handle(object))
    }

    #[inline]
    pub fn non_null<'s>(self, thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
        self.handle(thread).ok_or_else(|| exception::null_pointer(thread))
    }

    pub fn mirrored_class(self, thread: &Mutator) -> Option<ClassRef> {
        self.get(thread).filter(|mirror| mirror.class().shape == Shape::Mirror).map(Obj::mirrored_class)
    }

    /// The class that a `jclass` stands for.
    pub fn class(self, thread: &mut Mutator) -> Throws<ClassRef> {
        self.mirrored_class(thread).ok_or_else(|| exception::null_pointer(thread))
    }

    /// The root behind a global or weak reference.
    pub fn as_root(self) -> Option<Root> {
        // SAFETY: the kind says that the slot is a root's.
        (self.0 & KIND != 0).then(|| unsafe { Root::from_address(self.0 & !KIND) })
    }

    /// What kind of reference this is, whatever its bits; `JNIInvalidRefType` if it is none, or one that has ended.
    pub fn verified_kind(self, thread: &Mutator) -> jobjectRefType {
        let address = self.0 & !KIND;
        match self.0 & KIND {
            0 if thread.handles.has_at(address) => jobjectRefType::JNILocalRefType,
            GLOBAL if root::exists_at(address, Strength::Strong) && self.get(thread).is_some() => {
                jobjectRefType::JNIGlobalRefType
            }
            WEAK if root::exists_at(address, Strength::Weak) => jobjectRefType::JNIWeakGlobalRefType,
            _ => jobjectRefType::JNIInvalidRefType,
        }
    }

    fn root(self, thread: &Mutator, strength: Strength, kind: usize) -> Self {
        Self(self.get(thread).map_or(0, |object| Root::new(strength, Some(object)).address() | kind))
    }
}

pub(super) extern "C" fn push_local_frame(env: Env, capacity: i32) -> i32 {
    if ensure_local_capacity(env, capacity) != JNI_OK {
        return JNI_ERR;
    }
    env.run(|thread| {
        // This handle makes the frame start later than the one around it, even if that is empty.
        thread.mirror_of(OBJECT.get());
        let outer = thread.local_frame.replace(thread.handles.depth());
        let mut frames = thread.unfinished().local_frames.borrow_mut();
        let in_force = frames.partition_point(|frame| frame.1 <= outer);
        frames.truncate(in_force);
        frames.push((outer, thread.handles.depth()));
        JNI_OK
    })
}

pub(super) extern "C" fn pop_local_frame(env: Env, result: Reference) -> Reference {
    env.run(|thread| {
        let (result, start) = (result.get(thread), thread.local_frame.get());
        let mut frames = thread.unfinished().local_frames.borrow_mut();
        let in_force = frames.partition_point(|frame| frame.1 <= start);
        frames.truncate(in_force);
        if let Some((outer, _)) = frames.pop_if(|frame| frame.1 == start) {
            // SAFETY: only C code has made handles since it pushed the frame.
            unsafe { thread.handles.truncate(start - 1) };
            thread.local_frame.set(outer);
        }
        Reference::local(thread, result)
    })
}

/// As on HotSpot, asking for too many fails, but making them does not.
pub(super) extern "C" fn ensure_local_capacity(_: Env, capacity: i32) -> i32 {
    if (0..=vm().options.max_jni_local_capacity).contains(&capacity) { JNI_OK } else { JNI_ERR }
}

pub(super) extern "C" fn new_local(env: Env, reference: Reference) -> Reference {
    env.run(|thread| Reference::local(thread, reference.get(thread)))
}

pub(super) extern "C" fn delete_local(env: Env, reference: Reference) {
    if let Some(slot) = reference.slot().filter(|_| reference.0 & KIND == 0) {
        // SAFETY: C code has no further use for it.
        env.run(|thread| unsafe { thread.handles.delete(slot, thread.local_frame.get()) });
    }
}

pub(super) extern "C" fn new_global(env: Env, reference: Reference) -> Reference {
    env.run(|thread| reference.root(thread, Strength::Strong, GLOBAL))
}

pub(super) extern "C" fn new_weak_global(env: Env, reference: Reference) -> Reference {
    env.run(|thread| reference.root(thread, Strength::Weak, WEAK))
}

pub(super) extern "C" fn delete_global(env: Env, reference: Reference) {
    if let Some(root) = reference.as_root() {
        // SAFETY: C code has no further use for it.
        env.run(|_| unsafe { root.release() });
    }
}

pub(super) extern "C" fn is_same_object(env: Env, first: Reference, second: Reference) -> bool {
    env.run(|thread| first.get(thread) == second.get(thread))
}

pub(super) extern "C" fn kind(_: Env, reference: Reference) -> jobjectRefType {
    match reference.0 & KIND {
        GLOBAL => jobjectRefType::JNIGlobalRefType,
        WEAK => jobjectRefType::JNIWeakGlobalRefType,
        _ if reference.0 == 0 => jobjectRefType::JNIInvalidRefType,
        _ => jobjectRefType::JNILocalRefType,
    }
}
