//! Walking the heap for an agent, by address or along references. The world is stopped while its callbacks run.

use std::ops::ControlFlow::{self, Break, Continue};

use peaberry_classfile::BasicType;
use peaberry_platform::arch::NativeCall;
use peaberry_runtime::class::Shape;
use peaberry_runtime::thread::World;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj};
use peaberry_vm::known::STRING;
use peaberry_vm::{java_thread, text, vm};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Result, require};
use crate::function::Agent;
use crate::references::{self, Link};
use crate::{ids, tags};

const VISIT_OBJECTS: i32 = 0x100;
const VISIT_ABORT: i32 = 0x8000;

functions! {
    115 FollowReferences, LIVE, TAG_OBJECTS => |env, thread: &mut Mutator, filter: i32, class: Option<ClassRef>, start: Option<Handle>, callbacks: usize, data: usize| {
        let request = Request::new(filter, class, callbacks)?;
        thread.stop_the_world(|world| Walk::new(env, world, data).follow(start, |walk, link, from, to| request.reference(walk, link, from, to), |walk, object| request.values(walk, object)));
        Ok(())
    };
    116 IterateThroughHeap, LIVE, TAG_OBJECTS => |env, thread: &mut Mutator, filter: i32, class: Option<ClassRef>, callbacks: usize, data: usize| {
        let request = Request::new(filter, class, callbacks)?;
        each_object(env, thread, data, |walk, object| request.object(walk, object));
        Ok(())
    };
    111 IterateOverHeap, LIVE, TAG_OBJECTS => |env, thread: &mut Mutator, filter: i32, callback: usize, data: usize| {
        iterate_as_of_old(env, thread, None, filter, callback, data)
    };
    112 IterateOverInstancesOfClass, LIVE, TAG_OBJECTS => |env, thread: &mut Mutator, class: ClassRef, filter: i32, callback: usize, data: usize| {
        iterate_as_of_old(env, thread, Some(class), filter, callback, data)
    };
    109 IterateOverObjectsReachableFromObject, LIVE, TAG_OBJECTS => |env, thread: &mut Mutator, start: Handle, callback: usize, data: usize| {
        require(callback != 0, Error::NULL_POINTER).map(|()| follow_as_of_old(env, thread, Some(start), [0, 0, callback], data))
    };
    110 IterateOverReachableObjects, LIVE, TAG_OBJECTS => |env, thread: &mut Mutator, roots: usize, locals: usize, others: usize, data: usize| {
        follow_as_of_old(env, thread, None, [roots, locals, others], data);
        Ok(())
    };
}

