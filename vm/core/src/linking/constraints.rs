//! Loading constraints (JVMS 5.3.4).

use std::sync::LazyLock;

use parking_lot::Mutex;
use peaberry_classfile::{MethodDescriptor, Mutf8, Mutf8Buf, descriptor};
use peaberry_runtime::class::{Dispatch, Method, MethodKind};
use peaberry_runtime::{ClassRef, Field, Loader, MethodRef, Mutator};
use rustc_hash::{FxHashMap, FxHashSet};

use super::members::as_named;
use crate::Exception;
use crate::describe::{
    place_with_parent, {self},
};
use crate::exception::Failure;

/// Loaders that must agree on one name. They are held weakly.
#[derive(Default)]
struct Group {
    loaders: FxHashSet<LoaderKey>,
    /// The class, once any of them has loaded it.
    class: Option<ClassRef>,
}

#[derive(Clone, Copy)]
struct LoaderKey(&'static Loader);

impl PartialEq for LoaderKey {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for LoaderKey {}

impl std::hash::Hash for LoaderKey {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

static GROUPS: LazyLock<Mutex<FxHashMap<Mutf8Buf, Vec<Group>>>> = LazyLock::new(Mutex::default);

/// Only the JDK's loaders may define such a class, so all loaders agree on it.
fn is_reserved(name: &Mutf8) -> bool {
    name.starts_with(b"java/")
}

fn violation(message: String) -> Failure {
    Failure(Exception::LinkageError, format!("loader constraint violation{message}"))
}

/// Makes `loader` an initiating loader of `class`, and returns the class that it then has by that name.
pub fn record(thread: &Mutator, loader: &'static Loader, class: ClassRef) -> Result<ClassRef, Failure> {
    if is_reserved(class.name) {
        return Ok(loader.record(class));
    }
    let mut groups = GROUPS.lock();
    let group =
        groups.get_mut(class.name).into_iter().flatten().find(|group| group.loaders.contains(&LoaderKey(loader)));
    match group.map(|group| *group.class.get_or_insert(class)).filter(|&other| other != class) {
        None => Ok(loader.record(class)),
        Some(other) => Err(violation(format!(
            ": loader {} wants to load {} {class}. A different {} with the same name was previously loaded by {}. ({})",
            describe::loader(thread, loader),
            describe::kind(class),
            describe::kind(other),
            describe::loader(thread, other.loader()),
            place_with_parent(thread, other)
        ))),
    }
}

/// Returns whether the loaders can still agree on the name.
fn impose(name: &Mutf8, loaders: [&'static Loader; 2]) -> bool {
    let mut table = GROUPS.lock();
    let loaded = loaders.map(|loader| loader.find(name));
    if let [Some(first), Some(second)] = loaded {
        return first == second;
    }
    let groups = table.entry(name.to_owned()).or_default();
    let is_involved = |group: &Group| loaders.iter().any(|&loader| group.loaders.contains(&LoaderKey(loader)));
    let promised = groups.iter().filter(|group| is_involved(group)).map(|group| group.class);
    let classes: Vec<ClassRef> = promised.chain(loaded).flatten().collect();
    if classes.iter().any(|&class| class != classes[0]) {
        return false;
    }
    let mut involved: Vec<Group> = groups.extract_if(.., |group| is_involved(group)).collect();
    involved.sort_by_key(|group| group.loaders.len());
    let mut merged = involved.pop().unwrap_or_default();
    merged.loaders.extend(involved.into_iter().flat_map(|group| group.loaders).chain(loaders.map(LoaderKey)));
    merged.class = classes.first().copied();
    groups.push(merged);
    true
}

/// Constrains every class that a field or method descriptor mentions. Returns the first on which the loaders differ.
pub fn check_signature<'a>(types: &'a Mutf8, first: &'static Loader, second: &'static Loader) -> Option<&'a Mutf8> {
    first_failing(types, [first, second], impose)
}

/// Whether the loaders agree on the descriptor already, so that checking it would constrain nothing.
pub(super) fn is_settled(types: &Mutf8, first: &'static Loader, second: &'static Loader) -> bool {
    let agree = |name: &Mutf8, _| first.find(name).is_some_and(|class| second.find(name) == Some(class));
    first_failing(types, [first, second], agree).is_none()
}

fn first_failing<'a>(
    types: &'a Mutf8,
    [first, second]: [&'static Loader; 2],
    test: impl Fn(&Mutf8, [&'static Loader; 2]) -> bool,
) -> Option<&'a Mutf8> {
    if first == second {
        return None;
    }
    let differs = |field_type: &'a Mutf8| {
        let name = descriptor::class_name(descriptor::split_array(field_type).1)?;
        (!is_reserved(name) && !test(name, [first, second])).then_some(name)
    };
    if types.first() != Some(&b'(') {
        return differs(types);
    }
    let method = MethodDescriptor::new(types);
    method.parameters().chain([method.return_descriptor()]).find_map(differs)
}

fn places(thread: &Mutator, first: ClassRef, second: ClassRef) -> String {
    format!("({}; {})", place_with_parent(thread, first), place_with_parent(thread, second))
}

pub(super) fn check_field(thread: &Mutator, accessor: ClassRef, field: &Field) -> Result<(), Failure> {
    let holder = field.holder();
    let Some(name) = check_signature(field.descriptor(), accessor.loader(), holder.loader()) else { return Ok(()) };
    let name = descriptor::external_name(name);
    Err(violation(format!(
        ": when resolving field \"{}\" of type {name}, the class loader {} of the current class, {accessor}, and the \
         class loader {} for the field's defining {}, {holder}, have different Class objects for type {name} {}",
        field.name(),
        describe::loader(thread, accessor.loader()),
        describe::loader(thread, holder.loader()),
        describe::kind(holder),
        places(thread, accessor, holder)
    )))
}

pub(super) fn check_method(
    thread: &Mutator,
    accessor: ClassRef,
    named: ClassRef,
    method: MethodRef,
) -> Result<(), Failure> {
    let holder = method.holder();
    let Some(name) = check_signature(method.member.descriptor, accessor.loader(), holder.loader()) else {
        return Ok(());
    };
    Err(violation(format!(
        ": when resolving {}method '{}' the class loader {} of the current class, {}, and the class loader {} for the \
         method's defining class, {}, have different Class objects for the type {name} used in the signature {}",
        if named.is_interface() { "interface " } else { "" },
        as_named(named, method.signature()),
        describe::loader(thread, accessor.loader()),
        accessor.name,
        describe::loader(thread, holder.loader()),
        holder.name,
        places(thread, accessor, holder)
    )))
}

fn disagreement(first: &Method, second: &Method) -> Option<String> {
    // A call that can only throw passes nothing on.
    if matches!(first.kind(), MethodKind::ConflictingDefaults | MethodKind::NotPublic) {
        return None;
    }
    let name = check_signature(first.member.descriptor, first.holder().loader(), second.holder().loader())?;
    Some(format!("have different Class objects for the type {} used in the signature", descriptor::external_name(name)))
}

/// JVMS 5.4.2.
pub(super) fn check_overrides(thread: &Mutator, class: ClassRef) -> Result<(), Failure> {
    let Some(superclass) = class.superclass.filter(|_| !class.loader().is_boot() && !class.is_interface()) else {
        return Ok(());
    };
    let loader = |class: ClassRef| describe::loader(thread, class.loader());
    for (own, inherited) in
        class.vtable().iter().zip(superclass.vtable()).filter_map(|(own, up)| own.get().zip(up.get()))
    {
        if let Some(reason) = disagreement(own, inherited) {
            let (selected, parent) = (own.holder(), inherited.holder());
            return Err(violation(format!(
                " for class {class}: when selecting overriding method '{own}' the class loader {} of the selected \
                 method's type {selected}, and the class loader {} for its super type {parent} {reason} {}",
                loader(selected),
                loader(parent),
                places(thread, selected, parent)
            )));
        }
    }
    let declared = class.all_interfaces.iter().flat_map(|interface| interface.methods);
    for method in declared.filter(|method| matches!(method.dispatch(), Dispatch::Itable(_))) {
        let Some(own) = class.select(method, method.dispatch()) else { continue };
        if let Some(reason) = disagreement(own, method) {
            let (selected, interface) = (own.holder(), method.holder());
            return Err(violation(format!(
                " in interface itable initialization for class {class}: when selecting method '{method}' the class \
                 loader {} for super interface {interface}, and the class loader {} of the selected method's {}, \
                 {selected} {reason} {}",
                loader(interface),
                loader(selected),
                describe::kind(selected),
                places(thread, interface, selected)
            )));
        }
    }
    Ok(())
}

pub(crate) fn forget_unloading() {
    GROUPS.lock().retain(|_, groups| {
        groups.retain_mut(|group| {
            group.class.take_if(|class| class.domain.is_unloading());
            group.loaders.retain(|loader| !loader.0.domain().is_unloading());
            group.loaders.len() > 1
        });
        !groups.is_empty()
    });
}
