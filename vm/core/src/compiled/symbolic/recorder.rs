//! The VM as the compiler sees it: with symbols in the place of addresses.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};

use peaberry_backend::{Dispatch, Linker, MachineCode, Supertype};
use peaberry_ir::*;
use rustc_hash::{FxHashMap, FxHashSet, FxHasher};
use serde::Serialize;
use serde::de::DeserializeOwned;
use twox_hash::XxHash3_64;

use super::Product;
use super::answers::{Late, Walk, Walker};
use super::questions::{Log, ProbedCall, Question};
use super::script::{Naming, Script};
use super::symbols::{Kind, Lookup, Symbols};
use crate::compiled::cache::ClassKey;
use crate::compiled::environment::{Compilation, class_of};

pub struct Recorder<'c, 't> {
    env: &'c Compilation<'t>,
    /// Whether the code can do without a constant in order to be stored.
    is_quick: bool,
    state: RefCell<State>,
}

struct State {
    symbols: Symbols,
    /// `None` if the code is not to be stored.
    log: Option<Log>,
    script: Script,
    logged: FxHashSet<u64>,
    /// The classes that replaying the log so far would bind, and those of them that the compiler has gone on to use.
    bound: FxHashSet<ClassId>,
    used: FxHashSet<ClassId>,
    /// Where weak classes are among the words.
    weak: Vec<(usize, ClassId)>,
    /// String literals and their arrays, whose contents the class files have anyway.
    literals: FxHashSet<ObjectId>,
    contexts: FxHashMap<Context, (Context, Site)>,
    calls: Vec<(Site, bool, u8)>,
    reasons: Vec<&'static str>,
}

/// Logs the parts of an answer.
struct Logging<'a>(&'a mut State);

impl Walker for Logging<'_> {
    fn id(&mut self, kind: Kind, symbol: u64) -> u64 {
        if kind == Kind::Class {
            self.0.bound.insert(ClassId(symbol as u32));
            self.0.used.insert(ClassId(symbol as u32));
        }
        self.number(symbol);
        symbol
    }

    fn optional_class(&mut self, class: Option<ClassId>, is_weak: bool) -> Option<ClassId> {
        let State { log, bound, used, weak, .. } = self.0;
        if let (Some(class), Some(log)) = (class, log) {
            bound.insert(class);
            if is_weak { weak.push((log.words.len(), class)) } else { _ = used.insert(class) }
        }
        self.number(class.map_or(0, |class| u64::from(class.0) + 1));
        class
    }

    fn number(&mut self, number: u64) {
        self.0.log.iter_mut().for_each(|log| log.words.push(number));
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(XxHash3_64::oneshot(bytes));
    }
}

/// Sees to it that a replay knows the classes of a question before it comes to that.
struct Using<'a>(&'a mut State);

impl Walker for Using<'_> {
    fn id(&mut self, kind: Kind, symbol: u64) -> u64 {
        let (State { symbols, log, bound, used, .. }, class) = (&mut *self.0, ClassId(symbol as u32));
        if kind == Kind::Class && used.insert(class) && bound.insert(class) {
            let key = ClassKey::of(class_of(ClassId(Lookup::new(symbols).value(kind, symbol) as u32)));
            log.iter_mut().for_each(|log| log.questions.push(Question::Find(class, key)));
        }
        symbol
    }
}

impl State {
    fn naming(&mut self) -> Naming<'_> {
        Naming { symbols: &mut self.symbols, script: &mut self.script, fingerprint: FxHasher::default() }
    }
}

impl<'c, 't> Recorder<'c, 't> {
    pub fn new(env: &'c Compilation<'t>, root: MethodId, is_quick: bool, logs: bool) -> Self {
        let script =
            if logs && crate::vm().options.verifies_cache { Script::Writing(Vec::new()) } else { Script::Unwanted };
        Self::with(env, is_quick, Symbols::new(root), logs.then(Log::default), script)
    }