/// An argument of a callback.
#[derive(Clone, Copy)]
enum Word<'w> {
    Plain(i64),
    Tag(Obj<'w>),
    ClassTag(Obj<'w>),
    /// Where the callback may change the object's tag. Null for none.
    TagPlace(Option<Obj<'w>>),
    Size(Obj<'w>),
}
use Word::*;

fn pointer<T>(pointer: *const T) -> Word<'static> {
    Plain(pointer.expose_provenance() as i64)
}

struct Walk<'w, 'a, 's> {
    env: Agent,
    world: &'w World<'a, 's>,
    /// By address.
    tags: FxHashMap<usize, i64>,
    data: usize,
}

impl<'w, 'a, 's> Walk<'w, 'a, 's> {
    fn new(env: Agent, world: &'w World<'a, 's>, data: usize) -> Self {
        let tags = env.tags.lock().iter().filter_map(|it| Some((it.object.get(world)?.address(), it.tag))).collect();
        Self { env, world, tags, data }
    }

    fn tag(&self, object: Obj) -> i64 {
        self.tags.get(&object.address()).copied().unwrap_or(0)
    }

    fn class_tag(&self, object: Obj) -> i64 {
        self.tag(object.class().mirror(self.world))
    }

    /// Calls the agent, with its data last.
    fn call(&mut self, function: usize, arguments: &[Word]) -> i32 {
        let (mut call, mut places) = (NativeCall::default(), [(None, 0); 2]);
        let mut free = places.iter_mut();
        let mut first: Option<(Obj, *mut i64)> = None;
        for &argument in arguments {
            let word = match argument {
                Plain(word) => word,
                Tag(object) => self.tag(object),
                ClassTag(object) => self.class_tag(object),
                Size(object) => object.size() as i64,
                TagPlace(None) => 0,
                // An object that refers to itself has one tag.
                TagPlace(Some(object)) => first
                    .filter(|first| first.0 == object)
                    .unwrap_or_else(|| {
                        let place = free.next().expect("no callback may change more tags");
                        *place = (Some(object), self.tag(object));
                        *first.insert((object, &raw mut place.1))
                    })
                    .1
                    .expose_provenance() as i64,
            };
            call.push(false, word as u64);
        }
        call.push(false, self.data as u64);
        // SAFETY: the agent has given the function for these arguments.
        let result = unsafe { call.run(function) }.0 as i32;
        for (object, tag) in places.into_iter().filter_map(|(object, tag)| Some((object?, tag))) {
            if tag != self.tag(object) {
                self.tags.insert(object.address(), tag);
                tags::set(self.env, self.world, object, tag);
            }
        }
        result
    }

    /// `reference` says whether to go on from its target; `values` is shown each object that is gone on from.
    fn follow(
        mut self,
        start: Option<Handle>,
        reference: impl Fn(&mut Self, Link, Option<Obj>, Obj) -> ControlFlow<(), bool>,
        values: impl Fn(&mut Self, Obj) -> ControlFlow<()>,
    ) {
        let world = self.world;
        let mut pending = Vec::from_iter(start.map(|start| start.obj(world)));
        let mut seen: FxHashSet<usize> = pending.iter().map(|object| object.address()).collect();
        let (mut from, mut links) = (None, if start.is_none() { references::roots(world) } else { Vec::new() });
        loop {
            for (link, to) in links {
                let Continue(goes_on) = reference(&mut self, link, from.filter(|_| !matches!(link, Link::Other)), to)
                else {
                    return;
                };
                pending.extend(Some(to).filter(|to| goes_on && seen.insert(to.address())));
            }
            from = pending.pop();
            let Some(object) = from.filter(|&object| values(&mut self, object).is_continue()) else { return };
            links = references::from(world, object);
        }
    }
}

fn each_object(env: Agent, thread: &mut Mutator, data: usize, visit: impl Fn(&mut Walk, Obj) -> ControlFlow<()>) {
    vm().heap.inspect(thread, |world, objects| {
        let mut walk = Walk::new(env, world, data);
        let _ = objects.iter().try_for_each(|object| visit(&mut walk, object));
    });
}

/// What `FollowReferences` or `IterateThroughHeap` has been asked for.
struct Request {
    filter: i32,
    class: Option<ClassRef>,
    /// `jvmtiHeapCallbacks`: for objects, references, primitive fields, arrays and strings.
    callbacks: [usize; 5],
}

fn unless_aborted(flags: i32) -> ControlFlow<(), i32> {
    if flags & VISIT_ABORT != 0 { Break(()) } else { Continue(flags) }
}

fn length_of(object: Obj) -> Word<'static> {
    Plain(if object.class().is_array() { object.length() as i64 } else { -1 })
}

impl Request {
    fn new(filter: i32, class: Option<ClassRef>, callbacks: usize) -> Result<Self> {
        // SAFETY: the agent lends the structure.
        let callbacks = *unsafe { (callbacks as *const [usize; 5]).as_ref() }.ok_or(Error::NULL_POINTER)?;
        Ok(Self { filter, class, callbacks })
    }

    /// The `nth` callback, if there is one and the object passes the filters.
    fn callback(&self, walk: &Walk, nth: usize, object: Obj) -> Option<usize> {
        let traits =
            (if walk.tag(object) != 0 { 0x4 } else { 0x8 }) | if walk.class_tag(object) != 0 { 0x10 } else { 0x20 };
        let passes = self.filter & traits == 0 && self.class.is_none_or(|class| object.class() == class);
        Some(self.callbacks[nth]).filter(|&callback| callback != 0 && passes)
    }

    fn object(&self, walk: &mut Walk, object: Obj) -> ControlFlow<()> {
        if let Some(callback) = self.callback(walk, 0, object) {
            unless_aborted(
                walk.call(callback, &[ClassTag(object), Size(object), TagPlace(Some(object)), length_of(object)]),
            )?;
        }
        self.values(walk, object)
    }

