//! Classes as the VM holds them after loading (JVMS 5.3).

mod derive;
mod field;
mod instance;
mod itable;
mod method;
mod pool;
mod select;
mod typed_field;
mod version;
mod vtable;

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use hashbrown::HashTable;
use parking_lot::{Mutex, RwLock};
use peaberry_classfile::{BasicType, ClassFile, ConstantPool, Mutf8, Mutf8Buf, access, descriptor};
use peaberry_layout::ELEMENTS_OFFSET;

pub use self::derive::{ClassBytes, Definition};
pub use self::field::{Contention, Field};
pub use self::itable::{Itable, Supertype, scan_itables};
pub use self::method::{Annotations, Dispatch, Method, MethodHandleIntrinsic, MethodKind, MethodRef, Signature};
pub use self::pool::{FailureKey, PoolRef, Resolved, RuntimePool};
pub use self::select::{Selection, maximally_specific};
pub use self::typed_field::{FieldOf, FieldType, Reference};
pub(crate) use self::version::sweep_versions;
pub use self::version::{Declaration, Version};
use crate::Mutator;
use crate::loader::{Domain, Loader};
use crate::module::{Module, Package};
use crate::object::{Obj, Raw};
use crate::root::Root;
use crate::space::{Low, LowPtr};

pub type ClassRef = &'static Class;

/// How many superclasses a subtype check finds with one load.
pub const DISPLAY_SIZE: usize = 8;
/// The vtable follows the class in memory.
pub const VTABLE_OFFSET: usize = size_of::<Class>();

/// What the collector must know of an instance.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum Shape {
    Instance,
    Reference,
    Mirror,
    ClassLoader,
    StackChunk,
    ReferenceArray,
    PrimitiveArray,
    /// `int.class` and the like, which have no instances.
    Primitive,
}

/// From strongest to weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum ReferenceKind {
    Soft,
    Weak,
    Final,
    Phantom,
}

/// JVMS 5.5.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[repr(u8)]
pub enum State {
    Loaded,
    Linked,
    BeingInitialised,
    Erroneous,
    Initialised,
}

/// A class, interface, array class or primitive type. The fields that dispatch and the collector read come first.
#[repr(C)]
pub struct Class {
    /// The superclasses by depth, this class included. For arrays of classes they follow the component's.
    pub display: [LowPtr<Class>; DISPLAY_SIZE],
    /// The supertypes that are not in `display`, with the itable's blocks.
    pub itable: Itable,
    pub instance_size: u32,
    pub shape: Shape,
    /// The base-2 logarithm of the size of an array's element.
    pub element_shift: u8,
    /// This class's place in the `display` of its subtypes, or [`DISPLAY_SIZE`] if it is in their `itable`. An array of
    /// interfaces is in neither.
    pub depth: u8,
    /// A [`State`].
    pub state: AtomicU8,
    /// The offsets of an instance's references, inherited ones included.
    pub(crate) reference_offsets: Box<[u32]>,
    pub domain: &'static Domain,
    pub component: Option<ClassRef>,
    pub array_class: LowPtr<Class>,
    /// Its hash, which says where the search for it starts in an `itable`.
    pub key: u32,
    /// The `java.lang.Class`, which also holds the static fields.
    pub mirror: Root,

    /// In internal form. A hidden class has `+` and a number appended.
    pub name: &'static Mutf8,
    pub access: u16,
    /// `Reference` unless this is a primitive type.
    pub basic_type: BasicType,
    pub reference_kind: Option<ReferenceKind>,
    pub is_hidden: bool,
    /// Whether the class is taken to be correct without verification, as the JDK's own are.
    pub is_trusted: bool,
    /// Whether an agent changed it as it was loaded.
    pub is_transformed: bool,
    /// What the cache knows of its verification, until it is linked.
    pub verification: Mutex<Box<[u8]>>,
    /// Whether `Object`'s constructor has to register an instance for finalization.
    pub has_finalizer: bool,
    pub superclass: Option<ClassRef>,
    /// The direct superinterfaces.
    pub interfaces: Box<[ClassRef]>,
    /// All superinterfaces, each after its own.
    pub all_interfaces: Box<[ClassRef]>,
    pub package: &'static Package,
    pub fields: &'static [Field],
    pub methods: &'static [Method],
    /// That of the class file from which it was derived.
    pub pool: RuntimePool,
    /// Set once the VM has determined it (JVMS 5.4.4).
    pub nest_host: LowPtr<Class>,
    /// Numbers the classes from 1, and is never reused.
    pub id: u32,
    /// The lock word of the thread that is running the initialiser.
    pub initialiser: AtomicU32,
    /// The loaded classes and interfaces that name this one as a direct supertype. Held weakly.
    pub subtypes: Mutex<Vec<ClassRef>>,

