//! The class files that redefinition has given a class.
//!
//! Each has a [`RuntimePool`] with a *token*, an object that stands for it in the heap. Frames, compiled code and stack
//! traces keep the token of what they name, and a marking frees the pools and bodies whose tokens are dead.

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Mutex, RwLock};
use peaberry_classfile::{ClassFile, Constant, Member, Mutf8, Mutf8Buf, have_same_code};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, ClassBytes, ClassRef, Field, Method, MethodKind, MethodRef, PoolRef, RuntimePool, Signature};
use crate::body::OwnedBody;
use crate::object::{Obj, Raw};
use crate::root::{Root, Strength};
use crate::{Body, metaspace};

/// The classes that have a [`History`].
static REDEFINED: Mutex<Vec<ClassRef>> = Mutex::new(Vec::new());

/// A method or field as the newest class file that has it declares it. It lasts until the next safepoint, or for as
/// long as its pool is [kept](RuntimePool::keep).
#[derive(Clone, Copy)]
pub struct Declaration {
    pub pool: PoolRef,
    pub member: Member<'static>,
}

pub(super) struct History {
    current: PoolRef,
    /// The domain's root for the current token.
    token: Root,
    fields: Vec<Member<'static>>,
    /// By [`Method::index`].
    methods: Vec<Declaration>,
    added: Vec<MethodRef>,
    /// Dropped before their pools.
    replaced: Vec<OwnedBody>,
    #[expect(clippy::vec_box, reason = "bodies point to them")]
    pools: Vec<Box<RuntimePool>>,
    /// What reflection finds after the entries of the first pool.
    constants: Vec<AddedConstant>,
    indices: FxHashMap<AddedConstant, u16>,
}

/// What annotations can name.
#[derive(Clone, PartialEq, Eq, Hash)]
enum AddedConstant {
    Utf8(Mutf8Buf),
    Integer(i32),
    Long(i64),
    Float(u32),
    Double(u64),
}

/// A verified class file with the fields of its class, and its methods but for private ones.
pub struct Version {
    /// Borrows from `bytes`.
    pub file: ClassFile<'static>,
    pub bytes: ClassBytes,
    /// See [`RuntimePool::untransformed`].
    pub untransformed: Option<ClassBytes>,
}

impl Class {
    /// The pool of the newest class file.
    pub fn current_pool(&'static self) -> PoolRef {
        self.history.get().map_or(&self.pool, |history| history.read().current)
    }

    #[inline]
    pub fn is_redefined(&self) -> bool {
        self.history.get().is_some()
    }

    /// The methods that the newest class file declares.
    pub fn current_methods(&self) -> Vec<MethodRef> {
        let added = self.history.get().map_or(Vec::new(), |history| history.read().added.clone());
        self.methods.iter().chain(added).filter(|method| method.kind() != MethodKind::Deleted).collect()
    }

    /// The method of that [`Method::index`].
    pub fn method_at(&self, index: usize) -> Option<MethodRef> {
        self.methods.get(index).or_else(|| self.history.get()?.read().added.get(index - self.methods.len()).copied())
    }

    #[cold]
    pub(super) fn added_index(&self, method: &Method) -> Option<usize> {
        Some(self.methods.len() + self.history.get()?.read().added.iter().position(|&added| added == method)?)
    }

    /// The method of that signature in any of its class files.
    pub fn method_ever_declared(&self, signature: Signature) -> Option<MethodRef> {
        let added = || self.history.get()?.read().added.iter().copied().find(|it| it.signature() == signature);
        super::method::find(&self.method_index, self.methods, signature)
            .map(|index| &self.methods[index])
            .or_else(added)
    }

    /// Only with the world stopped.
    pub(crate) fn redefine(&'static self, Version { file, bytes, untransformed }: Version, token: Obj) {
        let mut pool = Box::new(RuntimePool::new(Some(file), bytes, untransformed));
        pool.token = Some(Root::new(Strength::Owned, Some(token)));
        pool.holder.set(Some(self));
        pool.number = self.current_pool().number + 1;
        // SAFETY: the history keeps the box until nothing names it.
        let current: PoolRef = unsafe { &*std::ptr::from_ref(&*pool) };
        let history = &mut *self.history.get_or_init(|| Box::new(RwLock::new(History::of(self)))).write();
        history.pools.push(pool);
        history.token.set(Some(token));
        history.fields.clone_from(&current.file().fields);
        metaspace::add_superseded(history.current);
        history.current = current;
        let signature = |member: &Member<'static>| Signature::new(member.name, member.descriptor);
        let mut members: FxHashMap<_, _> = current.file().methods.iter().map(|it| (signature(it), *it)).collect();
        let methods = self.methods.iter().chain(history.added.iter().copied());
        for (method, declared) in methods.zip(&mut history.methods) {
            match members.remove(&method.signature()) {
                Some(member) => {
                    let new = Declaration { pool: current, member };
                    history
                        .replaced
                        .extend(method.redeclare(!declared.is_equivalent(new), MethodKind::of(member.access)));
                    *declared = new;
                }
                None if method.kind() == MethodKind::Deleted => {}
                None => {
                    declared.pool.keep_for_good();
                    history.replaced.extend(method.redeclare(true, MethodKind::Deleted));
                }
            }
        }
        for &member in current.file().methods.iter().filter(|member| members.contains_key(&signature(member))) {
            // The method's name lies in these bytes.
            current.keep_for_good();
            history.added.push(self.adopt_method(Method::new(member)));
            history.methods.push(Declaration { pool: current, member });
        }
    }

