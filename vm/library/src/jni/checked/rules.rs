//! What each JNI function asks of its arguments, and of the moment at which it is called.

use jni_sys::jobjectRefType;
use peaberry_classfile::BasicType;

use crate::jni::table::Table;

/// One of the arguments after the `JNIEnv*` that are not floating-point numbers.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Unchecked,
    /// May be null.
    Object,
    Class,
    /// A primitive type will do.
    AnyClass,
    ThrowableClass,
    Throwable,
    ClassName,
    Text,
    Array,
    PrimitiveArray,
    ArrayOf(BasicType),
    /// The reference to delete.
    Deleted(jobjectRefType),
    /// These two belong to the object or class in the first argument.
    Method {
        is_static: bool,
    },
    Field {
        is_static: bool,
        basic_type: BasicType,
    },
    /// What was lent for the array or string in the first argument.
    Copy,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Ordinary,
    /// It runs Java code, so its caller must look for an exception next.
    CallsJava,
    /// It may be called with an exception pending.
    CleansUp,
    /// It also counts as looking for one.
    LooksForException,
    /// It may be called inside a critical region.
    EntersCritical,
    LeavesCritical,
}

#[derive(Clone)]
pub(super) struct Rule {
    pub name: String,
    pub moment: Moment,
    pub arguments: Vec<Argument>,
}

/// In JNI's order.
const TYPES: [(&str, BasicType); 10] = [
    ("Object", BasicType::Reference),
    ("Boolean", BasicType::Boolean),
    ("Byte", BasicType::Byte),
    ("Char", BasicType::Char),
    ("Short", BasicType::Short),
    ("Int", BasicType::Int),
    ("Long", BasicType::Long),
    ("Float", BasicType::Float),
    ("Double", BasicType::Double),
    ("Void", BasicType::Void),
];

macro_rules! index {
    ($name:ident) => {
        std::mem::offset_of!(jni_sys::JNINativeInterface_, v24.$name) / size_of::<usize>()
    };
}
pub(super) use index;

/// By index in the function table.
pub(super) fn all() -> Vec<Rule> {
    use Argument::*;
    use Moment::*;
    let blank = Rule { name: "a reserved function".into(), moment: Ordinary, arguments: Vec::new() };
    let mut rules = vec![blank; size_of::<Table>() / size_of::<usize>()];
    let mut set = |index: usize, name, moment, arguments: &[_]| {
        rules[index] = Rule { name, moment, arguments: arguments.to_vec() };
    };
    macro_rules! rules {
        ($($moment:ident { $($($name:ident)+ [$($argument:expr),*])* })*) => {$($(
            let arguments = [$($argument),*];
            $(set(index!($name), stringify!($name).into(), $moment, &arguments);)+
        )*)*};
    }
    let [local, global, weak] =
        [jobjectRefType::JNILocalRefType, jobjectRefType::JNIGlobalRefType, jobjectRefType::JNIWeakGlobalRefType];
    rules! {
        Ordinary {
            GetVersion EnsureLocalCapacity NewString NewStringUTF GetJavaVM NewDirectByteBuffer GetObjectRefType []
            DefineClass [Unchecked, Object]
            FindClass [ClassName]
            FromReflectedMethod FromReflectedField NewGlobalRef NewWeakGlobalRef NewLocalRef GetObjectClass MonitorEnter
            GetDirectBufferAddress GetDirectBufferCapacity GetModule IsVirtualThread [Object]
            ToReflectedMethod ToReflectedField GetSuperclass [AnyClass]
            IsAssignableFrom [AnyClass, AnyClass]
            Throw [Throwable]
            ThrowNew [ThrowableClass]
            AllocObject GetMethodID GetStaticMethodID GetFieldID GetStaticFieldID RegisterNatives UnregisterNatives [Class]
            IsInstanceOf [Object, AnyClass]
            GetStringLength GetStringChars GetStringUTFLength GetStringUTFLengthAsLong GetStringUTFChars GetStringRegion
            GetStringUTFRegion [Text]
            GetArrayLength [Array]
            NewObjectArray [Unchecked, Class, Object]
            GetObjectArrayElement [ArrayOf(BasicType::Reference)]
            SetObjectArrayElement [ArrayOf(BasicType::Reference), Unchecked, Object]
            NewObject NewObjectV NewObjectA [Class, Method { is_static: false }]
        }
        CleansUp {
            FatalError PushLocalFrame []
            PopLocalFrame MonitorExit [Object]
            IsSameObject [Object, Object]
            DeleteLocalRef [Deleted(local)]
            DeleteGlobalRef [Deleted(global)]
            DeleteWeakGlobalRef [Deleted(weak)]
            ReleaseStringChars ReleaseStringUTFChars [Text, Copy]
        }
        LooksForException {
            ExceptionOccurred ExceptionDescribe ExceptionClear ExceptionCheck []
        }
        EntersCritical {
            GetPrimitiveArrayCritical [PrimitiveArray]
            GetStringCritical [Text]
        }
        LeavesCritical {
            ReleasePrimitiveArrayCritical [PrimitiveArray, Copy]
            ReleaseStringCritical [Text, Copy]
        }
    }
    for (nth, (name, basic_type)) in TYPES.into_iter().enumerate() {
        for (form, suffix) in ["", "V", "A"].into_iter().enumerate() {
            for (first, kind, arguments) in [
                (index!(CallObjectMethod), "", &[Object, Method { is_static: false }][..]),
                (index!(CallNonvirtualObjectMethod), "Nonvirtual", &[Object, Class, Method { is_static: false }]),
                (index!(CallStaticObjectMethod), "Static", &[Class, Method { is_static: true }]),
            ] {
                set(first + 3 * nth + form, format!("Call{kind}{name}Method{suffix}"), CallsJava, arguments);
            }
        }
        if basic_type == BasicType::Void {
            continue;
        }
        let [own, shared] = [false, true].map(|is_static| Field { is_static, basic_type });
        let value = if basic_type == BasicType::Reference { Object } else { Unchecked };
        set(index!(GetObjectField) + nth, format!("Get{name}Field"), Ordinary, &[Object, own]);
        set(index!(SetObjectField) + nth, format!("Set{name}Field"), Ordinary, &[Object, own, value]);
        set(index!(GetStaticObjectField) + nth, format!("GetStatic{name}Field"), Ordinary, &[Class, shared]);
        set(index!(SetStaticObjectField) + nth, format!("SetStatic{name}Field"), Ordinary, &[Class, shared, value]);
        let (Some(nth), array) = (nth.checked_sub(1), ArrayOf(basic_type)) else { continue };
        set(index!(NewBooleanArray) + nth, format!("New{name}Array"), Ordinary, &[]);
        set(index!(GetBooleanArrayElements) + nth, format!("Get{name}ArrayElements"), Ordinary, &[array]);
        set(index!(ReleaseBooleanArrayElements) + nth, format!("Release{name}ArrayElements"), CleansUp, &[array, Copy]);
        set(index!(GetBooleanArrayRegion) + nth, format!("Get{name}ArrayRegion"), Ordinary, &[array]);
        set(index!(SetBooleanArrayRegion) + nth, format!("Set{name}ArrayRegion"), Ordinary, &[array]);
    }
    rules
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_function_has_a_rule() {
        assert_eq!(super::all().iter().filter(|rule| rule.name.contains("reserved")).count(), 4);
    }
}