    /// Once it has been redefined.
    history: OnceLock<Box<RwLock<version::History>>>,
    method_index: HashTable<u16>,
    field_index: OnceLock<HashTable<u32>>,
    /// Error stubs and method handle intrinsics that the VM made for this class, and what redefinition has added.
    synthetic_methods: Mutex<Vec<MethodRef>>,
    vtable_length: u32,
    /// Where a subclass's fields can go.
    room: field::Room,
    mirror_size: u32,
    /// What `name` borrows from, unless that is the class file.
    owned_name: Option<Mutf8Buf>,
}

// SAFETY: `derive` makes every class, in the class space.
unsafe impl Low for Class {}

impl Class {
    #[inline(always)]
    pub fn is_subtype_of(&self, other: &Class) -> bool {
        match self.display.get(other.depth as usize) {
            Some(at_depth) => at_depth.is(other),
            None => self == other || self.is_secondary_subtype_of(other),
        }
    }

    fn is_secondary_subtype_of(&self, other: &Class) -> bool {
        match (self.component, other.component) {
            (_, None) => self.itable.find(other).is_some(),
            (Some(mine), Some(theirs)) => mine.is_subtype_of(theirs),
            (None, Some(_)) => false,
        }
    }

    /// This class, then its superclasses.
    pub fn ancestry(&'static self) -> impl Iterator<Item = ClassRef> {
        std::iter::successors(Some(self), |class| class.superclass)
    }

    pub fn is(&self, flags: u16) -> bool {
        self.access & flags != 0
    }

    pub fn is_interface(&self) -> bool {
        self.is(access::INTERFACE)
    }

    pub fn is_array(&self) -> bool {
        self.component.is_some()
    }

    pub fn is_record(&self) -> bool {
        let is_record = |parent: ClassRef| parent.name == "java/lang/Record" && parent.loader().is_boot();
        self.is(access::FINAL)
            && self.superclass.is_some_and(is_record)
            && self.file().is_some_and(|file| file.attributes.find(&file.pool, "Record").is_some())
    }

    #[inline]
    pub fn is_primitive(&self) -> bool {
        self.shape == Shape::Primitive
    }

    /// The innermost component of an array class; any other class itself.
    pub fn element_class(&'static self) -> ClassRef {
        self.component.map_or(self, Class::element_class)
    }

    #[inline(always)]
    pub fn array_size(&self, length: usize) -> usize {
        let spare = crate::space::alignment() - 1;
        (ELEMENTS_OFFSET + (length << self.element_shift) + spare) & !spare
    }

