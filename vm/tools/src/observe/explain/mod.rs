//! `-XX:ExplainFile`: finding the classes and calls that the options ask about.
//!
//! It happens at exit, when the program's own loaders have defined their classes.

mod call;
mod tables;

use std::sync::atomic::{AtomicBool, Ordering};

use peaberry_classfile::{Instruction, InvokeKind, Mutf8, access, instructions};
use peaberry_formats::explanation::{Call, Explanation};
use peaberry_runtime::class::Signature;
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{ClassRef, Handle, MethodRef, Mutator, loader};
use peaberry_vm::known::{CLASS_LOADER, KnownMethod};
use peaberry_vm::{exception, linking, loaders, loading, vm};

use self::call::Question;
use super::output::Output;

static FILE: Output = Output::new();
static SYSTEM_LOADER: KnownMethod = CLASS_LOADER.method("getSystemClassLoader", "()Ljava/lang/ClassLoader;");

/// The error is a sentence for the user.
type Found<T> = Result<T, String>;

pub(super) fn open() -> Result<(), String> {
    FILE.open(vm().options.explain_file.as_deref())
}

pub(super) fn write(thread: &mut Mutator) {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if !FILE.is_wanted() || !vm().can_throw() || HAS_BEGUN.swap(true, Ordering::Relaxed) {
        return;
    }
    let mut explanation = Explanation::default();
    thread.scope(|thread| match classes_named(thread, &vm().options.explain_class) {
        Ok(classes) => classes.into_iter().for_each(|class| explain(thread, class, &mut explanation)),
        Err(problem) => explanation.problems.push(problem),
    });
    FILE.close(|out| peaberry_formats::write(out, &explanation));
}

fn explain(thread: &mut Mutator, class: ClassRef, explanation: &mut Explanation) {
    let mut described = tables::of(thread, class);
    for wanted in &vm().options.explain_calls {
        match calls(thread, class, wanted) {
            Ok(calls) => described.calls.extend(calls),
            Err(problem) => explanation.problems.push(problem),
        }
    }
    explanation.classes.push(described);
}

/// The loaded classes with this binary name, or else the one that the application's loader finds, or else the loaded
/// ones whose name ends so. They stay loaded until the scope ends.
fn classes_named(thread: &mut Mutator, name: &str) -> Found<Vec<ClassRef>> {
    let loaded = |thread: &Mutator, matches: &dyn Fn(&str) -> bool| {
        let mut classes = loader::all_classes();
        classes.retain(|class| class.mirror.is_set() && matches(&class.to_string()));
        classes.sort_by_key(|class| class.id);
        classes.iter().for_each(|class| _ = thread.mirror_of(class));
        Some(classes).filter(|classes| !classes.is_empty())
    };
    if let Some(classes) = loaded(thread, &|full| full == name) {
        return Ok(classes);
    }
    let internal = name.replace('.', "/");
    let found = SYSTEM_LOADER
        .call::<Option<Handle>>(thread, &[])
        .and_then(|system| loading::load_class(thread, loaders::of(system.obj(thread)), &Mutf8::encode(&internal)));
    found.map(|class| vec![class]).or_else(|thrown| {
        let error = exception::caught(thread, thrown);
        let as_in_source = format!(".{}", name.replace('$', "."));
        loaded(thread, &|full| format!(".{}", full.replace('$', ".")).ends_with(&as_in_source))
            .ok_or_else(|| format!("the program has no class {name} ({error})"))
    })
}

/// Of several classes with one name, the one that has to do with the receiver.
fn class_beside(thread: &mut Mutator, receiver: ClassRef, name: &str) -> Found<ClassRef> {
    let distance =
        |class: &ClassRef| (!receiver.is_subtype_of(class), !std::ptr::eq(class.loader(), receiver.loader()));
    Ok(classes_named(thread, name)?.into_iter().min_by_key(distance).expect("the list is not empty"))
}

/// `wanted` is `Class.method`, with a descriptor for one overload, or with `:line` for the calls that it makes there.
fn calls(thread: &mut Mutator, receiver: ClassRef, wanted: &str) -> Found<Vec<Call>> {
    let line = wanted.rsplit_once(':').and_then(|(method, line)| Some((method, line.parse().ok()?)));
    let method = line.map_or(wanted, |(method, _)| method);
    let (method, descriptor) = method.split_at(method.find('(').unwrap_or(method.len()));
    let (class, name) = method.rsplit_once('.').ok_or_else(|| format!("{wanted} is not of the form Class.method"))?;
    let class = class_beside(thread, receiver, class)?;
    let is_wanted = |method: &MethodRef| {
        method.name().to_str_lossy() == name && method.member.descriptor.to_str_lossy().starts_with(descriptor)
    };
    let questions = match line {
        Some((_, line)) => {
            let methods = class.methods.iter().filter(is_wanted);
            methods.flat_map(|method| instructions_on(thread, method, line, receiver)).collect()
        }
        None => {
            let supertypes = class.ancestry().chain(class.all_interfaces.iter().copied());
            let mut signatures: Vec<Signature> = Vec::new();
            for method in supertypes.flat_map(|class| class.methods).filter(is_wanted) {
                if !signatures.contains(&method.signature()) {
                    signatures.push(method.signature());
                }
            }
            let caller = vm().options.explain_caller.as_ref().map(|name| class_beside(thread, receiver, name));
            let caller = caller.transpose()?;
            Vec::from_iter(signatures.into_iter().map(|signature| as_javac_would(class, signature, caller, receiver)))
        }
    };
    if questions.is_empty() {
        return Err(match line {
            Some((_, line)) => format!("{class}.{name} makes no call on line {line} that could reach a {receiver}"),
            None => format!("neither {class} nor its supertypes have a method {name}{descriptor}"),
        });
    }
    Ok(questions.iter().map(|question| question.answer(thread)).collect())
}

fn as_javac_would(
    named: ClassRef,
    signature: Signature<'static>,
    caller: Option<ClassRef>,
    receiver: ClassRef,
) -> Question {
    let kind = match named.inherited_method(signature) {
        Some(method) if method.is(access::STATIC) => InvokeKind::Static,
        Some(method) if method.is_constructor() => InvokeKind::Special,
        _ if named.is_interface() => InvokeKind::Interface,
        _ => InvokeKind::Virtual,
    };
    Question { kind, named, is_interface_reference: named.is_interface(), signature, caller, receiver }
}

/// The calls on a line whose receiver could be of this class.
fn instructions_on(thread: &mut Mutator, method: MethodRef, line: u16, receiver: ClassRef) -> Vec<Question> {
    let (caller, Some(code)) = (method.holder(), method.code()) else { return Vec::new() };
    let question = |(bci, instruction)| {
        let Instruction::Invoke(kind, index) = instruction else { return None };
        let on_line = code.line_number(caller.constants(), bci) == Some(line);
        let member = caller.constants().member(index).filter(|_| on_line && kind.has_receiver())?;
        let named = linking::pool_class(thread, &caller.pool, member.class_index)
            .map_err(|thrown| thrown.catch(thread))
            .ok()?;
        let (is_interface_reference, signature) = (member.is_interface, Signature::new(member.name, member.descriptor));
        let question = Question { kind, named, is_interface_reference, signature, caller: Some(caller), receiver };
        // A class that has dropped an interface since the caller was compiled is worth explaining too.
        (receiver.is_subtype_of(named) || (named.is_interface() && receiver.inherited_method(signature).is_some()))
            .then_some(question)
    };
    instructions(code.bytecode).filter_map(question).collect()
}
