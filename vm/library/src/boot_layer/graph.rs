//! Objects of the JDK's classes, in a form from which another run can make their like.
//!
//! Identity survives where programs can see it: an interned string is interned again, identity hashes are kept, and an
//! object that is a static final field's value is read from that field.

use std::collections::hash_map::Entry;

use peaberry_classfile::{BasicType, Mutf8};
use peaberry_runtime::class::Reference;
use peaberry_runtime::{ClassRef, Field, Handle, Loader, Mutator, Obj, Throws};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use peaberry_vm::known::{CLASS, OBJECT, STRING};
use peaberry_vm::{linking, loading, objects, strings, text, vm};

#[derive(Serialize, Deserialize)]
enum Node<'a> {
    Text { is_interned: bool, text: &'a [u8] },
    Bytes(Vec<u8>),
    Static { class: u16, field: u16, hash: u32 },
    Instance { class: u16, hash: u32 },
    Array { class: u16, length: u32, hash: u32 },
}

/// The roots are the first nodes.
#[derive(Serialize, Deserialize)]
pub struct Graph<'a> {
    /// The name of each, and a hash of its class file and its superclasses'.
    #[serde(borrow)]
    classes: Vec<(&'a [u8], u64)>,
    nodes: Vec<Node<'a>>,
    /// The fields and elements of each node in turn. A reference is one more than the number of its node.
    values: Vec<u64>,
}

/// What to leave out.
pub struct Limits<'a> {
    /// Fields that are to be null.
    pub omits: &'a dyn Fn(&Field) -> bool,
    /// Objects that static fields will get from the graph, so that those cannot give them.
    pub owned: &'a [Obj<'a>],
}

fn fields(class: ClassRef) -> Vec<&'static Field> {
    class
        .ancestry()
        .flat_map(|class| class.fields)
        .filter(|it| !it.is_static() && !it.name().starts_with(b"vm."))
        .collect()
}

fn fingerprint(class: ClassRef) -> Option<u64> {
    let mix =
        |hash, class: ClassRef| (!class.is_transformed).then(|| XxHash3_64::oneshot_with_seed(hash, class.bytes()));
    class.ancestry().try_fold(0, mix)
}

/// The static final or stable field that has each object, the earliest if there are several.
fn constants(thread: &Mutator) -> FxHashMap<u64, &'static Field> {
    let mut classes = Loader::boot().classes();
    classes.sort_by_key(|class| std::cmp::Reverse(class.id));
    let fields = classes.into_iter().filter(|class| class.is_initialised()).flat_map(|class| class.fields);
    let constants =
        fields.filter(|field| field.is_static() && (field.is(peaberry_classfile::access::FINAL) || field.is_stable()));
    let value = |field: &Field| field.of_type::<Reference>()?.get(field.holder().mirror(thread));
    // Any class may have a small number's one box, and nothing rests on that.
    let identity =
        |field| value(field).filter(|&object| objects::unboxed(object).is_none()).map(|it| Obj::to_bits(Some(it)));
    constants.filter_map(|field| Some((identity(field)?, field))).collect()
}

/// Encodes what the roots lead to, or says why it cannot. The roots must differ. Not a safepoint.
pub fn capture(thread: &Mutator, roots: &[Obj], limits: &Limits) -> Result<Vec<u8>, String> {
    let mut constants = constants(thread);
    limits.owned.iter().for_each(|&object| _ = constants.remove(&Obj::to_bits(Some(object))));
    let (mut objects, mut layouts) = (roots.to_vec(), FxHashMap::<ClassRef, (u16, Vec<&Field>)>::default());
    let mut numbers: FxHashMap<_, _> = roots.iter().map(|&root| Obj::to_bits(Some(root))).zip(1..).collect();
    let (mut graph, mut texts) = (Graph { classes: Vec::new(), nodes: Vec::new(), values: Vec::new() }, Vec::new());
    while let Some(&object) = objects.get(graph.nodes.len()) {
        if STRING.is(object.class()) {
            texts.push((graph.nodes.len(), text::to_mutf8(object)));
            graph.nodes.push(Node::Text { is_interned: strings::is_interned(thread, object), text: &[] });
            continue;
        }
        let constant = constants.get(&Obj::to_bits(Some(object)));
        if constant.is_none() && object.class().name == "[B" {
            graph.nodes.push(Node::Bytes(object.to_vec()));
            continue;
        }
        let subject = constant.map_or(object.class(), |field| field.holder());
        let is_plain = subject.reference_kind.is_none()
            && !subject.is_hidden
            && !subject.has_finalizer
            && subject.loader().is_boot();
        let has_numbers = subject.component.is_some_and(|component| component.is_primitive());
        if constant.is_none() && (!is_plain || has_numbers || CLASS.is(subject)) {
            return Err(format!("it has a {subject}"));
        } else if let Entry::Vacant(layout) = layouts.entry(subject) {
            layout.insert((graph.classes.len() as u16, fields(subject)));
            graph
                .classes
                .push((subject.name, fingerprint(subject).ok_or_else(|| format!("an agent has changed {subject}"))?));
        }
        let (&(class, ref fields), hash) = (&layouts[&subject], vm().monitors.assigned_hash(object).unwrap_or(0));
        let mut number = |object: Option<_>| {
            object.map_or(0, |object| {
                *numbers.entry(Obj::to_bits(Some(object))).or_insert_with(|| {
                    objects.push(object);
                    objects.len() as u64
                })
            })
        };
        graph.nodes.push(if let Some(field) = constant {
            Node::Static { class, field: field.index() as u16, hash }
        } else if subject.is_array() {
            graph.values.extend((0..object.length()).map(|nth| number(object.element(nth))));
            Node::Array { class, length: object.length() as u32, hash }
        } else {
            graph.values.extend(fields.iter().map(|field| match field.of_type::<Reference>() {
                Some(_) if (limits.omits)(field) => 0,
                Some(reference) => number(reference.get(object)),
                // SAFETY: the object has the field, which holds no reference.
                None => unsafe { field.load(object) },
            }));
            Node::Instance { class, hash }
        });
    }
    for (nth, bytes) in &texts {
        if let Node::Text { text, .. } = &mut graph.nodes[*nth] {
            *text = bytes;
        }
    }
    Ok(postcard::to_stdvec(&graph).expect("a vector has room"))
}

