//! Field and method resolution (JVMS 5.4.3.2 to 5.4.3.4). Without an accessor, nothing is checked but existence.

use peaberry_classfile::{Mutf8, access as flags, descriptor};
use peaberry_runtime::class::{Selection, Signature};
use peaberry_runtime::{ClassRef, Field, Method, MethodRef, Mutator, Throws};

use super::{access, constraints};
use crate::known::{METHOD_HANDLE, VAR_HANDLE};
use crate::vm;

pub fn resolve_field(
    thread: &mut Mutator,
    accessor: Option<ClassRef>,
    class: ClassRef,
    name: &Mutf8,
    descriptor: &Mutf8,
) -> Throws<&'static Field> {
    let Some(field) = class.find_field(name, descriptor) else {
        if !vm().jdk.release.describes_missing_fields {
            throw!(thread, NoSuchFieldError, "{name}");
        }
        let field_type = descriptor::java_type(descriptor);
        throw!(thread, NoSuchFieldError, "Class {class} does not have member field '{field_type} {name}'");
    };
    if let Some(accessor) = accessor {
        access::check_field(thread, accessor, class, field)?;
        constraints::check_field(thread, accessor, field).map_err(|failure| failure.raise(thread))?;
    }
    Ok(field)
}

/// A signature-polymorphic method resolves to its declaration, whatever the descriptor.
pub fn resolve_method(
    thread: &mut Mutator,
    accessor: Option<ClassRef>,
    class: ClassRef,
    is_interface_reference: bool,
    signature: Signature,
) -> Throws<MethodRef> {
    match (class.is_interface(), is_interface_reference) {
        (true, false) => {
            throw!(thread, IncompatibleClassChangeError, "Found interface {class}, but class was expected")
        }
        (false, true) => {
            throw!(thread, IncompatibleClassChangeError, "Found class {class}, but interface was expected")
        }
        _ => {}
    }
    let Some(method) = look_up(class, signature) else {
        throw!(thread, NoSuchMethodError, "'{}'", as_named(class, signature));
    };
    if let Some(accessor) = accessor {
        access::check_method(thread, accessor, class, method)?;
        constraints::check_method(thread, accessor, class, method).map_err(|failure| failure.raise(thread))?;
    }
    Ok(method)
}

/// A method as the reference names it, rather than as it is declared.
pub fn as_named(class: ClassRef, signature: Signature) -> String {
    descriptor::java_method(&class.external_name(), signature.name, signature.descriptor).to_string()
}

pub(super) fn look_up(class: ClassRef, signature: Signature) -> Option<MethodRef> {
    let in_classes = if class.is_interface() {
        let of_object =
            || class.superclass?.declared_method(signature).filter(|m| m.is(flags::PUBLIC) && !m.is_static());
        class.declared_method(signature).or_else(of_object)
    } else {
        class.inherited_method(signature).or_else(|| {
            let mut methods =
                class.ancestry().filter(|&class| has_polymorphic_methods(class)).flat_map(|class| class.methods);
            methods.find(|method| method.name() == signature.name && is_signature_polymorphic(method))
        })
    };
    in_classes.or_else(|| Selection::among(&class.all_interfaces, signature).map(Selection::any))
}

fn has_polymorphic_methods(class: ClassRef) -> bool {
    METHOD_HANDLE.is(class) || VAR_HANDLE.is(class)
}

/// JVMS 2.9.3.
pub fn is_signature_polymorphic(method: &Method) -> bool {
    method.is(flags::NATIVE)
        && method.is(flags::VARARGS)
        && has_polymorphic_methods(method.holder())
        && method.member.descriptor.starts_with(b"([Ljava/lang/Object;)")
}
