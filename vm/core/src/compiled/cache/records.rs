//! Finding a method's stored code, and storing it.
//!
//! A program has records of its own for each method and tier, so that another's habits never shape its optimised code.
//! Quick code is also listed under a key that all programs share.

use peaberry_ir::{MethodId, Site};
use peaberry_platform::record_file::RecordFile;
use peaberry_runtime::body::Entrance;
use peaberry_runtime::space::Low;
use peaberry_runtime::{BodyRef, Mutator, code};
use smallvec::{SmallVec, smallvec};

use super::{StoredProfile, keys, profiles};
use crate::cache::file::{self, LOOP, OPTIMISED, POINTER, QUICK, encode};
use crate::compiled::environment::Compilation;
use crate::compiled::policy::{self, CUT_SHORT, PROFILE_KEPT, REFUSED};
use crate::compiled::symbolic::{self, Log, Miss, Product};
use crate::compiled::task::{Attempt, Task};
use crate::compiled::tuning::{CAUTIOUS_COMPILATIONS, HOT, STORED_VERSIONS};
use crate::compiled::{commands, helpers, log};
use crate::{debug, vm};

#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    Quick,
    Optimised,
    Loop(u16),
}

impl Tier {
    fn tag(self) -> u8 {
        match self {
            Tier::Quick => QUICK,
            Tier::Optimised => OPTIMISED,
            Tier::Loop(_) => LOOP,
        }
    }

    /// For all programs, and for this one.
    fn keys(self, body: u64, reports_exceptions: bool) -> [u64; 2] {
        let [low, high] = if let Tier::Loop(bci) = self { bci.to_le_bytes() } else { [0; 2] };
        let variant = [self.tag(), low, high, vm().debugger.get().is_some().into(), reports_exceptions.into()];
        [body, body ^ *keys::PROGRAM].map(|seed| keys::mix(seed, &variant))
    }
}

/// The records of a compilation, which are written once its code is in use.
pub struct Draft {
    tier: Tier,
    keys: [u64; 2],
    code: Option<Vec<u8>>,
    profiles: Vec<(u64, Vec<u8>)>,
}

impl Draft {
    /// `product` must not be linked yet.
    pub fn new(body: BodyRef, tier: Tier, reports_exceptions: bool, log: Option<Log>, product: &Product) -> Self {
        let code = log.map(|log| encode(tier.tag(), &(log, product)));
        Self { tier, keys: tier.keys(keys::of_body(body), reports_exceptions), code, profiles: Vec::new() }
    }

    /// `product` must be linked. The compiled method's profile is the latest, and the others are stored once in a run.
    pub fn add_profiles(&mut self, env: &Compilation, product: &Product) {
        for (nth, scope) in product.code.map.scopes.iter().enumerate() {
            let method = MethodId(scope.method);
            let body = env.body_at(Site { method, bci: 0 });
            if (!body.profile.has(CUT_SHORT) && body.profile.set(PROFILE_KEPT)) || nth == 0 {
                self.profiles.extend(StoredProfile::capture(env, method).map(|record| (profiles::key(body), record)));
            }
        }
    }

