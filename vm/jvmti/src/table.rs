//! The function table, and making the environments that point to it.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;

use peaberry_runtime::{events as announcements, loader};
use peaberry_vm::vm;

use crate::environment::Environment;
use crate::error::{Error, require};
use crate::function::{Agent, in_vm};
use crate::listener::Events;
use crate::*;

const LENGTH: usize = 156;

functions! {
    142 AddCapabilities, LOADING_OR_LIVE, NONE => |env: Agent, given: usize| {
        let wanted = events::read(given)?;
        require(wanted & !events::potential(env) == 0, Error::NOT_AVAILABLE)?;
        if wanted & capability::OF_DEBUGGERS != 0 {
            vm().debugger.get_or_init(|| &Events);
        }
        if wanted & (capability::OF_DEBUGGERS | capability::VIRTUAL_THREADS | capability::SUSPEND) != 0 {
            announcements::follow_virtual_threads();
        }
        Ok(_ = env.capabilities.fetch_or(wanted, SeqCst))
    };
}

/// Functions are numbered from 1.
fn build() -> [usize; LENGTH] {
    let modules = [
        FUNCTIONS,
        classes::FUNCTIONS,
        events::FUNCTIONS,
        groups::FUNCTIONS,
        heap::FUNCTIONS,
        locals::FUNCTIONS,
        members::FUNCTIONS,
        modules::FUNCTIONS,
        monitors::FUNCTIONS,
        profilers::FUNCTIONS,
        raw_monitors::FUNCTIONS,
        redefinition::FUNCTIONS,
        stacks::FUNCTIONS,
        system::FUNCTIONS,
        tags::FUNCTIONS,
        threads::FUNCTIONS,
        watches::FUNCTIONS,
    ];
    let mut table = [0; LENGTH];
    modules.into_iter().flatten().for_each(|&(number, function)| table[number - 1] = function as usize);
    table
}

/// `GetEnv`
pub fn new_environment(version: i32) -> Option<*mut c_void> {
    /// On the heap, because some profilers write into it.
    static TABLE: OnceLock<usize> = OnceLock::new();
    let is_known = (1..=vm().jdk.release.feature as i32).contains(&(version >> 16 & 0xFFF));
    let may_ask = phase::current() == phase::ON_LOAD
        || (phase::current() != phase::DEAD && peaberry_vm::threads::current().is_some());
    (is_known && may_ask).then_some(())?;
    let table = TABLE.get_or_init(|| {
        announcements::listen(&Events);
        // At start-up there is neither a thread nor a class.
        let _ = in_vm(|_| {
            loader::all_classes().into_iter().for_each(ids::enrol);
            Ok(())
        });
        Box::into_raw(Box::new(build())).expose_provenance()
    });
    Some(Environment::new(*table).address() as *mut c_void)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_reserved_entries_are_empty() {
        let empty: Vec<usize> = (1..).zip(super::build()).filter(|entry| entry.1 == 0).map(|entry| entry.0).collect();
        assert_eq!(empty, [1, 105, 113, 117, 141]);
    }
}