    fn reference(&self, walk: &mut Walk, link: Link, from: Option<Obj>, to: Obj) -> ControlFlow<(), bool> {
        let Some(callback) = self.callback(walk, 1, to) else { return Continue(true) };
        // `jvmtiHeapReferenceInfo`. Each `jint` is the low half of its word.
        let mut info = [link.index().unwrap_or(0).into(), 0, 0, 0, 0, 0, 0, 0];
        if let Link::Local { thread, depth, frame, slot } = link {
            let (method, location) = ids::of_frame(frame);
            info[..6].copy_from_slice(&[
                walk.tag(thread),
                java_thread::id(thread),
                depth.into(),
                method as i64,
                location,
                slot.into(),
            ]);
        }
        let info = if link.index().is_some() || matches!(link, Link::Local { .. }) {
            pointer(info.as_ptr())
        } else {
            Plain(0)
        };
        let arguments = [
            Plain(link.kind().into()),
            info,
            ClassTag(to),
            from.map_or(Plain(0), ClassTag),
            Size(to),
            TagPlace(Some(to)),
            TagPlace(from),
            length_of(to),
        ];
        unless_aborted(walk.call(callback, &arguments)).map_continue(|flags| flags & VISIT_OBJECTS != 0)
    }

    fn values(&self, walk: &mut Walk, object: Obj) -> ControlFlow<()> {
        let (class, own) = (object.class(), [ClassTag(object), Size(object), TagPlace(Some(object))]);
        let letter = |basic_type: BasicType| Plain(basic_type.letter().into());
        if let Some(callback) = self.callback(walk, 2, object) {
            for (index, field) in
                references::fields(object).filter(|(_, field)| field.basic_type != BasicType::Reference)
            {
                let (link, info) = (
                    if field.is_static() { Link::StaticField(index) } else { Link::Field(index) },
                    [i64::from(index); 8],
                );
                // SAFETY: the object has the field.
                let value = Plain(unsafe { field.load(object) } as i64);
                unless_aborted(walk.call(
                    callback,
                    &[
                        Plain(link.kind().into()),
                        pointer(info.as_ptr()),
                        own[0],
                        own[2],
                        value,
                        letter(field.basic_type),
                    ],
                ))?;
            }
        }
        if let Some((callback, element)) =
            self.callback(walk, 3, object).zip(class.component).filter(|_| class.shape == Shape::PrimitiveArray)
        {
            let elements = Plain((object.address() + peaberry_layout::ELEMENTS_OFFSET) as i64);
            unless_aborted(
                walk.call(callback, &[own[0], own[1], own[2], length_of(object), letter(element.basic_type), elements]),
            )?;
        }
        if let Some(callback) = self.callback(walk, 4, object).filter(|_| STRING.is(class)) {
            let units = text::to_utf16(object);
            unless_aborted(
                walk.call(callback, &[own[0], own[1], own[2], pointer(units.as_ptr()), Plain(units.len() as i64)]),
            )?;
        }
        Continue(())
    }
}

/// For the functions of version 1.0, whose callbacks give 0 to abort, 1 to go on and 2 to ignore.
fn iterate_as_of_old(
    env: Agent,
    thread: &mut Mutator,
    class: Option<ClassRef>,
    filter: i32,
    callback: usize,
    data: usize,
) -> Result {
    require(callback != 0, Error::NULL_POINTER)?;
    require((1..=3).contains(&filter), Error::ILLEGAL_ARGUMENT)?;
    each_object(env, thread, data, |walk, object| {
        let passes = filter & if walk.tag(object) != 0 { 1 } else { 2 } != 0
            && class.is_none_or(|class| object.class().is_subtype_of(class));
        if passes && walk.call(callback, &[ClassTag(object), Size(object), TagPlace(Some(object))]) == 0 {
            Break(())
        } else {
            Continue(())
        }
    });
    Ok(())
}

fn follow_as_of_old(
    env: Agent,
    thread: &mut Mutator,
    start: Option<Handle>,
    [roots, locals, others]: [usize; 3],
    data: usize,
) {
    let reference = |walk: &mut Walk, link: Link, from: Option<Obj>, to: Obj| {
        // Roots are numbered from 1 here, and a superclass counts as a class.
        let kind = Plain(if let Link::Superclass = link { 1 } else { i64::from(link.kind() % 20) });
        let (callback, rest) = match (link, from) {
            (_, Some(from)) => (others, vec![Tag(from), Plain(link.index().unwrap_or(-1).into())]),
            (Link::Local { thread, depth, frame, slot }, _) => (
                locals,
                vec![Tag(thread), Plain(depth.into()), Plain(ids::of_frame(frame).0 as i64), Plain(slot.into())],
            ),
            _ => (roots, Vec::new()),
        };
        match if callback == 0 {
            1
        } else {
            walk.call(callback, &[&[kind, ClassTag(to), Size(to), TagPlace(Some(to))], &*rest].concat())
        } {
            0 => Break(()),
            control => Continue(control == 1 && others != 0),
        }
    };
    thread.stop_the_world(|world| Walk::new(env, world, data).follow(start, reference, |_, _| Continue(())));
}
