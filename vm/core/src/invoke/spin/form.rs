//! The bytecode of a `LambdaForm`, which is a list of calls whose arguments are constants and earlier results.

use std::sync::OnceLock;

use peaberry_classfile::BasicType::{self, Int, Void};
use peaberry_classfile::opcode::*;
use peaberry_classfile::{Kind, Mutf8, ReferenceKind, access};
use peaberry_runtime::class::{MethodKind, Reference};
use peaberry_runtime::loader::package_name;
use peaberry_runtime::{ClassRef, Handle, Method, MethodRef, Mutator, Throws};

use super::may_replace;
use super::resolve::Types;
use super::spinner::{FORCE_INLINE, Spinner, erased_descriptor, locals};
use crate::invoke::member;
use crate::known::{KnownClass, KnownField, KnownMethod, METHOD_HANDLE, OBJECT};
use crate::{objects, strings, text, vm};

static GENERATOR: KnownClass = KnownClass::new("java/lang/invoke/InvokerBytecodeGenerator");
static FORM: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm");
static ARITY: KnownField<i32> = FORM.field("arity");
static RESULT: KnownField<i32> = FORM.field("result");
static FORCES_INLINING: KnownField<u8> = FORM.field("forceInline");
static CUSTOMIZED: KnownField<Reference> = FORM.field("customized");
static NAMES: KnownField<Reference> = FORM.field("names");
static LAMBDA_NAME: KnownMethod = FORM.method("lambdaName", "()Ljava/lang/String;");
static NAME: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm$Name");
static INDEX: KnownField<i16> = NAME.field("index");
static FUNCTION: KnownField<Reference> = NAME.field("function");
static ARGUMENTS: KnownField<Reference> = NAME.field("arguments");
static NAMED_FUNCTION: KnownClass = KnownClass::new("java/lang/invoke/LambdaForm$NamedFunction");
static MEMBER: KnownField<Reference> = NAMED_FUNCTION.field("member");
static FUNCTION_TYPE: KnownMethod = NAMED_FUNCTION.method("methodType", "()Ljava/lang/invoke/MethodType;");
static HANDLE: KnownMethod = NAMED_FUNCTION.method("resolvedHandle", "()Ljava/lang/invoke/MethodHandle;");
static INTRINSIC: KnownMethod =
    NAMED_FUNCTION.method("intrinsicName", "()Ljava/lang/invoke/MethodHandleImpl$Intrinsic;");
static METHOD_TYPE: KnownClass = KnownClass::new("java/lang/invoke/MethodType");
static RETURN_TYPE: KnownField<Reference> = METHOD_TYPE.field("rtype");
static PARAMETER_TYPES: KnownField<Reference> = METHOD_TYPE.field("ptypes");
static ENUM: KnownClass = KnownClass::new("java/lang/Enum");
static ENUM_NAME: KnownField<Reference> = ENUM.field("name");

/// The generator's method that looks for code which is there already.
static PREGENERATED: OnceLock<[MethodRef; 2]> = OnceLock::new();

/// What a reference to the method resolves to: for that one, a native method that is [`compile_form`].
pub fn stand_in(method: MethodRef) -> MethodRef {
    let holder = method.holder();
    if method.name() != "lookupPregenerated"
        || !GENERATOR.is(holder)
        || !may_replace(holder)
        || vm().debugger.get().is_some()
    {
        return method;
    }
    let flags = access::PRIVATE | access::STATIC | access::NATIVE | access::SYNTHETIC;
    PREGENERATED.get_or_init(|| [method, Method::synthetic(holder, method.signature(), flags, MethodKind::Native)])[1]
}

/// The `MemberName` of the form's code, or null if the library's generator has to write that.
pub fn compile_form<'s>(
    thread: &mut Mutator<'s>,
    form: Handle<'s>,
    method_type: Handle<'s>,
) -> Throws<Option<Handle<'s>>> {
    let [look_up, _] = PREGENERATED.get().expect("the stand-in has been made");
    if let found @ Some(_) = crate::call::directly(thread, look_up, &[form.into(), method_type.into()])? {
        return Ok(found);
    }
    let (types, title) = (types_of(thread, method_type), text::to_rust(call(thread, &LAMBDA_NAME, form)?.obj(thread)));
    let (class_name, name) = title.split_once('.').unwrap_or(("MH", &title));
    let Some(mut spinner) = Compiler::run(thread, form, class_name, &types)? else { return Ok(None) };
    let inlining =
        if FORCES_INLINING.get(form) != 0 { FORCE_INLINE } else { "Ljdk/internal/vm/annotation/DontInline;" };
    spinner.end(access::STATIC, name, &descriptor(&types), &["Ljava/lang/invoke/LambdaForm$Compiled;", inlining]);
    let class = spinner.define(thread, None, false)?.mirrored_class();
    let made = member::MEMBER_NAME.instantiate(thread)?;
    member::init_method(thread, made, &class.methods[0])?;
    member::NAME.set(made, Some(strings::interned(thread, Mutf8::new(name.as_bytes()))?));
    member::TYPE.set(made, Some(method_type));
    Ok(Some(made))
}

