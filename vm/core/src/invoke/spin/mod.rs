//! Call sites and lambda forms for which the VM writes the class itself.
//!
//! The class library would interpret a class writer and some hundred method handles for each, in every run. Only the shapes
//! that compilers emit are taken. All else is declined, so every error is still the library's.

mod spinner;

mod conversion;

mod concatenation;
mod form;
mod lambda;
mod record;
mod type_switch;

use std::sync::LazyLock;

use peaberry_classfile::{Constant, Mutf8, ReferenceKind};
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::class::PoolRef;
use peaberry_runtime::{ClassRef, MethodRef, Mutator, Throws};

pub use self::form::{compile_form, stand_in};
use super::resolve::{self, Member};
use crate::loading::package_access;
use crate::{loading, vm};

/// An `invokedynamic` that is being linked.
struct Site<'a> {
    pool: PoolRef,
    name: &'a Mutf8,
    descriptor: &'a Mutf8,
    /// The pool indices of the static arguments.
    arguments: &'a [u16],
}

type Link = fn(&mut Mutator, &Site) -> Throws<Option<LinkedCall>>;

/// Each bootstrap method, with the class that does its work.
const BOOTSTRAPS: [(&str, &str, &str, Link); 6] = [
    (LAMBDAS, "metafactory", "java/lang/invoke/InnerClassLambdaMetafactory", lambda::link_plain),
    (LAMBDAS, "altMetafactory", "java/lang/invoke/InnerClassLambdaMetafactory", lambda::link_with_flags),
    (STRINGS, "makeConcatWithConstants", STRINGS, concatenation::link),
    (STRINGS, "makeConcat", STRINGS, concatenation::link_without_recipe),
    (RECORDS, "bootstrap", RECORDS, record::link),
    (SWITCHES, "typeSwitch", SWITCHES, type_switch::link),
];
const LAMBDAS: &str = "java/lang/invoke/LambdaMetafactory";
const STRINGS: &str = "java/lang/invoke/StringConcatFactory";
const RECORDS: &str = "java/lang/runtime/ObjectMethods";
const SWITCHES: &str = "java/lang/runtime/SwitchBootstraps";

/// Whoever sets one of the library's properties for these classes wants to see it at work.
static IS_WANTED: LazyLock<bool> = LazyLock::new(|| {
    let is_of_library = |key: &[u8]| {
        ["java.lang.invoke.", "jdk.invoke.", "jdk.internal.lambda."].iter().any(|it| key.starts_with(it.as_bytes()))
    };
    vm().options.spins_classes && !vm().options.properties.iter().any(|it| is_of_library(it.0.as_encoded_bytes()))
});

/// Whether no agent has a stake in the class's own code running.
fn may_replace(class: ClassRef) -> bool {
    *IS_WANTED && !class.is_transformed && !class.methods.iter().any(|method| method.must_run_as_written())
}

/// Resolves what the library's way would, in the same order, so loaders see no difference. `None` if it declines.
pub(super) fn link(
    thread: &mut Mutator,
    pool: PoolRef,
    bootstrap: u16,
    site: (&Mutf8, &Mutf8, &[u16]),
) -> Throws<Option<LinkedCall>> {
    let Some(Constant::MethodHandle { kind: ReferenceKind::InvokeStatic, reference }) = pool.constants().get(bootstrap)
    else {
        return Ok(None);
    };
    let member = pool.constants().member(reference).expect("the format check found a member here");
    let known = BOOTSTRAPS.iter().find(|row| member.class_name == row.0 && member.name == row.1);
    let Some(&(.., worker, link)) = known.filter(|_| *IS_WANTED && !package_access::has_manager(thread)) else {
        return Ok(None);
    };
    let (class, _) = resolve::handle_member(thread, pool, bootstrap)?;
    resolve::types(thread, pool.holder(), member.descriptor)?;
    if !may_replace(class) || !may_replace(loading::boot_class(thread, worker)?) {
        return Ok(None);
    }
    let (name, descriptor, arguments) = site;
    link(thread, &Site { pool, name, descriptor, arguments })
}

/// A `MethodHandle` entry for a method.
struct Handled {
    kind: ReferenceKind,
    named: ClassRef,
    method: MethodRef,
    types: resolve::Types,
}

impl Site<'_> {
    fn caller(&self) -> ClassRef {
        self.pool.holder()
    }

    fn types(&self, thread: &mut Mutator) -> Throws<resolve::Types> {
        resolve::types(thread, self.caller(), self.descriptor)
    }

    fn argument(&self, nth: usize) -> Option<Constant<'static>> {
        self.pool.constants().get(*self.arguments.get(nth)?)
    }

    fn class(&self, thread: &mut Mutator, nth: usize) -> Throws<Option<ClassRef>> {
        let Some(Constant::Class(_)) = self.argument(nth) else { return Ok(None) };
        crate::linking::pool_class(thread, self.pool, self.arguments[nth]).map(Some)
    }

    fn method_type(&self, thread: &mut Mutator, nth: usize) -> Throws<Option<(&'static Mutf8, resolve::Types)>> {
        let Some(Constant::MethodType(descriptor)) = self.argument(nth) else { return Ok(None) };
        Ok(Some((descriptor, resolve::types(thread, self.caller(), descriptor)?)))
    }

    fn method(&self, thread: &mut Mutator, nth: usize) -> Throws<Option<Handled>> {
        let Some(Constant::MethodHandle { kind, .. }) = self.argument(nth) else { return Ok(None) };
        let (named, Member::Method(method, _)) = resolve::handle_member(thread, self.pool, self.arguments[nth])? else {
            return Ok(None);
        };
        Ok(Some(Handled {
            kind,
            named,
            method,
            types: resolve::types(thread, self.caller(), method.member.descriptor)?,
        }))
    }
}
