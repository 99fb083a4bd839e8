//! The calls by which the class library has told the VM of the boot layer, so that a later run can repeat them.

use parking_lot::Mutex;
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Handle, Mutator, Obj};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Call {
    Define { is_open: bool },
    AddReads,
    AddExports,
    AddExportsToAll,
    AddExportsToAllUnnamed,
}

/// The module comes first.
pub type Arguments<'t> = [Option<Obj<'t>>; ARITY];
const ARITY: usize = 4;

type Noted = (Call, [Option<Global>; ARITY]);

static NOTED: Mutex<Option<Vec<Noted>>> = Mutex::new(None);
/// With an array of their arguments.
static OFFERED: Mutex<Option<(Vec<Call>, Global)>> = Mutex::new(None);

pub fn begin() {
    *NOTED.lock() = Some(Vec::new());
}

pub(super) fn note(call: Call, arguments: Arguments) {
    if let Some(noted) = &mut *NOTED.lock() {
        noted.push((call, arguments.map(|it| it.map(|object| Global::new(Strength::Strong, Some(object))))));
    }
}

pub fn end<'s>(thread: &Mutator<'s>) -> (Vec<Call>, Vec<Option<Handle<'s>>>) {
    let noted = NOTED.lock().take().unwrap_or_default();
    let arguments = noted.iter().flat_map(|call| &call.1).map(|it| it.as_ref()?.handle(thread));
    (noted.iter().map(|call| call.0).collect(), arguments.collect())
}

pub fn offer(thread: &Mutator, calls: &[Call], arguments: Handle) {
    *OFFERED.lock() = Some((calls.into(), Global::new(Strength::Strong, Some(arguments.obj(thread)))));
}

pub(super) fn take_offer<'t>(thread: &'t Mutator) -> Vec<(Call, Arguments<'t>)> {
    let Some((calls, array)) = OFFERED.lock().take() else { return Vec::new() };
    let array = array.get(thread);
    let arguments = |nth: usize| std::array::from_fn(|part| array?.element(nth * ARITY + part));
    calls.into_iter().enumerate().map(|(nth, call)| (call, arguments(nth))).collect()
}
