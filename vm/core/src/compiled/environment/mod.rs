//! The running VM as the compiler sees it.
//!
//! The compiler thread is safe, so that collections need not wait for it. It runs only for the moment that it takes to
//! read an object, or a class that is held weakly; and it keeps a handle to whatever it has learnt of that way.

mod classes;
mod instructions;
mod objects;
mod stored;

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use peaberry_backend::Names;
use peaberry_classfile::{BasicType, Mutf8, access};
use peaberry_ir::*;
use peaberry_options::CompileCommand;
use peaberry_runtime::body::InstructionProfiles;
use peaberry_runtime::class::{Annotations, MethodKind, State};
use peaberry_runtime::code::{
    Attachments, CodeMap, {self},
};
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, Class, ClassRef, Method, MethodRef, Mutator, Obj, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::instructions::Dispatched;
pub(super) use self::objects::object_of;
use super::cache::StoredProfile;
use super::tuning::HOT;
use super::{assumptions, commands, policy, probes};
use crate::conventions::{PREFERRED_VECTOR_BYTES, is_intermediary};
use crate::tables::CallReport;
use crate::{known, primitives, tables, vm};

/// What one compilation has learnt, and what its code will own.
pub struct Compilation<'t> {
    thread: &'t Thread,
    root: BodyRef,
    pub attachments: RefCell<Attachments>,
    /// The classes that could be unloaded but for a handle.
    pinned: RefCell<FxHashSet<ClassId>>,
    /// The classes whose own roots have been given out for their mirrors.
    mirrors: RefCell<FxHashMap<ObjectId, ClassRef>>,
    /// The body that each method had when the compiler first asked, and its profile once that is asked for too.
    bodies: RefCell<FxHashMap<MethodId, (BodyRef, Option<InstructionProfiles>)>>,
    stored: RefCell<FxHashMap<MethodId, Option<Rc<StoredProfile>>>>,
    /// Without probes, only those that were not inlined.
    pub calls: RefCell<Vec<CallReport>>,
}

pub fn class_of(id: ClassId) -> ClassRef {
    // SAFETY: ids are made from classes, which the compilation and then its code keep loaded.
    unsafe { Class::from_address(id.0) }
}

pub fn method_of(id: MethodId) -> MethodRef {
    // SAFETY: as for classes.
    unsafe { Method::from_address(id.0) }
}

pub fn class_id(class: &Class) -> ClassId {
    ClassId(class.address())
}

fn method_id(method: &Method) -> MethodId {
    MethodId(method.address())
}

/// Whether calling it does more than throw.
fn is_callable(method: &MethodRef) -> bool {
    matches!(method.kind(), MethodKind::Bytecode | MethodKind::Native)
}

impl<'t> Compilation<'t> {
    /// # Safety
    /// It must be the caller's own thread, and be safe and in the present handle scope whenever the compiler asks anything.
    pub unsafe fn new(thread: &'t Thread, root: BodyRef) -> Self {
        let (attachments, pinned, mirrors, stored, calls) = Default::default();
        let bodies = RefCell::new([(method_id(root.method), (root, None))].into_iter().collect());
        Self { thread, root, attachments, pinned, mirrors, bodies, stored, calls }
    }

    /// `None` if the method has never been translated.
    fn body_of(&self, method: MethodId) -> Option<BodyRef> {
        match self.bodies.borrow_mut().entry(method) {
            Entry::Occupied(known) => Some(known.get().0),
            Entry::Vacant(place) => {
                let method = method_of(method);
                let mut body = method.body();
                // Only a body of a later version can be freed while its class is loaded.
                if method.holder().is_redefined() {
                    body = self.running(|thread| method.body().inspect(|body| body.pool.keep(thread)));
                }
                Some(place.insert((body?, None)).0)
            }
        }
    }

    pub fn body_at(&self, site: Site) -> BodyRef {
        self.body_of(site.method).expect("the compiler has been given this bytecode")
    }

    fn note_replaced(&self, method: MethodRef) {
        let replaced = &mut self.attachments.borrow_mut().replaced;
        if !replaced.contains(&method) {
            replaced.push(method);
        }
    }

    fn profiled<R>(&self, site: Site, read: impl FnOnce(&InstructionProfiles, u16) -> R) -> R {
        let (body, mut bodies) = (self.body_at(site), self.bodies.borrow_mut());
        let profiles = &mut bodies.entry(site.method).or_insert((body, None)).1;
        read(profiles.get_or_insert_with(|| InstructionProfiles::of(body)), site.bci as u16)
    }

