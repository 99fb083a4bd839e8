//! Asking a stored compilation's questions again.

use std::fmt;

use peaberry_backend::Linker;
use peaberry_ir::*;
use twox_hash::XxHash3_64;

use super::answers::{Late, Walk, Walker};
use super::questions::{Log, Question};
use super::symbols::{Kind, Lookup, Symbols};
use crate::compiled::environment::{Compilation, class_of, method_of};

/// Why stored code cannot be used.
pub struct Miss {
    /// Whether the run may just not have got there yet.
    pub may_pass: bool,
    /// With real ids, which last as long as the compilation.
    question: Option<Question>,
}

impl Miss {
    pub const DAMAGED: Self = Self { may_pass: false, question: None };

    pub fn is_of_a_value(&self) -> bool {
        !self.may_pass && matches!(self.question, Some(Question::Read(..)))
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Some(mut question) = self.question.clone() else { return f.write_str("its record is damaged") };
        let (missing, changed) = match question {
            Question::Find(..) => ("a class that it has met is not loaded", "a class that it has met is another"),
            Question::IsInitialised(_) => ("a class is not initialised", ""),
            Question::Bytecode(_) => ("a method or its handlers are not linked", "a method has changed"),
            Question::Constant(..) | Question::ClassOperand(..) | Question::Field(..) | Question::Linkage(..) => {
                ("an instruction is not linked", "an instruction is linked to something else")
            }
            Question::UniqueTarget(..) | Question::Select(..) => {
                ("a call has no single target", "a call has another target")
            }
            Question::Read(..) => ("a constant field is not set", "a constant field has another value"),
            _ => ("something is not loaded", "something has changed"),
        };
        f.write_str(if self.may_pass { missing } else { changed })?;
        let mut subjects = Subjects(Vec::new());
        question.walk(&mut subjects);
        if subjects.0.is_empty() { Ok(()) } else { write!(f, ": {}", subjects.0.join(", ")) }
    }
}

struct Subjects(Vec<String>);

impl Walker for Subjects {
    fn id(&mut self, kind: Kind, id: u64) -> u64 {
        match kind {
            Kind::Class => self.0.push(class_of(ClassId(id as u32)).to_string()),
            Kind::Method => self.0.push(method_of(MethodId(id as u32)).qualified_name().to_string()),
            Kind::Object | Kind::Number => {}
        }
        id
    }
}

/// Compares the parts of an answer with the log, up to the first difference.
struct Checking<'a> {
    symbols: Symbols,
    words: &'a [u64],
    /// Whether that difference may pass.
    difference: Option<bool>,
}

impl Checking<'_> {
    fn expect(&mut self, may_pass: bool, holds: impl FnOnce(&mut Symbols, u64) -> bool) {
        if self.difference.is_none()
            && !self.words.split_off_first().is_some_and(|&word| holds(&mut self.symbols, word))
        {
            self.difference = Some(may_pass);
        }
    }

    fn check(&mut self, mut answer: impl Walk) {
        answer.walk(self);
    }
}

impl Walker for Checking<'_> {
    fn id(&mut self, kind: Kind, value: u64) -> u64 {
        self.expect(false, |symbols, symbol| symbols.bind(kind, symbol, value));
        value
    }

    fn optional_class(&mut self, class: Option<ClassId>, _: bool) -> Option<ClassId> {
        self.expect(class.is_none(), |symbols, word| {
            word == 0 || class.is_some_and(|class| symbols.bind(Kind::Class, word - 1, class.0.into()))
        });
        class
    }

    fn presence(&mut self, is_present: bool) {
        self.expect(!is_present, |_, word| word == u64::from(is_present));
    }

    fn number(&mut self, number: u64) {
        self.expect(false, |_, word| word == number);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(XxHash3_64::oneshot(bytes));
    }
}

macro_rules! ask {
    ($($trait:ident { $($variant:ident: $method:ident($($argument:ident: $type:ty),*) -> $answer:ty, $when:ident;)* })*) => {
        fn ask(env: &Compilation, question: &Question, checking: &mut Checking) {
            match *question {
                $($(Question::$variant($($argument),*) => checking.check(env.$method($($argument),*)),)*)*
                Question::Find(symbol, key) => {
                    let class = env.class_with(key);
                    let is_bound = class.is_some_and(|class| checking.symbols.bind(Kind::Class, symbol.0.into(), class.0.into()));
                    checking.difference = (!is_bound).then_some(class.is_none());
                }
                Question::CallerClass(ref methods) => checking.check(env.caller_class(methods)),
                Question::LoadedClass(from, ref name) => checking.check(env.loaded_class(from, name)),
                Question::Constant(site, index) => checking.check(env.constant(site, index)),
                Question::Read(object, offset, kind) => checking.check(env.read(object, offset, kind)),
                Question::RelyOnTarget(call_site) => checking.check(env.rely_on_target(call_site).map(|it| Late(it.into()))),
                Question::Probe(ref call) => {
                    checking.check(env.probe(Context::of(call.trace.iter().copied()), call.resolved, &call.considered));
                }
                Question::Dispatch(callee, site, is_in_line) => checking.check(env.dispatch_as(callee, site, Some(is_in_line))),
                Question::InvalidationFlag => checking.check(Late(env.invalidation_flag())),
                Question::Countdown => checking.check(env.countdown().map(Late)),
            }
        }
    };
}

plain_questions!(ask);

/// Resolves what the interpreter has not come to, if nobody could tell. False if there is nothing to try.
fn resolve_ahead(env: &Compilation, question: &Question) -> bool {
    match *question {
        Question::Constant(site, index)
        | Question::ClassOperand(site, index)
        | Question::Field(site, index)
        | Question::Linkage(site, index) => env.resolve_quietly(env.body_at(site), [index]),
        Question::Bytecode(method) if env.bytecode(method).is_some() => {
            let body = env.body_at(Site { method, bci: 0 });
            env.resolve_quietly(body, body.catch_clauses.iter().map(|clause| clause.handler.catch_type));
        }
        _ => return false,
    }
    true
}

pub fn replay(env: &Compilation, root: MethodId, log: Log) -> Result<Symbols, Miss> {
    let mut checking = Checking { symbols: Symbols::new(root), words: &log.words, difference: None };
    for mut question in log.questions {
        let (mut lookup, words) = (Lookup::new(&checking.symbols), checking.words);
        question.walk(&mut lookup);
        if !lookup.is_complete {
            return Err(Miss::DAMAGED);
        }
        ask(env, &question, &mut checking);
        if checking.difference == Some(true) && resolve_ahead(env, &question) {
            (checking.words, checking.difference) = (words, None);
            ask(env, &question, &mut checking);
        }
        if let Some(may_pass) = checking.difference {
            return Err(Miss { may_pass, question: Some(question) });
        }
    }
    Ok(checking.symbols)
}
