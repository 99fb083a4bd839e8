//! Access control (JVMS 5.4.4).

use peaberry_classfile::{access, descriptor};
use peaberry_runtime::loader::LoaderKind;
use peaberry_runtime::module::Module;
use peaberry_runtime::{ClassRef, Field, Loader, MethodRef, Mutator, Thrown, Throws};

use super::nest;
use crate::known::KnownClass;
use crate::{describe, loaders, vm};

static MAGIC_ACCESSOR: KnownClass = KnownClass::new("jdk/internal/reflect/MagicAccessorImpl");

/// Compilers for class files before this version did not always keep the rules.
const STRICT_ACCESS_VERSION: u16 = 49;

/// Whether a subclass of `class` that `loader` defines is one of the accessors that reflection generates on JDK 17
/// and 21. They are not verified, and may use anything.
pub fn is_accessor(thread: &Mutator, loader: &Loader, class: ClassRef) -> bool {
    loader.object.get(thread).is_some_and(|object| loaders::ACCESSOR_LOADER.is(object.class()))
        && MAGIC_ACCESSOR.is_supertype_of(class)
}

fn is_exempt(thread: &Mutator, accessor: ClassRef, class: ClassRef) -> bool {
    let is_old = |class: ClassRef| class.file().is_some_and(|file| file.major_version < STRICT_ACCESS_VERSION);
    let loader = accessor.loader();
    is_accessor(thread, loader, accessor)
        || (is_old(accessor) && is_old(class) && loader == class.loader() && loader.kind != LoaderKind::Custom)
}

pub fn class_is_accessible(thread: &Mutator, accessor: ClassRef, class: ClassRef) -> bool {
    let class = class.element_class();
    let is_visible = || {
        let (from, to) = (accessor.module(), class.module());
        // Until the modules are defined, all is `java.base`.
        from == to || (from.reads(to) && class.package.is_exported_to(from)) || loaders::java_base().object.is_null()
    };
    class.shares_package_with(accessor)
        || (class.is(access::PUBLIC) && is_visible())
        || is_exempt(thread, accessor, class)
}

fn describe_module(thread: &Mutator, module: &Module) -> String {
    match (&module.name, module.object.get(thread)) {
        (Some(name), _) => format!("module {name}"),
        (None, object) => {
            format!("unnamed module @{:#x}", object.map_or(0, |it| vm().monitors.identity_hash(thread, it)))
        }
    }
}

/// For a class that is not accessible: the reason, if it lies with the modules.
pub fn module_refusal(thread: &Mutator, accessor: ClassRef, class: ClassRef) -> Option<String> {
    let (from, to) = (describe_module(thread, accessor.module()), describe_module(thread, class.module()));
    let reason = match accessor.module().reads(class.module()) {
        true => format!("does not export {} to {from}", descriptor::external_name(&class.package.name)),
        false => format!("does not read {to}"),
    };
    let subject = if accessor.module().reads(class.module()) { &to } else { &from };
    class.is(access::PUBLIC).then(|| {
        format!("class {accessor} (in {from}) cannot access class {class} (in {to}) because {subject} {reason}")
    })
}

pub fn check_class(thread: &mut Mutator, accessor: ClassRef, class: ClassRef) -> Throws<()> {
    if class_is_accessible(thread, accessor, class) {
        return Ok(());
    }
    let class = class.element_class();
    let message = module_refusal(thread, accessor, class).unwrap_or_else(|| {
        format!("failed to access class {class} from class {accessor} ({})", describe::places(thread, class, accessor))
    });
    throw!(thread, IllegalAccessError, "{message}")
}

/// `named` is the class that the reference names, and `holder` the one that declares the member.
pub fn member_is_accessible(
    thread: &mut Mutator,
    accessor: ClassRef,
    named: ClassRef,
    holder: ClassRef,
    flags: u16,
) -> Throws<bool> {
    let is_related = || flags & access::STATIC != 0 || accessor.is_subtype_of(named) || named.is_subtype_of(accessor);
    let is_allowed = if flags & access::PUBLIC != 0 || accessor == holder {
        true
    } else if flags & access::PRIVATE != 0 {
        nest::nest_host(thread, accessor)? == nest::nest_host(thread, holder)?
    } else {
        accessor.shares_package_with(holder)
            || (flags & access::PROTECTED != 0 && accessor.is_subtype_of(holder) && is_related())
    };
    Ok(is_allowed || is_exempt(thread, accessor, holder))
}

pub(super) fn check_field(thread: &mut Mutator, accessor: ClassRef, named: ClassRef, field: &Field) -> Throws<()> {
    let (holder, flags) = (field.holder(), field.member.access);
    match member_is_accessible(thread, accessor, named, holder, flags)? {
        true => Ok(()),
        false => Err(refuse(thread, accessor, holder, flags, format!("field {holder}.{}", field.name()))),
    }
}

pub(super) fn check_method(thread: &mut Mutator, accessor: ClassRef, named: ClassRef, method: MethodRef) -> Throws<()> {
    let (holder, flags) = (method.holder(), method.member.access);
    match (named.is_array() && method.name() == "clone")
        || member_is_accessible(thread, accessor, named, holder, flags)?
    {
        true => Ok(()),
        false => Err(refuse(thread, accessor, holder, flags, format!("method '{method}'"))),
    }
}

#[cold]
fn refuse(thread: &mut Mutator, accessor: ClassRef, holder: ClassRef, flags: u16, member: String) -> Thrown {
    let modifiers = [(access::ABSTRACT, "abstract "), (access::PROTECTED, "protected "), (access::PRIVATE, "private ")];
    let modifiers: String =
        modifiers.iter().filter(|modifier| flags & modifier.0 != 0).map(|modifier| modifier.1).collect();
    let mut nest_errors = Vec::new();
    for class in [accessor, holder].into_iter().filter(|_| flags & access::PRIVATE != 0) {
        match nest::claimed_host(thread, class) {
            Ok(claim) => nest_errors.extend(claim.err()),
            Err(thrown) => return thrown,
        }
    }
    let nests = if nest_errors.is_empty() { String::new() } else { format!(", ({})", nest_errors.join(", ")) };
    let places = describe::places(thread, accessor, holder);
    raise!(thread, IllegalAccessError, "class {accessor} tried to access {modifiers}{member} ({places}){nests}")
}
