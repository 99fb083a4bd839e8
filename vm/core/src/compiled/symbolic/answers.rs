//! The parts of each kind of answer. Every part must be walked.

use peaberry_backend::{Dispatch, Supertype, Table};
use peaberry_ir::*;

use super::symbols::Kind;
use crate::compiled::cache::stable_name;

pub trait Walker {
    /// Gives what is to take its place.
    fn id(&mut self, kind: Kind, id: u64) -> u64;
    /// A class that may not be known yet. Code made without it is right with it too. A weak one matters only if the
    /// compiler has gone on to use it.
    fn optional_class(&mut self, class: Option<ClassId>, _is_weak: bool) -> Option<ClassId> {
        class.map(|class| ClassId(self.id(Kind::Class, class.0.into()) as u32))
    }
    /// Something that may become true later in a run.
    fn presence(&mut self, is_present: bool) {
        self.number(is_present.into());
    }
    /// A part on which no result depends. Gives what is to take its place.
    fn hint(&mut self, is: bool) -> bool {
        is
    }
    fn number(&mut self, _number: u64) {}
    fn bytes(&mut self, _bytes: &[u8]) {}
}

pub trait Walk {
    fn walk(&mut self, walker: &mut impl Walker);
}

macro_rules! walks {
    ($($type:ty => |$this:pat_param, $walker:ident| $body:expr;)*) => {$(
        impl Walk for $type {
            fn walk(&mut self, $walker: &mut impl Walker) {
                let $this = self;
                $body
            }
        }
    )*};
}

/// A number that differs between runs.
pub struct Late(pub u64);

fn late(number: &mut u32, walker: &mut impl Walker) {
    *number = walker.id(Kind::Number, (*number).into()) as u32;
}

fn flags<const N: usize>(flags: [bool; N]) -> u64 {
    flags.into_iter().fold(0, |word, flag| word << 1 | u64::from(flag))
}

impl<T: Walk> Walk for Option<T> {
    fn walk(&mut self, walker: &mut impl Walker) {
        walker.presence(self.is_some());
        self.iter_mut().for_each(|it| it.walk(walker));
    }
}

impl<T: Walk> Walk for Vec<T> {
    fn walk(&mut self, walker: &mut impl Walker) {
        walker.number(self.len() as u64);
        self.iter_mut().for_each(|it| it.walk(walker));
    }
}

