//! How classes relate besides by inheritance: inner classes, nests and permitted subclasses.

use peaberry_classfile::{Indices, InnerClass};
use peaberry_runtime::{ClassRef, Handle, Mutator, Throws};
use peaberry_vm::known::OBJECT;
use peaberry_vm::{Exception, linking, objects, strings};

builtins! {
    "java/lang/Class" {
        "getDeclaringClass0" => declaring_class,
        "getDeclaredClasses0" => declared_classes,
        "getSimpleBinaryName0" => simple_name,
        "getEnclosingMethod0" => enclosing_method,
        "getNestHost0" => linking::nest_host,
        "getNestMembers0" => nest_members,
        "getPermittedSubclasses0" => permitted_subclasses,
    }
    "jdk/internal/reflect/Reflection" {
        "areNestMates" => |thread: &mut Mutator, first: ClassRef, second: ClassRef| -> Throws<bool> {
            Ok(first == second || linking::nest_host(thread, first)? == linking::nest_host(thread, second)?)
        },
    }
}

fn inner_classes(class: ClassRef) -> impl Iterator<Item = InnerClass> {
    class.file().into_iter().flat_map(|file| file.attributes.inner_classes(&file.pool))
}

/// Whether entry `index` of the holder's pool stands for `class`. It loads no class of another name.
fn refers_to(thread: &mut Mutator, holder: ClassRef, index: u16, class: ClassRef) -> Throws<bool> {
    if holder.file().is_some_and(|file| file.this_class == index) {
        return Ok(holder == class);
    }
    Ok(holder.constants().class_name(index) == Some(class.name)
        && linking::pool_class(thread, &holder.pool, index)? == class)
}

/// What the `InnerClasses` attribute of `holder` says about `class`.
fn entry_for(thread: &mut Mutator, holder: ClassRef, class: ClassRef) -> Throws<Option<InnerClass>> {
    for entry in inner_classes(holder) {
        if refers_to(thread, holder, entry.inner, class)? {
            return Ok(Some(entry));
        }
    }
    Ok(None)
}

fn declaring_class(thread: &mut Mutator, class: ClassRef) -> Throws<Option<ClassRef>> {
    let Some(entry) = entry_for(thread, class, class)?.filter(|entry| entry.outer != 0) else { return Ok(None) };
    let outer = linking::pool_class(thread, &class.pool, entry.outer)?;
    match entry_for(thread, outer, class)? {
        Some(entry) if refers_to(thread, outer, entry.outer, outer)? => Ok(Some(outer)),
        _ => throw!(thread, IncompatibleClassChangeError, "{outer} and {class} disagree on InnerClasses attribute"),
    }
}

fn declared_classes<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    let mut members = Vec::new();
    for entry in inner_classes(class) {
        if refers_to(thread, class, entry.outer, class)? {
            members.push(linking::pool_class(thread, &class.pool, entry.inner)?);
        }
    }
    objects::class_array(thread, &members)
}

fn simple_name<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    let name = entry_for(thread, class, class)?.and_then(|entry| class.constants().utf8(entry.name));
    name.map(|name| strings::interned(thread, name)).transpose()
}

/// The enclosing class, with the method's name and descriptor unless an initialiser encloses the class.
fn enclosing_method<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    let Some(enclosing) = class.file().and_then(|file| file.attributes.enclosing_method(&file.pool)) else {
        return Ok(None);
    };
    let outer = linking::pool_class(thread, &class.pool, enclosing.class)?;
    let parts = objects::new_array(thread, OBJECT.get(), 3)?;
    parts.obj(thread).set_element(0, Some(outer.mirror(thread)));
    if let Some((name, descriptor)) = class.constants().name_and_type(enclosing.method) {
        parts.set_element(1, strings::interned(thread, name)?);
        parts.set_element(2, strings::interned(thread, descriptor)?);
    }
    Ok(Some(parts))
}

/// The listed classes, without those that fail to load.
fn loadable(thread: &mut Mutator, holder: ClassRef, listed: Indices) -> Throws<Vec<ClassRef>> {
    let mut classes = Vec::new();
    for index in listed.iter() {
        match linking::pool_class(thread, &holder.pool, index) {
            Ok(class) => classes.extend(Some(class).filter(|class| !class.is_array())),
            Err(thrown) if Exception::VirtualMachineError.is_pending(thread) => return Err(thrown),
            Err(thrown) => _ = thrown.catch(thread),
        }
    }
    Ok(classes)
}

fn nest_members<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Handle<'s>> {
    let host = linking::nest_host(thread, class)?;
    let listed = host.file().map(|file| file.attributes.nest_members(&file.pool)).unwrap_or_default();
    let mut members = vec![host];
    for member in loadable(thread, host, listed)? {
        if linking::nest_host(thread, member)? == host {
            members.push(member);
        }
    }
    objects::class_array(thread, &members)
}

fn permitted_subclasses<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    let listed = class.file().and_then(|file| file.attributes.permitted_subclasses(&file.pool));
    listed
        .map(|listed| loadable(thread, class, listed).and_then(|classes| objects::class_array(thread, &classes)))
        .transpose()
}
