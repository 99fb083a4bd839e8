//! The function table behind every `JNIEnv`.
//!
//! The functions for Java's ten types lie side by side in it. They differ only in the register that holds a value, so
//! most of them are one function.

use std::mem::offset_of;
use std::sync::LazyLock;

use jni_sys::JNINativeInterface_;

use super::calls::{NEW, STATIC, VIRTUAL};
use super::{arrays, calls, classes, exceptions, fields, invocation, objects, references, strings};
use crate::jni::Leaving;

pub(super) type Table = [usize; size_of::<JNINativeInterface_>() / size_of::<usize>()];
type Function = *const ();

pub(super) fn functions() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(build);
    &TABLE
}

/// In JNI's order: Object, Boolean, Byte, Char, Short, Int, Long, Float, Double, Void.
fn by_type<T: Copy>(object: T, integer: T, floating: T) -> [T; 10] {
    [object, integer, integer, integer, integer, integer, integer, floating, floating, integer]
}

fn build() -> Table {
    let mut table: Table = std::array::from_fn(|_| 0);
    let mut fill = |offset: usize, functions: &[Function]| {
        let entries = &mut table[offset / size_of::<usize>()..][..functions.len()];
        entries.iter_mut().zip(functions).for_each(|(entry, &function)| *entry = function as usize);
    };
    // Each run of functions starts at the entry that is named.
    macro_rules! runs {
        ($($first:ident => $functions:expr,)*) => { $(fill(offset_of!(JNINativeInterface_, v24.$first), $functions);)* };
    }
    macro_rules! entries {
        ($($name:ident => $function:expr,)*) => { runs!($($name => &[$function as Function],)*) };
    }
    macro_rules! new_arrays {
        ($($index:literal)*) => { &[$(arrays::new_of_primitives::<$index> as Function),*] };
    }
    let getters = by_type(fields::get::<Leaving> as Function, fields::get::<u64> as _, fields::get::<f64> as _);
    let setters = by_type(fields::set as Function, fields::set as _, fields::set_floating as _);
    runs! {
        NewObject => &calls::family::<NEW, Leaving>(),
        CallObjectMethod => by_type(
            calls::family::<VIRTUAL, Leaving>(), calls::family::<VIRTUAL, u64>(), calls::family::<VIRTUAL, f64>(),
        ).as_flattened(),
        CallNonvirtualObjectMethod => by_type(
            calls::nonvirtual_family::<Leaving>(), calls::nonvirtual_family::<u64>(), calls::nonvirtual_family::<f64>(),
        ).as_flattened(),
        CallStaticObjectMethod => by_type(
            calls::family::<STATIC, Leaving>(), calls::family::<STATIC, u64>(), calls::family::<STATIC, f64>(),
        ).as_flattened(),
        GetObjectField => &getters[..9],
        SetObjectField => &setters[..9],
        GetStaticObjectField => &getters[..9],
        SetStaticObjectField => &setters[..9],
        NewBooleanArray => new_arrays!(0 1 2 3 4 5 6 7),
        GetBooleanArrayElements => &[arrays::elements as Function; 8],
        ReleaseBooleanArrayElements => &[arrays::release_elements as Function; 8],
        GetBooleanArrayRegion => &[arrays::copy_region::<false> as Function; 8],
        SetBooleanArrayRegion => &[arrays::copy_region::<true> as Function; 8],
    }
    entries! {
        GetVersion => objects::version,
        DefineClass => classes::define,
        FindClass => classes::find,
        FromReflectedMethod => classes::from_reflected_method,
        FromReflectedField => classes::from_reflected_field,
        ToReflectedMethod => classes::to_reflected_method,
        GetSuperclass => classes::superclass,
        IsAssignableFrom => classes::is_assignable,
        ToReflectedField => classes::to_reflected_field,
        Throw => exceptions::throw,
        ThrowNew => exceptions::throw_new,
        ExceptionOccurred => exceptions::occurred,
        ExceptionDescribe => exceptions::describe,
        ExceptionClear => exceptions::clear,
        FatalError => exceptions::fatal_error,
        PushLocalFrame => references::push_local_frame,
        PopLocalFrame => references::pop_local_frame,
        NewGlobalRef => references::new_global,
        DeleteGlobalRef => references::delete_global,
        DeleteLocalRef => references::delete_local,
        IsSameObject => references::is_same_object,
        NewLocalRef => references::new_local,
        EnsureLocalCapacity => references::ensure_local_capacity,
        AllocObject => objects::allocate,
        GetObjectClass => objects::class,
        IsInstanceOf => objects::is_instance,
        GetMethodID => classes::method_id::<false>,
        GetFieldID => fields::find::<false>,
        GetStaticMethodID => classes::method_id::<true>,
        GetStaticFieldID => fields::find::<true>,
        NewString => strings::new,
        GetStringLength => strings::length,
        GetStringChars => strings::chars,
        ReleaseStringChars => strings::release,
        NewStringUTF => strings::new_utf,
        GetStringUTFLength => strings::utf_length,
        GetStringUTFChars => strings::utf_chars,
        ReleaseStringUTFChars => strings::release,
        GetArrayLength => arrays::length,
        NewObjectArray => arrays::new_of_objects,
        GetObjectArrayElement => arrays::element,
        SetObjectArrayElement => arrays::set_element,
        RegisterNatives => classes::register_natives,
        UnregisterNatives => classes::unregister_natives,
        MonitorEnter => objects::monitor_enter,
        MonitorExit => objects::monitor_exit,
        GetJavaVM => invocation::java_vm,
        GetStringRegion => strings::region,
        GetStringUTFRegion => strings::utf_region,
        GetPrimitiveArrayCritical => arrays::enter_critical,
        ReleasePrimitiveArrayCritical => arrays::leave_critical,
        GetStringCritical => strings::chars,
        ReleaseStringCritical => strings::release,
        NewWeakGlobalRef => references::new_weak_global,
        DeleteWeakGlobalRef => references::delete_global,
        ExceptionCheck => exceptions::check,
        NewDirectByteBuffer => objects::new_direct_buffer,
        GetDirectBufferAddress => objects::direct_buffer_address,
        GetDirectBufferCapacity => objects::direct_buffer_capacity,
        GetObjectRefType => references::kind,
        GetModule => classes::module,
        IsVirtualThread => objects::is_virtual_thread,
        GetStringUTFLengthAsLong => strings::utf_length_as_long,
    }
    table
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_reserved_entries_are_empty() {
        let empty: Vec<usize> = (0..).zip(super::build()).filter(|entry| entry.1 == 0).map(|entry| entry.0).collect();
        assert_eq!(empty, [0, 1, 2, 3]);
    }
}