    /// A safepoint. The thread keeps the body loaded.
    pub fn write(self, thread: &mut Mutator, body: BodyRef) {
        let [shared, own] = self.keys;
        let place = thread.blocked(|| {
            let file = file::writable()?;
            self.profiles.iter().for_each(|(key, record)| _ = file.append(*key, record));
            let record = self.code?;
            let place = file.append(own, &record)?;
            if self.tier == Tier::Quick && record[0] != POINTER {
                file.append(shared, &encode(POINTER, &(own, place)));
            }
            Some(place)
        });
        place.into_iter().for_each(|place| body.profile.note_record(own, place));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The method has run a few times.
    Early,
    /// It is about to be compiled.
    Hot,
}

#[derive(Default)]
pub struct Recall {
    pub is_installed: bool,
    /// Whether some code may still come to fit.
    pub may_pass: bool,
    /// The tiers whose code has a constant that differs in every run, so that storing more of it is no use.
    pub volatile: SmallVec<[Tier; 2]>,
}

/// The tiers whose code would be better than what the method has, the best first. With whether any program's will do.
fn wanted(task: Task, occasion: Occasion) -> SmallVec<[(Tier, bool); 3]> {
    let (body, is_hot) = (task.body, occasion == Occasion::Hot);
    if !body.is_current()
        || body.method.is_watched()
        || body.profile.has(REFUSED)
        || body.profile.compilations() > CAUTIOUS_COMPILATIONS
        || commands::refusal(body.method).is_some()
    {
        return smallvec![];
    }
    let (optimised, quick) = ((Tier::Optimised, false), (Tier::Quick, false));
    match (task.osr_bci, body.method.compiled_entry().and_then(code::find)) {
        (Some(bci), _) if policy::entrance(body, bci) == Entrance::Absent => smallvec![(Tier::Loop(bci), false)],
        (Some(_), _) => smallvec![],
        (None, None) if is_hot && !policy::deserves_optimising(body) => {
            smallvec![optimised, quick, (Tier::Quick, true)]
        }
        (None, None) => smallvec![optimised, quick],
        (None, Some(code)) if code.attachments.countdown.is_none() => is_hot.then_some(optimised).into_iter().collect(),
        (None, Some(code)) if policy::is_trapping(code) => smallvec![optimised, quick],
        (None, Some(_)) => smallvec![optimised],
    }
}

/// Installs the best stored code that fits and that has not been tried in this run. The thread is running and keeps the
/// method loaded. A safepoint.
pub fn recall(thread: &mut Mutator, task: Task, occasion: Occasion) -> Recall {
    let mut recall = Recall::default();
    let Some(file) = file::is_wanted().then(|| thread.blocked(file::existing)).flatten() else { return recall };
    let (body, reports_exceptions) = (keys::of_body(task.body), debug::are_exceptions_reported());
    let (profile, entry) = (&task.body.profile, task.body.method.compiled_entry());
    for (tier, is_shared) in wanted(task, occasion) {
        let keys = tier.keys(body, reports_exceptions);
        let (key, mut changed_values) = (keys[usize::from(!is_shared)], 0);
        // Shared code is only for a method that has had none of its own.
        let after = if is_shared && profile.compilations() > 0 { u32::MAX } else { profile.newest_record(key) };
        let places: SmallVec<[u32; STORED_VERSIONS]> =
            thread.blocked(|| file.places(key, after).take(STORED_VERSIONS).collect());
        for place in places {
            let outcome = thread.scope(|thread| {
                let (attempt, (product, source)) =
                    Attempt::make(thread, task, tier == Tier::Quick, reports_exceptions, |env| {
                        let loaded = load(env, (task, tier, reports_exceptions), file, (key, place));
                        loaded.inspect_err(|miss| log::missed(task, tier, miss)).map(|(product, source)| {
                            let mut draft = is_shared.then(|| Draft {
                                tier,
                                keys,
                                code: Some(encode(POINTER, &source)),
                                profiles: Vec::new(),
                            });
                            draft.iter_mut().for_each(|draft| draft.add_profiles(env, &product));
                            (product, draft)
                        })
                    })?;
                // The other compiler thread may have been quicker.
                if task.body.method.compiled_entry() == entry || task.osr_bci.is_some() {
                    profile.note_record(key, place);
                    profile.count_compilation();
                    let bodies = attempt
                        .install(thread, Ok(product), true)
                        .into_iter()
                        .flat_map(|code| &code.attachments.bodies);
                    bodies.filter(|body| policy::heat(body) < HOT).for_each(|body| _ = body.profile.set(CUT_SHORT));
                    source.into_iter().for_each(|draft| draft.write(thread, task.body));
                }
                Ok::<_, Miss>(())
            });
            let Err(miss) = outcome else {
                recall.is_installed = true;
                return recall;
            };
            recall.may_pass |= miss.may_pass;
            changed_values += usize::from(miss.is_of_a_value());
        }
        recall.volatile.extend((changed_values >= 2 && !is_shared).then_some(tier));
    }
    recall
}

/// Gives the linked code, and where it really is.
fn load(
    env: &Compilation,
    (task, tier, reports_exceptions): (Task, Tier, bool),
    file: &RecordFile,
    mut source: (u64, u32),
) -> Result<(Product, (u64, u32)), Miss> {
    let mut bytes = file.read(source.0, source.1).ok_or(Miss::DAMAGED)?;
    if let Some(pointer) = bytes.strip_prefix(&[POINTER]) {
        source = postcard::from_bytes(pointer).map_err(|_| Miss::DAMAGED)?;
        bytes = file.read(source.0, source.1).ok_or(Miss::DAMAGED)?;
    }
    let [QUICK | OPTIMISED | LOOP, content @ ..] = &bytes[..] else { return Err(Miss::DAMAGED) };
    let (mut log, rest): (Log, _) = postcard::take_from_bytes(content).map_err(|_| Miss::DAMAGED)?;
    let script = std::mem::take(&mut log.script);
    let mut symbols = symbolic::replay(env, MethodId(task.body.method.address()), log)?;
    if vm().options.verifies_cache {
        symbols = task.compile_again(env, tier, reports_exceptions, symbols, script, rest);
    }
    let mut product: Product = postcard::from_bytes(rest).map_err(|_| Miss::DAMAGED)?;
    (helpers::prepare().is_ok() && product.link(&symbols)).then_some(()).ok_or(Miss::DAMAGED)?;
    env.note_stored_calls(&product.calls, &product.reasons);
    Ok((product, source))
}