    fn running<R>(&self, body: impl FnOnce(&Mutator) -> R) -> R {
        // SAFETY: by the promise to `new`.
        unsafe {
            let result = body(self.thread.enter_running());
            self.thread.enter_safe();
            result
        }
    }

    /// Keeps a class loaded until the compilation ends.  `None` if it is still being defined.
    fn pin(&self, thread: &Mutator, class: ClassRef) -> Option<ClassId> {
        let mirror = class.mirror.get(thread)?;
        if !class.domain.is_permanent && self.pinned.borrow_mut().insert(class_id(class)) {
            thread.handle(mirror);
        }
        Some(class_id(class))
    }

    /// Keeps only what the finished code names.
    pub fn into_attachments(self, names: &Names, map: &CodeMap) -> Attachments {
        let bodies =
            map.scopes.iter().map(|scope| self.body_at(Site { method: MethodId(scope.method), bci: 0 })).collect();
        let (mut attachments, mirrors) = (self.attachments.into_inner(), self.mirrors.into_inner());
        attachments.bodies = bodies;
        let constants = &mut attachments.constants;
        constants.retain(|root| names.objects.contains(&objects::own_id(root)));
        constants.shrink_to_fit();
        attachments.caches.shrink_to_fit();
        let classes = (names.classes.iter().map(|&class| class_of(class)))
            .chain(names.methods.iter().map(|&method| method_of(method).holder()))
            .chain(names.objects.iter().filter_map(|object| mirrors.get(object).copied()));
        for domain in classes.map(|class| class.domain).filter(|domain| !domain.is_permanent) {
            if !attachments.domains.iter().any(|&known| std::ptr::eq(known, domain)) {
                attachments.domains.push(domain);
            }
        }
        attachments
    }
}

