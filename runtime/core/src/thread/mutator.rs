//! What a running thread can do with its token: make handles, and end them.

use peaberry_platform::float;

use crate::class::{FieldOf, Reference};
use crate::handle::{Object, Slot};
use crate::root::Global;
use crate::{Class, Handle, Mutator, Obj, Root, Thread};

impl std::ops::Deref for Mutator<'_> {
    type Target = Thread;

    #[inline(always)]
    fn deref(&self) -> &Thread {
        // SAFETY: `Mutator::of` makes every token, at the address of a thread.
        unsafe { &*std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr()) }
    }
}

impl<'s> Mutator<'s> {
    /// The token of a thread whose callers are not Rust, or cannot pass theirs on.
    ///
    /// # Safety
    /// It must be the caller's own thread, and running whenever the token is used. No raw reference from another token
    /// may be used after a safepoint of this one, and the present handle scope must last throughout `'s`.
    #[inline(always)]
    pub unsafe fn of<'t>(thread: &Thread) -> &'t mut Self {
        // SAFETY: the token has no size.
        unsafe { &mut *std::ptr::without_provenance_mut(std::ptr::from_ref(thread).expose_provenance()) }
    }

    #[inline]
    pub fn handle(&self, object: impl Object) -> Handle<'s> {
        self.as_static().handles.push(object.now())
    }

    /// # Safety
    /// As for [`Obj::from_bits`].
    #[inline]
    pub unsafe fn handle_of_bits(&self, bits: u64) -> Option<Handle<'s>> {
        // SAFETY: by the caller's promise.
        unsafe { Obj::from_bits(self, bits) }.map(|object| self.handle(object))
    }

    /// The class's `java.lang.Class`. It keeps the class loaded until the scope ends.
    #[inline]
    pub fn mirror_of(&self, class: &Class) -> Handle<'s> {
        self.handle(class.mirror(self))
    }

    /// Runs `body`, then ends the handles that it made.
    #[inline]
    pub fn scope<R>(&mut self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        let depth = self.handles.depth();
        let result = body(self);
        // SAFETY: `body` knew nothing of its scope's length, so it can have kept no handle of it.
        unsafe { self.handles.truncate(depth) };
        result
    }

    /// `Thread.currentThread()`.
    #[inline]
    pub fn current(&self) -> Option<Obj<'_>> {
        self.current.get(self)
    }

    /// The platform `Thread`.
    #[inline]
    pub fn carrier(&self) -> Option<Obj<'_>> {
        self.carrier.get(self)
    }

    /// Runs `body`, which calls C code, with the stack and the floating-point mode that C code expects. The JDK's own
    /// libraries get Java's mode.
    #[inline]
    pub fn in_c(&mut self, is_jdks_own: bool, mut body: impl FnMut(&mut Self)) {
        let (thread, mode) = (self.as_static(), &self.platform().c_float_mode);
        thread.on_os_stack(|| {
            if is_jdks_own {
                body(self);
                float::Mode::JAVA.enter();
            } else {
                mode.get().enter_from_java();
                body(self);
                thread.note_float_mode_of_c();
            }
        });
    }
}

impl Handle<'_> {
    pub fn element<'s>(self, thread: &Mutator<'s>, index: usize) -> Option<Handle<'s>> {
        self.obj(thread).element(index).map(|object| thread.handle(object))
    }
}

impl Root {
    pub fn handle<'s>(self, thread: &Mutator<'s>) -> Option<Handle<'s>> {
        self.get(thread).map(|object| thread.handle(object))
    }
}

impl Global {
    pub fn handle<'s>(&self, thread: &Mutator<'s>) -> Option<Handle<'s>> {
        self.get(thread).map(|object| thread.handle(object))
    }
}

impl Slot {
    pub fn handle<'s>(&self, thread: &Mutator<'s>) -> Option<Handle<'s>> {
        self.get(thread).map(|object| thread.handle(object))
    }
}

impl FieldOf<Reference> {
    #[inline]
    pub fn handle<'s>(&self, thread: &Mutator<'s>, object: impl Object) -> Option<Handle<'s>> {
        self.get(object.now()).map(|value| thread.handle(value))
    }
}
