//! Compilations that hold no address, and so can be used by another process.
//!
//! The compiler never sees an address. A [`Recorder`] stands between it and the VM, numbers every class, method and
//! object that an answer has, and logs the answers that the code may rest on. The code is right wherever the same
//! questions get the same answers, which [`replay`] finds out, binding the numbers as it goes. Fresh code is linked in
//! the same way as stored code, so an address that slipped through would fail at once.

mod answers;
#[macro_use]
mod questions;
mod recorder;
mod replay;
mod script;
mod symbols;

use peaberry_backend::{MachineCode, Symbol};
use peaberry_ir::{Assumption, Site};
use serde::{Deserialize, Serialize};

use self::answers::Walk;
pub use self::questions::Log;
pub use self::recorder::Recorder;
pub use self::replay::{Miss, replay};
pub use self::symbols::Symbols;
use self::symbols::{Kind, Lookup};
use super::helpers;

/// What a compilation has made.
#[derive(Serialize, Deserialize)]
pub struct Product {
    pub code: MachineCode,
    pub assumptions: Vec<Assumption>,
    /// The calls that it has not inlined: whether each is dispatched, and the index of its reason.
    pub calls: Vec<(Site, bool, u8)>,
    pub reasons: Vec<String>,
}

impl Product {
    /// False if a symbol is not bound. The stubs must have been made.
    #[must_use]
    pub fn link(&mut self, symbols: &Symbols) -> bool {
        let mut lookup = Lookup::new(symbols);
        self.code.link(|symbol| match symbol {
            Symbol::Helper(helper) => helpers::stubs().helper(helper) as u64,
            Symbol::Class(class) => lookup.value(Kind::Class, class.0.into()),
            Symbol::Method(method) => lookup.value(Kind::Method, method.0.into()),
            Symbol::Object(object) => lookup.value(Kind::Object, object.0),
            Symbol::Narrow(number) => lookup.value(Kind::Number, number.into()),
            Symbol::Wide(number) => lookup.value(Kind::Number, number),
        });
        self.assumptions.walk(&mut lookup);
        self.calls.iter_mut().for_each(|call| call.0.walk(&mut lookup));
        lookup.is_complete
    }
}
