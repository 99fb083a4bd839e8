//! Before JDK 24: asking the security manager whether code may use the classes of a package.
//!
//! A protection domain that has once been given a class keeps it, even if there was no manager then. It always has
//! its own.

use peaberry_runtime::class::Reference;
use peaberry_runtime::{ClassRef, Handle, Loader, Mutator, Throws};

use super::mirror;
use crate::known::{CLASS_LOADER, KnownField, KnownMethod, SYSTEM};
use crate::vm;

static MANAGER: KnownField<Reference> = SYSTEM.field("security");
static ALLOWS_MANAGER: KnownField<i32> = SYSTEM.field("allowSecurityManager");
const NEVER: i32 = 1;
static CHECK: KnownMethod =
    CLASS_LOADER.method("checkPackageAccess", "(Ljava/lang/Class;Ljava/security/ProtectionDomain;)V");

fn applies(thread: &Mutator, loader: &Loader) -> bool {
    vm().jdk.release.has_security_manager
        && !loader.is_boot()
        && ALLOWS_MANAGER.get(SYSTEM.get().mirror(thread)) != NEVER
}

pub fn has_manager(thread: &Mutator) -> bool {
    vm().jdk.release.has_security_manager && MANAGER.get(SYSTEM.get().mirror(thread)).is_some()
}

/// Whether no manager is asked about the class now, and the JDK's own would not refuse it later.
pub fn is_unrestricted(thread: &Mutator, loader: &Loader, class: ClassRef) -> bool {
    let is_public = || class.name.starts_with(b"java/") || class.name.starts_with(b"javax/");
    !applies(thread, loader) || (!has_manager(thread) && (!class.loader().is_privileged() || is_public()))
}

/// `accessor` has been given `class` by `loader`.
pub fn check(thread: &mut Mutator, accessor: ClassRef, loader: &Loader, class: ClassRef) -> Throws<()> {
    if !applies(thread, loader) {
        return Ok(());
    }
    thread.scope(|thread| {
        let domain = mirror::protection_domain(thread, accessor).map(|domain| thread.handle(domain));
        check_domain(thread, accessor.loader(), domain, loader, class)
    })
}

/// As [`check`], for a class of the loader `owner` that has that protection domain.
pub(super) fn check_domain(
    thread: &mut Mutator,
    owner: &Loader,
    domain: Option<Handle>,
    loader: &Loader,
    class: ClassRef,
) -> Throws<()> {
    let class = class.element_class();
    let Some(domain) = domain.filter(|_| applies(thread, loader) && !class.is_primitive()) else { return Ok(()) };
    if mirror::protection_domain(thread, class) == Some(domain.obj(thread)) {
        return Ok(());
    }
    let hash = vm().monitors.identity_hash(thread, domain.obj(thread));
    let is_known = || owner.with_accessible(domain.obj(thread), hash, |classes| classes.contains(&class.id));
    if MANAGER.get(SYSTEM.get().mirror(thread)).is_some() && !is_known() {
        // The manager's own code has to resolve classes in order to decide.
        let is_checking = &thread.as_static().unfinished().is_checking_access;
        if is_checking.replace(true) {
            return Ok(());
        }
        let outcome = CHECK.call::<()>(thread, &[loader.object.handle(thread).into(), class.into(), domain.into()]);
        is_checking.set(false);
        outcome?;
    }
    owner.with_accessible(domain.obj(thread), hash, |classes| classes.insert(class.id));
    Ok(())
}
