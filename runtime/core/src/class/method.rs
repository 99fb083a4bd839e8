//! Methods.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicUsize, Ordering};

use hashbrown::HashTable;
use peaberry_classfile::{Attributes, BasicType, Code, Member, MethodDescriptor, Mutf8, access, descriptor};
use rustc_hash::FxBuildHasher;

use super::{Class, ClassRef};
use crate::BodyRef;
use crate::body::{Body, OwnedBody};
use crate::space::{Low, LowPtr};

pub type MethodRef = &'static Method;

/// The entry of a method that has no compiled code.
static INTERPRETER_ENTRY: AtomicUsize = AtomicUsize::new(0);

/// A method's name and descriptor.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Signature<'a> {
    hash: u32,
    pub name: &'a Mutf8,
    pub descriptor: &'a Mutf8,
}

impl<'a> Signature<'a> {
    pub fn new(name: &'a Mutf8, descriptor: &'a Mutf8) -> Self {
        Self { hash: (hash_of(name) ^ hash_of(descriptor).rotate_left(17)) as u32, name, descriptor }
    }

    /// For ASCII names.
    pub fn of(name: &'a str, descriptor: &'a str) -> Self {
        Self::new(Mutf8::new(name.as_bytes()), Mutf8::new(descriptor.as_bytes()))
    }

    /// The table takes its tags from the high bits and its buckets from the low ones.
    fn table_hash(self) -> u64 {
        u64::from(self.hash) << 32 | u64::from(self.hash)
    }
}

impl std::hash::Hash for Signature<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

pub(super) fn hash_of(text: &Mutf8) -> u64 {
    FxBuildHasher.hash_one(text.as_bytes())
}

pub(super) fn index(methods: &[Method]) -> HashTable<u16> {
    let hash = |&position: &u16| methods[position as usize].signature().table_hash();
    let mut index = HashTable::with_capacity(methods.len());
    (0..methods.len() as u16).for_each(|position| _ = index.insert_unique(hash(&position), position, hash));
    index
}

#[inline]
pub(super) fn find(index: &HashTable<u16>, methods: &[Method], signature: Signature) -> Option<usize> {
    let found = index.find(signature.table_hash(), |&position| methods[position as usize].signature() == signature);
    found.map(|&position| position as usize)
}

/// Where a call that resolved to a method finds the method to run.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Dispatch {
    Direct,
    Vtable(u32),
    /// The index in the block of the interface that declares the method.
    Itable(u32),
}

/// What happens when a method is called.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MethodKind {
    Bytecode,
    Native,
    /// Throws `AbstractMethodError`.
    Abstract,
    /// Fills an itable slot whose selected method is not public, and throws `IllegalAccessError`.
    NotPublic,
    /// Fills a slot for which several default methods qualify, and throws `IncompatibleClassChangeError`.
    ConflictingDefaults,
    /// A redefinition has deleted it. Throws `NoSuchMethodError`.
    Deleted,
    /// Passes the call on to the method that one of its arguments names.
    MethodHandle(MethodHandleIntrinsic),
}

impl MethodKind {
    pub(super) fn of(access: u16) -> Self {
        match access {
            flags if flags & access::NATIVE != 0 => Self::Native,
            flags if flags & access::ABSTRACT != 0 => Self::Abstract,
            _ => Self::Bytecode,
        }
    }

