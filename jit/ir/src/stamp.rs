//! What is known about a value beyond its type.

use crate::{BasicType, ClassId, ClassInfo, Environment, KnownClass, Type};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Stamp {
    /// A reference is null or an instance of this class. Never an interface, because the verifier does not check those.
    pub class: Option<ClassId>,
    /// Not an instance of a subclass.
    pub exact: bool,
    pub non_null: bool,
    /// The bounds of an integer.
    pub min: i64,
    pub max: i64,
}

/// The class itself, or the last that its elements and theirs lead to.
pub(crate) fn innermost(env: &dyn Environment, class: ClassId) -> ClassInfo<'_> {
    let info = env.class(class);
    info.element_class.map_or(info, |element| innermost(env, element))
}

/// Whether the collector treats instances of the class specially, so that it has to see each.
pub(crate) fn is_known_to_collector(env: &dyn Environment, class: ClassId) -> bool {
    let info = env.class(class);
    let mut ancestors = std::iter::successors(Some(info), |info| Some(env.class(info.superclass?)));
    info.has_finalizer || ancestors.any(|info| info.name == b"java/lang/ref/Reference")
}

impl Stamp {
    pub const fn range(min: i64, max: i64) -> Stamp {
        Stamp { class: None, exact: false, non_null: false, min, max }
    }

    pub const fn any(ty: Type) -> Stamp {
        match ty {
            Type::Int => Stamp::range(i32::MIN as i64, i32::MAX as i64),
            _ => Stamp::range(i64::MIN, i64::MAX),
        }
    }

    pub const NON_NULL: Stamp = Stamp { non_null: true, ..Stamp::any(Type::Reference) };
    pub const NON_NEGATIVE: Stamp = Stamp::range(0, i32::MAX as i64);

    /// A value loaded from a location of this kind.
    pub fn of_kind(kind: BasicType) -> Stamp {
        match kind {
            BasicType::Boolean => Stamp::range(0, 1),
            BasicType::Byte => Stamp::range(-128, 127),
            BasicType::Char => Stamp::range(0, 65535),
            BasicType::Short => Stamp::range(-32768, 32767),
            _ => Stamp::any(Type::of(kind)),
        }
    }

    /// An object of just this class.
    pub fn exactly(class: ClassId) -> Stamp {
        Stamp { class: Some(class), exact: true, ..Stamp::NON_NULL }
    }

    /// A reference declared to have this class.
    pub fn declared(env: &dyn Environment, class: Option<ClassId>) -> Stamp {
        let unknown = Stamp::any(Type::Reference);
        let Some(class) = class else { return unknown };
        let base = innermost(env, class);
        if base.is_interface {
            let is_array = env.class(class).element.is_some();
            return Stamp {
                class: is_array.then(|| env.known_class(KnownClass::Array(BasicType::Reference))),
                ..unknown
            };
        }
        Stamp { class: Some(class), exact: base.is_final || base.element.is_some(), ..unknown }
    }

    pub fn is_within(self, other: Stamp) -> bool {
        self.min >= other.min && self.max <= other.max
    }

    /// What holds of a value that has both stamps.
    pub fn and(self, other: Stamp, env: &dyn Environment) -> Stamp {
        let narrower = match (self.class, other.class) {
            (_, None) => self,
            _ if self.exact => self,
            (Some(mine), Some(theirs)) if !other.exact && env.is_subtype(mine, theirs) => self,
            _ => other,
        };
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        // An empty range is only met in code that cannot run.
        let (min, max) = if min <= max { (min, max) } else { (self.min, self.max) };
        Stamp { non_null: self.non_null || other.non_null, min, max, ..narrower }
    }

    /// What holds of a value that has either stamp.
    pub fn or(self, other: Stamp, env: &dyn Environment) -> Stamp {
        let class = self.class.zip(other.class).and_then(|(mine, theirs)| {
            std::iter::successors(Some(mine), |&class| env.class(class).superclass)
                .find(|&class| class == theirs || env.is_subtype(theirs, class))
        });
        Stamp {
            class,
            exact: self.exact && other.exact && self.class == other.class,
            non_null: self.non_null && other.non_null,
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }
}
