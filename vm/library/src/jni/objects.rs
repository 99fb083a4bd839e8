//! Objects in general, their monitors, and direct buffers.

use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Mutator, Obj};
use peaberry_vm::known::{KnownClass, KnownField};
use peaberry_vm::{exception, objects, vm};

use super::{Done, Env, Reference};

static BUFFER: KnownClass = KnownClass::new("java/nio/Buffer");
static ADDRESS: KnownField<u64> = BUFFER.field("address");
static CAPACITY: KnownField<i32> = BUFFER.field("capacity");
static DIRECT_BUFFER: KnownClass = KnownClass::new("sun/nio/ch/DirectBuffer");
static BASE_VIRTUAL_THREAD: KnownClass = KnownClass::new("java/lang/BaseVirtualThread");

/// The version of JNI that comes with the JDK.
pub(super) extern "C" fn version() -> i32 {
    vm().jdk.release.jni_version
}

pub(super) extern "C" fn allocate(env: Env, class: Reference) -> Reference {
    env.produce(|thread| class.class(thread).and_then(|class| objects::instantiate(thread, class)).map(Some))
}

pub(super) extern "C" fn class(env: Env, object: Reference) -> Reference {
    env.attempt(|thread| Ok(object.non_null(thread)?.class()))
}

pub(super) extern "C" fn is_instance(env: Env, object: Reference, class: Reference) -> bool {
    env.run(|thread| {
        object
            .get(thread)
            .is_none_or(|object| class.mirrored_class(thread).is_some_and(|class| object.class().is_subtype_of(class)))
    })
}

pub(super) extern "C" fn is_virtual_thread(env: Env, object: Reference) -> bool {
    env.run(|thread| object.get(thread).is_some_and(|object| BASE_VIRTUAL_THREAD.is_supertype_of(object.class())))
}

pub(super) extern "C" fn monitor_enter(env: Env, object: Reference) -> i32 {
    env.attempt(|thread| {
        let object = object.non_null(thread)?;
        thread.unfinished().monitors.borrow_mut().push(Global::new(Strength::Strong, Some(object.obj(thread))));
        vm().monitors.enter(thread, object);
        Ok(Done)
    })
}

pub(super) extern "C" fn monitor_exit(env: Env, object: Reference) -> i32 {
    env.attempt(|thread| {
        let object = object.non_null(thread)?;
        vm().monitors.exit(thread, object.obj(thread)).map_err(|_| exception::not_owner(thread))?;
        let mut entered = thread.unfinished().monitors.borrow_mut();
        if let Some(position) = entered.iter().rposition(|root| root.get(thread) == Some(object.obj(thread))) {
            entered.remove(position);
        }
        Ok(Done)
    })
}

pub(super) extern "C" fn new_direct_buffer(env: Env, address: i64, capacity: i64) -> Reference {
    env.produce(|thread| objects::direct_buffer(thread, address, capacity).map(Some))
}

fn direct<'t>(thread: &'t Mutator, buffer: Reference) -> Option<Obj<'t>> {
    buffer
        .get(thread)
        .filter(|buffer| DIRECT_BUFFER.is_supertype_of(buffer.class()) && BUFFER.is_supertype_of(buffer.class()))
}

pub(super) extern "C" fn direct_buffer_address(env: Env, buffer: Reference) -> u64 {
    env.run(|thread| direct(thread, buffer).map_or(0, |buffer| ADDRESS.get(buffer)))
}

pub(super) extern "C" fn direct_buffer_capacity(env: Env, buffer: Reference) -> i64 {
    env.run(|thread| direct(thread, buffer).map_or(-1, |buffer| CAPACITY.get(buffer).into()))
}
