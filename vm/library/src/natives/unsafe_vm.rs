//! `Unsafe`: what it asks of the VM about classes and threads.

use std::time::{Duration, Instant, SystemTime};

use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_runtime::events::{self, Stall};
use peaberry_runtime::{ClassRef, Field, Handle, Mutator, Obj, Throws};
use peaberry_vm::known::THREAD;
use peaberry_vm::{exception, java_thread, linking, objects, text};

use super::class_loader;
use crate::reflection;

/// The `Unsafe` itself.
type This<'s> = Option<Handle<'s>>;

builtins! {
    "jdk/internal/misc/Unsafe" {
        "registerNatives" => |_: &Mutator| (),
        "objectFieldOffset0" => |thread: &mut Mutator, _: This, field: Handle| offset(thread, field, false),
        "staticFieldOffset0" => |thread: &mut Mutator, _: This, field: Handle| offset(thread, field, true),
        "staticFieldBase0" => |thread: &mut Mutator, _: This, field: Handle| checked(thread, field, true).map(Field::holder),
        "objectFieldOffset1" => offset_by_name,
        "arrayBaseOffset0" => |thread: &mut Mutator, _: This, class: ClassRef| {
            element_size(thread, None, class).map(|_| ELEMENTS_OFFSET as i32)
        },
        "arrayIndexScale0" => element_size,
        "shouldBeInitialized0" => |_: &Mutator, _: This, class: ClassRef| {
            !class.is_initialised() && !class.is_array() && !class.is_primitive()
        },
        "ensureClassInitialized0" => |thread: &mut Mutator, _: This, class: ClassRef| linking::initialise(thread, class),
        "allocateInstance" => |thread: &mut Mutator<'s>, _: This, class: ClassRef| objects::instantiate(thread, class),
        "defineClass0" => |thread: &mut Mutator<'s>, _: This, name: Option<Handle>, array: Handle, start: i32, length: i32,
                           loader: Option<Handle>, domain: Option<Handle>| {
            let bytes = class_loader::copy(thread, array, start, length)?;
            class_loader::define(thread, loader, name, bytes.into(), domain, None)
        },
        "throwException" => |thread: &Mutator, _: This, thrown: Obj| Err::<(), _>(exception::rethrow(thread, thrown)),
        // SAFETY: the caller promises that the address holds null or a full reference.
        "getUncompressedObject" => |thread: &'s Mutator, _: This, address: i64| unsafe {
            Obj::from_bits(thread, *(address as *const u64))
        },
        "getLoadAverage0" => load_average,
        "park" => park,
        "unpark" => |_: &Mutator, _: This, object: Option<Obj>| {
            let object = object.filter(|object| THREAD.is_supertype_of(object.class()));
            object.and_then(java_thread::of).into_iter().for_each(|thread| thread.parker.unpark())
        },
    }
}

fn checked(thread: &mut Mutator, reflected: Handle, is_static: bool) -> Throws<&'static Field> {
    let field = Some(reflection::field_of(reflected.obj(thread))).filter(|field| field.is_static() == is_static);
    field.ok_or_else(|| raise!(thread, IllegalArgumentException))
}

fn offset(thread: &mut Mutator, reflected: Handle, is_static: bool) -> Throws<i64> {
    checked(thread, reflected, is_static).map(|field| field.offset() as i64)
}

fn offset_by_name(thread: &mut Mutator, _: This, class: ClassRef, name: Handle) -> Throws<i64> {
    let name = text::to_mutf8(name.obj(thread));
    let field = class.fields.iter().find(|field| *field.name() == *name && !field.is_injected);
    field.map(|field| field.offset() as i64).ok_or_else(|| raise!(thread, InternalError))
}

fn element_size(thread: &mut Mutator, _: This, class: ClassRef) -> Throws<i32> {
    if class.is_array() { Ok(1 << class.element_shift) } else { Err(raise!(thread, IllegalArgumentException)) }
}

fn load_average(_: &Mutator, _: This, array: Obj, count: i32) -> i32 {
    let mut averages = [0.0; 3];
    // SAFETY: no more are asked for than there is room for.
    let given =
        unsafe { libc::getloadavg(averages.as_mut_ptr(), count.min(array.length().min(averages.len()) as i32)) };
    array.write_elements(0, &averages[..given.max(0) as usize]);
    given
}

/// `time` is in milliseconds since the epoch if it is absolute; otherwise in nanoseconds, with zero for no limit.
fn park(thread: &mut Mutator, _: This, is_absolute: bool, time: i64) {
    let parker = &thread.platform().parker;
    if parker.try_park() || java_thread::is_interrupted(thread) || time < 0 || (is_absolute && time == 0) {
        return;
    }
    let timeout = match is_absolute {
        true => Duration::from_millis(time as u64).saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
        false => Duration::from_nanos(time as u64),
    };
    let since = Instant::now();
    let (status, deadline) = match time {
        0 => (java_thread::Status::Parked, None),
        _ => (java_thread::Status::TimedParked, since.checked_add(timeout)),
    };
    java_thread::with_status(thread, status, |thread| thread.blocked(|| parker.park(deadline)));
    events::announce(|listener| listener.stall_ended(thread, Stall::Park { is_absolute, time }, since));
}
