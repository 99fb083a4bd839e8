//! Tags. An object is found by its identity hash, so a collection does not disturb the table.

use std::hash::BuildHasher;
use std::sync::Once;

use parking_lot::{Condvar, Mutex};
use peaberry_library::jni::Reference;
use peaberry_runtime::collection::Cause;
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Handle, Mutator, Obj};
use peaberry_vm::{threads, vm};
use rustc_hash::FxBuildHasher;

use crate::environment::{self, Environment, Tagged};
use crate::error::{Error, Result, require};
use crate::event::Event;
use crate::function::{Agent, List};
use crate::memory::{Out, OutList};
use crate::post;

/// Whether a collection may have freed tagged objects since the tables were last swept.
static IS_SWEEP_DUE: Mutex<bool> = Mutex::new(false);
static SWEEP_DUE: Condvar = Condvar::new();

functions! {
    106 GetTag, STARTED, TAG_OBJECTS => |env: Agent, thread: &mut Mutator, object: Handle, out: Out<i64>| {
        let (object, tags) = (object.obj(thread), env.tags.lock());
        let hash = FxBuildHasher.hash_one(vm().monitors.identity_hash(thread, object));
        out.give(tags.find(hash, |it| it.object.get(thread) == Some(object)).map_or(0, |it| it.tag))
    };
    107 SetTag, STARTED, TAG_OBJECTS => |env, thread: &mut Mutator, object: Handle, tag: i64| {
        set(env, thread, object.obj(thread), tag);
        Ok(())
    };
    114 GetObjectsWithTags, LIVE, TAG_OBJECTS => with_tags;
    108 ForceGarbageCollection, LIVE, NONE => |_, thread: &mut Mutator| {
        vm().heap.collect(thread, Cause::Requested);
        sweep(thread);
        Ok(())
    };
}

/// Zero takes the tag away.
pub fn set(env: &Environment, thread: &Mutator, object: Obj, tag: i64) {
    let (identity_hash, mut tags) = (vm().monitors.identity_hash(thread, object), env.tags.lock());
    let hash = FxBuildHasher.hash_one(identity_hash);
    match tags.find_entry(hash, |it| it.object.get(thread) == Some(object)) {
        Ok(entry) if tag == 0 => drop(entry.remove()),
        Ok(mut entry) => entry.get_mut().tag = tag,
        Err(_) if tag == 0 => {}
        Err(absent) => {
            let new = Tagged { identity_hash, object: Global::new(Strength::Weak, Some(object)), tag };
            absent.into_table().insert_unique(hash, new, |it| FxBuildHasher.hash_one(it.identity_hash));
        }
    }
}

fn with_tags(
    env: Agent,
    thread: &mut Mutator,
    List(wanted): List<i64>,
    count: Out<i32>,
    objects: Option<Out<*mut Reference>>,
    tags: Option<Out<*mut i64>>,
) -> Result {
    require(!wanted.contains(&0), Error::ILLEGAL_ARGUMENT)?;
    let (wanted, table) = (rustc_hash::FxHashSet::from_iter(wanted), env.tags.lock());
    let found: Vec<_> = table
        .iter()
        .filter(|it| wanted.contains(&it.tag))
        .filter_map(|it| Some((it.object.handle(thread)?, it.tag)))
        .collect();
    objects.map_or(Ok(()), |first| OutList { count, first }.give_objects(found.iter().map(|it| it.0)))?;
    tags.map_or(Ok(()), |first| OutList { count, first }.give(found.iter().map(|it| it.1)))?;
    count.give(found.len() as i32)
}

/// Forgets the objects that have been freed, and reports them.
pub fn sweep(thread: &mut Mutator) {
    for env in environment::all() {
        let freed: Vec<i64> =
            env.tags.lock().extract_if(|it| it.object.get(thread).is_none()).map(|it| it.tag).collect();
        thread.blocked(|| freed.into_iter().for_each(|tag| post::plainly(env, Event::ObjectFree, tag)));
    }
}

/// Comes after a collection, while the world is stopped. A thread of its own does the work.
pub fn request_sweep() {
    static STARTED: Once = Once::new();
    if environment::all().all(|env| env.tags.lock().is_empty()) {
        return;
    }
    *IS_SWEEP_DUE.lock() = true;
    SWEEP_DUE.notify_one();
    STARTED.call_once(|| {
        let serve = || {
            let Ok(mut attached) = threads::attach_bare() else { return };
            attached.scope(|thread| {
                loop {
                    thread.blocked(|| SWEEP_DUE.wait_while(&mut IS_SWEEP_DUE.lock(), |is_due| !std::mem::take(is_due)));
                    sweep(thread);
                }
            })
        };
        threads::spawn("Tag Sweeper", 0, serve)
            .unwrap_or_else(|error| complain!("peaberry: cannot report freed objects: {error}"));
    });
}