    pub fn loader(&self) -> &'static Loader {
        self.domain.loader
    }

    pub fn module(&self) -> &'static Module {
        self.package.module()
    }

    /// Whether both are in one run-time package (JVMS 5.3).
    pub fn shares_package_with(&self, other: &Class) -> bool {
        std::ptr::eq(self.package, other.package)
    }

    /// The first class file, for its version, pool and attributes. Arrays and primitive types have none.
    pub fn file(&self) -> Option<&ClassFile<'static>> {
        self.pool.file.as_ref()
    }

    /// The constant pool of a class that has a class file.
    pub fn constants(&self) -> &ConstantPool<'static> {
        self.pool.constants()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.pool.bytes
    }

    pub(crate) fn class_bytes(&self) -> &ClassBytes {
        &self.pool.bytes
    }

    #[inline(always)]
    pub fn mirror<'a>(&self, _: &'a Mutator) -> Obj<'a> {
        self.raw_mirror()
    }

    #[inline]
    pub(crate) fn raw_mirror(&self) -> Raw {
        self.mirror.raw().expect("a class gets its mirror before it is published")
    }

    pub(crate) fn mirror_size(&self) -> usize {
        self.mirror_size as usize
    }

    pub(crate) fn static_reference_offsets(&self) -> impl Iterator<Item = usize> {
        let is_static_reference = |field: &&Field| field.is_static() && field.basic_type == BasicType::Reference;
        self.fields.iter().filter(is_static_reference).map(Field::offset)
    }

    #[inline(always)]
    pub fn is_initialised(&self) -> bool {
        self.state.load(Ordering::Acquire) == State::Initialised as u8
    }

    pub fn state(&self) -> State {
        use State::*;
        [Loaded, Linked, BeingInitialised, Erroneous, Initialised][self.state.load(Ordering::Acquire) as usize]
    }

    /// False if a racing thread has done so.
    pub fn mark_linked(&self) -> bool {
        self.state.fetch_max(State::Linked as u8, Ordering::AcqRel) == State::Loaded as u8
    }

    pub fn set_state(&self, state: State) {
        self.state.store(state as u8, Ordering::Release);
    }

    #[inline(always)]
    pub fn vtable(&self) -> &[LowPtr<Method>] {
        // SAFETY: the class was allocated with so many slots after it.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).add(1).cast(), self.vtable_length as usize) }
    }

    /// The method that this class itself declares.
    #[inline]
    pub fn declared_method(&self, signature: Signature) -> Option<MethodRef> {
        if self.is_redefined() {
            return self.method_ever_declared(signature).filter(|method| method.kind() != MethodKind::Deleted);
        }
        method::find(&self.method_index, self.methods, signature).map(|index| &self.methods[index])
    }

    /// Takes a method that its first class file does not declare.
    fn adopt_method(&'static self, method: Method) -> MethodRef {
        method.holder.set(Some(self));
        let method = &crate::space::allocate_slice(vec![method])[0];
        self.synthetic_methods.lock().push(method);
        method
    }

    /// The nearest declaration in this class or a superclass.
    pub fn inherited_method(&'static self, signature: Signature) -> Option<MethodRef> {
        self.ancestry().find_map(|class| class.declared_method(signature))
    }

    /// The field that this class itself declares.
    pub fn declared_field(&self, name: &Mutf8, descriptor: &Mutf8) -> Option<&'static Field> {
        let matches = |field: &&Field| field.name() == name && field.descriptor() == descriptor && !field.is_injected;
        if self.fields.len() <= 32 {
            return self.fields.iter().find(matches);
        }
        let index = self.field_index.get_or_init(|| {
            let hash = |&position: &u32| method::hash_of(self.fields[position as usize].name());
            let mut index = HashTable::with_capacity(self.fields.len());
            (0..self.fields.len() as u32).for_each(|position| _ = index.insert_unique(hash(&position), position, hash));
            index
        });
        index.iter_hash(method::hash_of(name)).map(|&position| &self.fields[position as usize]).find(matches)
    }

    /// Field lookup (JVMS 5.4.3.2).
    pub fn find_field(&'static self, name: &Mutf8, descriptor: &Mutf8) -> Option<&'static Field> {
        fn in_interfaces(
            class: &Class,
            seen: &mut Vec<u32>,
            name: &Mutf8,
            descriptor: &Mutf8,
        ) -> Option<&'static Field> {
            class.interfaces.iter().find_map(|interface| {
                (!seen.contains(&interface.id)).then(|| seen.push(interface.id))?;
                interface.declared_field(name, descriptor).or_else(|| in_interfaces(interface, seen, name, descriptor))
            })
        }
        let mut seen = Vec::new();
        self.ancestry().find_map(|class| {
            class.declared_field(name, descriptor).or_else(|| in_interfaces(class, &mut seen, name, descriptor))
        })
    }

    /// A field of this class or a superclass by name alone, injected fields included. For the VM's own use.
    pub fn field_named(&'static self, name: &str) -> Option<&'static Field> {
        self.ancestry().flat_map(|class| class.fields).find(|field| field.name() == name)
    }

    /// The field descriptor of this type.
    pub fn descriptor(&self) -> Mutf8Buf {
        Mutf8Buf(match self.shape {
            Shape::Primitive => vec![self.basic_type.letter()],
            Shape::PrimitiveArray | Shape::ReferenceArray => self.name.to_vec(),
            _ => [b"L", self.name.as_bytes(), b";"].concat(),
        })
    }

    /// `Class.getName()`, exact even where the name has lone surrogates.
    pub fn external_name(&'static self) -> Mutf8Buf {
        let mut name: Vec<u8> = self.name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
        if let (true, Some(plus)) = (self.element_class().is_hidden, name.iter().rposition(|&byte| byte == b'+')) {
            name[plus] = b'/';
        }
        Mutf8Buf(name)
    }

    /// The name as source code has it, as in `int[]`.
    pub fn source_name(&self) -> String {
        descriptor::java_type(&self.descriptor()).to_string()
    }
}

impl std::hash::Hash for Class {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self, hasher);
    }
}

impl PartialEq for Class {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

/// As `Class.getName()`.
impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        // SAFETY: `self` is a loaded class.
        unsafe { Self::from_address(self.address()) }.external_name().fmt(f)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