walks! {
    bool => |it, w| w.presence(*it);
    u8 => |it, w| w.number((*it).into());
    u16 => |it, w| w.number((*it).into());
    u32 => |it, w| w.number((*it).into());
    i32 => |it, w| w.number(*it as u64);
    usize => |it, w| w.number(*it as u64);
    BasicType => |it, w| w.number(*it as u64);
    Late => |it, w| it.0 = w.id(Kind::Number, it.0);
    ClassId => |it, w| it.0 = w.id(Kind::Class, it.0.into()) as u32;
    MethodId => |it, w| it.0 = w.id(Kind::Method, it.0.into()) as u32;
    ObjectId => |it, w| it.0 = w.id(Kind::Object, it.0);
    Site => |it, w| it.method.walk(w);
    // These are only ever asked about.
    KnownClass => |_, _w| ();
    KnownField => |_, _w| ();
    Fault => |_, _w| ();
    Callee => |it, w| match it {
        Callee::Direct(method) | Callee::Virtual(method) => method.walk(w),
        Callee::Interface { resolved, interface } => _ = (resolved.walk(w), interface.walk(w)),
        Callee::Computed | Callee::Foreign { .. } => {}
    };
    Assumption => |it, w| match it {
        Assumption::UniqueTarget { class, resolved, target } => _ = (class.walk(w), resolved.walk(w), target.walk(w)),
        Assumption::Target { call_site, version } => _ = (call_site.walk(w), late(version, w)),
    };
    TypeProfile => |it, w| it.classes.iter_mut().for_each(|seen| seen.0.walk(w));

    ClassInfo<'_> => |it, w| {
        let ClassInfo { name, superclass, is_interface, is_abstract, is_final, is_boot, has_finalizer, element, element_class } = it;
        w.bytes(stable_name(name));
        w.number(flags([*is_interface, *is_abstract, *is_final, *is_boot, *has_finalizer]));
        _ = (superclass.walk(w), element.walk(w), element_class.walk(w))
    };
    MethodInfo<'_> => |it, w| {
        let MethodInfo { holder, name, descriptor, is_static, is_final, is_abstract, is_synchronized, force_inline, dont_inline } = it;
        _ = (holder.walk(w), w.bytes(name), w.bytes(descriptor));
        w.number(flags([*is_static, *is_final, *is_abstract, *is_synchronized, *force_inline, *dont_inline]))
    };
    Bytecode<'_> => |Bytecode { bytes, max_locals, handlers }, w| _ = (w.bytes(bytes), max_locals.walk(w), handlers.walk(w));
    Handler => |Handler { start, end, target, catches, was_entered }, w| {
        *was_entered = w.hint(*was_entered);
        _ = (start.walk(w), end.walk(w), target.walk(w), w.number((*catches == Catches::Any).into()));
        let class = if let Catches::Class(class) = *catches { Some(class) } else { None };
        *catches = w.optional_class(class, false).map_or(*catches, Catches::Class)
    };
    FieldInfo => |it, w| {
        let FieldInfo { holder, offset, kind, class, is_volatile, is_reloaded, is_final, is_trusted, stable_depth } = it;
        _ = (holder.walk(w), offset.walk(w), kind.walk(w));
        w.number(flags([*is_volatile, *is_reloaded, *is_final, *is_trusted]) | u64::from(*stable_depth) << 4);
        *class = w.optional_class(*class, true)
    };
    Linkage => |it, w| match it {
        Linkage::Direct(method) => _ = (w.number(0), method.walk(w)),
        Linkage::Virtual(method) => _ = (w.number(1), method.walk(w)),
        Linkage::Interface { resolved, interface } => _ = (w.number(2), resolved.walk(w), interface.walk(w)),
        Linkage::Checked { method, interface } => _ = (w.number(3), method.walk(w), interface.walk(w)),
        Linkage::Adapter { method, appendix } => _ = (w.number(4), method.walk(w), appendix.walk(w)),
    };
    Constant => |it, w| {
        // A stable field may not have been set yet.
        w.presence(*it != Constant::zero(it.ty()));
        match it {
            Constant::Int(value) => _ = (w.number(0), value.walk(w)),
            Constant::Long(value) => _ = (w.number(1), w.number(*value as u64)),
            Constant::Float(bits) => _ = (w.number(2), bits.walk(w)),
            Constant::Double(bits) => _ = (w.number(3), w.number(*bits)),
            Constant::Null => w.number(4),
            Constant::Object(object) => _ = (w.number(5), object.walk(w)),
            Constant::Class(_) | Constant::Method(_) | Constant::Address(_) => unreachable!("no field holds {it:?}"),
        }
    };
    Routine => |Routine { method, address, writes }, w| {
        _ = (method.walk(w), w.number(*writes as u64));
        *address = w.id(Kind::Number, *address)
    };
    Probe => |Probe { armed, function, argument }, w| {
        [armed, function, argument].into_iter().for_each(|address| *address = w.id(Kind::Number, *address))
    };
    Downcall => |Downcall { order, result, is_critical }, w| _ = (order.walk(w), result.walk(w), w.number((*is_critical).into()));
    VectorApi => |VectorApi { preferred_bytes, has_unsigned_cast, has_wide_shuffles }, w| {
        _ = (preferred_bytes.walk(w), w.number(flags([*has_unsigned_cast, *has_wide_shuffles])))
    };
    Supertype => |it, w| match it {
        Supertype::Primary { depth } => _ = (w.number(0), depth.walk(w)),
        Supertype::Secondary { key, is_interface } => _ = (w.number(1 + u64::from(*is_interface)), late(key, w)),
        Supertype::Covariant => w.number(3),
    };
    Table => |it, w| match it {
        Table::Vtable { index } => _ = (w.number(0), index.walk(w)),
        Table::Itable { interface, key, index } => _ = (w.number(1), interface.walk(w), late(key, w), index.walk(w)),
    };
    Dispatch => |Dispatch { cache, megamorphic }, w| {
        *cache = w.id(Kind::Number, *cache);
        megamorphic.walk(w)
    };
}