/// The objects, whose classes have not been initialised for their sake.
pub struct Restored<'s> {
    /// An array that starts with the roots.
    pub objects: Handle<'s>,
    /// These must be initialised before a program gets an object.
    pub classes: Vec<ClassRef>,
}

/// `None` if the JDK's classes are not as they were.
pub fn restore<'s>(thread: &mut Mutator<'s>, bytes: &[u8]) -> Throws<Option<Restored<'s>>> {
    let Ok(graph) = postcard::from_bytes::<Graph>(bytes) else { return Ok(None) };
    let mut classes = Vec::new();
    for &(name, expected) in &graph.classes {
        match loading::find_boot_class(thread, Mutf8::new(name))? {
            Some(class) if fingerprint(class) == Some(expected) => classes.push(class),
            _ => return Ok(None),
        }
        linking::link(thread, classes[classes.len() - 1])?;
    }
    let all = objects::new_array(thread, OBJECT.get(), graph.nodes.len())?;
    for (nth, node) in graph.nodes.iter().enumerate() {
        let fits = thread.scope(|thread| {
            let (object, hash) = match *node {
                Node::Text { is_interned: true, text } => (Some(strings::interned(thread, Mutf8::new(text))?), 0),
                Node::Text { text, .. } => (Some(strings::from_mutf8(thread, Mutf8::new(text))?), 0),
                Node::Bytes(ref bytes) => (Some(objects::primitive_array(thread, BasicType::Byte, bytes)?), 0),
                Node::Instance { class, hash } => (Some(objects::allocate(thread, classes[usize::from(class)])?), hash),
                Node::Array { class, length, hash } => {
                    (Some(objects::allocate_array(thread, classes[usize::from(class)], length as i32)?), hash)
                }
                Node::Static { class, field, hash } => {
                    let class = classes[usize::from(class)];
                    linking::initialise(thread, class)?;
                    let value = class.fields[usize::from(field)]
                        .of_type::<Reference>()
                        .and_then(|it| it.get(class.mirror(thread)));
                    (value.map(|value| thread.handle(value)), hash)
                }
            };
            all.set_element(nth, object);
            Ok(object.is_some_and(|object| hash == 0 || vm().monitors.assign_hash(object.obj(thread), hash)))
        })?;
        if !fits {
            return Ok(None);
        }
    }
    let (layouts, mut values) =
        (Vec::from_iter(classes.iter().map(|&class| fields(class))), graph.values.iter().copied());
    let object_at = |number: u64| all.obj(thread).element(number.checked_sub(1)? as usize);
    for (node, object) in graph.nodes.iter().zip((1..=graph.nodes.len() as u64).filter_map(object_at)) {
        match *node {
            Node::Array { length, .. } => {
                (0..length as usize)
                    .zip(&mut values)
                    .for_each(|(nth, value)| object.set_element(nth, object_at(value)));
            }
            Node::Instance { class, .. } => {
                for (field, value) in layouts[usize::from(class)].iter().zip(&mut values) {
                    let bits =
                        if field.basic_type == BasicType::Reference { Obj::to_bits(object_at(value)) } else { value };
                    // SAFETY: the same class had such a value there.
                    unsafe { field.store(object, bits) };
                }
            }
            Node::Text { .. } | Node::Bytes(_) | Node::Static { .. } => {}
        }
    }
    Ok(Some(Restored { objects: all, classes }))
}
