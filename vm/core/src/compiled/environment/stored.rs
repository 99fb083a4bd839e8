//! What a compilation has to do with the cache.

use std::rc::Rc;

use peaberry_ir::{
    ARRAY_LENGTH_OFFSET, Binding, CallDecision, ClassId, Environment, MethodId, ObjectId, Site, TypeProfile,
};
use peaberry_runtime::BodyRef;
use peaberry_runtime::call_site::cache_capacity;

use super::{Compilation, objects};
use crate::compiled::cache::{ClassKey, StoredProfile};
use crate::compiled::policy::CUT_SHORT;
use crate::compiled::reasons;
use crate::linking;

impl Compilation<'_> {
    /// The profile of an earlier run, if the interpreter has had no time to make one in this.
    pub(super) fn stored(&self, method: MethodId) -> Option<Rc<StoredProfile>> {
        let body = self.body_of(method).filter(|body| body.profile.has(CUT_SHORT))?;
        self.stored.borrow_mut().entry(method).or_insert_with(|| StoredProfile::of(body).map(Rc::new)).clone()
    }

    pub(super) fn add_stored_counts(&self, site: Site, counts: &mut [u32]) {
        for stored in self.stored(site.method).iter() {
            counts
                .iter_mut()
                .zip(stored.counts(site.bci))
                .for_each(|(count, more)| *count = count.saturating_add(*more));
        }
    }

    /// A class that is not loaded yet cannot be tested for, so it counts among the others.
    pub(super) fn add_stored_types(&self, site: Site, mut profile: TypeProfile) -> TypeProfile {
        let Some(stored) = self.stored(site.method) else { return profile };
        let Some(types) = stored.types(site.bci) else { return profile };
        (profile.others, profile.null_seen) =
            (profile.others.saturating_add(types.others), profile.null_seen || types.null_seen);
        for &(key, count) in &types.classes {
            let (class, is_full) = (self.class_with(key), profile.classes.len() == profile.classes.inline_size());
            match (profile.classes.iter_mut().find(|seen| Some(seen.0) == class), class) {
                (Some(seen), _) => seen.1 = seen.1.saturating_add(count),
                (None, Some(class)) if !is_full => profile.classes.push((class, count)),
                (None, _) => profile.others = profile.others.saturating_add(count),
            }
        }
        profile
    }

    pub fn was_megamorphic(&self, site: Site) -> bool {
        let overflows = |stored: Rc<StoredProfile>| {
            stored.types(site.bci).is_some_and(|types| types.others > 0 || types.classes.len() > cache_capacity())
        };
        self.stored(site.method).is_some_and(overflows)
    }

    /// Where the method's code has trapped, and why.
    pub fn traps(&self, method: MethodId) -> Vec<(u16, u8)> {
        let mut traps = self.body_at(Site { method, bci: 0 }).profile.traps();
        traps.extend(self.stored(method).iter().flat_map(|stored| &stored.traps));
        traps.sort_unstable();
        traps.dedup();
        traps
    }

    pub fn class_with(&self, key: ClassKey) -> Option<ClassId> {
        self.running(|thread| {
            let class = key.find(self.root.method.holder().loader())?;
            self.pin(thread, class)
        })
    }

    pub fn resolve_quietly(&self, body: BodyRef, indices: impl IntoIterator<Item = u16>) {
        // SAFETY: by the promise to `new`.
        unsafe {
            let thread = self.thread.enter_running();
            indices.into_iter().for_each(|index| linking::resolve_quietly(thread, body.pool, index));
            self.thread.enter_safe();
        }
    }

    /// Whether what is at that offset describes the JDK or the shape of an object, rather than the program's data.
    pub fn is_structure(&self, object: ObjectId, offset: u32) -> bool {
        self.running(|thread| {
            let object = objects::object_of(thread, object);
            let class = object.class();
            let is_in = |package: &str| class.loader().is_boot() && class.name.starts_with(package.as_bytes());
            match objects::mirrored(object) {
                Some(mirrored) => mirrored.loader().is_boot(),
                None if class.is_array() => offset == ARRAY_LENGTH_OFFSET,
                // Its fields are the arguments that a program has bound.
                None if is_in("java/lang/invoke/BoundMethodHandle") => false,
                None => is_in("java/lang/invoke/") || is_in("jdk/internal/foreign/layout/"),
            }
        })
    }

    pub fn note_stored_calls(&self, calls: &[(Site, bool, u8)], reasons: &[String]) {
        let reasons: Vec<_> = reasons.iter().map(|why| reasons::intern(why)).collect();
        for &(site, is_dispatched, reason) in calls {
            let binding = if is_dispatched { Binding::Dynamic } else { Binding::Static };
            self.note_call(
                site,
                CallDecision { binding, target: None, refusal: reasons.get(usize::from(reason)).copied() },
            );
        }
    }
}
