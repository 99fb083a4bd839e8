//! Making a [`Class`] from a class file (JVMS 5.3.5), a component type (5.3.3) or a primitive type.
//!
//! The VM has loaded the supertypes and checked that the class may have them. The new class belongs to its
//! domain at once, but has no mirror, and no loader knows it by name.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicU32, Ordering};

use hashbrown::HashTable;
use parking_lot::Mutex;
use peaberry_classfile::{BasicType, ClassFile, Mutf8, Mutf8Buf, access, opcode};
use peaberry_layout::HEADER_BYTES;
use rustc_hash::FxHashSet;

use super::vtable::{Plan, Slot};
use super::{
    Class, ClassRef, Contention, DISPLAY_SIZE, Itable, Method, ReferenceKind, RuntimePool, Selection, Shape, Signature,
    State, VTABLE_OFFSET, field, method,
};

use crate::loader::{Domain, Loader};
use crate::module::Package;
use crate::space::{
    Low, LowPtr, {self},
};

/// The bytes of a class file: part of the module image, or the class's own.
pub type ClassBytes = Cow<'static, [u8]>;

/// Where static fields start in a mirror: past the instance fields of `java.lang.Class` in every supported JDK,
/// because some classes are laid out before that one is loaded.
const STATICS_OFFSET: u32 = 120;

/// A class file whose supertypes are loaded.
pub struct Definition {
    /// Borrows from `bytes`, which the class keeps.
    pub file: ClassFile<'static>,
    pub bytes: ClassBytes,
    /// See [`RuntimePool::untransformed`].
    pub untransformed: Option<ClassBytes>,
    pub domain: &'static Domain,
    /// The name of a hidden class, before the VM makes it unique.
    pub hidden_name: Option<Mutf8Buf>,
    pub superclass: Option<ClassRef>,
    pub interfaces: Vec<ClassRef>,
    pub is_trusted: bool,
    pub is_transformed: bool,
    /// `None` if `@Contended` means nothing in this class.
    pub contention: Option<Contention>,
    /// Whether `finalize` methods are ever run.
    pub finalization: bool,
}

impl Class {
    pub fn derive(definition: Definition) -> ClassRef {
        let Definition { mut file, bytes, domain, hidden_name, superclass, interfaces, is_trusted, .. } = definition;
        let package = domain.loader.package_of(hidden_name.as_deref().unwrap_or(file.name()));
        let mut class = Self::blank(domain, package, superclass, interfaces, file.access & access::CLASS_FLAGS);
        (class.name, class.is_trusted, class.is_transformed) = (file.name(), is_trusted, definition.is_transformed);
        if let Some(name) = hidden_name {
            class.is_hidden = true;
            class.rename([name.as_bytes(), format!("+0x{:016x}", class.id).as_bytes()].concat());
        }
        let boot_name = domain.loader.is_boot().then_some(class.name);
        class.classify(boot_name);
        let fields = field::collect(&std::mem::take(&mut file.fields), boot_name);
        class.lay_out_fields(fields, &file, definition.contention);

        let mut methods: Vec<Method> = std::mem::take(&mut file.methods).into_iter().map(Method::new).collect();
        class.method_index = method::index(&methods);
        let plan = Plan {
            methods: &mut methods,
            index: &class.method_index,
            is_final: class.is(access::FINAL),
            overrides_transitively: file.major_version >= 51,
            package,
            superclass,
            all_interfaces: &class.all_interfaces,
        };
        let vtable = if class.is_interface() { plan.for_interface() } else { plan.for_class() };
        class.methods = space::allocate_slice(methods);
        if let Some(finalize) = class.declared_method(Signature::of("finalize", "()V"))
            && finalize.is_virtual()
            && definition.finalization
        {
            class.has_finalizer = finalize.member.code(&file.pool).is_none_or(|code| code.bytecode != [opcode::RETURN]);
        }
        class.pool = RuntimePool::new(Some(file), bytes, definition.untransformed);
        let primary = !class.is_interface();
        let class = class.install(&vtable, superclass, primary);
        class.superclass.iter().chain(&class.interfaces).for_each(|parent| parent.subtypes.lock().push(class));
        class
    }

    /// The array class that comes before `component`'s in the display: `String[]` has `Object[]`, which has `Object`.
    /// Returns its component.
    pub fn array_parent_component(component: ClassRef) -> Option<ClassRef> {
        match component.component {
            Some(inner) => Self::array_parent_component(inner).map_or(component.superclass, |up| up.array_class.get()),
            None => component.superclass,
        }
    }

