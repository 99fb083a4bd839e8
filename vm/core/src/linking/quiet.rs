//! Resolving an entry before an instruction needs it, which JVMS 5.4 allows as long as nobody can tell: no class is
//! loaded, no loader is asked or constrained, no Java code runs, and nothing fails.

use peaberry_classfile::{Constant, MemberRef, Mutf8, access as flags, descriptor};
use peaberry_runtime::class::{FailureKey, PoolRef, Signature};
use peaberry_runtime::loader::LoaderKind;
use peaberry_runtime::{ClassRef, Loader, Mutator};

use super::{access, constraints, members, pool_class, pool_field, pool_method, pool_object};
use crate::loading::package_access;

/// Leaves the entry as it is if that cannot be done. A safepoint, because strings and arrays' mirrors are allocated.
pub fn resolve_quietly(thread: &mut Mutator, pool: PoolRef, index: u16) {
    let Some(entry) = pool.constants().get(index) else { return };
    if pool.get(index).is_some() || pool.failure(FailureKey::Entry(index)).is_some() {
        return;
    }
    let outcome = thread.scope(|thread| match entry {
        Constant::String(_) => pool_object(thread, pool, index).map(drop),
        Constant::Class(name) if pool.file().this_class == index || is_at_hand(thread, pool.holder(), name) => {
            pool_class(thread, pool, index).map(drop)
        }
        Constant::Field(member) if is_usable(thread, pool, member, false) => pool_field(thread, pool, index).map(drop),
        Constant::Method(member) if is_usable(thread, pool, member, true) => pool_method(thread, pool, index).map(drop),
        _ => Ok(()),
    });
    // The heap is full.
    if outcome.is_err() {
        thread.pending_exception.set(None);
    }
}

fn is_at_hand(thread: &Mutator, accessor: ClassRef, name: &Mutf8) -> bool {
    let (loader, (dimensions, element)) = (accessor.loader(), descriptor::split_array(name));
    let Some(name) = (if dimensions == 0 { Some(name) } else { descriptor::class_name(element) }) else { return true };
    // The JDK's own loaders are not asked for these.
    let is_delegated = loader.kind != LoaderKind::Custom && name.starts_with(b"java/");
    loader.find(name).or_else(|| Loader::boot().find(name).filter(|_| is_delegated)).is_some_and(|class| {
        access::class_is_accessible(thread, accessor, class) && package_access::is_unrestricted(thread, loader, class)
    })
}

fn is_usable(thread: &mut Mutator, pool: PoolRef, member: MemberRef, is_method: bool) -> bool {
    resolve_quietly(thread, pool, member.class_index);
    let (accessor, Some(named)) = (pool.holder(), pool.class(member.class_index)) else { return false };
    let found = if is_method {
        let method = members::look_up(named, Signature::new(member.name, member.descriptor));
        let is_plain =
            |method: &_| named.is_interface() == member.is_interface && !members::is_signature_polymorphic(method);
        method.filter(|method| is_plain(method)).map(|method| (method.holder(), method.member.access))
    } else {
        named.find_field(member.name, member.descriptor).map(|field| (field.holder(), field.member.access))
    };
    found.is_some_and(|(holder, modifiers)| {
        let needs_nests = modifiers & flags::PRIVATE != 0 && accessor != holder;
        (!needs_nests || (has_host_at_hand(thread, accessor) && has_host_at_hand(thread, holder)))
            && ((named.is_array() && member.name == "clone")
                || access::member_is_accessible(thread, accessor, named, holder, modifiers).is_ok_and(|is| is))
            && constraints::is_settled(member.descriptor, accessor.loader(), holder.loader())
    })
}

fn has_host_at_hand(thread: &mut Mutator, class: ClassRef) -> bool {
    let claim = class.file().and_then(|file| file.attributes.nest_host(&file.pool));
    claim.filter(|_| class.nest_host.get().is_none() && !class.is_hidden).is_none_or(|index| {
        resolve_quietly(thread, &class.pool, index);
        class.pool.class(index).is_some()
    })
}
