//! The run-time constant pool (JVMS 5.1): what each symbolic reference has resolved to.

use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;
use peaberry_classfile::{ClassFile, ConstantPool};
use rustc_hash::FxHashMap;

use super::{Class, ClassRef, Field, Method, MethodRef};
use crate::class::{ClassBytes, LowPtr};
use crate::root::Root;
use crate::space::Low;
use crate::{Mutator, Obj};

#[derive(Clone, Copy)]
pub enum Resolved {
    Class(ClassRef),
    Field(&'static Field),
    Method(MethodRef),
    /// A string, method type, method handle or dynamically-computed constant; a primitive one is boxed.
    Object(Root),
}

/// Something whose failure is remembered.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum FailureKey {
    Entry(u16),
    /// An `invokedynamic` instruction: the method's index and the bytecode index.
    CallSite(u16, u16),
    Linking,
    Initialisation,
}

pub type PoolRef = &'static RuntimePool;

/// The constants of one class file. A class has several once it has been redefined.
pub struct RuntimePool {
    pub(super) holder: LowPtr<Class>,
    /// Counts the pools of its class from 0.
    pub number: u64,
    /// It borrows from `bytes`. A class's first has no lists of members.
    pub(super) file: Option<ClassFile<'static>>,
    pub(super) bytes: ClassBytes,
    untransformed: Option<ClassBytes>,
    /// These two are for all but the first, which lasts as long as its class.
    pub(super) token: Option<Root>,
    pub(super) roots: Mutex<Vec<Root>>,

    /// Class-space addresses, with the kind in the two low bits.
    entries: Box<[AtomicU32]>,
    failures: Mutex<FxHashMap<FailureKey, Root>>,
}

impl RuntimePool {
    pub(super) fn new(file: Option<ClassFile<'static>>, bytes: ClassBytes, untransformed: Option<ClassBytes>) -> Self {
        let length = file.as_ref().map_or(0, |file| file.pool.len());
        let entries = std::iter::repeat_with(AtomicU32::default).take(length).collect();
        let (holder, roots, failures) = Default::default();
        Self { holder, number: 0, file, bytes, untransformed, token: None, roots, entries, failures }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The class file before the agents that can retransform it had their turn.
    pub fn untransformed(&self) -> &[u8] {
        self.untransformed.as_ref().unwrap_or(&self.bytes)
    }

    /// Whether this is the pool with which its class was loaded.
    #[inline]
    pub fn is_first(&self) -> bool {
        self.token.is_none()
    }

    /// The object that keeps it and its bodies from being freed, unless it is the first. It does not keep their class.
    #[inline]
    pub fn token(&self) -> Option<Root> {
        self.token
    }

    /// Keeps it, its bodies and its class until the handle scope ends.
    pub fn keep(&self, thread: &Mutator) {
        let mirror = Some(self.holder().mirror).filter(|_| !self.holder().domain.is_permanent);
        self.token.into_iter().chain(mirror).for_each(|root| _ = root.handle(thread));
    }

    /// Keeps it for as long as its class is loaded. Only while running.
    pub fn keep_for_good(&self) {
        self.token.into_iter().for_each(|token| _ = self.holder().domain.root(token.raw()));
    }

    /// A root that holds its object for as long as the pool lasts.
    pub fn root(&self, object: Option<Obj>) -> Root {
        let root = self.holder().domain.root(object);
        if !self.is_first() {
            self.roots.lock().push(root);
        }
        root
    }

    #[inline]
    pub fn holder(&self) -> ClassRef {
        self.holder.get().expect("a pool has a holder")
    }

    /// Not for the pool of an array class or a primitive type.
    pub fn file(&self) -> &ClassFile<'static> {
        self.file.as_ref().expect("the class has a class file")
    }

    /// The entries as the class file has them.
    pub fn constants(&self) -> &ConstantPool<'static> {
        &self.file().pool
    }

    #[inline]
    pub fn get(&self, index: u16) -> Option<Resolved> {
        let entry = self.entries.get(index as usize)?.load(Ordering::Acquire);
        let address = entry & !3;
        // SAFETY: `set` stored this kind of address, and the class's domain keeps what it resolved to.
        (entry != 0).then(|| unsafe {
            match entry & 3 {
                0 => Resolved::Class(Class::from_address(address)),
                1 => Resolved::Field(Field::from_address(address)),
                2 => Resolved::Method(Method::from_address(address)),
                _ => Resolved::Object(Root::from_address(address as usize)),
            }
        })
    }

    pub fn class(&self, index: u16) -> Option<ClassRef> {
        if let Resolved::Class(class) = self.get(index)? { Some(class) } else { None }
    }

    pub fn field(&self, index: u16) -> Option<&'static Field> {
        if let Resolved::Field(field) = self.get(index)? { Some(field) } else { None }
    }

    pub fn method(&self, index: u16) -> Option<MethodRef> {
        if let Resolved::Method(method) = self.get(index)? { Some(method) } else { None }
    }

    pub fn object(&self, index: u16) -> Option<Root> {
        if let Resolved::Object(root) = self.get(index)? { Some(root) } else { None }
    }

    /// Records a resolution, unless another thread's outcome came first.
    pub fn set(&self, index: u16, resolved: Resolved) {
        let entry = match resolved {
            Resolved::Class(class) => class.address(),
            Resolved::Field(field) => field.address() | 1,
            Resolved::Method(method) => method.address() | 2,
            Resolved::Object(root) => root.address() as u32 | 3,
        };
        let slot = &self.entries[index as usize];
        self.unless_failed(FailureKey::Entry(index), || {
            let _ = slot.compare_exchange(0, entry, Ordering::Release, Ordering::Relaxed);
        });
    }

    /// Runs `publish` unless a failure has been recorded, and so that none can be meanwhile.
    pub fn unless_failed(&self, key: FailureKey, publish: impl FnOnce()) {
        let failures = self.failures.lock();
        if !failures.contains_key(&key) {
            publish();
        }
    }

    pub fn failure(&self, key: FailureKey) -> Option<Root> {
        self.failures.lock().get(&key).copied()
    }

    /// Records `error`, unless another thread has failed or `succeeded` first.
    pub fn fail(&self, key: FailureKey, succeeded: impl FnOnce() -> bool, error: impl FnOnce() -> Root) {
        let mut failures = self.failures.lock();
        if !succeeded() {
            failures.entry(key).or_insert_with(error);
        }
    }
}