    /// With the symbols that replaying the script's log has bound.
    pub fn following(env: &'c Compilation<'t>, is_quick: bool, symbols: Symbols, script: Vec<u8>) -> Self {
        Self::with(env, is_quick, symbols, None, Script::Following(script, 0))
    }

    fn with(env: &'c Compilation<'t>, is_quick: bool, symbols: Symbols, log: Option<Log>, script: Script) -> Self {
        let (logged, bound, used, weak, literals, contexts, calls, reasons) = Default::default();
        let state = State { symbols, log, script, logged, bound, used, weak, literals, contexts, calls, reasons };
        Self { env, is_quick, state: state.into() }
    }

    /// There is no log if the code holds some of the program's data.
    pub fn finish(self, code: MachineCode, assumptions: Vec<Assumption>) -> (Product, Symbols, Option<Log>) {
        let mut state = self.state.into_inner();
        if state.log.is_some() {
            code.names.classes.iter().copied().for_each(|mut class| class.walk(&mut Using(&mut state)));
        }
        let State { symbols, mut log, script, used, weak, calls, reasons, .. } = state;
        for log in &mut log.iter_mut() {
            weak.iter().filter(|(_, class)| !used.contains(class)).for_each(|&(word, _)| log.words[word] = 0);
        }
        if let (Some(log), Script::Writing(script)) = (&mut log, script) {
            log.script = script;
        }
        (Product { code, assumptions, calls, reasons: reasons.into_iter().map(String::from).collect() }, symbols, log)
    }

    fn real<T: Walk>(&self, mut symbolic: T) -> T {
        let state = self.state.borrow();
        let mut lookup = Lookup::new(&state.symbols);
        symbolic.walk(&mut lookup);
        assert!(lookup.is_complete, "the compiler has made up an id");
        symbolic
    }

    /// Something that need not be the same in a run that uses the code.
    pub fn choose<T: Serialize + DeserializeOwned>(&self, now: impl FnOnce() -> T) -> T {
        let before = self.state.borrow_mut().script.next();
        before.unwrap_or_else(|| {
            let chosen = now();
            self.state.borrow_mut().script.note(chosen)
        })
    }

    fn hint<T: Walk>(&self, mut answer: T) -> T {
        let symbols = &mut self.state.borrow_mut().symbols;
        answer.walk(&mut Naming { symbols, script: &mut Script::Unwanted, fingerprint: FxHasher::default() });
        answer
    }

    /// `None` where the code is to expect nothing.
    fn if_any<T>(&self, ask: impl Fn() -> Option<T>) -> Option<T> {
        let mut answer = None;
        let is_present = self.choose(|| {
            answer = ask();
            answer.is_some()
        });
        is_present.then(|| answer.or_else(ask).expect("VerifyCache: an answer that the log does not have has changed"))
    }

    fn fact<T: Walk>(&self, mut question: Question, mut answer: T) -> T {
        let state = &mut *self.state.borrow_mut();
        let mut naming = state.naming();
        question.hash(&mut naming.fingerprint);
        answer.walk(&mut naming);
        let fingerprint = naming.fingerprint.finish();
        if state.log.is_some() && state.logged.insert(fingerprint) {
            question.walk(&mut Using(state));
            state.log.iter_mut().for_each(|log| log.questions.push(question.clone()));
            answer.walk(&mut Logging(state));
        }
        answer
    }

    fn fact_if_any<T: Walk>(&self, question: impl FnOnce() -> Question, ask: impl Fn() -> Option<T>) -> Option<T> {
        let answer = self.if_any(ask)?;
        self.fact(question(), Some(answer))
    }

    fn fact_if_true(&self, question: impl FnOnce() -> Question, ask: impl Fn() -> bool) -> bool {
        self.if_any(|| ask().then_some(())).is_some() && self.fact(question(), true)
    }

    fn always<T: Walk>(&self, question: impl FnOnce() -> Question, ask: impl Fn() -> T) -> T {
        self.fact(question(), ask())
    }

