//! What a verification has learnt of other classes.
//!
//! The verifier is deterministic, so the same class file passes wherever the same facts hold. Checking them loads the same
//! classes in the same order, and up to the first that differs, verifying would have done so too.

use std::cell::RefCell;
use std::hash::Hash;

use peaberry_classfile::Mutf8;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::Hierarchy;

/// Classes are numbered as they are met, from the current one.
#[derive(Serialize, Deserialize)]
enum Fact<'a> {
    IsHidden(bool),
    Loads(&'a [u8], u32),
    IsNamed(u32, &'a [u8]),
    Extends(u32, Option<u32>),
    IsInterface(u32, bool),
    Declares(u32, &'a [u8], &'a [u8], Option<u16>),
    SharesPackage(u32, bool),
}

struct Numbering<C> {
    classes: Vec<C>,
    numbers: FxHashMap<C, u32>,
}

impl<C: Copy + Eq + Hash> Numbering<C> {
    fn new(current: C) -> Self {
        Self { classes: vec![current], numbers: [(current, 0)].into_iter().collect() }
    }

    fn number(&mut self, class: C) -> u32 {
        *self.numbers.entry(class).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() as u32 - 1
        })
    }
}

/// A [`Hierarchy`] that notes what it answers.
pub struct Transcriber<H: Hierarchy> {
    hierarchy: H,
    numbering: RefCell<Numbering<H::Class>>,
    facts: RefCell<(Vec<u8>, FxHashSet<Vec<u8>>)>,
}

impl<H: Hierarchy<Class: Hash>> Transcriber<H> {
    pub fn new(hierarchy: H) -> Self {
        Self { numbering: Numbering::new(hierarchy.current()).into(), hierarchy, facts: RefCell::default() }
    }

    pub fn finish(self) -> Vec<u8> {
        self.facts.into_inner().0
    }

    fn number(&self, class: H::Class) -> u32 {
        self.numbering.borrow_mut().number(class)
    }

    fn note(&self, fact: Fact) {
        let (all, known) = &mut *self.facts.borrow_mut();
        let start = all.len();
        postcard::to_io(&fact, &mut *all).expect("a vector has room");
        if known.contains(&all[start..]) { all.truncate(start) } else { _ = known.insert(all[start..].into()) }
    }
}

impl<H: Hierarchy<Class: Hash>> Hierarchy for Transcriber<H> {
    type Class = H::Class;
    type Error = H::Error;

    fn current(&self) -> H::Class {
        self.hierarchy.current()
    }

    fn is_hidden(&self) -> bool {
        let is = self.hierarchy.is_hidden();
        self.note(Fact::IsHidden(is));
        is
    }

    fn load(&mut self, name: &Mutf8) -> Result<H::Class, H::Error> {
        self.hierarchy.load(name).inspect(|&class| self.note(Fact::Loads(name, self.number(class))))
    }

    fn name(&self, class: H::Class) -> &Mutf8 {
        let name = self.hierarchy.name(class);
        self.note(Fact::IsNamed(self.number(class), name));
        name
    }

    fn superclass(&self, class: H::Class) -> Option<H::Class> {
        let parent = self.hierarchy.superclass(class);
        self.note(Fact::Extends(self.number(class), parent.map(|parent| self.number(parent))));
        parent
    }

    fn is_interface(&self, class: H::Class) -> bool {
        let is = self.hierarchy.is_interface(class);
        self.note(Fact::IsInterface(self.number(class), is));
        is
    }

    fn declared_access(&self, class: H::Class, name: &Mutf8, descriptor: &Mutf8) -> Option<u16> {
        let flags = self.hierarchy.declared_access(class, name, descriptor);
        self.note(Fact::Declares(self.number(class), name, descriptor, flags));
        flags
    }

    fn in_current_package(&self, class: H::Class) -> bool {
        let is = self.hierarchy.in_current_package(class);
        self.note(Fact::SharesPackage(self.number(class), is));
        is
    }
}

/// Whether all that a [`Transcriber`] has noted is true here.
pub fn holds<H: Hierarchy<Class: Hash>>(mut transcript: &[u8], hierarchy: &mut H) -> Result<bool, H::Error> {
    let mut numbering = Numbering::new(hierarchy.current());
    while let Ok((fact, rest)) = postcard::take_from_bytes(transcript) {
        let class = |number: u32| numbering.classes.get(number as usize).copied();
        let is_true = match fact {
            Fact::IsHidden(is) => hierarchy.is_hidden() == is,
            Fact::Loads(name, number) => numbering.number(hierarchy.load(Mutf8::new(name))?) == number,
            Fact::IsNamed(of, name) => class(of).is_some_and(|class| hierarchy.name(class).as_bytes() == name),
            Fact::Extends(of, parent) => {
                class(of).is_some_and(|class| hierarchy.superclass(class).map(|it| numbering.number(it)) == parent)
            }
            Fact::IsInterface(of, is) => class(of).is_some_and(|class| hierarchy.is_interface(class) == is),
            Fact::Declares(of, name, descriptor, flags) => class(of).is_some_and(|class| {
                hierarchy.declared_access(class, Mutf8::new(name), Mutf8::new(descriptor)) == flags
            }),
            Fact::SharesPackage(of, is) => class(of).is_some_and(|class| hierarchy.in_current_package(class) == is),
        };
        if !is_true {
            return Ok(false);
        }
        transcript = rest;
    }
    Ok(transcript.is_empty())
}
