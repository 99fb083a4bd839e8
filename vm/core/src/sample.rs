//! Walking a thread that a signal has interrupted at any instruction. Nothing here locks, allocates or panics.
//!
//! The interpreter's stack is always intact, and so is a run of compiled frames that has called the VM. What is left is
//! the innermost run. In compiled code and in stubs the registers lead to its caller. A routine or other plain C function
//! leaves no trace, so the stack is searched for the address at which it returns, and a guess counts only if every
//! frame from there to the entry stub has the size that its code says.

use peaberry_backend::Stubs;
use peaberry_platform::arch::Context;
use peaberry_runtime::class::MethodKind;
use peaberry_runtime::code::{self, CodeRef, Position, Role};
use peaberry_runtime::frame::Frame;
use peaberry_runtime::{JavaFrame, Thread};

use crate::{compiled, interpreter};

/// How deep a plain C function's frames may be.
const SEARCHED_BYTES: usize = 32 << 10;
const WORD: usize = size_of::<usize>();

/// What a thread was doing for its innermost Java frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Activity {
    /// Running its bytecode, in either tier or in a routine.
    Bytecode,
    /// Entering or leaving its compiled code.
    Linkage,
    /// Finding the target of its call, in a stub.
    Dispatch,
    /// Counting its call for a dispatch profile.
    Counting,
    /// Anything else of the VM's, builtins included.
    Vm,
    /// C code, or waiting.
    Native,
}

#[derive(Clone, Copy)]
pub struct SampledFrame {
    pub frame: JavaFrame,
    /// `None` if it is interpreted or native.
    pub code: Option<CodeRef>,
    pub is_inlined: bool,
}

/// The frames of a thread that is in the VM, as a sample has them.
pub fn frames_of(thread: &Thread) -> impl Iterator<Item = SampledFrame> {
    use peaberry_runtime::frame::{PhysicalFrame, Stack};
    Stack::of(thread).physical_frames().flat_map(|physical| {
        let (plain, compiled) = match physical {
            PhysicalFrame::Interpreted(frame, _) => (frame.java_frame().map(uncompiled), None),
            PhysicalFrame::Compiled(frame) => (None, Some(activations(frame.code, frame.site.position))),
        };
        plain.into_iter().chain(compiled.into_iter().flatten()).filter(is_declared)
    })
}

/// The methods that the VM makes up, such as `linkToNative`, are in no class file, so no profile can name them.
fn is_declared(sampled: &SampledFrame) -> bool {
    let (method, holder) = (sampled.frame.method, sampled.frame.method.holder());
    // The list of those that a redefinition has added has a lock.
    holder.methods.as_ptr_range().contains(&std::ptr::from_ref(method))
        || (holder.is_redefined() && matches!(method.kind(), MethodKind::Bytecode | MethodKind::Deleted))
}

fn uncompiled(frame: JavaFrame) -> SampledFrame {
    SampledFrame { frame, code: None, is_inlined: false }
}

fn activations(code: CodeRef, position: Position) -> impl Iterator<Item = SampledFrame> {
    std::iter::successors(Some(position), move |at| code.map.scopes[at.scope as usize].caller).map(move |at| {
        let frame = JavaFrame::new(code.body(at.scope), at.bci as u16);
        SampledFrame { frame, code: Some(code), is_inlined: at.scope != 0 }
    })
}

/// Shows `visit` the frames, innermost first, for as long as it wants more. `None` if they cannot be found.
///
/// # Safety
/// `thread` must be the innermost part of the calling OS thread, and `context` where a signal has interrupted it.
pub unsafe fn walk(
    thread: &Thread,
    context: &Context,
    mut visit: impl FnMut(SampledFrame) -> bool,
) -> Option<Activity> {
    let visit = |frame| !is_declared(&frame) || visit(frame);
    let mut walk = Walk { stubs: compiled::stubs_if_made(), visit, wants_more: true };
    let is_interpreting = interpreter::addresses().contains(&context.pc());
    let mut activity = match thread.is_running() {
        true if is_interpreting => Activity::Bytecode,
        true => Activity::Vm,
        false => Activity::Native,
    };
    // SAFETY: frames are written before they become the top one, and stay until they have ceased to be.
    let frames = std::iter::successors(unsafe { thread.top_frame.get().as_ref() }, |it| unsafe { it.caller.as_ref() });
    let mut exit_fp = thread.exit_fp.get();
    for (depth, frame) in frames.enumerate() {
        if !walk.wants_more {
            break;
        } else if let Some(method) = frame.method() {
            // The loop stores its place only before a call, but has it in one of its registers.
            let registers = context.integer_registers().filter(|_| depth == 0 && is_interpreting);
            let mut places = registers.chain([frame.pc.addr()]);
            let at = frame.body().map(|body| (body, places.find_map(|pc| body.bci_at_address(pc)).unwrap_or(0)));
            walk.show(uncompiled(JavaFrame { method, at }));
        } else if frame.pc == Frame::COMPILED {
            let earlier = frame.registers.addr();
            // SAFETY: this marker stands for a run. If that has not left through a stub, it is the innermost.
            unsafe {
                if depth == 0 && (exit_fp == 0 || exit_fp == earlier) {
                    activity = walk.innermost_run(thread, context, earlier)?;
                } else if exit_fp != 0 {
                    walk.run(link_at(exit_fp));
                }
            }
            exit_fp = earlier;
        }
    }
    Some(activity)
}

