//! Resolving the symbolic reference of a method handle (JVMS 5.4.3.5).

use peaberry_classfile::{Constant, MethodDescriptor, Mutf8, ReferenceKind, access};
use peaberry_runtime::class::{Dispatch, PoolRef, Signature, maximally_specific};
use peaberry_runtime::{ClassRef, Field, MethodRef, Mutator, Throws};

use smallvec::SmallVec;

use super::intrinsic;
use crate::known::OBJECT;
use crate::{linking, loading};

#[derive(Clone, Copy)]
pub struct SymbolicReference<'a> {
    pub kind: ReferenceKind,
    pub class: ClassRef,
    pub signature: Signature<'a>,
}

pub enum Member {
    Field(&'static Field),
    Method(MethodRef, Dispatch),
    /// `invokeExact` and the like, for which the class library makes handles itself.
    Polymorphic,
}

impl SymbolicReference<'_> {
    /// Whether resolution is sure to fail. The class library probes for many a method, and an exception is costly.
    pub fn names_nothing(self) -> bool {
        let Self { kind, class, signature } = self;
        !kind.is_field()
            && !self.is_polymorphic()
            && class.inherited_method(signature).is_none()
            && OBJECT.get().declared_method(signature).is_none()
            && maximally_specific(&class.all_interfaces, signature).is_empty()
    }

    fn is_polymorphic(self) -> bool {
        let is_it = |method| linking::is_signature_polymorphic(method) && method.name() == self.signature.name;
        let may_be = crate::known::METHOD_HANDLE.is(self.class) || crate::known::VAR_HANDLE.is(self.class);
        may_be && self.class.methods.iter().any(|method: MethodRef| is_it(method))
    }

    /// Access to a field is left to the class library to check.
    pub fn resolve(self, thread: &mut Mutator, accessor: Option<ClassRef>) -> Throws<Member> {
        let Self { kind, signature, .. } = self;
        let class = if self.class.is_array() { OBJECT.get() } else { self.class };
        linking::link(thread, class)?;
        if kind.is_field() {
            return linking::resolve_field(thread, None, class, signature.name, signature.descriptor)
                .map(Member::Field);
        } else if let Some(intrinsic) = intrinsic::find(class, signature.name, signature.descriptor) {
            return Ok(Member::Method(intrinsic, Dispatch::Direct));
        } else if self.is_polymorphic() {
            return Ok(Member::Polymorphic);
        }
        let is_interface = match kind {
            ReferenceKind::InvokeVirtual => false,
            ReferenceKind::InvokeInterface => true,
            _ => class.is_interface(),
        };
        let method = linking::resolve_method(thread, accessor, class, is_interface, signature)?;
        if method.is_constructor() && method.holder() != class {
            throw!(thread, NoSuchMethodError, "{class}: method 'void <init>({})' not found", {
                method.descriptor().java_parameters()
            });
        }
        linking::check_static(kind == ReferenceKind::InvokeStatic, class, method).map_err(|it| it.raise(thread))?;
        let method = match accessor.filter(|_| kind == ReferenceKind::InvokeSpecial) {
            Some(caller) => linking::special_target(caller, class, method).map_err(|it| it.raise(thread))?,
            None => method,
        };
        let dispatch = match kind {
            ReferenceKind::InvokeVirtual => class.virtual_dispatch(method),
            ReferenceKind::InvokeInterface => method.dispatch(),
            _ if method.is(access::ABSTRACT) => {
                throw!(thread, AbstractMethodError, "'{}'", linking::as_named(class, signature))
            }
            _ => Dispatch::Direct,
        };
        Ok(Member::Method(method, dispatch))
    }
}

/// The classes that a method descriptor names.
pub struct Types {
    pub parameters: SmallVec<[ClassRef; 8]>,
    pub result: ClassRef,
}

pub fn field_type(thread: &mut Mutator, accessor: ClassRef, descriptor: &Mutf8) -> Throws<ClassRef> {
    let class = loading::load_type(thread, accessor, descriptor)?;
    linking::access::check_class(thread, accessor, class).map(|()| class)
}

pub fn types(thread: &mut Mutator, accessor: ClassRef, descriptor: &Mutf8) -> Throws<Types> {
    let descriptor = MethodDescriptor::new(descriptor);
    let parameters = descriptor.parameters().map(|it| field_type(thread, accessor, it)).collect::<Throws<_>>()?;
    Ok(Types { parameters, result: field_type(thread, accessor, descriptor.return_descriptor())? })
}

/// The class that a `MethodHandle` entry names, and its member. The class library resolves that too, but with other
/// messages than the specification's errors have.
pub fn handle_member(thread: &mut Mutator, pool: PoolRef, index: u16) -> Throws<(ClassRef, Member)> {
    let Some(Constant::MethodHandle { kind, reference }) = pool.constants().get(index) else {
        unreachable!("the entry is a method handle")
    };
    let member = pool.constants().member(reference).expect("the format check found a member here");
    let class = linking::pool_class(thread, pool, member.class_index)?;
    if !kind.is_field() && member.is_interface != class.is_interface() {
        let tag = |is_interface| if is_interface { "CONSTANT_InterfaceMethodRef" } else { "CONSTANT_MethodRef" };
        let descriptor = MethodDescriptor::new(member.descriptor);
        throw!(
            thread,
            IncompatibleClassChangeError,
            "Inconsistent constant pool data in classfile for class {}. Method '{} {}({})' at index {index} is {} and should be {}",
            class.name,
            peaberry_classfile::descriptor::java_type(descriptor.return_descriptor()),
            member.name,
            descriptor.java_parameters(),
            tag(member.is_interface),
            tag(class.is_interface())
        );
    }
    let signature = Signature::new(member.name, member.descriptor);
    Ok((class, SymbolicReference { kind, class, signature }.resolve(thread, Some(pool.holder()))?))
}