fn call<'s>(thread: &mut Mutator<'s>, method: &KnownMethod, receiver: Handle) -> Throws<Handle<'s>> {
    let result: Option<Handle> = method.call(thread, &[receiver.into()])?;
    result.ok_or_else(|| crate::exception::null_pointer(thread))
}

fn types_of(thread: &Mutator, method_type: Handle) -> Types {
    let [result, array] =
        [&RETURN_TYPE, &PARAMETER_TYPES].map(|it| it.handle(thread, method_type).expect("a type has both"));
    let parameters = (0..array.length()).filter_map(|nth| array.obj(thread).element(nth)).map(|it| it.mirrored_class());
    Types { parameters: parameters.collect(), result: result.mirrored_class() }
}

/// With basic types, in which all that is narrower than an int is one.
fn descriptor(types: &Types) -> String {
    erased_descriptor(types.parameters.iter().map(|class| class.basic_type.max(Int)), types.result.basic_type.max(Int))
}

/// One call of the form.
struct Step<'s> {
    function: Handle<'s>,
    arguments: Handle<'s>,
    types: Types,
    intrinsic: String,
}

struct Compiler<'s> {
    spinner: Spinner<'s>,
    /// For each name.
    locals: Vec<(BasicType, u16)>,
}

impl<'s> Compiler<'s> {
    fn run(thread: &mut Mutator<'s>, form: Handle<'s>, class_name: &str, types: &Types) -> Throws<Option<Spinner<'s>>> {
        let (names, arity) = (NAMES.handle(thread, form).expect("a form has names"), ARITY.get(form) as usize);
        let mut steps = Vec::new();
        for name in Vec::from_iter((arity..names.length()).filter_map(|nth| names.element(thread, nth))) {
            let [Some(function), Some(arguments)] = [&FUNCTION, &ARGUMENTS].map(|it| it.handle(thread, name)) else {
                return Ok(None);
            };
            let (method_type, intrinsic) =
                (call(thread, &FUNCTION_TYPE, function)?, call(thread, &INTRINSIC, function)?);
            let intrinsic = ENUM_NAME.get(intrinsic.obj(thread)).map(text::to_rust).unwrap_or_default();
            steps.push(Step { function, arguments, types: types_of(thread, method_type), intrinsic });
        }
        let sizes = steps.iter().map(|step| step.arguments.length());
        // Branches and the method have their limits.
        if arity != types.parameters.len() || steps.len() + sizes.clone().sum::<usize>() > 2000 {
            return Ok(None);
        }
        let all = types.parameters.iter().chain(steps.iter().map(|step| &step.types.result));
        let locals = Vec::from_iter(locals(0, all.map(|class| class.basic_type.max(Int))));
        let mut spinner = Spinner::new(&format!("java/lang/invoke/LambdaForm${class_name}"));
        spinner.begin(2 * sizes.max().unwrap_or(0) as u16 + 3, locals.last().map_or(0, |last| last.1 + last.0.slots()));
        // The library's caches hold a form softly, and must not lose it while its code is in use.
        spinner.keep(form);
        if let Some(handle) = CUSTOMIZED.handle(thread, form) {
            spinner.object(handle).store(BasicType::Reference, 0);
        }
        let (mut this, mut rest) = (Self { spinner, locals }, steps.iter().zip(arity..));
        while let Some((step, mut nth)) = rest.next() {
            if step.intrinsic == "SELECT_ALTERNATIVE" {
                let Some((invocation, next)) = rest.next() else { return Ok(None) };
                this.select(thread, step, nth, invocation)?;
                nth = next;
            } else if !this.step(thread, step)? {
                return Ok(None);
            }
            this.spinner.store(this.locals[nth].0, this.locals[nth].1);
        }
        let (of, local) = usize::try_from(RESULT.get(form)).map_or((Void, 0), |result| this.locals[result]);
        this.spinner.load(of, local).give(of);
        Ok(Some(this.spinner))
    }

    /// `step` chooses one of two handles, and `invocation` calls that. With a call for each, both can be inlined.
    fn select(&mut self, thread: &mut Mutator<'s>, step: &Step<'s>, nth: usize, invocation: &Step<'s>) -> Throws<()> {
        let (otherwise, done) = (format!("else {nth}"), format!("done {nth}"));
        self.push(thread, step, 0);
        self.spinner.branch(IFEQ, &otherwise);
        for alternative in [1, 2] {
            self.push(thread, step, alternative);
            self.spinner.store(BasicType::Reference, self.locals[nth].1);
            self.invoke(thread, invocation)?;
            if alternative == 1 {
                self.spinner.branch(GOTO, &done).label(&otherwise)
            } else {
                self.spinner.label(&done)
            };
        }
        Ok(())
    }

    /// Leaves the result on the stack. False for the combinators that have handlers or loops.
    fn step(&mut self, thread: &mut Mutator<'s>, step: &Step<'s>) -> Throws<bool> {
        let element = || {
            let of = step.types.parameters[0].component.map_or(Void, |component| component.basic_type);
            [5, 5, 6, 7, 0, 1, 2, 3, 4, 4][of as usize]
        };
        let opcode = match &*step.intrinsic {
            "NONE" => return self.invoke(thread, step).map(|()| true),
            "IDENTITY" => NOP,
            "ZERO" => step
                .types
                .result
                .basic_type
                .kind()
                .map_or(NOP, |it| [ICONST_0, LCONST_0, FCONST_0, DCONST_0, ACONST_NULL][it as usize]),
            "ARRAY_LOAD" => IALOAD + element(),
            "ARRAY_STORE" => IASTORE + element(),
            "ARRAY_LENGTH" => ARRAYLENGTH,
            _ => return Ok(false),
        };
        self.push_all(thread, step);
        self.spinner.op(opcode);
        Ok(true)
    }

    /// The library's own helpers are called directly, and all else through its handle, which sees to callers and initialisation.
    fn invoke(&mut self, thread: &mut Mutator<'s>, step: &Step<'s>) -> Throws<()> {
        let is_helper = |holder: ClassRef, flags: u16| {
            let is_public = flags & access::PUBLIC != 0 && holder.is(access::PUBLIC);
            holder.loader().is_boot()
                && !holder.is_hidden
                && match package_name(holder.name).as_bytes() {
                    b"java/lang/invoke" => flags & access::PRIVATE == 0,
                    b"java/lang" | b"java/util" | b"jdk/internal/misc" => is_public,
                    _ => false,
                }
        };
        let name = MEMBER.get(step.function.obj(thread));
        let (kind, method, field) =
            (name.and_then(member::reference_kind), name.and_then(member::target_of), name.and_then(member::field_of));
        let getter = match kind {
            Some(ReferenceKind::GetField) => Some(GETFIELD),
            Some(ReferenceKind::GetStatic) => Some(GETSTATIC),
            _ => None,
        };
        let is_exact = |method: MethodRef| {
            let is_super_call = kind == Some(ReferenceKind::InvokeSpecial)
                && method.dispatch() != peaberry_runtime::class::Dispatch::Direct;
            !is_super_call
                && !method.is_constructor()
                && !method.has(peaberry_runtime::class::Annotations::CALLER_SENSITIVE)
        };
        if let Some(method) = method.filter(|&it| is_helper(it.holder(), it.member.access) && is_exact(it)) {
            self.push_all(thread, step);
            // The VM links `invokeBasic` and the `linkTo` methods by their names.
            match METHOD_HANDLE.is(method.holder()) && method.is_native() {
                true => self.spinner.call_by_name(method.holder(), method),
                false => self.spinner.call(method),
            };
        } else if let Some((field, opcode)) = field.filter(|it| is_helper(it.holder(), it.member.access)).zip(getter) {
            self.push_all(thread, step);
            self.spinner.with_field(opcode, field);
        } else {
            self.spinner.object(call(thread, &HANDLE, step.function)?);
            self.push_all(thread, step);
            self.spinner.symbolic(INVOKEVIRTUAL, METHOD_HANDLE.name, "invokeBasic", &descriptor(&step.types));
        }
        Ok(())
    }

    fn push_all(&mut self, thread: &Mutator<'s>, step: &Step<'s>) {
        (0..step.types.parameters.len()).for_each(|nth| self.push(thread, step, nth));
    }

    fn push(&mut self, thread: &Mutator<'s>, step: &Step<'s>, nth: usize) {
        let (spinner, class) = (&mut self.spinner, step.types.parameters[nth]);
        let Some(argument) = step.arguments.element(thread, nth) else {
            spinner.op(ACONST_NULL);
            return;
        };
        match objects::unboxed(argument.obj(thread)).filter(|_| class.is_primitive()) {
            Some((of, bits)) if of.kind() == Some(Kind::Int) => spinner.int(bits as i32),
            Some((of, bits)) => spinner.number(of.kind().unwrap_or(Kind::Int), bits),
            None if NAME.is(argument.class()) => {
                let (of, local) = self.locals[INDEX.get(argument) as usize];
                spinner.load(of, local)
            }
            None => spinner.object(argument),
        };
        match class.basic_type {
            BasicType::Boolean => spinner.op(ICONST_1).op(IAND),
            BasicType::Byte => spinner.op(I2B),
            BasicType::Char => spinner.op(I2C),
            BasicType::Short => spinner.op(I2S),
            BasicType::Reference if class != OBJECT.get() && !class.is_interface() => {
                spinner.with_class(CHECKCAST, class)
            }
            _ => spinner,
        };
    }
}