    /// An entry of the pool as reflection sees it: the first, to which later annotations add. So an annotation that is
    /// parsed after a redefinition still means what it did.
    pub fn reflected_constant(&self, index: usize) -> Option<Constant<'_>> {
        let Some(nth) = index.checked_sub(self.constants().len()) else { return self.constants().get(index as u16) };
        Some(match self.history.get()?.read().constants.get(nth)? {
            // SAFETY: the text's bytes stay in place for as long as the class does.
            AddedConstant::Utf8(text) => Constant::Utf8(unsafe { &*std::ptr::from_ref::<Mutf8>(text) }),
            &AddedConstant::Integer(value) => Constant::Integer(value),
            &AddedConstant::Long(value) => Constant::Long(value),
            &AddedConstant::Float(bits) => Constant::Float(f32::from_bits(bits)),
            &AddedConstant::Double(bits) => Constant::Double(f64::from_bits(bits)),
        })
    }

    pub fn reflected_constant_count(&self) -> usize {
        self.constants().len() + self.history.get().map_or(0, |history| history.read().constants.len())
    }

    /// Where [`Self::reflected_constant`] has an entry of a later pool.
    pub fn reflected_index(&self, pool: PoolRef, index: u16) -> Option<u16> {
        let constant = AddedConstant::of(pool.constants().get(index)?)?;
        if self.constants().get(index).and_then(AddedConstant::of).as_ref() == Some(&constant) {
            return Some(index);
        }
        let History { constants, indices, .. } = &mut *self.history.get()?.write();
        let next = u16::try_from(self.constants().len() + constants.len()).ok();
        indices.get(&constant).copied().or_else(|| {
            indices.insert(constant.clone(), next?);
            constants.push(constant);
            next
        })
    }

    /// The current bodies and those that they have replaced.
    pub(crate) fn for_each_body(&self, mut visit: impl FnMut(&Body)) {
        self.methods.iter().filter_map(Method::body).for_each(&mut visit);
        if let Some(history) = self.history.get().map(|history| history.read()) {
            let added = history.added.iter().filter_map(|method| method.body());
            added.chain(history.replaced.iter().map(OwnedBody::get)).for_each(visit);
        }
    }
}

impl Method {
    pub fn declaration(&self) -> Declaration {
        let holder = self.holder();
        let later = holder.history.get().and_then(|history| {
            let index = self.declared_index()?;
            Some(history.read().methods[index])
        });
        later.unwrap_or(Declaration { pool: &holder.pool, member: self.member })
    }

    /// Gives the body that it had.
    fn redeclare(&self, is_changed: bool, kind: MethodKind) -> Option<OwnedBody> {
        if (self.kind(), kind) != (MethodKind::Native, MethodKind::Native) {
            self.native.store(0, Relaxed);
        }
        self.set_kind(kind);
        self.is_changed.fetch_or(is_changed, Relaxed);
        let body = self.body.get()?;
        self.body.set(None);
        // SAFETY: the method was its owner.
        Some(unsafe { OwnedBody::reclaim(body) })
    }
}

impl Field {
    pub fn declaration(&self) -> Declaration {
        let holder = self.holder();
        let later = holder.history.get().map(|history| history.read()).and_then(|history| {
            Some(Declaration { pool: history.current, member: *history.fields.get(self.index())? })
        });
        later.unwrap_or(Declaration { pool: &holder.pool, member: self.member })
    }
}

impl Declaration {
    /// Whether both methods do the same, instruction for instruction.
    pub fn is_equivalent(self, other: Self) -> bool {
        match [self, other].map(|each| each.member.code(each.pool.constants())) {
            [Some(mine), Some(theirs)] => have_same_code([self.pool.file(), other.pool.file()], [mine, theirs]),
            codes => matches!(codes, [None, None]),
        }
    }
}

impl AddedConstant {
    fn of(constant: Constant) -> Option<Self> {
        Some(match constant {
            Constant::Utf8(text) => Self::Utf8(text.to_owned()),
            Constant::Integer(value) => Self::Integer(value),
            Constant::Long(value) => Self::Long(value),
            Constant::Float(value) => Self::Float(value.to_bits()),
            Constant::Double(value) => Self::Double(value.to_bits()),
            _ => return None,
        })
    }
}

impl History {
    fn of(class: ClassRef) -> Self {
        REDEFINED.lock().push(class);
        let declare = |method: &Method| Declaration { pool: &class.pool, member: method.member };
        let (fields, added, replaced, pools, constants, indices) = Default::default();
        let (current, token, methods) =
            (&class.pool, class.domain.root(None), class.methods.iter().map(declare).collect());
        Self { current, token, fields, methods, added, replaced, pools, constants, indices }
    }
}

/// Frees the versions whose tokens are dead. Follows marking, and comes before classes are unloaded.
pub(crate) fn sweep_versions(is_live: impl Fn(Raw) -> bool) {
    let is_dead = |pool: &RuntimePool| pool.token.is_some_and(|token| !token.raw().is_some_and(&is_live));
    let mut classes = REDEFINED.lock();
    for class in classes.iter() {
        let history = &mut *class.history.get().expect("the class has been redefined").write();
        history.replaced.retain(|body| !is_dead(body.get().pool));
        if class.domain.is_unloading() {
            // SAFETY: the pools go with their class.
            history.pools.iter().filter_map(|pool| pool.token).for_each(|token| unsafe { token.release() });
            continue;
        }
        let dead: Vec<_> = history.pools.extract_if(.., |pool| is_dead(pool)).collect();
        let roots = dead.iter().flat_map(|pool| pool.roots.lock().clone());
        let roots: FxHashSet<usize> = roots.map(Root::address).collect();
        // SAFETY: nothing names the pools or their bodies any more.
        unsafe {
            class.domain.release_roots(&roots);
            dead.iter().filter_map(|pool| pool.token).for_each(|token| token.release());
        }
    }
    classes.retain(|class| !class.domain.is_unloading());
}