/// A frame pointer points at its caller's, with the return address above.
unsafe fn link_at(frame_pointer: usize) -> [usize; 2] {
    // SAFETY: by the callers' promises.
    unsafe { *(frame_pointer as *const [usize; 2]) }
}

struct Walk<V> {
    stubs: Option<&'static Stubs>,
    visit: V,
    wants_more: bool,
}

impl<V: FnMut(SampledFrame) -> bool> Walk<V> {
    fn show(&mut self, frame: SampledFrame) {
        self.wants_more = self.wants_more && (self.visit)(frame);
    }

    /// The start of the stub that has the address.
    fn stub_at(&self, address: usize) -> Option<usize> {
        self.stubs?.symbols.iter().find(|(_, start, size)| (*start..start + size).contains(&address)).map(|stub| stub.1)
    }

    fn is_entry(&self, stub: usize) -> bool {
        self.stubs.is_some_and(|stubs| stubs.entry == stub)
    }

    /// # Safety
    /// The link must lead to an intact frame of compiled code or of a stub.
    unsafe fn run(&mut self, [mut frame_pointer, mut address]: [usize; 2]) {
        while self.wants_more {
            match code::find(address) {
                Some(code) => {
                    let offset = (address - code.start) as u32;
                    let site = code.map.site(offset).map(|site| site.position);
                    let position = site.unwrap_or_else(|| code.map.places.at(offset - 1).position);
                    activations(code, position).for_each(|frame| self.show(frame));
                }
                None if self.stub_at(address).is_some_and(|stub| !self.is_entry(stub)) => {}
                None => return,
            }
            // SAFETY: the caller of an intact frame is intact.
            [frame_pointer, address] = unsafe { link_at(frame_pointer) };
        }
    }

    /// # Safety
    /// As for [`walk`]. `earlier` is where the run before this one has called the VM, or zero.
    unsafe fn innermost_run(&mut self, thread: &Thread, context: &Context, earlier: usize) -> Option<Activity> {
        let (pc, stubs) = (context.pc(), self.stubs?);
        // SAFETY: Cranelift has made both kinds of code, and `search` has checked what it gives.
        unsafe {
            if let Some(code) = code::find(pc) {
                let place = code.map.places.at((pc - code.start) as u32);
                activations(code, place.position).for_each(|frame| self.show(frame));
                self.run(context.link(pc - code.start));
                return Some(match place.role {
                    Role::Body => Activity::Bytecode,
                    Role::Linkage => Activity::Linkage,
                    Role::Counting => Activity::Counting,
                });
            }
            if let Some(stub) = self.stub_at(pc) {
                if !self.is_entry(stub) {
                    self.run(context.link(pc - stub));
                }
                return Some(match stub {
                    _ if stubs.dispatches(stub) => Activity::Dispatch,
                    _ if stub == stubs.helper(peaberry_backend::Helper::CountReceiver) => Activity::Counting,
                    _ if stub == stubs.helper(peaberry_backend::Helper::FindSupertype) => Activity::Bytecode,
                    _ => Activity::Vm,
                });
            }
            let bottom = context.stack_pointer();
            let mut parts = std::iter::successors(Some(thread), |part| part.parent());
            let top = parts
                .find_map(|part| Some(part.native_stack.get()).filter(|&(low, top)| (low..top).contains(&bottom)))?
                .1;
            // Without a caller, the run has not begun or has ended.
            let Some(link) = self.search(context, if earlier > bottom { top.min(earlier) } else { top }) else {
                return Some(Activity::Vm);
            };
            self.run(link);
            Some(Activity::Bytecode)
        }
    }

    /// The link to the compiled frame that has called a plain C function.
    ///
    /// # Safety
    /// The stack must reach from the context's stack pointer to `top`.
    unsafe fn search(&self, context: &Context, top: usize) -> Option<[usize; 2]> {
        let bottom = context.stack_pointer();
        // SAFETY: by the caller's promise; the word below the stack pointer is mapped too.
        let in_slots = (bottom..top.min(bottom + SEARCHED_BYTES)).step_by(WORD).filter_map(|slot| unsafe {
            let address = *(slot as *const usize);
            Some([Context::frame_of_caller(slot, code::find(address)?.map.frame_size as usize), address])
        });
        let leads_to_entry = |&[mut frame_pointer, address]: &[usize; 2]| {
            while code::find(address).is_some()
                && frame_pointer.is_multiple_of(WORD)
                && (bottom..top - WORD).contains(&frame_pointer)
            {
                // SAFETY: both words are on the stack.
                let [caller, address] = unsafe { link_at(frame_pointer) };
                let calling = code::find(address).filter(|code| code.map.site((address - code.start) as u32).is_some());
                let size = caller.wrapping_sub(frame_pointer + 2 * WORD);
                match (calling, self.stubs) {
                    (Some(code), _) if size == code.map.frame_size as usize => frame_pointer = caller,
                    (None, Some(stubs)) => {
                        return size == stubs.entry_frame_size && self.stub_at(address) == Some(stubs.entry);
                    }
                    _ => break,
                }
            }
            false
        };
        context.link_in_registers().into_iter().chain(in_slots).find(leads_to_entry)
    }
}