    fn bits(self) -> u8 {
        // SAFETY: it is one byte without padding.
        unsafe { std::mem::transmute(self) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MethodHandleIntrinsic {
    InvokeBasic,
    LinkToStatic,
    LinkToSpecial,
    LinkToVirtual,
    LinkToInterface,
}

/// The JDK's annotations that speak to the VM. They count only in its own classes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Annotations(u16);

impl Annotations {
    pub const CALLER_SENSITIVE: Self = Self(1);
    /// The frame is left out of stack traces.
    pub const HIDDEN: Self = Self(2);
    pub const FORCE_INLINE: Self = Self(4);
    pub const DONT_INLINE: Self = Self(8);
    pub const COMPILED_LAMBDA_FORM: Self = Self(16);
    /// The method accesses memory that another thread may close.
    pub const SCOPED: Self = Self(32);

    /// The method is a critical section, which a stack overflow must not leave half done.
    pub const RESERVED_STACK_ACCESS: Self = Self(64);
    const READ: u16 = 256;

    fn named(name: &Mutf8) -> u16 {
        match name.as_bytes() {
            b"Ljdk/internal/reflect/CallerSensitive;" => Self::CALLER_SENSITIVE.0,
            b"Ljdk/internal/vm/annotation/Hidden;" => Self::HIDDEN.0,
            b"Ljdk/internal/vm/annotation/ForceInline;" => Self::FORCE_INLINE.0,
            b"Ljdk/internal/vm/annotation/DontInline;" => Self::DONT_INLINE.0,
            b"Ljava/lang/invoke/LambdaForm$Compiled;" => Self::COMPILED_LAMBDA_FORM.0 | Self::HIDDEN.0,
            b"Ljdk/internal/misc/ScopedMemoryAccess$Scoped;" => Self::SCOPED.0,

            b"Ljdk/internal/vm/annotation/ReservedStackAccess;" => Self::RESERVED_STACK_ACCESS.0,
            _ => 0,
        }
    }
}

#[repr(C)]
pub struct Method {
    /// Where compiled code calls: the method's own compiled code, or the way into the VM.
    pub entry: AtomicUsize,
    /// What calls run from now on, once the method has been called.
    pub(crate) body: LowPtr<Body>,
    /// How many reasons a debugger has to see its instructions run.
    pub watchers: AtomicU16,
    /// Whether a redefinition has changed what it does.
    pub(super) is_changed: AtomicBool,
    /// What the VM has bound a native method to, or the routine that it tries before one with bytecode.
    pub native: AtomicUsize,
    /// As first declared; see [`Method::declaration`].
    pub member: Member<'static>,
    pub(super) holder: LowPtr<Class>,
    signature_hash: u32,
    /// The table slot that belongs to this method, if any.
    pub(super) slot: Dispatch,
    /// The receiver included.
    pub argument_slots: u16,
    /// A bit for each of the first 16 slots that is the second of a long or double.
    upper_slots: u16,
    pub return_type: BasicType,
    /// A [`MethodKind`]. Redefinition can give a native method bytecode, and take that away again.
    kind: AtomicU8,
    annotations: AtomicU16,
}

// SAFETY: methods are moved into the class space before any reference to one is kept.
unsafe impl Low for Method {}

impl Method {
    /// Says where calls from compiled code enter the VM. Comes before the first class is loaded.
    pub fn set_interpreter_entry(entry: usize) {
        INTERPRETER_ENTRY.store(entry, Ordering::Relaxed);
    }

    #[inline(always)]
    pub fn interpreter_entry() -> usize {
        INTERPRETER_ENTRY.load(Ordering::Relaxed)
    }

    pub(super) fn new(member: Member<'static>) -> Self {
        let descriptor = MethodDescriptor::new(member.descriptor);
        let (mut argument_slots, mut upper_slots) = (u16::from(!member.is_static()), 0);
        for parameter in descriptor.parameter_types() {
            argument_slots += parameter.slots();
            upper_slots |= (parameter.slots() - 1).unbounded_shl(u32::from(argument_slots) - 1);
        }

        Self {
            entry: AtomicUsize::new(Self::interpreter_entry()),
            body: LowPtr::null(),
            watchers: AtomicU16::new(0),
            is_changed: AtomicBool::new(false),
            native: AtomicUsize::new(0),
            member,
            holder: LowPtr::default(),
            signature_hash: Signature::new(member.name, member.descriptor).hash,
            slot: Dispatch::Direct,
            argument_slots,
            upper_slots,
            return_type: descriptor.return_type(),
            kind: AtomicU8::new(MethodKind::of(member.access).bits()),
            annotations: AtomicU16::new(0),
        }
    }

    /// Makes a method that no class file declares. It lives as long as `holder`, and so must its signature.
    pub fn synthetic(holder: ClassRef, signature: Signature<'static>, access: u16, kind: MethodKind) -> MethodRef {
        let Signature { name, descriptor, .. } = signature;
        let mut method = Self::new(Member { access, name, descriptor, attributes: Attributes::EMPTY });
        method.set_kind(kind);
        method.annotations = AtomicU16::new(Annotations::READ | Annotations::HIDDEN.0);
        holder.adopt_method(method)
    }

    #[inline(always)]
    pub fn kind(&self) -> MethodKind {
        // SAFETY: only the bits of a kind are stored.
        unsafe { std::mem::transmute::<u8, MethodKind>(self.kind.load(Ordering::Relaxed)) }
    }

    pub(super) fn set_kind(&self, kind: MethodKind) {
        self.kind.store(kind.bits(), Ordering::Relaxed);
    }

    pub fn is_native(&self) -> bool {
        matches!(self.kind(), MethodKind::Native | MethodKind::MethodHandle(_))
    }

    #[inline(always)]
    pub fn is_watched(&self) -> bool {
        self.watchers.load(Ordering::Relaxed) != 0
    }

    /// Whether its bytecode has to run, so that no routine or intrinsic may stand in for it.
    #[inline]
    pub fn must_run_as_written(&self) -> bool {
        self.is_changed.load(Ordering::Relaxed) || self.is_watched()
    }

    #[inline(always)]
    pub fn holder(&self) -> ClassRef {
        self.holder.get().expect("a method has a holder")
    }

    pub fn name(&self) -> &'static Mutf8 {
        self.member.name
    }

    pub fn descriptor(&self) -> MethodDescriptor<'static> {
        MethodDescriptor::new(self.member.descriptor)
    }

    #[inline]
    pub fn signature(&self) -> Signature<'static> {
        Signature { hash: self.signature_hash, name: self.member.name, descriptor: self.member.descriptor }
    }

