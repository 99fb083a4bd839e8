//! What the verifier asks about other classes.

use peaberry_classfile::{Mutf8, Mutf8Buf, access};

use crate::types::Name;

/// The classes around the one being verified. Only [`Hierarchy::load`] may run Java code.
pub trait Hierarchy {
    type Class: Copy + Eq;
    /// Why a class could not be loaded. Verification stops and hands it back.
    type Error;

    /// The class being verified, whose superclasses are loaded already.
    fn current(&self) -> Self::Class;

    /// Whether the current class is hidden, so that its name stands for another class.
    fn is_hidden(&self) -> bool {
        false
    }

    /// Loads a class or interface through the current class's loader, without linking it. `name`
    /// is in internal form, and never stands for an array class or the current class.
    ///
    /// Programs can observe loading, so this is called only where a decision depends on it.
    fn load(&mut self, name: &Mutf8) -> Result<Self::Class, Self::Error>;

    /// In internal form.
    fn name(&self, class: Self::Class) -> &Mutf8;

    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;

    fn is_interface(&self, class: Self::Class) -> bool;

    /// The access flags of the field or method (the descriptor tells which) if `class` itself
    /// declares it.
    fn declared_access(&self, class: Self::Class, name: &Mutf8, descriptor: &Mutf8) -> Option<u16>;

    /// Whether `class` is in the current class's run-time package.
    fn in_current_package(&self, class: Self::Class) -> bool;
}

/// A [`Hierarchy`] without its types, so that the verifier is compiled once. Classes go by their
/// names, and must have been loaded before anything else is asked about them.
pub(crate) trait Classes {
    /// Whether the class could be loaded.
    fn load(&mut self, class: Name, text: &Mutf8) -> bool;

    /// The name that the VM has given the current class, if that is hidden.
    fn hidden_name(&self) -> Option<Mutf8Buf>;

    fn is_interface(&self, class: Name) -> bool;

    fn is_subclass(&mut self, class: Name, ancestor: Name) -> bool;

    /// Whether a proper superclass of the current class has this name. Loads nothing.
    fn names_superclass(&mut self, text: &Mutf8) -> bool;

    /// Whether the member that `class` declares or inherits is protected and in another package,
    /// and the current class is a subclass of `class`.
    fn is_protected_elsewhere(&mut self, class: Name, name: &Mutf8, descriptor: &Mutf8) -> bool;

    /// The nearest common superclass, which `intern` gives a name and which then counts as loaded.
    fn common_superclass(&mut self, first: Name, second: Name, intern: &mut dyn FnMut(Mutf8Buf) -> Name) -> Name;

    /// How many superclass links have been followed since the last call.
    fn take_steps(&mut self) -> usize;
}

pub(crate) struct Loaded<'h, H: Hierarchy> {
    hierarchy: &'h mut H,
    /// By name.
    classes: Vec<Option<H::Class>>,
    error: Option<H::Error>,
    steps: usize,
}

impl<'h, H: Hierarchy> Loaded<'h, H> {
    pub fn new(hierarchy: &'h mut H) -> Self {
        let current = hierarchy.current();
        let mut loaded = Self { hierarchy, classes: Vec::new(), error: None, steps: 0 };
        *loaded.slot(Name::CURRENT) = Some(current);
        loaded
    }

    pub fn into_error(self) -> H::Error {
        self.error.expect("a load has failed")
    }

    fn slot(&mut self, class: Name) -> &mut Option<H::Class> {
        if self.classes.len() <= class.index() {
            self.classes.resize(class.index() + 1, None);
        }
        &mut self.classes[class.index()]
    }

    fn get(&self, class: Name) -> H::Class {
        self.classes[class.index()].expect("the class has been loaded")
    }

    /// The first answer that `ask` gives for a class or one of its superclasses.
    fn search<T>(&mut self, from: Option<H::Class>, mut ask: impl FnMut(&H, H::Class) -> Option<T>) -> Option<T> {
        let hierarchy = &*self.hierarchy;
        let mut chain = std::iter::successors(from, |&class| hierarchy.superclass(class)).inspect(|_| self.steps += 1);
        chain.find_map(|class| ask(hierarchy, class))
    }

    /// From the root down to `class`.
    fn lineage(&mut self, class: Name) -> Vec<H::Class> {
        let mut lineage: Vec<_> =
            std::iter::successors(Some(self.get(class)), |&class| self.hierarchy.superclass(class)).collect();
        self.steps += lineage.len();
        lineage.reverse();
        lineage
    }
}

impl<H: Hierarchy> Classes for Loaded<'_, H> {
    fn load(&mut self, class: Name, text: &Mutf8) -> bool {
        if self.slot(class).is_none() {
            match self.hierarchy.load(text) {
                Ok(loaded) => *self.slot(class) = Some(loaded),
                Err(error) => self.error = Some(error),
            }
        }
        self.error.is_none()
    }

    fn hidden_name(&self) -> Option<Mutf8Buf> {
        self.hierarchy.is_hidden().then(|| self.hierarchy.name(self.hierarchy.current()).to_owned())
    }

    fn is_interface(&self, class: Name) -> bool {
        self.hierarchy.is_interface(self.get(class))
    }

    fn is_subclass(&mut self, class: Name, ancestor: Name) -> bool {
        let ancestor = self.get(ancestor);
        self.search(Some(self.get(class)), |_, class| (class == ancestor).then_some(())).is_some()
    }

    fn names_superclass(&mut self, text: &Mutf8) -> bool {
        let superclass = self.hierarchy.superclass(self.get(Name::CURRENT));
        self.search(superclass, |hierarchy, class| (hierarchy.name(class) == text).then_some(())).is_some()
    }

    fn is_protected_elsewhere(&mut self, class: Name, name: &Mutf8, descriptor: &Mutf8) -> bool {
        let verdict = |hierarchy: &H, holder| {
            let flags = hierarchy.declared_access(holder, name, descriptor)?;
            Some(flags & access::PROTECTED != 0 && !hierarchy.in_current_package(holder))
        };
        self.is_subclass(Name::CURRENT, class) && self.search(Some(self.get(class)), verdict) == Some(true)
    }

    fn common_superclass(&mut self, first: Name, second: Name, intern: &mut dyn FnMut(Mutf8Buf) -> Name) -> Name {
        let pairs = self.lineage(first).into_iter().zip(self.lineage(second));
        let Some((common, _)) = pairs.take_while(|(first, second)| first == second).last() else {
            return Name::OBJECT;
        };
        let name = intern(self.hierarchy.name(common).to_owned());
        self.slot(name).get_or_insert(common);
        name
    }

    fn take_steps(&mut self) -> usize {
        std::mem::take(&mut self.steps)
    }
}
