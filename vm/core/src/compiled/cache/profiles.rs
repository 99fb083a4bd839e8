//! What the interpreter had seen of a body in an earlier run.
//!
//! Stored code takes over before the interpreter has seen much, so a compilation after that needs this to go by.

use peaberry_classfile::{decode, opcode};
use peaberry_ir::{Environment, MethodId, Site};
use peaberry_runtime::BodyRef;
use serde::{Deserialize, Serialize};

use super::{ClassKey, keys};
use crate::cache::file::{self, PROFILE};
use crate::compiled::environment::{Compilation, class_of};

#[derive(Default, Serialize, Deserialize)]
pub struct StoredTypes {
    pub classes: Vec<(ClassKey, u32)>,
    pub others: u32,
    pub null_seen: bool,
}

/// Each list is in the order of the bytecode.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredProfile {
    /// For a branch, taken and not taken; for a switch, each case.
    counts: Vec<(u32, Vec<u32>)>,
    types: Vec<(u32, StoredTypes)>,
    pub traps: Vec<(u16, u8)>,
    /// By their places in the exception table.
    pub entered_handlers: Vec<usize>,
}

fn at<T>(list: &[(u32, T)], bci: u32) -> Option<&T> {
    list.binary_search_by_key(&bci, |entry| entry.0).ok().map(|nth| &list[nth].1)
}

pub(super) fn key(body: BodyRef) -> u64 {
    keys::mix(keys::of_body(body) ^ *keys::PROGRAM, &[PROFILE])
}

impl StoredProfile {
    /// The thread must be safe.
    pub fn of(body: BodyRef) -> Option<Self> {
        let (file, key) = (file::existing()?, key(body));
        let bytes = file.newest(key)?;
        postcard::from_bytes(bytes.strip_prefix(&[PROFILE])?).ok()
    }

    pub fn counts(&self, bci: u32) -> &[u32] {
        at(&self.counts, bci).map_or(&[], |counts| counts)
    }

    pub fn types(&self, bci: u32) -> Option<&StoredTypes> {
        at(&self.types, bci)
    }

    /// The record of all that the compilation knows of the method, unless that is nothing.
    pub(super) fn capture(env: &Compilation, method: MethodId) -> Option<Vec<u8>> {
        let (bytecode, mut profile, mut bci) = (env.bytecode(method)?, Self::default(), 0);
        while let Ok((_, next)) = decode(bytecode.bytes, bci) {
            let site = Site { method, bci: bci.into() };
            let counts = match bytecode.bytes[usize::from(bci)] {
                opcode::IFEQ..=opcode::IF_ACMPNE | opcode::IFNULL | opcode::IFNONNULL => {
                    <[u32; 2]>::from(env.branch_profile(site)).into()
                }
                opcode::TABLESWITCH | opcode::LOOKUPSWITCH => env.switch_profile(site),
                opcode::INVOKEVIRTUAL
                | opcode::INVOKEINTERFACE
                | opcode::CHECKCAST
                | opcode::INSTANCEOF
                | opcode::AASTORE => {
                    let seen = env.type_profile(site);
                    let classes = Vec::from_iter(seen.classes.iter().map(|it| (ClassKey::of(class_of(it.0)), it.1)));
                    if !classes.is_empty() || seen.others > 0 || seen.null_seen {
                        profile
                            .types
                            .push((site.bci, StoredTypes { classes, others: seen.others, null_seen: seen.null_seen }));
                    }
                    Vec::new()
                }
                _ => Vec::new(),
            };
            profile.counts.extend(counts.iter().any(|&count| count > 0).then_some((site.bci, counts)));
            bci = next;
        }
        profile.traps = env.traps(method);
        profile.entered_handlers =
            (0..bytecode.handlers.len()).filter(|&nth| bytecode.handlers[nth].was_entered).collect();
        let sizes = [profile.counts.len(), profile.types.len(), profile.traps.len(), profile.entered_handlers.len()];
        (sizes != [0; 4]).then(|| file::encode(PROFILE, &profile))
    }
}
