//! Linking (JVMS 5.4) and initialisation (5.5).

pub mod access;
mod bind;
pub mod constraints;
mod initialise;
mod members;
mod nest;
mod pool;
mod quiet;
mod selection;
mod verify;

use peaberry_runtime::class::State;
use peaberry_runtime::{ClassRef, Mutator, Throws};

pub use self::bind::{Binding, bind, check_static, field_for_instruction, method_for_instruction, special_target};
pub use self::initialise::initialise;
pub use self::members::{as_named, is_signature_polymorphic, resolve_field, resolve_method};
pub use self::nest::nest_host;
pub use self::pool::{pool_class, pool_field, pool_method, pool_object, resolve_once};
pub use self::quiet::resolve_quietly;
pub use self::selection::{receiver_error, selection_error};
pub(crate) use self::verify::verify_version;
use crate::exception;

/// Verifies and prepares a class and its supertypes. Racing threads each do the work, and reach the same outcome.
pub fn link(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    if class.state() != State::Loaded {
        return Ok(());
    } else if thread.native_stack_exhausted() {
        return Err(exception::stack_overflow(thread));
    }
    class.superclass.iter().chain(&class.interfaces).try_for_each(|parent| link(thread, parent))?;
    if !class.is_trusted {
        thread.scope(|thread| verify::verify(thread, class))?;
    }
    constraints::check_overrides(thread, class).map_err(|failure| failure.raise(thread))?;
    initialise::prepare(thread, class);
    Ok(())
}