    fn trace(&self, call: Context) -> Vec<Site> {
        let contexts = &self.state.borrow().contexts;
        std::iter::successors(contexts.get(&call), |step| contexts.get(&step.0)).map(|step| step.1).collect()
    }

    /// Whether the value is something that the program has computed, and that the cache must not hold.
    fn is_data(&self, object: ObjectId, offset: u32, value: Constant) -> bool {
        let is_plain = matches!(value, Constant::Object(_) | Constant::Int(-1..=1) | Constant::Long(-1..=1));
        let state = self.state.borrow();
        state.log.is_some()
            && !(is_plain || value == Constant::zero(value.ty()) || state.literals.contains(&object))
            && !self.env.is_structure(self.real(object), offset)
    }

    fn note_read(&self, (object, offset, kind): (ObjectId, u32, BasicType), value: Constant) -> Constant {
        if self.is_data(object, offset, value) {
            self.state.borrow_mut().log = None;
        }
        let value = self.fact(Question::Read(object, offset, kind), value);
        let literals = &mut self.state.borrow_mut().literals;
        if let (Constant::Object(part), true) = (value, literals.contains(&object)) {
            literals.insert(part);
        }
        value
    }
}

macro_rules! methods {
    ($($variant:ident: $method:ident($($argument:ident: $type:ty),*) -> $answer:ty, $when:ident;)*) => {$(
        fn $method(&self, $($argument: $type),*) -> $answer {
            self.$when(|| Question::$variant($($argument),*), || self.env.$method($(self.real($argument)),*))
        }
    )*};
}

macro_rules! of_environment {
    (Environment { $($rows:tt)* } Linker $rest:tt) => { methods! { $($rows)* } };
}

macro_rules! of_linker {
    (Environment $rest:tt Linker { $($rows:tt)* }) => { methods! { $($rows)* } };
}

impl Environment for Recorder<'_, '_> {
    plain_questions!(of_environment);

    fn caller_class(&self, methods: &[MethodId]) -> Option<ClassId> {
        self.fact_if_any(
            || Question::CallerClass(methods.into()),
            || self.env.caller_class(&self.real(methods.to_vec())),
        )
    }

    fn loaded_class(&self, from: ClassId, name: &[u8]) -> Option<ClassId> {
        self.fact_if_any(|| Question::LoadedClass(from, name.into()), || self.env.loaded_class(self.real(from), name))
    }

    fn constant(&self, site: Site, index: u16) -> Option<Constant> {
        let value =
            self.fact_if_any(|| Question::Constant(site, index), || self.env.constant(self.real(site), index))?;
        let entry = self.env.body_at(self.real(site)).pool.constants().get(index);
        match (entry?, value) {
            (peaberry_classfile::Constant::String(_), Constant::Object(literal)) => {
                self.state.borrow_mut().literals.insert(literal);
            }
            (_, Constant::Object(_) | Constant::Null) => {}
            (peaberry_classfile::Constant::Dynamic { .. }, _) => self.state.borrow_mut().log = None,
            _ => {}
        }
        Some(value)
    }

    fn read(&self, object: ObjectId, offset: u32, kind: BasicType) -> Constant {
        self.note_read((object, offset, kind), self.env.read(self.real(object), offset, kind))
    }

    fn fold(&self, object: ObjectId, offset: u32, kind: BasicType, is_final: bool) -> Option<Constant> {
        let fold = || self.env.fold(self.real(object), offset, kind, is_final);
        let value = self.if_any(|| fold().filter(|&value| !self.is_quick || !self.is_data(object, offset, value)))?;
        Some(self.note_read((object, offset, kind), value))
    }

    fn rely_on_target(&self, call_site: ObjectId) -> Option<u32> {
        let version = || self.env.rely_on_target(self.real(call_site)).map(|version| Late(version.into()));
        self.fact_if_any(|| Question::RelyOnTarget(call_site), version).map(|version| version.0 as u32)
    }

