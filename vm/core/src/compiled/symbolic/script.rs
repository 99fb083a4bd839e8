//! For `VerifyCache`: all that a compilation has chosen to go by, in order.
//!
//! With it a later run can compile the method again, from the same hints and the VM's present facts. Other bytes then mean
//! that the code rests on something that its log does not ask about.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::answers::Walker;
use super::symbols::{Kind, Symbols};

#[derive(Default)]
pub enum Script {
    #[default]
    Unwanted,
    Writing(Vec<u8>),
    /// With how much has been read.
    Following(Vec<u8>, usize),
}

impl Script {
    pub fn is_followed(&self) -> bool {
        matches!(self, Self::Following(..))
    }

    /// What was noted at this point, if it is being followed.
    pub fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        let Self::Following(bytes, read) = self else { return None };
        let (value, rest) =
            postcard::take_from_bytes(&bytes[*read..]).expect("VerifyCache: the compiler asks what it did not before");
        *read = bytes.len() - rest.len();
        Some(value)
    }

    pub fn note<T: Serialize>(&mut self, value: T) -> T {
        if let Self::Writing(bytes) = self {
            postcard::to_io(&value, bytes).expect("a vector has room");
        }
        value
    }

    pub fn choose<T: Serialize + DeserializeOwned>(&mut self, now: impl FnOnce() -> T) -> T {
        self.next().unwrap_or_else(|| self.note(now()))
    }
}

/// Puts symbols in the place of an answer's values: new ones, or those that a script has.
pub struct Naming<'a> {
    pub symbols: &'a mut Symbols,
    pub script: &'a mut Script,
    /// By this a repeated answer is known. A compilation is given only one body for each method, and names do not change.
    pub fingerprint: rustc_hash::FxHasher,
}

impl Walker for Naming<'_> {
    fn id(&mut self, kind: Kind, value: u64) -> u64 {
        self.number(value);
        let Some(symbol) = self.script.next() else { return self.script.note(self.symbols.name(kind, value)) };
        // An object gets a new id with each answer.
        let is_bound = matches!(kind, Kind::Number | Kind::Object) || self.symbols.stands_for(kind, symbol, value);
        assert!(is_bound, "VerifyCache: an answer that the log does not have has changed");
        symbol
    }

    fn optional_class(&mut self, class: Option<peaberry_ir::ClassId>, _: bool) -> Option<peaberry_ir::ClassId> {
        class.inspect(|class| self.number(class.0.into()));
        self.script
            .choose(|| class.map(|class| peaberry_ir::ClassId(self.symbols.name(Kind::Class, class.0.into()) as u32)))
    }

    fn hint(&mut self, is: bool) -> bool {
        self.script.choose(|| is)
    }

    fn number(&mut self, number: u64) {
        std::hash::Hasher::write_u64(&mut self.fingerprint, number);
    }
}
