//! Resolving the entries of a run-time constant pool (JVMS 5.4.3). An entry resolves once, to a result or a failure.

use peaberry_classfile::{Constant, MemberRef};
use peaberry_runtime::class::{FailureKey, PoolRef, Resolved, Signature};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Field, Handle, MethodRef, Mutator, Root, Thrown, Throws, events};

use super::{access, resolve_field, resolve_method};
use crate::exception::{
    CAUSE, MESSAGE, {self},
};
use crate::{Exception, invoke, loading, strings, text};

/// Runs `resolve` unless `key` has failed before. The first outcome of all racing threads stands: `publish` offers
/// this one's success, and `published` reads the one that was taken.
pub fn resolve_once<'s, T, R>(
    thread: &mut Mutator<'s>,
    pool: PoolRef,
    key: FailureKey,
    resolve: impl FnOnce(&mut Mutator<'s>) -> Throws<T>,
    publish: impl FnOnce(&Mutator, T),
    published: impl Fn() -> Option<R>,
) -> Throws<R> {
    if pool.failure(key).is_none() {
        match resolve(thread) {
            Ok(result) => publish(thread, result),
            Err(thrown) if Exception::LinkageError.is_pending(thread) => {
                let error = thrown.catch(thread);
                let mut is_first = false;
                let remember = || {
                    is_first = true;
                    pool.root(Some(error.obj(thread)))
                };
                pool.fail(key, || published().is_some(), remember);
                if is_first {
                    return Err(exception::rethrow(thread, error.obj(thread)));
                }
            }
            Err(thrown) => return Err(thrown),
        }
    }
    published().ok_or_else(|| {
        let error = pool.failure(key).and_then(|error| error.handle(thread));
        raise_again(thread, error.expect("a resolution has succeeded or failed"))
    })
}

/// A like error with a stack trace of its own, if it is of a class whose constructors are known.
#[cold]
fn raise_again(thread: &mut Mutator, first: Handle) -> Thrown {
    if !first.class().loader().is_boot() {
        return exception::rethrow(thread, first.obj(thread));
    }
    let message = MESSAGE.get(first.obj(thread)).map(text::to_rust);
    let copy = exception::new(thread, first.class(), message.as_deref());
    let cause = CAUSE.handle(thread, first).filter(|&cause| cause != first);
    let copy = copy.and_then(|copy| cause.map_or(Ok(copy), |cause| exception::set_cause(thread, copy, cause)));
    exception::pend(thread, copy)
}

fn record(thread: &Mutator, pool: PoolRef, index: u16, resolved: Resolved) {
    pool.set(index, resolved);
    events::announce(|listener| listener.entry_resolved(thread, pool, index));
}

#[inline]
pub fn pool_class(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<ClassRef> {
    pool.class(index).map_or_else(|| thread.scope(|thread| resolve_class(thread, pool, index)), Ok)
}

fn resolve_class(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<ClassRef> {
    let name = pool.constants().class_name(index).expect("the entry is a class");
    let resolve = |thread: &mut Mutator| {
        // A hidden class can name itself, though no loader can find it.
        if pool.file().this_class == index {
            return Ok(pool.holder());
        }
        let class = loading::resolve_for(thread, pool.holder(), name)?;
        access::check_class(thread, pool.holder(), class).map(|()| class)
    };
    let publish = |thread: &Mutator, class| record(thread, pool, index, Resolved::Class(class));
    resolve_once(thread, pool, FailureKey::Entry(index), resolve, publish, || pool.class(index))
}

fn member(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<(ClassRef, MemberRef<'static>)> {
    let member = pool.constants().member(index).expect("the entry is a field or method");
    Ok((pool_class(thread, pool, member.class_index)?, member))
}

// Once its class is resolved, a member can only ever resolve one way, so its failure needs no record.

pub fn pool_field(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<&'static Field> {
    if let Some(field) = pool.field(index) {
        return Ok(field);
    }
    let (class, member) = member(thread, pool, index)?;
    let field = resolve_field(thread, Some(pool.holder()), class, member.name, member.descriptor)?;
    record(thread, pool, index, Resolved::Field(field));
    Ok(field)
}

pub fn pool_method(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<MethodRef> {
    if let Some(method) = pool.method(index) {
        return Ok(method);
    }
    let (class, member) = member(thread, pool, index)?;
    let signature = Signature::new(member.name, member.descriptor);
    let method = invoke::stand_in(resolve_method(thread, Some(pool.holder()), class, member.is_interface, signature)?);
    record(thread, pool, index, Resolved::Method(method));
    Ok(method)
}

/// A string, method type, method handle or dynamically-computed constant. A primitive one is boxed.
pub fn pool_object(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<Root> {
    if let Some(root) = pool.object(index) {
        return Ok(root);
    } else if thread.native_stack_exhausted() {
        return Err(exception::stack_overflow(thread));
    }
    let publish = |thread: &Mutator, object: Option<Handle>| {
        record(thread, pool, index, Resolved::Object(pool.root(object.obj(thread))))
    };
    thread.scope(|thread| {
        let resolve = |thread: &mut _| match pool.constants().get(index) {
            Some(Constant::String(text)) => strings::interned(thread, text).map(Some),
            _ => invoke::resolve_constant(thread, pool, index),
        };
        resolve_once(thread, pool, FailureKey::Entry(index), resolve, publish, || pool.object(index))
    })
}
