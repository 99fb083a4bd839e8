//! `LambdaMetafactory`. The class has the name, members and nest that the library's would, because programs look at them.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use peaberry_classfile::BasicType::Reference;
use peaberry_classfile::opcode::*;
use peaberry_classfile::{Constant, MethodDescriptor, Mutf8, ReferenceKind, access};
use peaberry_runtime::body::LinkedCall;
use peaberry_runtime::class::Annotations;
use peaberry_runtime::{ClassRef, Handle, MethodRef, Mutator, Throws};
use smallvec::{SmallVec, smallvec};

use super::conversion::is_adaptable;
use super::resolve::Types;
use super::spinner::{FORCE_INLINE, Spinner, locals};
use super::{Handled, Site};
use crate::known::{KnownClass, KnownMethod, METHOD_HANDLE, SYSTEM};
use crate::{Exception, objects, strings, vm};

static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");
static PROPERTY: KnownMethod = SYSTEM.method("getProperty", "(Ljava/lang/String;)Ljava/lang/String;");

const IS_SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;

struct Lambda<'a> {
    site: &'a Site<'a>,
    /// The captured values, and the interface.
    factory: Types,
    /// The interface's method, and then its bridges.
    declared: SmallVec<[(&'static Mutf8, Types); 1]>,
    target: Handled,
    dynamic: (&'static Mutf8, Types),
    interfaces: SmallVec<[ClassRef; 2]>,
    is_serializable: bool,
}

pub(super) fn link_plain(thread: &mut Mutator, site: &Site) -> Throws<Option<LinkedCall>> {
    match Lambda::read(thread, site)? {
        Some(lambda) if site.arguments.len() == 3 => lambda.link(thread),
        _ => Ok(None),
    }
}

pub(super) fn link_with_flags(thread: &mut Mutator, site: &Site) -> Throws<Option<LinkedCall>> {
    let (Some(mut lambda), Some(Constant::Integer(flags))) = (Lambda::read(thread, site)?, site.argument(3)) else {
        return Ok(None);
    };
    let mut next = 4;
    let mut list = |flag| match site.argument(next) {
        _ if flags & flag == 0 => Some(0..0),
        Some(Constant::Integer(count @ 0..256)) => {
            next += 1 + count as usize;
            Some(next - count as usize..next)
        }
        _ => None,
    };
    let (Some(markers), Some(bridges)) = (list(HAS_MARKERS), list(HAS_BRIDGES)) else { return Ok(None) };
    for nth in markers {
        let Some(marker) = site.class(thread, nth)? else { return Ok(None) };
        lambda.interfaces.extend(Some(marker).filter(|marker| !lambda.interfaces.contains(marker)));
    }
    for nth in bridges {
        match site.method_type(thread, nth)? {
            Some(bridge) if lambda.declared.iter().all(|known| known.0 != bridge.0) => lambda.declared.push(bridge),
            _ => return Ok(None),
        }
    }
    lambda.is_serializable = flags & IS_SERIALIZABLE != 0;
    if lambda.is_serializable && !lambda.has_serializable_interface() {
        lambda.interfaces.push(SERIALIZABLE.get());
    }
    if next == site.arguments.len() { lambda.link(thread) } else { Ok(None) }
}

/// Tools set these from `main` too. The library reads them at the first lambda.
fn is_library_watched(thread: &mut Mutator) -> Throws<bool> {
    static IS_WATCHED: OnceLock<bool> = OnceLock::new();
    let mut is_watched = false;
    for key in ["jdk.internal.lambda.dumpProxyClasses", "jdk.invoke.LambdaMetafactory.dumpProxyClassFiles"] {
        if IS_WATCHED.get().is_none() {
            let key = strings::new(thread, key)?;
            is_watched |= PROPERTY.call::<Option<Handle>>(thread, &[key.into()])?.is_some();
        }
    }
    Ok(*IS_WATCHED.get_or_init(|| is_watched))
}

/// What a site that captures nothing calls, with its one instance as the appendix.
fn identity(thread: &mut Mutator) -> Throws<MethodRef> {
    static METHOD: OnceLock<MethodRef> = OnceLock::new();
    if let Some(method) = METHOD.get() {
        return Ok(method);
    }
    let mut spinner = Spinner::new("java/lang/invoke/Constant");
    spinner.begin(1, 1);
    spinner.load(Reference, 0).give(Reference);
    spinner.end(access::STATIC, "get", "(Ljava/lang/Object;)Ljava/lang/Object;", &[FORCE_INLINE]);
    let class = spinner.define(thread, None, true)?.mirrored_class();
    Ok(METHOD.get_or_init(|| &class.methods[0]))
}

impl<'a> Lambda<'a> {
    fn read(thread: &mut Mutator, site: &'a Site) -> Throws<Option<Self>> {
        let factory = site.types(thread)?;
        let Some(declared) = site.method_type(thread, 0)? else { return Ok(None) };
        let Some(target) = site.method(thread, 1)? else { return Ok(None) };
        let Some(dynamic) = site.method_type(thread, 2)? else { return Ok(None) };
        let (declared, interfaces) = (smallvec![declared], smallvec![factory.result]);
        Ok(Some(Self { site, factory, declared, target, dynamic, interfaces, is_serializable: false }))
    }

    fn has_serializable_interface(&self) -> bool {
        self.interfaces.iter().any(|interface| SERIALIZABLE.is_supertype_of(interface))
    }

    /// Whether a plain call instruction of a nestmate does what the method handle would.
    fn is_plain(&self) -> bool {
        let (caller, Handled { kind, named, method, .. }) = (self.site.caller(), &self.target);
        let is_declared_by_named = method.holder() == *named;
        let is_callable = match kind {
            ReferenceKind::InvokeSpecial => {
                method.holder() == caller && is_declared_by_named && method.is(access::PRIVATE)
            }
            ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface => {
                is_declared_by_named || !self.is_serializable
            }
            ReferenceKind::NewInvokeSpecial => objects::is_instantiable(named),
            _ => is_declared_by_named,
        };
        let is_open = |interface: &ClassRef| {
            interface.is_interface()
                && interface.file().is_some_and(|file| file.attributes.permitted_subclasses(&file.pool).is_none())
        };
        is_callable
            && !(caller.is_hidden || named.is_array() || METHOD_HANDLE.is(method.holder()))
            && !method.has(Annotations::CALLER_SENSITIVE)
            && (!method.is(access::PROTECTED) || method.holder().shares_package_with(caller))
            && self.interfaces.iter().all(is_open)
            && self.is_serializable == self.has_serializable_interface()
            && !self.site.name.starts_with(b"<")
            && self.site.name != "writeReplace"
            && caller.name.len() < 60_000
            && MethodDescriptor::new(self.site.descriptor).parameter_slots() < 250
    }

    /// What the target takes, its receiver first, and what it gives.
    fn implemented(&self) -> Types {
        let Handled { named, method, types, .. } = &self.target;
        let receiver = (!method.is_static() && !method.is_constructor()).then_some(*named);
        let parameters = receiver.into_iter().chain(types.parameters.iter().copied()).collect();
        Types { parameters, result: if method.is_constructor() { named } else { types.result } }
    }

    /// The linkage requirements of `LambdaMetafactory`.
    fn is_well_typed(&self, thread: &mut Mutator, implemented: &Types) -> Throws<bool> {
        let (captured, dynamic) = (&self.factory.parameters, &self.dynamic.1);
        let has_receiver = implemented.parameters.len() > self.target.types.parameters.len();
        let mut is_sound = implemented.parameters.len() == captured.len() + dynamic.parameters.len();
        for (nth, (&given, &taken)) in
            captured.iter().chain(&dynamic.parameters).zip(&implemented.parameters).enumerate()
        {
            is_sound &= match nth {
                0 if has_receiver => !given.is_primitive() && given.is_subtype_of(taken),
                _ if nth < captured.len() => given == taken,
                _ => is_adaptable(thread, given, taken, true)?,
            };
        }
        is_sound &= dynamic.result.basic_type.kind().is_none()
            || is_adaptable(thread, implemented.result, dynamic.result, false)?;
        for (_, declared) in &self.declared {
            let is_narrower = |(a, b): (&ClassRef, &ClassRef)| a == b || (!a.is_primitive() && a.is_subtype_of(b));
            is_sound &= declared.parameters.len() == dynamic.parameters.len()
                && dynamic.parameters.iter().zip(&declared.parameters).all(is_narrower)
                && is_adaptable(thread, dynamic.result, declared.result, true)?;
        }
        Ok(is_sound)
    }

    fn link(&self, thread: &mut Mutator) -> Throws<Option<LinkedCall>> {
        let implemented = self.implemented();
        if !self.is_plain() || !self.is_well_typed(thread, &implemented)? || is_library_watched(thread)? {
            return Ok(None);
        }
        let Some(spinner) = self.spin(&implemented) else { return Ok(None) };
        let mirror = spinner.define(thread, Some(self.site.caller()), true);
        let class =
            mirror.map_err(|thrown| Exception::InternalError.wrap(thread, thrown.catch(thread)))?.mirrored_class();
        if self.factory.parameters.is_empty() {
            let (method, instance) = (identity(thread)?, objects::allocate(thread, class)?);
            return Ok(Some(LinkedCall { method, appendix: Some(self.site.pool.root(Some(instance.obj(thread)))) }));
        }
        // In a class of its own, where reflection does not find it.
        let (mut factory, captured) =
            (Spinner::new("java/lang/invoke/Capture"), MethodDescriptor::new(self.site.descriptor));
        let slots = captured.parameter_slots() as u16;
        factory.begin(slots + 2, slots);
        factory.with_class(NEW, class).op(DUP);
        locals(0, captured.parameter_types()).for_each(|(of, local)| _ = factory.load(of, local));
        factory.call(&class.methods[0]).give(Reference);
        factory.link(thread, self.site.pool, "capture", self.site.descriptor, &[FORCE_INLINE]).map(Some)
    }

    fn spin<'s>(&self, implemented: &Types) -> Option<Spinner<'s>> {
        static COUNT: AtomicU32 = AtomicU32::new(1);
        let number = vm().jdk.release.numbers_lambdas.then(|| format!("${}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let name = [self.site.caller().name.as_bytes(), b"$$Lambda", number.unwrap_or_default().as_bytes()].concat();
        let (name, captured) = (Mutf8::new(&name), MethodDescriptor::new(self.site.descriptor));
        let fields =
            Vec::from_iter(captured.parameters().zip(1..).map(|(descriptor, nth)| (format!("arg${nth}"), descriptor)));
        let (mut spinner, slots) = (Spinner::new(name), captured.parameter_slots() as u16);
        spinner.file.interfaces = self.interfaces.iter().map(|interface| spinner.file.class(interface.name)).collect();

        spinner.begin(3, slots + 1);
        spinner.load(Reference, 0).symbolic(INVOKESPECIAL, "java/lang/Object", "<init>", "()V");
        for ((field, descriptor), (of, local)) in fields.iter().zip(locals(1, captured.parameter_types())) {
            spinner.file.field(access::PRIVATE | access::FINAL, field, *descriptor);
            spinner.load(Reference, 0).load(of, local).symbolic(PUTFIELD, name, field, *descriptor);
        }
        spinner.op(RETURN);
        let parameters = &self.site.descriptor[..self.site.descriptor.len() - captured.return_descriptor().len()];
        spinner.end(access::PRIVATE, "<init>", Mutf8::new(&[parameters, b"V"].concat()), &[]);

        let Handled { named, method, .. } = self.target;
        for (nth, (descriptor, declared)) in self.declared.iter().enumerate() {
            let own = MethodDescriptor::new(descriptor);
            spinner.begin(method.argument_slots + 4, own.parameter_slots() as u16 + 1);
            if method.is_constructor() {
                let class = spinner.file.class(named.name);
                spinner.indexed(NEW, class).op(DUP);
            }
            for (field, descriptor) in &fields {
                spinner.load(Reference, 0).symbolic(GETFIELD, name, field, *descriptor);
            }
            for (nth, (of, local)) in locals(1, own.parameter_types()).enumerate() {
                let (taken, checked) = (implemented.parameters[fields.len() + nth], self.dynamic.1.parameters[nth]);
                spinner.load(of, local).convert(declared.parameters[nth], taken, checked)?;
            }
            spinner
                .call_by_name(named, method)
                .convert(implemented.result, declared.result, declared.result)?
                .give(own.return_type());
            let bridge = if nth > 0 && vm().jdk.release.marks_lambda_bridges { access::BRIDGE } else { 0 };
            spinner.end(access::PUBLIC | bridge, self.site.name, *descriptor, &[]);
        }
        if self.is_serializable {
            self.write_replace(&mut spinner, name, &fields);
        }
        Some(spinner)
    }

    fn write_replace(&self, spinner: &mut Spinner, name: &Mutf8, fields: &[(String, &Mutf8)]) {
        const SERIALIZED: &str = "java/lang/invoke/SerializedLambda";
        const CONSTRUCTOR: &str = "(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;I\
            Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V";
        let strings = |spinner: &mut Spinner, texts: &[&Mutf8]| {
            for &text in texts {
                let index = spinner.file.string(text);
                spinner.indexed(LDC_W, index);
            }
        };
        let Handled { kind, named, method, .. } = self.target;
        let [serialized, object] = [SERIALIZED, "java/lang/Object"].map(|name| spinner.file.class(name));
        let caller = spinner.file.class(self.site.caller().name);
        spinner.begin(16, 1);
        spinner.indexed(NEW, serialized).op(DUP).indexed(LDC_W, caller);
        strings(spinner, &[self.factory.result.name, self.site.name, self.declared[0].0]);
        spinner.int(kind as i32);
        strings(spinner, &[named.name, method.name(), method.member.descriptor, self.dynamic.0]);
        spinner.int(fields.len() as i32).indexed(ANEWARRAY, object);
        for (nth, ((field, descriptor), class)) in fields.iter().zip(&self.factory.parameters).enumerate() {
            spinner.op(DUP).int(nth as i32).load(Reference, 0).symbolic(GETFIELD, name, field, *descriptor);
            if class.is_primitive() {
                spinner.boxed(class.basic_type);
            }
            spinner.op(AASTORE);
        }
        spinner.symbolic(INVOKESPECIAL, SERIALIZED, "<init>", CONSTRUCTOR).give(Reference);
        spinner.end(access::PRIVATE | access::FINAL, "writeReplace", "()Ljava/lang/Object;", &[]);
    }
}
