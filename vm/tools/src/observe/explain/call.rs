//! One call, from its symbolic reference to the method that runs.
//!
//! The steps retell the specification's search, but each verdict comes from the functions and tables that real calls
//! use, so the story cannot end differently from the program.

use peaberry_classfile::{InvokeKind, access};
use peaberry_formats::explanation::{Call, Step};
use peaberry_runtime::call_site::CallSite;
use peaberry_runtime::class::{Dispatch, MethodKind, Signature, maximally_specific};
use peaberry_runtime::{ClassRef, MethodRef, Mutator, Throws};
use peaberry_vm::linking::{
    Binding, {self},
};
use peaberry_vm::{describe, exception};

use super::tables::with_parameters;
use crate::observe::{error_of, invoke_of};

pub(super) struct Question {
    pub kind: InvokeKind,
    pub named: ClassRef,
    pub is_interface_reference: bool,
    pub signature: Signature<'static>,
    pub caller: Option<ClassRef>,
    pub receiver: ClassRef,
}

struct Story(Vec<Step>);

macro_rules! tell {
    ($story:expr, $rule:expr, $($text:tt)*) => {
        $story.0.push(Step { rule: $rule.to_string(), text: format!($($text)*) })
    };
}

/// The rule of a step that the specification leaves to the VM.
const OURS: &str = "Peaberry";

impl Question {
    pub fn answer(&self, thread: &mut Mutator) -> Call {
        let mut story = Story(Vec::new());
        let outcome = self.resolve(thread, &mut story).and_then(|resolved| self.select(thread, resolved, &mut story));
        Call {
            invoke: invoke_of(self.kind),
            reference: format!("{}.{}{}", self.named, self.signature.name, self.signature.descriptor),
            caller: self.caller.map(|class| class.to_string()),
            steps: story.0,
            target: outcome.as_ref().ok().map(|&method| declaration(method)),
            error: outcome.err().map(|thrown| exception::caught(thread, thrown)),
        }
    }

    fn instruction_rule(&self) -> String {
        format!("JVMS 6.5 {}", invoke_of(self.kind))
    }

    fn resolve(&self, thread: &mut Mutator, story: &mut Story) -> Throws<MethodRef> {
        let Self { named, signature, .. } = *self;
        let (rule, reference) = match self.is_interface_reference {
            true => ("JVMS 5.4.3.4", "An interface method reference must name an interface"),
            false => ("JVMS 5.4.3.3", "A method reference must name a class"),
        };
        tell!(story, rule, "{reference}. This one names {} {named}.", describe::kind(named));
        if named.is_interface() == self.is_interface_reference {
            let is_offered = |class: ClassRef, method: MethodRef| {
                class == named || !named.is_interface() || (method.is(access::PUBLIC) && !method.is_static())
            };
            let in_classes = named.ancestry().any(|class| {
                let found = class.declared_method(signature).filter(|&method| is_offered(class, method));
                match found {
                    Some(method) => tell!(story, rule, "Lookup finds {}.", declaration(method)),
                    None => tell!(story, rule, "{class} offers no {}{}.", signature.name, signature.descriptor),
                }
                found.is_some()
            });
            if !in_classes {
                tell_superinterfaces(named, signature, story);
            }
        }
        let mut resolve =
            |caller| linking::resolve_method(thread, caller, named, self.is_interface_reference, signature);
        let resolved = resolve(None)?;
        tell!(story, rule, "The reference resolves to {}.", declaration(resolved));
        let Some(caller) = self.caller else {
            if !resolved.is(access::PUBLIC) {
                let entitled = entitled(resolved);
                tell!(story, "JVMS 5.4.4", "Only {entitled} may make this call. No caller is given, so suppose one.");
            }
            return Ok(resolved);
        };
        let checked = resolve(Some(caller));
        let verdict = if checked.is_ok() { "passes" } else { "fails" };
        tell!(story, "JVMS 5.4.4", "Access is open to {}. The check of {caller} {verdict}.", entitled(resolved));
        checked
    }

    fn select(&self, thread: &mut Mutator, resolved: MethodRef, story: &mut Story) -> Throws<MethodRef> {
        let Self { kind, named, receiver, .. } = *self;
        let rule = self.instruction_rule();
        let binding = linking::bind(self.caller.unwrap_or(named), kind, named, resolved).map_err(|failure| {
            tell!(story, rule, "The instruction cannot call {}.", declaration(resolved));
            failure.raise(thread)
        })?;
        if kind.has_receiver() && !receiver.is_subtype_of(named) {
            if kind == InvokeKind::Interface {
                tell!(story, rule, "The receiver must implement {named}, and {receiver} does not.");
                return Err(exception::interface_not_implemented(thread, receiver, named));
            }
            tell!(story, "JVMS 4.10", "{receiver} is no subclass of {named}, so no verified code can make this call.");
            throw!(thread, VerifyError, "{receiver} is not assignable to {named}");
        }
        let selected = match binding {
            Binding::Dispatched(site) if site.dispatch != Dispatch::Direct => self.dispatch(thread, &site, story)?,
            Binding::Dispatched(ref site) => self.without_lookup(site.resolved, story),
            Binding::Direct(method) => self.without_lookup(method, story),
        };
        match selected.kind() {
            MethodKind::Abstract => tell!(story, rule, "The selected method is abstract."),
            MethodKind::NotPublic => {
                tell!(story, rule, "The selected method must be public or private, and this one is neither.");
                tell!(story, rule, "invokevirtual has no such rule: it checks access only to the resolved method.");
            }
            MethodKind::ConflictingDefaults => tell!(story, rule, "More than one default method qualifies."),
            _ => return Ok(selected),
        }
        Err(linking::selection_error(thread, receiver, selected))
    }

