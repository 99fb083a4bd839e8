//! Breakpoints and watched fields, and the methods that have to be interpreted for them.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, MutexGuard};
use peaberry_classfile::{Constant, Instruction, instructions};
use peaberry_runtime::class::{Declaration, State};
use peaberry_runtime::{ClassRef, Field, MethodRef, Mutator, loader};
use peaberry_vm::debug;
use rustc_hash::FxHashMap;

use crate::error::{Error, Result, require};
use crate::event::Event;
use crate::function::Agent;
use crate::ids::{self, MethodId};
use crate::members;

functions! {
    38 SetBreakpoint, LIVE, BREAKPOINT_EVENTS => set_breakpoint;
    39 ClearBreakpoint, LIVE, BREAKPOINT_EVENTS => |env, _: &mut Mutator, id: MethodId, location: i64| {
        let bci = checked_location(id, location)?;
        require(clear_breakpoints(|method, it| method == id.method && *it == (env, bci)) > 0, Error::NOT_FOUND)
    };
    41 SetFieldAccessWatch, LIVE, FIELD_ACCESS_EVENTS => set_watch::<false>;
    42 ClearFieldAccessWatch, LIVE, FIELD_ACCESS_EVENTS => clear_watch::<false>;
    43 SetFieldModificationWatch, LIVE, FIELD_MODIFICATION_EVENTS => set_watch::<true>;
    44 ClearFieldModificationWatch, LIVE, FIELD_MODIFICATION_EVENTS => clear_watch::<true>;
}

#[derive(Default)]
struct Watches {
    /// By the method's id.
    breakpoints: FxHashMap<usize, (MethodRef, Vec<(Agent, u16)>)>,
    fields: Vec<(Agent, &'static Field, Event)>,
    /// Those that name a field like one of these, by id.
    accessors: FxHashMap<usize, MethodRef>,
}

fn watches() -> MutexGuard<'static, Watches> {
    static WATCHES: LazyLock<Mutex<Watches>> = LazyLock::new(Mutex::default);
    WATCHES.lock()
}

fn checked_location(id: MethodId, location: i64) -> Result<u16> {
    let code = members::code(id).ok().flatten().ok_or(Error::INVALID_LOCATION)?;
    instructions(code.bytecode)
        .map(|(bci, _)| bci)
        .find(|&bci| i64::from(bci) == location)
        .ok_or(Error::INVALID_LOCATION)
}

fn set_breakpoint(env: Agent, thread: &mut Mutator, id: MethodId, location: i64) -> Result {
    let breakpoint = (env, checked_location(id, location)?);
    require(!id.is_obsolete, Error::INVALID_METHODID)?;
    debug::watch(thread, &[id.method]);
    let mut watches = watches();
    let known = &mut watches.breakpoints.entry(ids::of(id.method)).or_insert((id.method, Vec::new())).1;
    require(!known.contains(&breakpoint), Error::DUPLICATE).inspect_err(|_| debug::unwatch(id.method))?;
    known.push(breakpoint);
    Ok(())
}

/// Says how many there were.
pub fn clear_breakpoints(is_chosen: impl Fn(MethodRef, &(Agent, u16)) -> bool) -> usize {
    let mut count = 0;
    watches().breakpoints.retain(|_, (method, all)| {
        count += all.extract_if(.., |it| is_chosen(method, it)).map(|_| debug::unwatch(method)).count();
        !all.is_empty()
    });
    count
}

pub fn with_breakpoint(method: MethodRef, bci: u16) -> Vec<Agent> {
    let watches = watches();
    let all = watches.breakpoints.get(&ids::of(method)).into_iter().flat_map(|known| &known.1);
    all.filter(|it| it.1 == bci).map(|it| it.0).collect()
}

pub fn watching(field: &Field, event: Event) -> Vec<Agent> {
    watches().fields.iter().filter(|it| std::ptr::eq(it.1, field) && it.2 == event).map(|it| it.0).collect()
}

const fn event_of(is_modification: bool) -> Event {
    if is_modification { Event::FieldModification } else { Event::FieldAccess }
}

fn set_watch<const IS_MODIFICATION: bool>(env: Agent, thread: &mut Mutator, class: ClassRef, id: usize) -> Result {
    let (field, event) = (members::field(class, id)?, event_of(IS_MODIFICATION));
    require(!watching(field, event).contains(&env), Error::DUPLICATE)?;
    watches().fields.push((env, field, event));
    debug::WATCHES_FIELDS.store(true, Relaxed);
    let accessors = enrol_accessors(loader::all_classes().into_iter().filter(|class| class.state() != State::Loaded));
    accessors.iter().for_each(|method| _ = thread.mirror_of(method.holder()));
    debug::watch(thread, &accessors);
    Ok(())
}

fn clear_watch<const IS_MODIFICATION: bool>(env: Agent, _: &mut Mutator, class: ClassRef, id: usize) -> Result {
    let (field, event) = (members::field(class, id)?, event_of(IS_MODIFICATION));
    require(clear_watches(|it| it.0 == env && std::ptr::eq(it.1, field) && it.2 == event) > 0, Error::NOT_FOUND)
}

pub fn clear_watches(mut is_chosen: impl FnMut(&(Agent, &'static Field, Event)) -> bool) -> usize {
    let Watches { fields, accessors, .. } = &mut *watches();
    let count = fields.extract_if(.., |it| is_chosen(it)).count();
    accessors
        .extract_if(|_, method| method.holder().domain.is_unloading() || !accesses(method, fields))
        .for_each(|(_, method)| debug::unwatch(method));
    debug::WATCHES_FIELDS.store(!fields.is_empty(), Relaxed);
    count
}

fn is_like_one(constant: Option<Constant>, fields: &[(Agent, &'static Field, Event)]) -> bool {
    let Some(Constant::Field(named)) = constant else { return false };
    fields.iter().any(|(_, field, _)| (field.name(), field.descriptor()) == (named.name, named.descriptor))
}

fn accesses(method: MethodRef, fields: &[(Agent, &'static Field, Event)]) -> bool {
    use Instruction::*;
    let Declaration { pool, member } = method.declaration();
    member.code(pool.constants()).into_iter().flat_map(|code| instructions(code.bytecode)).any(|(_, instruction)| {
        matches!(instruction, GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) if is_like_one(pool.constants().get(index), fields))
    })
}

/// Gives the methods of these classes that the caller now has to [`debug::watch`].
pub fn enrol_accessors(classes: impl Iterator<Item = ClassRef>) -> Vec<MethodRef> {
    let Watches { fields, accessors, .. } = &mut *watches();
    let names_one = |class: &ClassRef| {
        let pool = class.file().filter(|_| !fields.is_empty()).map(|_| class.current_pool().constants());
        pool.is_some_and(|pool| (1..pool.len()).any(|index| is_like_one(pool.get(index as u16), fields)))
    };
    let methods = classes.filter(names_one).flat_map(|class| class.current_methods());
    methods.filter(|&method| accesses(method, fields) && accessors.insert(ids::of(method), method).is_none()).collect()
}