impl Environment for Compilation<'_> {
    fn class(&self, class: ClassId) -> ClassInfo<'_> {
        classes::describe(class_of(class))
    }

    fn is_initialised(&self, class: ClassId) -> bool {
        class_of(class).is_initialised()
    }

    fn known_class(&self, class: KnownClass) -> ClassId {
        class_id(match class {
            KnownClass::Object => known::OBJECT.get(),
            KnownClass::Cloneable => known::CLONEABLE.get(),
            KnownClass::Array(BasicType::Reference) => {
                known::OBJECT.get().array_class.get().expect("the boot makes it")
            }
            KnownClass::Array(kind) => primitives::array_of(kind),
        })
    }

    fn is_subtype(&self, class: ClassId, of: ClassId) -> bool {
        class_of(class).is_subtype_of(class_of(of))
    }

    fn fault_class(&self, fault: Fault) -> Option<ClassId> {
        super::faults::class(fault).map(class_id)
    }

    fn array_class(&self, element: ClassId) -> Option<ClassId> {
        class_of(element).array_class.get().map(class_id)
    }

    fn instance_fields(&self, class: ClassId) -> Vec<FieldInfo> {
        let fields = class_of(class).ancestry().flat_map(|class| class.fields);
        fields.filter(|field| !field.is_static()).map(classes::describe_field).collect()
    }

    fn known_field(&self, field: KnownField) -> Option<u32> {
        classes::known_offset(field)
    }

    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        let method = method_of(method);
        MethodInfo {
            holder: class_id(method.holder()),
            name: method.name(),
            descriptor: method.member.descriptor,
            is_static: method.is_static(),
            // Another package can take over the slot of a package-private one, if that overrides a wider method.
            is_final: method.is(access::PRIVATE)
                || (method.is(access::FINAL) && method.is(access::PUBLIC | access::PROTECTED)),
            is_abstract: method.is(access::ABSTRACT),
            is_synchronized: method.is(access::SYNCHRONIZED),
            force_inline: method.has(Annotations::FORCE_INLINE) || commands::has(CompileCommand::Inline, method),
            dont_inline: method.has(Annotations::DONT_INLINE) || commands::forbids_inlining(method),
        }
    }

    fn bytecode(&self, method: MethodId) -> Option<Bytecode<'_>> {
        let (method, holder) = (method_of(method), method_of(method).holder());
        if method.kind() != MethodKind::Bytecode || (holder.state() == State::Loaded && method.body().is_none()) {
            return None;
        }
        if method.body().is_none() {
            self.running(|_| (method.kind() == MethodKind::Bytecode).then(|| vm().translate(method).ok())?)?;
        }
        let code = self.body_of(method_id(method)).filter(|code| !code.records_monitors)?;
        let stored = (!code.catch_clauses.is_empty()).then(|| self.stored(method_id(method))).flatten();
        let handlers = code.catch_clauses.iter().enumerate().map(|(nth, clause)| Handler {
            start: clause.handler.start.into(),
            end: clause.handler.end.into(),
            target: clause.handler.handler.into(),
            catches: match clause.handler.catch_type {
                0 => Catches::Any,
                index => code.pool.class(index).map_or(Catches::Unresolved, |class| Catches::Class(class_id(class))),
            },
            was_entered: clause.was_entered.load(std::sync::atomic::Ordering::Relaxed)
                || stored.as_ref().is_some_and(|stored| stored.entered_handlers.contains(&nth)),
        });
        let body = code.bytecode();
        Some(Bytecode { bytes: body.bytecode, max_locals: body.max_locals, handlers: handlers.collect() })
    }

    fn routine(&self, method: MethodId) -> Option<Routine> {
        let (entry, writes) = vm().library.routine(method_of(method), &vm().options)?;
        self.note_replaced(method_of(method));
        Some(Routine { method, address: entry as usize as u64, writes })
    }

    fn is_intrinsic_disabled(&self, method: MethodId) -> bool {
        let is_disabled = tables::is_disabled(method_of(method), &vm().options);
        if !is_disabled {
            self.note_replaced(method_of(method));
        }
        is_disabled
    }

    fn is_redefinable(&self, method: MethodId) -> bool {
        !method_of(method).holder().is_hidden
    }

    fn caller_class(&self, methods: &[MethodId]) -> Option<ClassId> {
        let mut methods = methods.iter().copied().map(method_of);
        methods.next().filter(|asking| asking.has(Annotations::CALLER_SENSITIVE))?;
        methods.find(|method| !is_intermediary(method)).map(|caller| class_id(caller.holder()))
    }

    fn loaded_class(&self, from: ClassId, name: &[u8]) -> Option<ClassId> {
        classes::loaded(class_of(from), Mutf8::new(name)).map(class_id)
    }

    fn constant(&self, site: Site, index: u16) -> Option<Constant> {
        self.pool_constant(self.body_at(site).pool, index)
    }

    fn class_operand(&self, site: Site, index: u16) -> Option<ClassId> {
        instructions::class_operand(self.body_at(site), site.bci, index).map(class_id)
    }

    fn field(&self, site: Site, index: u16) -> Option<FieldInfo> {
        instructions::field(self.body_at(site), site.bci, index).map(classes::describe_field)
    }

    fn linkage(&self, site: Site, _index: u16) -> Option<Linkage> {
        self.linkage_at(site)
    }

    fn select(&self, receiver: ClassId, resolved: MethodId) -> Option<MethodId> {
        let resolved = method_of(resolved);
        // Through an interface, an override of a method of `Object` must be public too.
        let is_narrowed = |selected: &MethodRef| resolved.is(access::PUBLIC) && !selected.is(access::PUBLIC);
        let selected = class_of(receiver).select(resolved, resolved.dispatch());
        selected.filter(|selected| is_callable(selected) && !is_narrowed(selected)).map(method_id)
    }

    fn unique_target(&self, class: ClassId, resolved: MethodId) -> Option<MethodId> {
        let resolved = method_of(resolved);
        self.running(|thread| {
            let target = assumptions::unique_target(class_of(class), resolved).filter(is_callable)?;
            (target.is(access::PUBLIC) || !resolved.is(access::PUBLIC)).then_some(())?;
            self.pin(thread, target.holder()).map(|_| method_id(target))
        })
    }

    fn sole_implementer(&self, interface: ClassId) -> Option<ClassId> {
        self.running(|thread| self.pin(thread, assumptions::sole_implementer(class_of(interface))?))
    }

    fn probed(&self, call: Context) -> Option<Probed> {
        let probe = self.root.profile.probe(call.0)?;
        self.running(|thread| {
            let state = probe.state.lock();
            let found = state.found.as_ref()?;
            let classes =
                found.classes().filter_map(|(class, count)| Some((self.pin(thread, class)?, count))).collect();
            let receivers = TypeProfile { classes, others: found.others(), null_seen: false };
            Some(Probed { receivers, has_deoptimised: state.has_deoptimised })
        })
    }

    fn probe(&self, call: Context, resolved: Option<MethodId>, considered: &[ClassId]) -> Option<Probe> {
        self.running(|_| probes::arm(self.root, call, resolved.map(method_of), considered))
    }

    fn invocations(&self, method: MethodId) -> u32 {
        let least = |body: BodyRef| if body.profile.has(policy::CUT_SHORT) { HOT } else { 0 };
        self.body_of(method).map_or(0, |body| policy::invocations(body).max(least(body)))
    }

    fn branch_profile(&self, site: Site) -> (u32, u32) {
        let mut counts: [u32; 2] = self.profiled(site, InstructionProfiles::branch).into();
        self.add_stored_counts(site, &mut counts);
        counts.into()
    }

    fn switch_profile(&self, site: Site) -> Vec<u32> {
        let mut counts = self.profiled(site, InstructionProfiles::switch);
        self.add_stored_counts(site, &mut counts);
        counts
    }

    fn type_profile(&self, site: Site) -> TypeProfile {
        self.add_stored_types(site, self.types_at(site))
    }

    fn has_deoptimised(&self, site: Site, reason: Reason) -> bool {
        self.body_of(site.method).is_some_and(|body| body.profile.has_trapped(site.bci as u16, reason as u8))
            || self.stored(site.method).is_some_and(|stored| stored.traps.contains(&(site.bci as u16, reason as u8)))
    }

    fn compiled_size(&self, method: MethodId) -> Option<u32> {
        self.running(|_| Some(code::find(method_of(method).compiled_entry()?)?.size as u32))
    }

    fn call_counter(&self, site: Site, receiver: Option<ClassId>) -> Option<CallCounter> {
        let (probes, body) = (vm().probes?, self.body_at(site));
        // The table changes when classes are unloaded.
        self.running(|_| probes.counter(body, site.bci as u16, receiver.map(class_of)))
    }

    fn note_call(&self, site: Site, CallDecision { binding, target, refusal }: CallDecision) {
        if vm().probes.is_some() || refusal.is_some() {
            let (caller, bci, target) = (self.body_at(site), site.bci as u16, target.map(method_of));
            self.calls.borrow_mut().push(CallReport { caller, bci, binding, target, refusal });
        }
    }

    fn mirror(&self, class: ClassId) -> ObjectId {
        self.mirror_constant(class_of(class))
    }

    fn mirrored_class(&self, object: ObjectId) -> Option<ClassId> {
        self.running(|thread| {
            objects::mirrored(object_of(thread, object)).filter(|class| !class.is_primitive()).map(class_id)
        })
    }

    fn class_of(&self, object: ObjectId) -> ClassId {
        self.running(|thread| class_id(object_of(thread, object).class()))
    }

    fn resolved_target(&self, name: ObjectId) -> Option<MethodId> {
        match self.fold(name, self.known_field(KnownField::ResolvedTarget)?, BasicType::Int, false)? {
            Constant::Int(address) => Some(MethodId(address as u32)),
            _ => None,
        }
    }

    fn rely_on_target(&self, call_site: ObjectId) -> Option<u32> {
        self.running(|thread| super::call_sites::rely_on_target(object_of(thread, call_site)))
    }

    fn downcall(&self, entry_point: ObjectId) -> Option<Downcall> {
        self.running(|thread| (vm().library.c.describe)(object_of(thread, entry_point)))
    }

    fn vector_api(&self) -> Option<VectorApi> {
        let release = vm().jdk.release;
        Some(VectorApi {
            preferred_bytes: PREFERRED_VECTOR_BYTES,
            has_unsigned_cast: release.vectors_have_unsigned_cast,
            has_wide_shuffles: release.shuffles_are_wide,
        })
    }

    fn is_same_object(&self, a: ObjectId, b: ObjectId) -> bool {
        a == b || self.running(|thread| object_of(thread, a) == object_of(thread, b))
    }

    fn read(&self, object: ObjectId, offset: u32, kind: BasicType) -> Constant {
        self.running(|thread| {
            // SAFETY: the compiler has the offset and the type from a field of the object's class, or from its length.
            unsafe {
                let bits = object_of(thread, object).load(offset as usize, kind, true);
                match kind {
                    BasicType::Reference => self.object_constant(thread, Obj::from_bits(thread, bits)),
                    _ => objects::primitive(kind, bits),
                }
            }
        })
    }
}
