//! What the crates above the engine give it to call.

use peaberry_ir::{Binding, CallCounter, Downcall, Writes};
use peaberry_options::VmOptions;
use peaberry_runtime::body::{Observed, Word};
use peaberry_runtime::code::InlineCache;
use peaberry_runtime::counters::{Counter, ReceiverCounters};
use peaberry_runtime::frame::Frame;
use peaberry_runtime::space::LowBox;
use peaberry_runtime::{BodyRef, ClassRef, Field, Handle, JavaFrame, Method, MethodRef, Mutator, Obj, Throws};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::value::Value;

/// Takes the argument slots of the native method whose frame is on top, and gives the result's.
pub type Entry = unsafe fn(&mut Mutator, *const u64) -> Throws<u64>;

/// As many as both architectures pass in registers.
pub const ROUTINE_ARGUMENTS: usize = 6;
/// Takes one word for each argument, and ignores the rest.
pub type RoutineEntry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64) -> i64;

/// What the VM does itself for a method of the class library.
#[derive(Clone, Copy)]
pub enum Implementation {
    /// The body of a native method, where its types fit.
    Native { fits: fn(&Method) -> bool, entry: Entry },
    /// Both tiers try this before the method. It neither throws nor reaches a safepoint, so compiled code calls it as
    /// plain C.
    Routine { entry: RoutineEntry, writes: Writes },
}

pub struct Builtin {
    /// The method's name, followed by as much of its descriptor as tells overloads apart.
    pub name: &'static str,
    pub implementation: Implementation,
}

/// A class of the boot or platform loader, with builtins of its methods.
pub type ClassBuiltins = (&'static str, &'static [Builtin]);

/// The way to C code.
#[derive(Clone, Copy)]
pub struct NativeInterface {
    /// Finds the function of a native method, and gives what `call` takes.
    pub find: fn(&mut Mutator, MethodRef) -> Throws<usize>,
    /// The method's frame must be on top, with its arguments at the slots.
    pub call: unsafe fn(&mut Mutator, MethodRef, usize, *const u64) -> Throws<u64>,
    /// How compiled code can call through a `NativeEntryPoint`, if it can.
    pub describe: fn(Obj) -> Option<Downcall>,
}

/// All that stands in for the class library's methods.
pub struct Library {
    by_class: FxHashMap<&'static [u8], SmallVec<[&'static [Builtin]; 2]>>,
    pub(crate) c: NativeInterface,
}

impl Library {
    pub fn new(tables: impl IntoIterator<Item = &'static [ClassBuiltins]>, c: NativeInterface) -> Self {
        let mut by_class = FxHashMap::<_, SmallVec<_>>::with_capacity_and_hasher(128, FxBuildHasher);
        for &(class, builtins) in tables.into_iter().flatten() {
            by_class.entry(class.as_bytes()).or_default().push(builtins);
        }
        Self { by_class, c }
    }

    fn find<T>(&self, method: &Method, name: &[u8], choose: impl FnMut(Implementation) -> Option<T>) -> Option<T> {
        let holder = Some(method.holder()).filter(|holder| holder.loader().is_privileged())?;
        let is_named = |builtin: &&Builtin| {
            let rest = builtin.name.as_bytes().strip_prefix(name);
            rest.is_some_and(|rest| method.member.descriptor.starts_with(rest))
        };
        let builtins = self.by_class.get(holder.name.as_bytes())?.iter().copied().flatten();
        builtins.filter(is_named).map(|builtin| builtin.implementation).find_map(choose)
    }

    pub fn has_builtin(&self, method: &Method) -> bool {
        self.native(method, method.name()).is_some()
    }

    /// For a native method that goes by this name.
    pub(crate) fn native(&self, method: &Method, name: &[u8]) -> Option<Entry> {
        self.find(method, name, |found| match found {
            Implementation::Native { fits, entry } => fits(method).then_some(entry),
            Implementation::Routine { .. } => None,
        })
    }

    /// With what it writes.
    pub(crate) fn routine(&self, method: &Method, options: &VmOptions) -> Option<(RoutineEntry, Writes)> {
        self.find(method, method.name(), |found| match found {
            Implementation::Routine { entry, writes } => (!is_disabled(method, options)).then_some((entry, writes)),
            Implementation::Native { .. } => None,
        })
    }
}

/// Whether nothing may stand in for the method.
pub(crate) fn is_disabled(method: &Method, options: &VmOptions) -> bool {
    method.must_run_as_written()
        || !options.intrinsics.are_all_enabled()
            && options.intrinsics.is_disabled(&method.holder().name.to_str_lossy(), &method.name().to_str_lossy())
}

/// How compiled code makes one call.
pub struct CallReport {
    pub caller: BodyRef,
    pub bci: u16,
    pub binding: Binding,
    pub target: Option<MethodRef>,
    /// Why it was not inlined.
    pub refusal: Option<&'static str>,
}

/// An observer that puts code of its own into methods. Without one, both tiers run as if there could be none.
pub trait Probes: Sync {
    /// Asked when the method is translated.
    fn observed(&self, method: &Method) -> Observed;

    /// Carries out an `Op::Observe`. It fails as the call after it would.
    ///
    /// # Safety
    /// `frame` must be the thread's top frame, and have stopped at `probe`.
    unsafe fn reached(&self, thread: &mut Mutator, frame: &Frame, probe: &[Word; 2]) -> Throws<()>;

    /// How compiled code is to count the call at `bci`, on a receiver of that class if it knows.
    fn counter(&self, body: BodyRef, bci: u16, receiver: Option<ClassRef>) -> Option<CallCounter>;

    /// For a call that is being made. Not a safepoint.
    ///
    /// # Safety
    /// `counters` must be what [`Self::counter`] has given.
    unsafe fn counter_of(&self, counters: &ReceiverCounters, receiver: Option<ClassRef>) -> Counter;

    /// Comes before the code can run, once its caches have their first state.
    fn compiled(&self, compilation: u32, calls: &[CallReport], caches: &[LowBox<InlineCache>]);
}

/// What the interpreter tells a debugger, on threads that have its [attention](crate::debug::set_attention) and in
/// methods that it [watches](crate::debug::watch). The frame concerned is on top, and no exception is pending.
pub trait Debugger: Sync {
    fn entered(&self, thread: &mut Mutator, method: MethodRef);

    /// Comes before each instruction. It is no step if the VM has called this code to link something.
    fn reached(&self, thread: &mut Mutator, at: JavaFrame, is_step: bool);

    /// Comes before a field is read, or is given `value`, while any field is watched.
    fn accessing(
        &self,
        thread: &mut Mutator,
        at: JavaFrame,
        field: &'static Field,
        object: Option<Handle>,
        value: Option<Value>,
    );

    fn leaving(&self, thread: &mut Mutator, method: MethodRef, exit: Exit);

    /// This and the next come on every thread, once [exceptions are reported](crate::debug::report_exceptions).
    fn thrown(&self, thread: &mut Mutator, at: JavaFrame, exception: Handle, catcher: Option<JavaFrame>);

    fn caught(&self, thread: &mut Mutator, at: JavaFrame, exception: Handle);
}

/// How a frame ends.
#[derive(Clone, Copy)]
pub enum Exit<'s> {
    Return(Option<Value<'s>>),
    Exception,
    /// The debugger has taken it away.
    Popped,
}
