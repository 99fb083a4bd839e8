//! Where in the program a node came from, and what the interpreter needs to take over there.

use crate::{BasicType, ClassId, MethodId, Value};

crate::graph::index!(
    /// An index into [`Graph::scopes`](crate::Graph::scopes). Scope 0 is the compiled method.
    ScopeId,
    "m"
);
crate::graph::index!(
    /// An index into [`Graph::states`](crate::Graph::states).
    StateId,
    "s"
);

/// One activation of a method: the compiled one, or an inlined call.
#[derive(Clone, Copy, Debug)]
pub struct Scope {
    pub method: MethodId,
    pub caller: Option<Position>,
}

/// An instruction of an activation: all that a stack trace needs.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct Position {
    pub scope: ScopeId,
    pub bci: u32,
}

/// An interpreter frame. The innermost one executes the instruction at its position; each caller is inside the invoke
/// at its position, with the arguments popped. The innermost position may be earlier than that of the node that uses it.
///
/// Slots are numbered as in the JVM, with a `long` or `double` in the first of its two; dead slots are `None`.
/// A synchronized method has the object it locked as one more local.
#[derive(Clone, Debug, Default)]
pub struct FrameState {
    pub position: Position,
    pub locals: Vec<Option<Value>>,
    pub stack: Vec<Option<Value>>,
    pub caller: Option<StateId>,
    /// Innermost frame only: every [`Op::Virtual`](crate::Op::Virtual) reachable from it or its callers.
    pub objects: Vec<VirtualObject>,
}

/// An object whose allocation was removed, and which deoptimisation has to make.
#[derive(Clone, Debug)]
pub struct VirtualObject {
    /// What slots and fields hold to refer to it. Objects may refer to each other in cycles.
    pub identity: Value,
    /// A reference that, unless it is null, is the object itself: nothing is made then, and the fields are ignored.
    pub original: Option<Value>,
    pub class: ClassId,
    /// For an array, its length.
    pub length: Option<u32>,
    /// Fields or elements that are not listed are zero.
    pub fields: Vec<VirtualField>,
    /// How many times the thread must enter its monitor.
    pub locks: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct VirtualField {
    /// The byte offset of a field, or the index of an element.
    pub at: u32,
    pub kind: BasicType,
    /// A vector stands for as many elements as it has, or as are left.
    pub value: Value,
}

impl FrameState {
    /// The values of this frame alone, with repeats.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        let fields = self.objects.iter().flat_map(|object| &object.fields).map(|field| field.value);
        let originals = self.objects.iter().filter_map(|object| object.original);
        self.locals.iter().chain(&self.stack).flatten().copied().chain(fields).chain(originals)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let fields = self
            .objects
            .iter_mut()
            .flat_map(|object| object.fields.iter_mut().map(|field| &mut field.value).chain(&mut object.original));
        self.locals.iter_mut().chain(&mut self.stack).flatten().chain(fields)
    }
}
