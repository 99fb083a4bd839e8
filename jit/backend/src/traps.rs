//! What to do when compiled code traps: the records that the signal handler and deoptimisation read.
//!
//! A failed check is an undefined instruction or a faulting access, not a call, so it costs no block to compile and no
//! register to run. Whatever the VM needs then is in the frame's slots or in these records.

use std::ops::Range;

use peaberry_ir::{BasicType, ClassId, Fault, Reason};
use peaberry_runtime::code::Position;
use serde::{Deserialize, Serialize};

/// Where to find a value.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Source {
    /// Dead, zero or null.
    Zero,
    /// An `int` or `float` in this slot of the frame.
    Narrow(u16),
    /// A `long` or `double` in this slot.
    Wide(u16),
    /// A reference in this slot.
    Reference(u16),
    /// These bits of [`Traps::constants`].
    Constant(u16),
    /// The object in the root whose address is this entry of [`Traps::constants`].
    Root(u16),
    /// The object of [`Traps::objects`] with this identity.
    Virtual(u16),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Action {
    /// Raise an exception from these operands and unwind out of the frame.
    Throw(Fault, [Source; 2]),
    /// Continue in the interpreter from this entry of [`Traps::frames`], delivering the exception if there is one.
    Deoptimise { reason: Reason, frame: u32, exception: Source },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trap {
    /// Of the trapping instruction, from the start of the code.
    pub offset: u32,
    /// Of the check that failed.
    pub position: Position,
    pub action: Action,
}

/// An interpreter frame to be made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameRecord {
    pub position: Position,
    /// A range of [`Traps::sources`]: the locals, then the operand stack.
    pub slots: Range<u32>,
    pub locals: u32,
    pub caller: Option<u32>,
    /// A range of [`Traps::objects`]; empty except in an innermost frame.
    pub objects: Range<u32>,
}

/// An object whose allocation was removed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectRecord {
    pub identity: u16,
    /// Unless this is null it is the object, and nothing is to be made.
    pub original: Source,
    pub class: ClassId,
    pub length: Option<u32>,
    /// Byte offsets, with what to store there.
    pub fields: Box<[(u32, BasicType, Source)]>,
    pub locks: u32,
}

#[derive(Default, Debug, Serialize, Deserialize)]
pub struct Traps {
    /// In order of offset.
    pub traps: Vec<Trap>,
    pub frames: Vec<FrameRecord>,
    pub sources: Vec<Source>,
    pub constants: Vec<u64>,
    /// The constants that linking has yet to fill in.
    pub symbols: Vec<(u16, crate::Symbol)>,
    pub objects: Vec<ObjectRecord>,
    /// The operand of each instruction that enters or exits a monitor, for thread dumps.
    pub monitors: Vec<(Position, Source)>,
}

impl Traps {
    pub fn at(&self, offset: u32) -> Option<&Trap> {
        self.traps.binary_search_by_key(&offset, |trap| trap.offset).ok().map(|nth| &self.traps[nth])
    }

    /// A frame and its callers, innermost first.
    pub fn chain(&self, frame: u32) -> impl Iterator<Item = &FrameRecord> {
        let record = |nth: u32| &self.frames[nth as usize];
        std::iter::successors(Some(record(frame)), move |frame| frame.caller.map(record))
    }

    pub fn slots(&self, frame: &FrameRecord) -> &[Source] {
        &self.sources[frame.slots.start as usize..frame.slots.end as usize]
    }

    pub fn objects(&self, frame: &FrameRecord) -> &[ObjectRecord] {
        &self.objects[frame.objects.start as usize..frame.objects.end as usize]
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.traps.shrink_to_fit();
        self.frames.shrink_to_fit();
        self.sources.shrink_to_fit();
        self.constants.shrink_to_fit();
        self.objects.shrink_to_fit();
        self.monitors.shrink_to_fit();
    }
}
