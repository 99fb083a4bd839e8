//! Class files, descriptors and bytecode (JVMS chapters 4 and 6).
//!
//! Everything here borrows from the bytes of the class file and is decoded when asked for. No
//! input makes this crate panic: a reader of something malformed gives `None` or stops early.

#![forbid(unsafe_code)]

pub mod access;
mod annotations;
pub mod builder;
mod class;
mod comparison;
mod decode;
pub mod descriptor;
mod edit;
mod effect;
mod error;
mod format;
mod instruction;
mod monitors;
mod mutf8;
mod null_pointer;
pub mod opcode;
mod pool;
mod reader;
mod rewritten;
mod subroutines;

// The knot of attributes, one of which has attributes of its own.
mod attributes;
mod code;

pub use annotations::renumber_annotations;
pub use attributes::{
    Attribute, Attributes, BootstrapMethod, EnclosingMethod, Indices, InnerClass, MethodParameter, RecordComponent,
};
pub use class::{ClassFile, Member};
pub use code::{Code, Handler};
pub use comparison::have_same_code;
pub use decode::{DecodeError, decode, instructions, opcodes};
pub use descriptor::{BasicType, Kind, MethodDescriptor};
pub use edit::{NewMember, edit_members};
pub use effect::Shuffle;
pub use error::{FormatError, FormatErrorKind};
pub use format::FormatOptions;
pub use instruction::{BinaryOp, Condition, Instruction, InvokeKind, Switch};
pub use monitors::has_balanced_monitors;
pub use mutf8::{Mutf8, Mutf8Buf};
pub use null_pointer::null_pointer_message;
pub use pool::{Constant, ConstantPool, MemberRef, ReferenceKind, tag};
pub use reader::Reader;
pub use rewritten::RewrittenCode;
pub use subroutines::{InlineError, inline_subroutines};
