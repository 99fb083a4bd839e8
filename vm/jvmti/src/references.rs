//! The roots of the heap and the references between objects, as the specification names and numbers them.

use peaberry_classfile::{BasicType, Kind};
use peaberry_runtime::class::Shape;
use peaberry_runtime::continuation::Continuation;
use peaberry_runtime::frame::{PhysicalFrame, Stack};
use peaberry_runtime::thread::World;
use peaberry_runtime::{ClassRef, Field, JavaFrame, Mutator, Obj, Thread, loader, root};
use peaberry_vm::loading::mirror;
use peaberry_vm::slots::Kinds;

/// `jvmtiHeapReferenceKind`, with what `jvmtiHeapReferenceInfo` says of it.
#[derive(Clone, Copy)]
pub enum Link<'w> {
    Class,
    Field(i32),
    Element(i32),
    ClassLoader,
    ProtectionDomain,
    Interface,
    StaticField(i32),
    Constant(i32),
    Superclass,
    JniGlobal,
    SystemClass,
    /// The slot is -1 in a compiled frame.
    Local {
        thread: Obj<'w>,
        depth: i32,
        frame: JavaFrame,
        slot: i32,
    },
    Thread,
    Other,
}

impl Link<'_> {
    pub fn kind(self) -> i32 {
        match self {
            Self::Class => 1,
            Self::Field(_) => 2,
            Self::Element(_) => 3,
            Self::ClassLoader => 4,
            Self::ProtectionDomain => 6,
            Self::Interface => 7,
            Self::StaticField(_) => 8,
            Self::Constant(_) => 9,
            Self::Superclass => 10,
            Self::JniGlobal => 21,
            Self::SystemClass => 22,
            Self::Local { .. } => 24,
            Self::Thread => 26,
            Self::Other => 27,
        }
    }

    pub fn index(self) -> Option<i32> {
        if let Self::Field(index) | Self::Element(index) | Self::StaticField(index) | Self::Constant(index) = self {
            Some(index)
        } else {
            None
        }
    }
}

pub type Links<'w> = Vec<(Link<'w>, Obj<'w>)>;

pub fn roots<'w>(world: &'w World) -> Links<'w> {
    let mut all = Vec::new();
    for class in loader::all_classes().into_iter().filter(|class| class.domain.is_permanent) {
        all.extend(
            class
                .mirror
                .get(world)
                .map(|it| (if class.loader().is_boot() { Link::SystemClass } else { Link::Other }, it)),
        );
    }
    let parts = || world.threads.iter().flat_map(|platform| platform.with_mounted());
    let threads: rustc_hash::FxHashSet<_> =
        parts().filter_map(|part| part.carrier.get(world)).map(Obj::address).collect();
    let held = root::strongly_held(world).into_iter();
    all.extend(held.map(|it| (if threads.contains(&it.address()) { Link::Thread } else { Link::JniGlobal }, it)));
    for part in parts() {
        let owner = peaberry_vm::java_thread::owner_of(part).get(world);
        owner.into_iter().for_each(|owner| add_stack(world, part, owner, &mut all));
    }
    all
}

fn add_stack<'w>(world: &'w Mutator, part: &Thread, thread: Obj<'w>, all: &mut Links<'w>) {
    let (first, mut depth) = (all.len(), 0);
    for physical in Stack::of(part).physical_frames() {
        match physical {
            PhysicalFrame::Interpreted(stored, _) => {
                let frame = stored.java_frame().expect("the frame is not a marker");
                let kinds = frame.at.map(|(body, bci)| Kinds::of(body).at(body, bci).locals).unwrap_or_default();
                for slot in (0..kinds.len()).filter(|&slot| kinds[slot] == Some(Kind::Reference)) {
                    // SAFETY: on every path to here the local holds a reference, so the collector has kept it right.
                    let object = unsafe { Obj::from_bits(world, *stored.registers.add(slot)) };
                    all.extend(object.map(|it| (Link::Local { thread, depth, frame, slot: slot as i32 }, it)));
                }
                depth += 1;
            }
            PhysicalFrame::Compiled(stored) => {
                let frame = stored.java_frames().next().expect("a frame runs a method");
                stored.for_each_root(&mut |held| {
                    all.extend(held.get(world).map(|it| (Link::Local { thread, depth, frame, slot: -1 }, it)))
                });
                depth += stored.java_frames().count() as i32;
            }
        }
    }
    // Operands, and the arguments of native methods.
    let mut known: rustc_hash::FxHashSet<_> = all[first..].iter().map(|link| link.1.address()).collect();
    Stack::of(part).for_each_root(&mut |held| {
        all.extend(held.get(world).filter(|it| known.insert(it.address())).map(|it| (Link::Other, it)))
    });
}

/// The fields that lie in the object, each with its index: those of a class for its mirror, or else its own.
pub fn fields(object: Obj) -> impl Iterator<Item = (i32, &'static Field)> + use<> {
    let is_static = object.class().shape == Shape::Mirror;
    let class = if is_static { object.mirrored_class() } else { object.class() };
    let declared = |class: ClassRef| class.fields.iter().filter(|field| !field.is_injected);
    let inherited = class.all_interfaces.iter().copied().flat_map(declared).count() as i32;
    let ancestors: Vec<_> = class.ancestry().collect();
    let numbered = (inherited..).zip(ancestors.into_iter().rev().flat_map(declared));
    numbered.filter(move |(_, field)| field.is_static() == is_static && (!is_static || field.holder() == class))
}

/// What the object refers to. The roots of a virtual thread that is not mounted are found by way of its stack's object.
pub fn from<'w>(world: &'w Mutator, object: Obj<'w>) -> Links<'w> {
    let (mut all, class) = (Vec::new(), object.class());
    let mut add = |link, target: Option<Obj<'w>>| all.extend(target.map(|target| (link, target)));
    if class.shape == Shape::Mirror {
        let mirrored = object.mirrored_class();
        if let Some(pool) = mirrored.file().map(|_| mirrored.current_pool()) {
            add(Link::Superclass, mirrored.superclass.filter(|it| it.superclass.is_some()).map(|it| it.mirror(world)));
            add(Link::ClassLoader, mirrored.loader().object.get(world));
            add(Link::ProtectionDomain, mirror::protection_domain(world, mirrored));
            mirrored.interfaces.iter().for_each(|interface| add(Link::Interface, Some(interface.mirror(world))));
            for index in 1..pool.constants().len() as u16 {
                let root = pool.object(index).or(pool.class(index).map(|class| class.mirror));
                add(Link::Constant(index.into()), root.and_then(|root| root.get(world)));
            }
        }
    } else {
        add(Link::Class, Some(class.mirror(world)));
    }
    match class.shape {
        Shape::ReferenceArray => {
            (0..object.length()).for_each(|index| add(Link::Element(index as i32), object.element(index)))
        }
        Shape::StackChunk => {
            let held = |part: &Thread| Stack::of(part).for_each_root(&mut |held| add(Link::Other, held.get(world)));
            Continuation::of(object).and_then(|continuation| continuation.with_thread(held));
        }
        _ => {}
    }
    for (index, field) in fields(object).filter(|(_, field)| field.basic_type == BasicType::Reference) {
        // SAFETY: the object has the field, which holds a reference.
        let target = unsafe { Obj::from_bits(world, field.load(object)) };
        add(if field.is_static() { Link::StaticField(index) } else { Link::Field(index) }, target);
    }
    all
}