    #[inline]
    pub fn is(&self, flags: u16) -> bool {
        self.member.access & flags != 0
    }

    #[inline]
    pub fn is_static(&self) -> bool {
        self.is(access::STATIC)
    }

    pub fn is_constructor(&self) -> bool {
        self.name() == "<init>"
    }

    pub fn is_object_constructor(&self) -> bool {
        self.holder().superclass.is_none() && self.is_constructor()
    }

    /// Whether the method can override, or be overridden.
    #[inline]
    pub fn is_virtual(&self) -> bool {
        !self.is(access::PRIVATE | access::STATIC) && self.name().first() != Some(&b'<')
    }

    /// The types of the arguments, the receiver first.
    pub fn argument_types(&self) -> impl Iterator<Item = BasicType> + use<> {
        (!self.is_static()).then_some(BasicType::Reference).into_iter().chain(self.descriptor().parameter_types())
    }

    /// Calls `visit` with the number of each argument and its first slot.
    #[inline(always)]
    pub fn for_each_argument(&self, mut visit: impl FnMut(usize, usize)) {
        let (mut nth, mut slot) = (0, 0);
        if u32::from(self.argument_slots) > u16::BITS {
            for argument in self.argument_types() {
                visit(nth, slot);
                (nth, slot) = (nth + 1, slot + usize::from(argument.slots()));
            }
        }
        while slot < self.argument_slots.into() {
            visit(nth, slot);
            (nth, slot) = (nth + 1, slot + 1 + (usize::from(self.upper_slots) >> (slot + 1) & 1));
        }
    }

    /// How a call that resolved to this method is dispatched. A final method keeps the slot of the one that it
    /// overrides, but is bound directly.
    pub fn dispatch(&self) -> Dispatch {
        if self.is(access::FINAL) || self.holder().is(access::FINAL) { Dispatch::Direct } else { self.slot }
    }

    /// The method's position in its first class file. Those that redefinition has added follow.
    pub fn index(&self) -> usize {
        self.declared_index().expect("a class file declares the method")
    }

    pub(super) fn declared_index(&self) -> Option<usize> {
        let holder = self.holder();
        let index = (self.address() as usize).wrapping_sub(holder.methods.as_ptr().addr()) / size_of::<Self>();
        if index < holder.methods.len() { Some(index) } else { holder.added_index(self) }
    }

    /// The `Code` attribute of the first class file. Code that is running has its own, in its [`Body`].
    pub fn code(&self) -> Option<Code<'static>> {
        self.member
            .code(self.holder().constants())
            .filter(|_| self.holder().methods.as_ptr_range().contains(&std::ptr::from_ref(self)))
    }

    pub fn has(&self, annotation: Annotations) -> bool {
        let mut known = self.annotations.load(Ordering::Relaxed);
        if known == 0 {
            let holder = self.holder();
            known = Annotations::READ | if holder.is_hidden { Annotations::HIDDEN.0 } else { 0 };
            if holder.domain.trusts_annotations() && holder.added_index(self).is_none() {
                let names = self.member.attributes.annotation_names(holder.constants());
                known = names.map(Annotations::named).fold(known, |all, one| all | one);
            }
            self.annotations.store(known, Ordering::Relaxed);
        }
        known & annotation.0 != 0
    }

    /// The compiled code that calls should enter, if there is any.
    #[inline]
    pub fn compiled_entry(&self) -> Option<usize> {
        Some(self.entry.load(Ordering::Acquire)).filter(|&entry| entry != Self::interpreter_entry())
    }

    #[inline]
    pub fn body(&self) -> Option<BodyRef> {
        self.body.get()
    }

    /// As in `p.Class.name(I)V`.
    pub fn qualified_name(&self) -> String {
        format!("{}.{}{}", self.holder(), self.name(), self.member.descriptor)
    }
}

impl Drop for Method {
    fn drop(&mut self) {
        // SAFETY: the method owns its body.
        drop(self.body.get().map(|body| unsafe { OwnedBody::reclaim(body) }));
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Method {}

/// As HotSpot's messages have it: `void p.Class.name(int)`.
impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        descriptor::java_method(&self.holder().external_name(), self.name(), self.member.descriptor).fmt(f)
    }
}

impl fmt::Debug for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.qualified_name())
    }
}