    /// The class of arrays of `component`. That of [`Class::array_parent_component`] must exist already.
    pub fn derive_array(component: ClassRef, object: ClassRef, interfaces: [ClassRef; 2]) -> ClassRef {
        let flags = component.access & access::PUBLIC | access::FINAL | access::ABSTRACT;
        let mut class = Self::blank(component.domain, component.package, Some(object), interfaces.into(), flags);
        class.rename([b"[", component.descriptor().as_bytes()].concat());
        class.component = Some(component);
        class.shape = if component.is_primitive() { Shape::PrimitiveArray } else { Shape::ReferenceArray };
        class.element_shift = component.basic_type.size().trailing_zeros() as u8;
        class.set_state(State::Initialised);
        let parent = Self::array_parent_component(component).and_then(|up| up.array_class.get()).unwrap_or(object);
        let vtable: Vec<Slot> =
            object.vtable().iter().filter_map(LowPtr::get).map(Selection::Method).map(Slot::Other).collect();
        class.install(&vtable, Some(parent), (component.depth as usize) < DISPLAY_SIZE)
    }

    pub fn derive_primitive(basic_type: BasicType) -> ClassRef {
        let (boot, flags) = (Loader::boot(), access::PUBLIC | access::FINAL | access::ABSTRACT);
        let mut class = Self::blank(boot.domain(), boot.package(Mutf8::new(b"java/lang")), None, Vec::new(), flags);
        (class.name, class.basic_type) = (Mutf8::new(basic_type.name().as_bytes()), basic_type);
        class.shape = Shape::Primitive;
        class.set_state(State::Initialised);
        class.install(&[], None, true)
    }