    fn without_lookup(&self, target: MethodRef, story: &mut Story) -> MethodRef {
        let rule = self.instruction_rule();
        match self.kind {
            InvokeKind::Static => tell!(story, rule, "A static method has no receiver to select by."),
            InvokeKind::Special => tell!(story, rule, "The class of the caller decides, not that of the receiver."),
            _ if target.is(access::PRIVATE) => tell!(story, "JVMS 5.4.6", "A private method selects itself."),
            _ => tell!(story, "JVMS 5.4.5", "The method or its class is final, so nothing can override it."),
        }
        tell!(story, OURS, "The call goes straight to the method, with no table and no cache.");
        target
    }

    fn dispatch(&self, thread: &mut Mutator, site: &CallSite, story: &mut Story) -> Throws<MethodRef> {
        let (receiver, signature, resolved) = (self.receiver, self.signature, site.resolved);
        let Some(selected) = site.select(receiver) else {
            tell!(story, OURS, "{} {receiver} has no instances, and so no itable.", describe::kind(receiver));
            throw!(thread, InstantiationError, "{receiver}");
        };
        let in_classes = receiver.ancestry().any(|class| {
            let Some(method) = class.declared_method(signature) else {
                tell!(story, "JVMS 5.4.6", "{class} declares no {}{}.", signature.name, signature.descriptor);
                return false;
            };
            let is_selected = method == selected || (selected.kind() == MethodKind::NotPublic && method.is_virtual());
            let (rule, why) = match () {
                () if method == resolved => ("JVMS 5.4.6", "is the resolved method itself, and is selected".into()),
                () if is_selected => ("JVMS 5.4.5", format!("can override {}, and is selected", overriding(resolved))),
                () if !method.is_virtual() => ("JVMS 5.4.5", "is private or static, and so overrides nothing".into()),
                () => ("JVMS 5.4.5", "cannot override a package-private method of another run-time package".into()),
            };
            tell!(story, rule, "{} {why}.", declaration(method));
            is_selected
        });
        if !in_classes {
            tell_superinterfaces(receiver, signature, story);
        }
        let table = match site.dispatch {
            Dispatch::Itable(slot) => format!("Slot {slot} of the itable of {receiver} for {}", resolved.holder()),
            Dispatch::Vtable(slot) => format!("Slot {slot} of the vtable of {receiver}"),
            Dispatch::Direct => unreachable!("a direct call has no table"),
        };
        if let (Dispatch::Vtable(_), Some(_)) = (site.dispatch, site.interface) {
            tell!(story, OURS, "Every class has Object's methods in its vtable, so this call needs no itable slot.");
        }
        match error_of(selected) {
            Some(error) => tell!(story, OURS, "{table} leads to a stub that throws {error}."),
            None => tell!(story, OURS, "{table} holds {}.", declaration(selected)),
        }
        Ok(selected)
    }
}

fn tell_superinterfaces(class: ClassRef, signature: Signature, story: &mut Story) {
    let found: Vec<_> = maximally_specific(&class.all_interfaces, signature).into_iter().map(declaration).collect();
    let list = if found.is_empty() { "none".into() } else { found.join("; ") };
    tell!(story, "JVMS 5.4.3.3", "The maximally-specific superinterface methods of {class}: {list}.");
}

/// `protected abstract p.Class.name(int)`
fn declaration(method: MethodRef) -> String {
    let words = [
        (access::PUBLIC, "public "),
        (access::PROTECTED, "protected "),
        (access::PRIVATE, "private "),
        (access::STATIC, "static "),
        (access::ABSTRACT, "abstract "),
        (access::FINAL, "final "),
    ];
    let modifiers: String = words.iter().filter(|(flag, _)| method.is(*flag)).map(|(_, word)| *word).collect();
    format!("{modifiers}{}.{}", method.holder(), with_parameters(method))
}

fn entitled(method: MethodRef) -> String {
    match method.holder() {
        _ if method.is(access::PUBLIC) => "every class".into(),
        holder if method.is(access::PROTECTED) => format!("the subclasses and the package of {holder}"),
        holder if method.is(access::PRIVATE) => format!("the nest of {holder}"),
        holder => format!("the package of {holder}"),
    }
}

fn overriding(resolved: MethodRef) -> &'static str {
    match resolved.is(access::PUBLIC | access::PROTECTED) {
        true => "the resolved method, for which it need only be an instance method that is not private",
        false => "the package-private resolved method, from its package or through an overrider there",
    }
}
