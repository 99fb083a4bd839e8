//! Calling Java from the VM.

use peaberry_platform::float;
use peaberry_runtime::class::Signature;
use peaberry_runtime::{ClassRef, Handle, MethodRef, Mutator, Throws};
use smallvec::SmallVec;

use crate::known::{KnownClass, KnownMethod, missing};
use crate::value::{FromSlot, Value};
use crate::{exception, objects, vm};

/// Calls exactly `method`. The receiver is the first argument; a static method's class must be initialised.
/// The caller sees to it that each reference is of its parameter's class.
pub fn directly<'s, R: FromSlot<'s>>(thread: &mut Mutator<'s>, method: MethodRef, arguments: &[Value]) -> Throws<R> {
    let slots: usize = arguments.iter().map(|argument| argument.slots()).sum();
    assert!(slots == method.argument_slots as usize && R::fits(method.return_type), "a wrong call of {method}");
    thread.calls_from_vm.update(|count| count + 1);
    // This is the one way from C code into Java.
    let outer_mode = float::Mode::JAVA.enter();
    // SAFETY: the arguments and the result fit the method.
    let outcome = unsafe { (vm().execute)(thread, method, arguments).map(|bits| R::from_slot(thread, bits)) };
    outer_mode.enter_from_java();
    thread.calls_from_vm.update(|count| count - 1);
    outcome
}

/// As [`directly`], but runs the method that the receiver selects (JVMS 5.4.6).
pub fn virtually<'s, R: FromSlot<'s>>(thread: &mut Mutator<'s>, method: MethodRef, arguments: &[Value]) -> Throws<R> {
    let receiver = match arguments.first().filter(|_| !method.is_static()) {
        None => return directly(thread, method, arguments),
        Some(Value::Reference(Some(receiver))) => receiver.class(),
        Some(Value::Mirror(class)) => class.mirror(thread).class(),
        Some(_) => return Err(exception::null_pointer(thread)),
    };
    let selected = receiver.select(method, method.dispatch());
    let selected = selected.ok_or_else(|| exception::interface_not_implemented(thread, receiver, method.holder()))?;
    directly(thread, selected, arguments)
}

/// `new class(arguments)`.
pub fn construct<'s>(
    thread: &mut Mutator<'s>,
    class: ClassRef,
    descriptor: &str,
    arguments: &[Value],
) -> Throws<Handle<'s>> {
    let object = objects::instantiate(thread, class)?;
    run_constructor(thread, object, descriptor, arguments).map(|()| object)
}

pub fn run_constructor(thread: &mut Mutator, object: Handle, descriptor: &str, arguments: &[Value]) -> Throws<()> {
    let class = object.class();
    let Some(constructor) = class.declared_method(Signature::of("<init>", descriptor)) else {
        throw!(thread, NoSuchMethodError, "{class}.<init>{descriptor}");
    };
    let arguments: SmallVec<[Value; 8]> = std::iter::once(object.into()).chain(arguments.iter().copied()).collect();
    directly(thread, constructor, &arguments)
}

impl KnownMethod {
    /// The method, with its class initialised.
    pub fn get(&self, thread: &mut Mutator) -> Throws<MethodRef> {
        let class = self.holder.initialised(thread)?;
        let find = || class.inherited_method(Signature::of(self.name, self.descriptor));
        Ok(self.method.get_or_init(|| find().unwrap_or_else(|| missing(self.holder, self.name))))
    }

    /// Calls the method or, if it is virtual, the receiver's override. The receiver is the first argument.
    pub fn call<'s, R: FromSlot<'s>>(&self, thread: &mut Mutator<'s>, arguments: &[Value]) -> Throws<R> {
        let method = self.get(thread)?;
        virtually(thread, method, arguments)
    }
}

impl KnownClass {
    /// An instance on which no constructor has run.
    pub fn instantiate<'s>(&self, thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
        let class = self.load(thread)?;
        objects::instantiate(thread, class)
    }

    pub fn construct<'s>(&self, thread: &mut Mutator<'s>, descriptor: &str, arguments: &[Value]) -> Throws<Handle<'s>> {
        let class = self.load(thread)?;
        construct(thread, class, descriptor, arguments)
    }
}
