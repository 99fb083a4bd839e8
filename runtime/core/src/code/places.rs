//! What each instruction of compiled code is there for, which is all that a sample has to go by.
//!
//! Profilers come unannounced, so all code has this table, and it is packed: three numbers of seven-bit bytes for each
//! run of instructions.

use serde::{Deserialize, Serialize};

/// An instruction of the compiled method, or of one that was inlined into it.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Position {
    /// An index into [`CodeMap::scopes`](super::CodeMap::scopes).
    pub scope: u32,
    pub bci: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// It does the work of its bytecode.
    Body,
    /// It enters or leaves the method, which inlining would save.
    Linkage,
    /// It counts a call for a dispatch profile.
    Counting,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Place {
    pub position: Position,
    pub role: Role,
}

impl Place {
    pub const ENTRY: Self = Self { position: Position { scope: 0, bci: 0 }, role: Role::Linkage };
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Places(Box<[u8]>);

impl Places {
    /// Each place holds from its offset to the next. Offsets do not decrease.
    pub fn new(runs: impl IntoIterator<Item = (u32, Place)>) -> Self {
        let (mut bytes, mut last) = (Vec::new(), (0, Place::ENTRY));
        let mut runs = runs.into_iter().peekable();
        while let Some((offset, place)) = runs.next() {
            if place == last.1 || runs.peek().is_some_and(|next| next.0 == offset) {
                continue;
            }
            for mut number in [offset - last.0, place.position.scope << 2 | place.role as u32, place.position.bci] {
                while number >= 0x80 {
                    bytes.push(number as u8 | 0x80);
                    number >>= 7;
                }
                bytes.push(number as u8);
            }
            last = (offset, place);
        }
        Self(bytes.into())
    }

    /// In order, from offset 0.
    pub fn runs(&self) -> impl Iterator<Item = (u32, Place)> {
        let mut bytes = self.0.iter();
        let mut number = move || {
            let (mut number, mut shift) = (0, 0);
            loop {
                let byte = *bytes.next()?;
                (number, shift) = (number | u32::from(byte & 0x7F) << shift, shift + 7);
                if byte < 0x80 {
                    return Some(number);
                }
            }
        };
        std::iter::successors(Some((0, Place::ENTRY)), move |last| {
            let (offset, scope, bci) = (last.0 + number()?, number()?, number()?);
            let role = [Role::Body, Role::Linkage, Role::Counting][scope as usize & 3];
            Some((offset, Place { position: Position { scope: scope >> 2, bci }, role }))
        })
    }

    /// What a thread has been doing that stands at this offset. A call has its place at its last byte.
    pub fn at(&self, offset: u32) -> Place {
        self.runs().take_while(|run| run.0 <= offset).last().map_or(Place::ENTRY, |run| run.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_offset_has_the_last_place_that_was_given_for_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut offset = 0;
            let mut run = |_| {
                offset += random.u32(0..3).pow(random.u32(1..9));
                let position = Position { scope: random.u32(0..3).pow(15), bci: random.u32(0..3).pow(13) };
                (offset, Place { position, role: [Role::Body, Role::Linkage, Role::Counting][random.usize(0..3)] })
            };
            let runs: Vec<_> = (0..30).map(&mut run).collect();
            let places = Places::new(runs.clone());
            for offset in runs.iter().flat_map(|run| [run.0.saturating_sub(1), run.0, run.0 + 1]) {
                assert_eq!(
                    places.at(offset),
                    runs.iter().rfind(|run| run.0 <= offset).map_or(Place::ENTRY, |run| run.1)
                );
            }
        }
    }
}
