//! The errors of calls whose selection (JVMS 5.4.6) has found nothing that can run.

use peaberry_classfile::{Instruction, InvokeKind, access, decode, descriptor};
use peaberry_runtime::class::{MethodKind, maximally_specific};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{ClassRef, MethodRef, Mutator, Thrown};

use super::bind::special_lookup_start;
use super::members::as_named;
use crate::{describe, exception, vm};

#[derive(Clone, Copy)]
struct Call {
    kind: InvokeKind,
    caller: ClassRef,
    named: ClassRef,
    resolved: MethodRef,
}

/// The instruction that the thread is running, if that is a call.
fn current_call(thread: &Mutator) -> Option<Call> {
    let (body, bci) = Stack::of(thread).java_frames().next()?.at?;
    let Instruction::Invoke(kind, index) = decode(body.bytecode().bytecode, bci).ok()?.0 else { return None };
    let named = body.pool.class(body.pool.constants().member(index)?.class_index)?;
    Some(Call { kind, caller: body.method.holder(), named, resolved: body.pool.method(index)? })
}

/// Raises the error for a call whose receiver does not implement the interface that it must.
#[cold]
pub fn receiver_error(thread: &mut Mutator, receiver: ClassRef, interface: ClassRef) -> Thrown {
    if current_call(thread).is_some_and(|call| call.kind == InvokeKind::Special) {
        let requirement = format!("must be the current class or a subtype of interface {interface}");
        return raise!(thread, IllegalAccessError, "Receiver class {receiver} {requirement}");
    }
    exception::interface_not_implemented(thread, receiver, interface)
}

/// Raises the error for a call whose receiver has selected an abstract method or an error stub.
#[cold]
pub fn selection_error(thread: &mut Mutator, receiver: ClassRef, selected: MethodRef) -> Thrown {
    match selected.kind() {
        MethodKind::NotPublic => raise!(thread, IllegalAccessError, "'{}'", as_named(receiver, selected.signature())),
        MethodKind::ConflictingDefaults => {
            let candidates = maximally_specific(&selected.holder().all_interfaces, selected.signature());
            let name = |method: &MethodRef| format!(" {}.{}", method.holder().name, method.name());
            let names: String = candidates.iter().map(name).collect();
            raise!(thread, IncompatibleClassChangeError, "Conflicting default methods:{names}")
        }
        _ => {
            let call = current_call(thread).filter(|call| call.resolved.signature() == selected.signature());
            raise!(thread, AbstractMethodError, "{}", abstract_method(receiver, call, selected))
        }
    }
}

fn abstract_method(receiver: ClassRef, call: Option<Call>, selected: MethodRef) -> String {
    let special = call.filter(|call| call.kind == InvokeKind::Special);
    let is_interface_call = call.is_some_and(|call| call.kind == InvokeKind::Interface);
    let searched = special.map_or(receiver, |call| special_lookup_start(call.caller, call.named));
    // HotSpot words it otherwise where its search among default methods has come up empty.
    let mut interfaces = searched.all_interfaces.iter().chain([&searched]).filter(|class| class.is_interface());
    let is_among_defaults = selected.holder().is_interface()
        && selected.holder() != searched
        && interfaces.any(|interface| interface.declares_concrete_instance_method());
    if is_among_defaults && (!is_interface_call || vm().jdk.release.words_abstract_defaults_alike) {
        return format!("Method {}.{}{} is abstract", searched.name, selected.name(), selected.member.descriptor);
    } else if let Some(call) = special {
        let class = Some(selected.holder()).filter(|holder| holder.is_interface()).unwrap_or(call.named);
        return format!("'{}'", as_named(class, selected.signature()));
    }
    let resolved = call.map_or(selected, |call| call.resolved);
    let (types, holder) = (resolved.descriptor(), resolved.holder());
    let modifier = if resolved.is(access::ABSTRACT) { "abstract " } else { "" };
    let (result, name, parameters) =
        (descriptor::java_type(types.return_descriptor()), resolved.name(), types.java_parameters());
    let selection = match selected == resolved || is_among_defaults {
        true => String::new(),
        false => format!(" Selected method is 'abstract {selected}'."),
    };
    format!(
        "Receiver class {receiver} does not define or inherit an implementation of the resolved method \
         '{modifier}{result} {name}({parameters})' of {} {holder}.{selection}",
        describe::kind(holder)
    )
}
