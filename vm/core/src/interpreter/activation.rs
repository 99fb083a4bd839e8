//! The interpreter's view of a frame and of its registers.

use peaberry_layout::FRAME_SLOTS;
use peaberry_runtime::body::Word;
use peaberry_runtime::frame::Frame;
use peaberry_runtime::object::Primitive;
use peaberry_runtime::{BodyRef, MethodRef, Mutator, Obj, Thread};

/// Whether `slots` from `start` on lie within the limit of the interpreter's stack.
#[inline(always)]
pub(super) fn has_room(thread: &Thread, start: *const u64, slots: usize) -> bool {
    start.wrapping_add(slots) as usize <= thread.frame_limit.get()
}

/// A frame on the current thread's stack, valid until it is popped.
#[derive(Clone, Copy)]
pub struct Activation(*mut Frame);

impl Activation {
    #[inline(always)]
    pub(super) fn top(thread: &Thread) -> Self {
        Self(thread.top_frame.get())
    }

    /// # Safety
    /// `place` must have room for a frame, above all that is in use, and `caller` must be the top frame.
    #[inline(always)]
    pub(super) unsafe fn push(
        thread: &Thread,
        caller: Self,
        place: *mut u64,
        method: Option<MethodRef>,
        body: Option<BodyRef>,
        registers: *mut u64,
    ) -> Self {
        let frame = Self(place.cast());
        // SAFETY: by the caller's promise.
        unsafe { frame.0.write(Frame::new(caller.0, method, body, registers)) };
        // A sample must not find it half written.
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::Release);
        frame.make_top(thread);
        frame
    }

    #[inline(always)]
    pub(super) fn frame(&self) -> &Frame {
        // SAFETY: the frame has not been popped.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    pub(super) fn make_top(self, thread: &Thread) {
        thread.top_frame.set(self.0);
    }

    #[inline(always)]
    pub(super) fn caller(self) -> Self {
        Self(self.frame().caller)
    }

    #[inline(always)]
    pub(super) fn end(self) -> *mut u64 {
        self.frame().end()
    }

    /// No two frames on a stack have the same.
    pub(super) fn address(self) -> usize {
        self.0.addr()
    }

    pub(super) fn is_marker(self) -> bool {
        self.frame().method().is_none()
    }

    #[inline(always)]
    pub fn method(self) -> MethodRef {
        self.frame().method().expect("the frame is not a marker")
    }

    #[inline(always)]
    pub fn body(self) -> BodyRef {
        self.frame().body().expect("the frame is of an interpreted method")
    }

    #[inline(always)]
    pub(super) fn pc(self) -> *const Word {
        self.frame().pc
    }

    /// Records the instruction being executed. Comes before anything that may walk the stack.
    #[inline(always)]
    pub(super) fn stop_at(self, pc: *const Word) {
        // SAFETY: the frame has not been popped.
        unsafe { (*self.0).pc = pc }
    }

    /// The first local. The operand stack starts at [`Body::stack_base`].
    #[inline(always)]
    pub fn registers(self) -> *mut u64 {
        self.frame().registers
    }

    /// Whether a marker above the frame would lie within the limit of the stack.
    pub fn has_room_for_marker(self, thread: &Thread) -> bool {
        has_room(thread, self.end(), FRAME_SLOTS)
    }

    /// Makes the operand stack safe to scan once its values are no longer what the reference map says.
    pub(super) fn clear_operands(self) {
        let code = self.body();
        // SAFETY: these are the frame's own slots.
        unsafe { self.registers().add(code.stack_base()).write_bytes(0, code.frame_slots as usize - code.stack_base()) }
    }

    /// Removes the top frame without returning from it, and with its monitors still held.
    pub fn pop(self, thread: &Thread) {
        let (registers, arguments) = (self.registers(), self.method().argument_slots as usize);
        self.caller().make_top(thread);
        // The caller's map still takes these for its arguments, of which a method handle may have dropped some.
        // SAFETY: the locals and the frame after them are no longer in use.
        unsafe { registers.write_bytes(0, arguments + FRAME_SLOTS) }
    }
}

/// The registers of a frame whose code is verified, so that each is read as the type that was written.
#[derive(Clone, Copy)]
pub(super) struct Registers(*mut u64);

impl Registers {
    /// # Safety
    /// Only the registers that the frame's instructions name may be used, and only as those instructions do.
    #[inline(always)]
    pub unsafe fn of(frame: Activation) -> Self {
        Self(frame.registers())
    }

    #[inline(always)]
    pub fn slot(self, register: usize) -> *mut u64 {
        // SAFETY: by the promise to `of`.
        unsafe { self.0.add(register) }
    }

    #[inline(always)]
    pub fn object<'t>(self, thread: &'t Mutator, register: usize) -> Option<Obj<'t>> {
        // SAFETY: by the promise to `of`.
        unsafe { Obj::from_bits(thread, self.get(register)) }
    }

    #[inline(always)]
    pub fn get<T: Primitive>(self, register: usize) -> T {
        // SAFETY: by the promise to `of`. A narrow value is in the low half, which comes first.
        unsafe { self.slot(register).cast::<T>().read() }
    }

    #[inline(always)]
    pub fn set(self, register: usize, value: impl SlotValue) {
        // SAFETY: by the promise to `of`.
        unsafe { self.slot(register).write(value.bits()) }
    }
}

pub(super) trait SlotValue: Copy {
    fn bits(self) -> u64;
}

macro_rules! slot_values {
    ($($type:ty => |$value:ident| $bits:expr;)*) => {$(
        impl SlotValue for $type {
            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $bits
            }
        }
    )*};
}

slot_values! {
    i32 => |value| (value as u32).into();
    u32 => |value| value.into();
    i64 => |value| value as u64;
    u64 => |value| value;
    f32 => |value| value.to_bits().into();
    f64 => |value| value.to_bits();
    Option<Obj<'_>> => |value| Obj::to_bits(value);
}
