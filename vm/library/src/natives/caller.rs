//! Who called: the questions that the class library asks about the classes on the stack.

use peaberry_runtime::class::Annotations;
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{ClassRef, Handle, Method, MethodRef, Mutator, Obj, Thread, Throws};
use peaberry_vm::conventions::{METHOD_ACCESSOR, is_intermediary};
use peaberry_vm::known::KnownClass;
use peaberry_vm::objects;

static CONSTRUCTOR_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/ConstructorAccessorImpl");

builtins! {
    "jdk/internal/reflect/Reflection" { "getCallerClass" => caller_class }
    "jdk/internal/misc/VM" { "latestUserDefinedLoader0" => latest_user_defined_loader }
    "java/lang/SecurityManager" { "getClassContext" => class_context }
}

fn methods(thread: &Thread) -> impl Iterator<Item = MethodRef> + use<> {
    Stack::of(thread.as_static()).java_frames().map(|frame| frame.method)
}

fn caller_class(thread: &mut Mutator) -> Throws<Option<ClassRef>> {
    let mut methods = methods(thread).skip(1);
    if methods.next().is_some_and(|asking| !asking.has(Annotations::CALLER_SENSITIVE)) {
        throw!(thread, InternalError, "CallerSensitive annotation expected at frame 1");
    }
    Ok(methods.find(|method| !is_intermediary(method)).map(Method::holder))
}

fn latest_user_defined_loader<'t>(thread: &'t Mutator) -> Option<Obj<'t>> {
    let is_accessor = |class| METHOD_ACCESSOR.is_supertype_of(class) || CONSTRUCTOR_ACCESSOR.is_supertype_of(class);
    let mut classes = methods(thread).map(Method::holder);
    classes.find(|&class| !class.loader().is_privileged() && !is_accessor(class))?.loader().object.get(thread)
}

fn class_context<'s>(thread: &mut Mutator<'s>, _manager: Handle) -> Throws<Handle<'s>> {
    let callers = methods(thread).filter(|method| !is_intermediary(method) && !method.is_native());
    objects::class_array(thread, &callers.map(Method::holder).collect::<Vec<_>>())
}
