//! Bytecode verification (JVMS 4.9 and 4.10).
//!
//! `checking` compares code with its stack maps, and `inference` works the types out for class
//! files that have none. HotSpot has one verifier for each, and they differ in what they accept,
//! which classes they load and how they word a refusal. Programs see all three, so these do too.

#![forbid(unsafe_code)]

mod checking;
mod context;
mod hierarchy;
mod inference;
mod layout;
mod operands;
pub mod transcript;
mod types;

use context::{Context, Refusal};
pub use hierarchy::Hierarchy;
use hierarchy::Loaded;
use peaberry_classfile::ClassFile;

/// The class file version that introduced stack maps. In that version alone they may be wrong.
const STACK_MAP_VERSION: u16 = 50;

/// Why a class cannot be linked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyFailure<E> {
    /// The message of a `VerifyError`.
    Verify(String),
    /// The message of a `ClassFormatError`.
    ClassFormat(String),
    /// A class that the decision depends on could not be loaded.
    Load(E),
}

/// Verifies every method of a format-checked class.
pub fn verify<H: Hierarchy>(
    class: &ClassFile<'_>,
    release: &'static peaberry_release::Release,
    hierarchy: &mut H,
) -> Result<(), VerifyFailure<H::Error>> {
    let mut loaded = Loaded::new(hierarchy);
    let outcome = verify_methods(&mut Context::new(class, release, &mut loaded));
    outcome.map_err(|refusal| match *refusal {
        Refusal::Verify(message) | Refusal::TooComplex(message) => VerifyFailure::Verify(message),
        Refusal::ClassFormat(message) | Refusal::UnreadableStackMap(message) => VerifyFailure::ClassFormat(message),
        Refusal::Load => VerifyFailure::Load(loaded.into_error()),
    })
}

fn verify_methods(context: &mut Context<'_>) -> context::Verified {
    let version = context.class.major_version;
    if version < STACK_MAP_VERSION {
        return inference::verify(context);
    }
    let Err(refusal) = checking::verify(context) else { return Ok(()) };
    match *refusal {
        // Inference then decides whether there is an error and which, but the first message stays.
        Refusal::Verify(message) | Refusal::ClassFormat(message) if version == STACK_MAP_VERSION => {
            inference::verify(context).map_err(|refusal| match *refusal {
                Refusal::Verify(_) => Refusal::Verify(message).into(),
                Refusal::ClassFormat(_) => Refusal::ClassFormat(message).into(),
                _ => refusal,
            })
        }
        _ => Err(refusal),
    }
}