    fn within(&self, call: Context, site: Site) -> Context {
        // The real one, because a hash of such small numbers may well be another's.
        let context = call.then(self.real(site));
        self.state.borrow_mut().contexts.entry(context).or_insert((call, site));
        context
    }

    fn probe(&self, call: Context, resolved: Option<MethodId>, considered: &[ClassId]) -> Option<Probe> {
        let all = considered;
        let probe = || match self.state.borrow().script.is_followed() {
            // The replay has made the real one.
            true => Some(Probe { armed: 0, function: 0, argument: 0 }),
            false => self.env.probe(call, self.real(resolved), &self.real(all.to_vec())),
        };
        let considered = considered.iter().copied().filter(|class| self.state.borrow().used.contains(class)).collect();
        self.fact_if_any(|| Question::Probe(ProbedCall { trace: self.trace(call), resolved, considered }.into()), probe)
    }

    // The rest are hints, which code checks before it relies on them.

    fn sole_implementer(&self, interface: ClassId) -> Option<ClassId> {
        self.choose(|| self.hint(self.env.sole_implementer(self.real(interface))))
    }

    fn probed(&self, call: Context) -> Option<Probed> {
        self.choose(|| self.env.probed(call).map(|probed| Probed { receivers: self.hint(probed.receivers), ..probed }))
    }

    fn invocations(&self, method: MethodId) -> u32 {
        self.choose(|| self.env.invocations(self.real(method)))
    }

    fn branch_profile(&self, site: Site) -> (u32, u32) {
        self.choose(|| self.env.branch_profile(self.real(site)))
    }

    fn switch_profile(&self, site: Site) -> Vec<u32> {
        self.choose(|| self.env.switch_profile(self.real(site)))
    }

    fn type_profile(&self, site: Site) -> TypeProfile {
        self.choose(|| self.hint(self.env.type_profile(self.real(site))))
    }

    fn has_deoptimised(&self, site: Site, reason: Reason) -> bool {
        self.choose(|| self.env.has_deoptimised(self.real(site), reason))
    }

    fn compiled_size(&self, method: MethodId) -> Option<u32> {
        self.choose(|| self.env.compiled_size(self.real(method)))
    }

    /// Code with counters is never stored.
    fn call_counter(&self, site: Site, receiver: Option<ClassId>) -> Option<CallCounter> {
        self.if_any(|| self.env.call_counter(self.real(site), self.real(receiver)))
    }

    fn note_call(&self, site: Site, decision: CallDecision) {
        let is_followed = self.state.borrow().script.is_followed();
        if !is_followed {
            self.env.note_call(self.real(site), CallDecision { target: self.real(decision.target), ..decision });
        }
        let State { log, calls, reasons, .. } = &mut *self.state.borrow_mut();
        if let Some(why) = decision.refusal.filter(|_| log.is_some() || is_followed) {
            let nth = reasons.iter().position(|&known| known == why).unwrap_or(reasons.len());
            reasons.extend((nth == reasons.len()).then_some(why));
            calls.push((site, matches!(decision.binding, Binding::Dynamic), nth as u8));
        }
    }
}

impl Linker for Recorder<'_, '_> {
    plain_questions!(of_linker);

    fn dispatch(&self, callee: Callee, site: Site) -> Dispatch {
        let in_line = self.state.borrow_mut().script.next();
        let dispatch = self.env.dispatch_as(self.real(callee), self.real(site), in_line);
        self.state.borrow_mut().script.note(dispatch.megamorphic.is_some());
        self.fact(Question::Dispatch(callee, site, dispatch.megamorphic.is_some()), dispatch)
    }

    fn invalidation_flag(&self) -> u64 {
        self.fact(Question::InvalidationFlag, Late(self.env.invalidation_flag())).0
    }

    fn countdown(&self) -> Option<u64> {
        self.fact(Question::Countdown, self.env.countdown().map(Late)).map(|address| address.0)
    }

    /// Code that uses it is never stored.
    fn deoptimisation_countdown(&self) -> Option<u64> {
        self.env.deoptimisation_countdown()
    }
}
