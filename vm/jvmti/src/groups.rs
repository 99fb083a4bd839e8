//! Thread groups.

use std::ffi::c_char;

use peaberry_library::jni::Reference;
use peaberry_runtime::class;
use peaberry_runtime::{Handle, Mutator};
use peaberry_vm::known::{KnownClass, KnownField, KnownMethod};
use peaberry_vm::{java_thread, text, threads};

use crate::error::{Error, Result};
use crate::function::Agent;
use crate::memory::{Out, OutList, field_of, optional_text};

static GROUP: KnownClass = KnownClass::new("java/lang/ThreadGroup");
static PARENT: KnownField<class::Reference> = GROUP.field("parent");
static NAME: KnownField<class::Reference> = GROUP.field("name");
static MAX_PRIORITY: KnownField<i32> = GROUP.field("maxPriority");
static DAEMON: KnownField<u8> = GROUP.field("daemon");
static GROUPS: KnownField<class::Reference> = GROUP.field("groups");
/// From JDK 19 on, a group holds most of its subgroups weakly.
static WEAK_GROUPS: KnownField<class::Reference> = GROUP.field("weaks");
static SUBGROUPS: KnownMethod = GROUP.method("subgroupsAsArray", "()[Ljava/lang/ThreadGroup;");

functions! {
    13 GetTopThreadGroups, LIVE, NONE => |_, thread: &mut Mutator, out: OutList<Reference>| {
        out.give_objects(threads::system_group().and_then(|group| group.handle(thread)))
    };
    14 GetThreadGroupInfo, LIVE, NONE => describe;
    15 GetThreadGroupChildren, LIVE, NONE => children;
}

/// `jvmtiThreadGroupInfo`
#[repr(C)]
struct Info {
    parent: Reference,
    name: *mut c_char,
    max_priority: i32,
    is_daemon: bool,
}

fn checked(group: Option<Handle<'_>>) -> Result<Handle<'_>> {
    group.filter(|group| GROUP.is_supertype_of(group.class())).ok_or(Error::INVALID_THREAD_GROUP)
}

fn describe(_: Agent, thread: &mut Mutator, group: Option<Handle>, out: Out<Info>) -> Result {
    let group = checked(group)?.obj(thread);
    let name = optional_text(NAME.get(group).map(text::to_mutf8).as_ref().map(|name| name.as_bytes()))?;
    out.set(Info {
        parent: Reference::NULL,
        name,
        max_priority: MAX_PRIORITY.get(group),
        is_daemon: DAEMON.get(group) != 0,
    });
    Out::give_object(field_of!(out, Info, parent), PARENT.handle(thread, group))
}

fn children(
    _: Agent,
    thread: &mut Mutator,
    group: Option<Handle>,
    members: OutList<Reference>,
    groups: OutList<Reference>,
) -> Result {
    let group = checked(group)?;
    let array =
        if WEAK_GROUPS.exists() { SUBGROUPS.call(thread, &[group.into()])? } else { GROUPS.handle(thread, group) };
    let is_member = |object: &Handle| java_thread::group(object.obj(thread)) == Some(group.obj(thread));
    members.give_objects(threads::all(thread).into_iter().filter(is_member))?;
    groups.give_objects(
        array.iter().flat_map(|array| (0..array.length()).filter_map(|index| array.element(thread, index))),
    )
}
