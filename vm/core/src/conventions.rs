//! The methods and fields of the class library that the engine has to treat specially.

use peaberry_classfile::access;
use peaberry_runtime::class::Annotations;
use peaberry_runtime::loader::package_name;
use peaberry_runtime::{Field, Method};

use crate::known;
use crate::known::KnownClass;

static ACCESS_CONTROLLER: KnownClass = KnownClass::new("java/security/AccessController");
static REFLECTED_METHOD: KnownClass = KnownClass::new("java/lang/reflect/Method");

/// The size of the Vector API's preferred species. On x86-64 that is a pair of registers, as wide as programs there
/// expect, whose halves keep two of the processor's units busy.
pub const PREFERRED_VECTOR_BYTES: usize = if cfg!(target_arch = "x86_64") { 32 } else { 16 };

/// Whether this is `AccessController.executePrivileged`. The VM reads its arguments from its frame, so it must be
/// neither compiled nor inlined.
pub fn is_privileged_entry(method: &Method) -> bool {
    method.name() == "executePrivileged" && ACCESS_CONTROLLER.is(method.holder())
}

pub static METHOD_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MethodAccessorImpl");

/// Whether the method only passes on a call made by reflection or through a method handle, and so is nobody's caller.
pub fn is_intermediary(method: &Method) -> bool {
    method.has(Annotations::COMPILED_LAMBDA_FORM)
        || (method.name() == "invoke" && REFLECTED_METHOD.is(method.holder()))
        || METHOD_ACCESSOR.is_supertype_of(method.holder())
}

/// In JDK 17, and later.
static SCOPES: [KnownClass; 2] =
    [KnownClass::new("jdk/internal/foreign/SharedScope"), KnownClass::new("jdk/internal/foreign/MemorySessionImpl")];

/// Whether the field says that a scope of memory is closed, which compiled code must not check just once for a whole loop.
pub(crate) fn is_closed_mark(field: &Field) -> bool {
    field.name() == "state" && SCOPES.iter().any(|scope| scope.is(field.holder()))
}

/// Whether compiled code may take a field's value for good: nothing can change it, or the class library never does.
pub(crate) fn is_constant(field: &Field) -> bool {
    let holder = field.holder();
    if field.is_unchangeable() {
        // `System.setOut` and its like are natives.
        return !(known::SYSTEM.is(holder) && matches!(field.name().as_bytes(), b"in" | b"out" | b"err"));
    }
    let package = package_name(holder.name);
    let simple_name = holder.name.get(package.len() + 1..).unwrap_or_default();
    field.is(access::FINAL)
        && holder.loader().is_boot()
        && match package.as_bytes() {
            b"java/lang/invoke" => simple_name != b"CallSite",
            b"jdk/incubator/vector" | b"jdk/internal/vm/vector" => true,
            b"sun/invoke" | b"jdk/internal/foreign" | b"jdk/internal/foreign/layout" | b"jdk/internal/reflect" => true,
            b"java/util/concurrent/atomic" => {
                simple_name.ends_with(b"FieldUpdaterImpl") || simple_name.ends_with(b"$CASUpdater")
            }
            b"java/lang" => matches!(
                simple_name,
                b"String"
                    | b"Boolean"
                    | b"Byte"
                    | b"Character"
                    | b"Short"
                    | b"Integer"
                    | b"Long"
                    | b"Float"
                    | b"Double"
            ),
            _ => false,
        }
}
