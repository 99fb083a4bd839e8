//! What the numbers of one compilation stand for.

use peaberry_ir::MethodId;
use rustc_hash::FxHashMap;

use super::answers::Walker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Class,
    Method,
    Object,
    /// An address, key or version, which the compiler only passes on.
    Number,
}

#[derive(Default)]
struct Table {
    values: Vec<Option<u64>>,
    symbols: FxHashMap<u64, u64>,
}

pub struct Symbols([Table; 4]);

impl Symbols {
    /// The compiled method.
    pub const ROOT: MethodId = MethodId(0);

    pub(super) fn new(root: MethodId) -> Self {
        let mut symbols = Self(Default::default());
        symbols.name(Kind::Method, root.0.into());
        symbols
    }

    pub(super) fn name(&mut self, kind: Kind, value: u64) -> u64 {
        let Table { values, symbols } = &mut self.0[kind as usize];
        *symbols.entry(value).or_insert_with(|| {
            values.push(Some(value));
            values.len() as u64 - 1
        })
    }

    pub(super) fn stands_for(&self, kind: Kind, symbol: u64, value: u64) -> bool {
        self.0[kind as usize].values.get(symbol as usize) == Some(&Some(value))
    }

    /// False if the symbol stands for something else. The compiler takes two ids for two classes, or two methods, so
    /// those must not have another symbol either.
    pub(super) fn bind(&mut self, kind: Kind, symbol: u64, value: u64) -> bool {
        let Table { values, symbols } = &mut self.0[kind as usize];
        if values.len() <= symbol as usize {
            values.resize(symbol as usize + 1, None);
        }
        values[symbol as usize].map(|bound| bound == value).unwrap_or_else(|| {
            let is_free = matches!(kind, Kind::Object | Kind::Number) || symbols.insert(value, symbol).is_none();
            values[symbol as usize] = is_free.then_some(value);
            is_free
        })
    }
}

/// Puts values in the place of symbols.
pub struct Lookup<'a> {
    symbols: &'a Symbols,
    /// Whether each has had one.
    pub is_complete: bool,
}

impl<'a> Lookup<'a> {
    pub fn new(symbols: &'a Symbols) -> Self {
        Self { symbols, is_complete: true }
    }

    pub fn value(&mut self, kind: Kind, symbol: u64) -> u64 {
        let value = self.symbols.0[kind as usize].values.get(symbol as usize).copied().flatten();
        self.is_complete &= value.is_some();
        value.unwrap_or(0)
    }
}

impl Walker for Lookup<'_> {
    fn id(&mut self, kind: Kind, symbol: u64) -> u64 {
        self.value(kind, symbol)
    }
}
