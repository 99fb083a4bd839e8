//! What each instruction asks of the field or method that it has resolved (JVMS chapter 6, "Linking Exceptions").

use peaberry_classfile::{InvokeKind, access, descriptor};
use peaberry_runtime::call_site::CallSite;
use peaberry_runtime::class::{Dispatch, PoolRef, Selection, Signature};
use peaberry_runtime::{BodyRef, ClassRef, Field, MethodRef, Mutator, Throws};

use super::members::as_named;
use super::{pool_class, pool_field, pool_method};
use crate::Exception;
use crate::exception::Failure;

/// From this class file version on, only an initialisation method may write a final field.
const STRICT_FINAL_VERSION: u16 = 53;

pub enum Binding {
    Direct(MethodRef),
    /// The receiver's class decides.
    Dispatched(CallSite),
}

pub fn field_for_instruction(
    thread: &mut Mutator,
    body: BodyRef,
    index: u16,
    is_static: bool,
    is_put: bool,
) -> Throws<&'static Field> {
    let (method, pool) = (body.method, body.pool);
    let (accessor, field) = (method.holder(), pool_field(thread, pool, index)?);
    let (kind, initialiser) = if is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
    let name = || {
        let class = pool.constants().member(index).and_then(|member| pool.class(member.class_index));
        format!("{}.{}", class.unwrap_or(field.holder()), field.name())
    };
    if field.is_static() != is_static {
        throw!(thread, IncompatibleClassChangeError, "Expected {kind} field {}", name());
    } else if !is_put || !field.is(access::FINAL) {
        return Ok(field);
    }
    let culprit = if field.holder() != accessor {
        format!("class ({accessor}) than the field's declaring class")
    } else if method.name() != initialiser && pool.file().major_version >= STRICT_FINAL_VERSION {
        format!("method ({}) than the initializer method {initialiser} ", method.name())
    } else {
        return Ok(field);
    };
    throw!(thread, IllegalAccessError, "Update to {kind} final field {} attempted from a different {culprit}", name())
}

/// The class that an invoke instruction names, and the method that it resolves to.
pub fn method_for_instruction(
    thread: &mut Mutator,
    pool: PoolRef,
    kind: InvokeKind,
    index: u16,
) -> Throws<(ClassRef, MethodRef)> {
    let member = pool.constants().member(index).expect("the entry is a method");
    let named = pool_class(thread, pool, member.class_index)?;
    if matches!(kind, InvokeKind::Static | InvokeKind::Special) && member.is_interface != named.is_interface() {
        let method = as_named(named, Signature::new(member.name, member.descriptor));
        let tag = if named.is_interface() { "InterfaceMethodref" } else { "Methodref" };
        throw!(thread, IncompatibleClassChangeError, "Method '{method}' must be {tag} constant");
    }
    Ok((named, pool_method(thread, pool, index)?))
}

/// Decides how a call finds its target. It loads and initialises nothing, and is not a safepoint.
pub fn bind(caller: ClassRef, kind: InvokeKind, named: ClassRef, resolved: MethodRef) -> Result<Binding, Failure> {
    check_static(kind == InvokeKind::Static, named, resolved)?;
    Ok(match kind {
        InvokeKind::Static | InvokeKind::Dynamic => Binding::Direct(resolved),
        InvokeKind::Special => bind_special(caller, named, resolved)?,
        InvokeKind::Interface => Binding::Dispatched(CallSite::new(resolved, resolved.dispatch(), Some(named))),
        InvokeKind::Virtual => match named.virtual_dispatch(resolved) {
            Dispatch::Direct => Binding::Direct(resolved),
            dispatch => Binding::Dispatched(CallSite::new(resolved, dispatch, None)),
        },
    })
}

/// A call must expect a static method exactly if it has resolved to one.
pub fn check_static(is_expected: bool, named: ClassRef, resolved: MethodRef) -> Result<(), Failure> {
    if resolved.is_static() == is_expected {
        return Ok(());
    }
    let message = match (is_expected, named.is_interface()) {
        (true, _) => format!("Expected static method '{resolved}'"),
        (false, true) => format!("Expected instance not static method '{resolved}'"),
        (false, false) => format!("Expecting non-static method '{resolved}'"),
    };
    Err(Failure(Exception::IncompatibleClassChangeError, message))
}

fn bind_special(caller: ClassRef, named: ClassRef, resolved: MethodRef) -> Result<Binding, Failure> {
    let target = special_target(caller, named, resolved)?;
    // The verifier takes any object for an interface, so the receiver is checked when the call is made.
    Ok(match caller.is_interface() && !target.is_constructor() {
        true => Binding::Dispatched(CallSite::new(target, Dispatch::Direct, Some(caller))),
        false => Binding::Direct(target),
    })
}

/// The method that `invokespecial`, or a method handle of its kind, runs.
pub fn special_target(caller: ClassRef, named: ClassRef, resolved: MethodRef) -> Result<MethodRef, Failure> {
    let signature = resolved.signature();
    if resolved.is_constructor() {
        if resolved.holder() == named {
            return Ok(resolved);
        }
        let (result, parameters) = (resolved.descriptor().return_descriptor(), resolved.descriptor().java_parameters());
        let message = format!("{named}: method '{} <init>({parameters})' not found", descriptor::java_type(result));
        return Err(Failure(Exception::NoSuchMethodError, message));
    }
    if named.is_interface() && named != caller && !caller.interfaces.contains(&named) && !caller.is_trusted {
        let method = as_named(named, signature);
        let message = format!("Interface method reference: '{method}', is in an indirect superinterface of {caller}");
        return Err(Failure(Exception::IncompatibleClassChangeError, message));
    }
    let start = special_lookup_start(caller, named);
    let declared = |class: ClassRef| {
        let is_visible = |method: &MethodRef| class == start || !start.is_interface() || method.is(access::PUBLIC);
        class.declared_method(signature).filter(|method| !method.is_static()).filter(is_visible)
    };
    let inherited = || Selection::among(&start.all_interfaces, signature).map(|selection| selection.target(start));
    Ok(start.ancestry().find_map(declared).or_else(inherited).unwrap_or(resolved))
}

/// The class or interface that the specification of `invokespecial` calls C.
pub(super) fn special_lookup_start(caller: ClassRef, named: ClassRef) -> ClassRef {
    let is_super_call = !named.is_interface() && named != caller && caller.is_subtype_of(named);
    caller.superclass.filter(|_| is_super_call).unwrap_or(named)
}