    fn blank(
        domain: &'static Domain,
        package: &'static Package,
        superclass: Option<ClassRef>,
        interfaces: Vec<ClassRef>,
        access: u16,
    ) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut all_interfaces = superclass.map_or(Vec::new(), |class| class.all_interfaces.to_vec());
        let mut seen = FxHashSet::default();
        for &interface in interfaces.iter().flat_map(|direct| direct.all_interfaces.iter().chain([direct])) {
            if !superclass.is_some_and(|class| class.is_subtype_of(interface)) && seen.insert(interface.id) {
                all_interfaces.push(interface);
            }
        }
        let too_deep =
            superclass.into_iter().flat_map(Class::ancestry).take_while(|c| c.depth as usize == DISPLAY_SIZE);
        let secondaries: Vec<ClassRef> = all_interfaces.iter().copied().chain(too_deep).collect();
        // Array classes are abstract and final.
        let has_instances = access & (access::ABSTRACT | access::INTERFACE) == 0 || access & access::FINAL != 0;
        Self {
            display: Default::default(),
            itable: Itable::new(&secondaries, has_instances),
            instance_size: 0,
            shape: Shape::Instance,
            element_shift: 0,
            depth: 0,
            state: AtomicU8::new(State::Loaded as u8),
            reference_offsets: Box::default(),
            domain,
            component: None,
            array_class: LowPtr::default(),
            key: Itable::key(id),
            id,
            mirror: domain.root(None),
            name: Mutf8::new(b""),
            access,
            basic_type: BasicType::Reference,
            reference_kind: None,
            is_hidden: false,
            is_trusted: true,
            is_transformed: false,
            verification: Default::default(),
            has_finalizer: superclass.is_some_and(|class| class.has_finalizer),
            superclass,
            interfaces: interfaces.into(),
            all_interfaces: all_interfaces.into(),
            package,
            fields: &[],
            methods: &[],
            pool: RuntimePool::new(None, Cow::Borrowed(&[]), None),
            nest_host: LowPtr::default(),
            initialiser: AtomicU32::new(0),
            subtypes: Mutex::default(),
            history: OnceLock::new(),
            method_index: HashTable::new(),
            field_index: OnceLock::new(),
            synthetic_methods: Mutex::default(),
            vtable_length: 0,
            room: field::Room::from(0),
            mirror_size: STATICS_OFFSET.next_multiple_of(space::alignment() as u32),
            owned_name: None,
        }
    }

    fn rename(&mut self, name: Vec<u8>) {
        let name: &Mutf8 = self.owned_name.insert(Mutf8Buf(name));
        // SAFETY: the buffer's bytes stay in place, unchanged, until the class is dropped.
        self.name = unsafe { &*std::ptr::from_ref(name) };
    }

    fn classify(&mut self, boot_name: Option<&Mutf8>) {
        (self.shape, self.reference_kind) = match boot_name.map(Mutf8::as_bytes) {
            Some(b"java/lang/Class") => (Shape::Mirror, None),
            Some(b"java/lang/ClassLoader") => (Shape::ClassLoader, None),
            Some(b"jdk/internal/vm/StackChunk") => (Shape::StackChunk, None),
            Some(b"java/lang/ref/SoftReference") => (Shape::Reference, Some(ReferenceKind::Soft)),
            Some(b"java/lang/ref/WeakReference") => (Shape::Reference, Some(ReferenceKind::Weak)),
            Some(b"java/lang/ref/FinalReference") => (Shape::Reference, Some(ReferenceKind::Final)),
            Some(b"java/lang/ref/PhantomReference") => (Shape::Reference, Some(ReferenceKind::Phantom)),
            _ => self.superclass.map_or((Shape::Instance, None), |class| (class.shape, class.reference_kind)),
        };
    }

    fn lay_out_fields(&mut self, mut fields: Vec<field::Field>, file: &ClassFile, contention: Option<Contention>) {
        let room = self.superclass.map_or(field::Room::from(HEADER_BYTES as u32), |class| class.room.clone());
        self.room = field::lay_out_instance(&mut fields, room, file, contention);
        if self.name == "java/lang/invoke/MethodHandles$Lookup" {
            field::place_allowed_modes(&mut fields);
        }
        self.instance_size = self.room.end.next_multiple_of(space::alignment() as u32);
        assert!(self.shape != Shape::Mirror || self.room.end <= STATICS_OFFSET);
        self.mirror_size =
            field::lay_out_statics(&mut fields, STATICS_OFFSET).next_multiple_of(space::alignment() as u32);
        let own = fields.iter().filter(|field| !field.is_static() && field.basic_type == BasicType::Reference);
        let inherited = self.superclass.iter().flat_map(|class| class.reference_offsets.iter().copied());
        self.reference_offsets = inherited.chain(own.map(|field| field.offset() as u32)).collect();
        self.fields = space::allocate_slice(fields);
    }

    /// Moves the class to its address, and completes all that refers to it.
    fn install(mut self, vtable: &[Slot], display_parent: Option<ClassRef>, primary: bool) -> ClassRef {
        let depth = display_parent.map_or(0, |parent| parent.depth as usize + 1);
        self.depth = if primary { depth.min(DISPLAY_SIZE) } else { DISPLAY_SIZE } as u8;
        self.vtable_length = vtable.len() as u32;
        let (bytes, place) = (self.allocated_bytes(), space::allocate(self.allocated_bytes()));
        // SAFETY: the block has room for the class and its vtable, in which zero is null.
        let class = unsafe {
            place.write_bytes(0, bytes);
            place.cast().write(self);
            place.cast::<Self>().as_ref()
        };
        for (depth, entry) in class.display.iter().enumerate() {
            let inherited = || display_parent.and_then(|parent| parent.display[depth].get());
            entry.set(if depth == class.depth as usize { Some(class) } else { inherited() });
        }
        class.pool.holder.set(Some(class));
        class.fields.iter().for_each(|field| field.holder.set(Some(class)));
        class.methods.iter().for_each(|method| method.holder.set(Some(class)));
        for (entry, slot) in class.vtable().iter().zip(vtable) {
            entry.set(Some(match *slot {
                Slot::Own(position) => &class.methods[position],
                Slot::Other(selection) => selection.target(class),
            }));
        }
        class.itable.fill(class);
        class.domain.adopt(class);
        class
    }

    fn allocated_bytes(&self) -> usize {
        VTABLE_OFFSET + self.vtable_length as usize * size_of::<LowPtr<Method>>()
    }

    /// # Safety
    /// Nothing may refer to the class or its members afterwards.
    pub(crate) unsafe fn free(class: *const Self) {
        // SAFETY: `install` allocated the class, and the class owns these slices.
        unsafe {
            let (address, bytes) = ((*class).address(), (*class).allocated_bytes());
            let class = class.read();
            class.synthetic_methods.lock().iter().for_each(|&method| space::free_slice(std::slice::from_ref(method)));
            space::free_slice(class.methods);
            space::free_slice(class.fields);
            space::free(address as usize, bytes);
        }
    }
}
