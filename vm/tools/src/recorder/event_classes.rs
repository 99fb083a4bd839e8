//! Events that are Java classes.
//!
//! Each gets the members that recording needs when it is loaded, whether or not anything is being recorded, because a
//! retransformation cannot add any. They do nothing until the class library has them filled in.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use peaberry_classfile::{BasicType, ClassFile, NewMember, access, edit_members, opcode};
use peaberry_runtime::class::{FieldOf, Reference, State};
use peaberry_runtime::events::{Listener, Loading, Purpose, Transformed};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::value::Value;
use peaberry_vm::{call, exception, linking, objects, redefinition, vm};

use super::constants::class_key;

/// The root, which the JDK's own events extend, and the class that programs do.
static BASE: KnownClass = KnownClass::new("jdk/internal/event/Event");
static EVENT: KnownClass = KnownClass::new("jdk/jfr/Event");
static FLIGHT_RECORDER: KnownClass = KnownClass::new("jdk/jfr/FlightRecorder");
static REGISTER: KnownMethod = FLIGHT_RECORDER.method("register", "(Ljava/lang/Class;)V");
static UPCALLS: KnownClass = KnownClass::new("jdk/jfr/internal/JVMUpcalls");
static ARRAY_LIST: KnownClass = KnownClass::new("java/util/ArrayList");
static ADD: KnownMethod = ARRAY_LIST.method("add", "(Ljava/lang/Object;)Z");

/// The ids of the classes that the class library has asked to instrument.
static INSTRUMENTED: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

pub fn is_event(class: ClassRef) -> bool {
    !class.is_array() && class.display[1].get().is_some_and(|root| BASE.is(root))
}

pub struct EventClasses;

impl Listener for EventClasses {
    fn class_extending(&self, file: &ClassFile, bytes: &[u8], superclass: ClassRef) -> Option<Vec<u8>> {
        if !is_event(superclass) {
            return None;
        } else if file.name() == "jdk/jfr/Event" && BASE.is(superclass) {
            // Its methods are final only to keep programs from overriding them.
            return edit_members(bytes, &[], |flags| flags & !access::FINAL);
        }
        let field = |flags, name, descriptor| NewMember {
            access: access::PRIVATE | access::SYNTHETIC | flags,
            name,
            descriptor,
            code: None,
        };
        let method = |name, descriptor, code| NewMember {
            access: access::PUBLIC | access::SYNTHETIC,
            name,
            descriptor,
            code: Some(code),
        };
        let (nothing, no): (&[u8], &[u8]) = (&[opcode::RETURN], &[opcode::ICONST_0, opcode::IRETURN]);
        let (configuration, of) = vm().jdk.release.event_configuration_field;
        let mut members = vec![
            field(
                access::STATIC,
                configuration,
                if EVENT.is_supertype_of(superclass) { of } else { "Ljava/lang/Object;" },
            ),
            field(access::TRANSIENT, "startTime", "J"),
            field(access::TRANSIENT, "duration", "J"),
            method("begin", "()V", nothing),
            method("end", "()V", nothing),
            method("commit", "()V", nothing),
            method("isEnabled", "()Z", no),
            method("shouldCommit", "()Z", no),
        ];
        let own = || file.fields.iter().chain(&file.methods);
        members.retain(|new| !own().any(|old| old.name == new.name && old.descriptor == new.descriptor));
        edit_members(bytes, &members, |flags| flags).filter(|_| file.access & access::ABSTRACT == 0)
    }

    fn class_initialising(&self, thread: &mut Mutator, class: ClassRef) -> Throws<()> {
        let choice =
            |class: ClassRef| class.file()?.attributes.annotation_flag(class.constants(), "Ljdk/jfr/Registered;");
        let is_registered = is_event(class)
            && !class.is(access::ABSTRACT)
            && EVENT.is_supertype_of(class)
            && class.ancestry().find_map(choice).unwrap_or(true);
        if is_registered { REGISTER.call(thread, &[class.into()]) } else { Ok(()) }
    }
}

/// It joins the listeners when the recorder starts, and instruments a class again whenever an agent changes it.
pub struct Instrumenter;

impl Listener for Instrumenter {
    fn class_loading(&self, thread: &mut Mutator, file: &Loading, transformed: &mut Transformed) {
        let (Purpose::Retransformation(class) | Purpose::Redefinition(class)) = file.purpose else { return };
        if is_instrumented(class) {
            let latest = transformed.repeatably.as_deref().or(transformed.once.as_deref()).unwrap_or(file.bytes);
            match thread
                .scope(|thread| instrument(thread, class, latest).map_err(|thrown| exception::caught(thread, thrown)))
            {
                Ok(bytes) => transformed.repeatably = Some(bytes),
                Err(why) => complain!("peaberry: warning: the flight recorder cannot instrument {class}: {why}"),
            }
        }
    }

    fn classes_unloading(&self, classes: &[ClassRef]) {
        let mut instrumented = INSTRUMENTED.lock();
        classes.iter().for_each(|class| _ = instrumented.remove(&class.id));
    }
}

fn instrument(thread: &mut Mutator, class: ClassRef, bytes: &[u8]) -> Throws<Vec<u8>> {
    let upcalls = UPCALLS.initialised(thread)?;
    let Some(method) = upcalls.methods.iter().find(|method| method.name() == "onRetransform") else {
        throw!(thread, NoSuchMethodError, "{upcalls}.onRetransform");
    };
    let old = objects::primitive_array(thread, BasicType::Byte, bytes)?;
    let unused = method.argument_types().filter(|&of| of == BasicType::Boolean).map(|_| Value::from(false));
    let arguments: Vec<_> =
        [(class_key(class) as i64).into()].into_iter().chain(unused).chain([class.into(), old.into()]).collect();
    let new: Option<Handle> = call::directly(thread, method, &arguments)?;
    Ok(new.unwrap_or(old).obj(thread).to_vec())
}

pub fn is_instrumented(class: ClassRef) -> bool {
    INSTRUMENTED.lock().contains(&class.id)
}

pub fn retransform(thread: &mut Mutator, mirrors: Handle) -> Throws<()> {
    let mirrors = (0..mirrors.length()).filter_map(|nth| mirrors.obj(thread).element(nth));
    let requests: Vec<_> = mirrors.map(|mirror| (mirror.mirrored_class(), None)).collect();
    INSTRUMENTED.lock().extend(requests.iter().map(|request| request.0.id));
    // What JDK 21 makes of its own events lacks a cast.
    redefinition::redefine_trusting(thread, &requests, |class| class.loader().is_boot() && is_event(class))
        .map_err(|refusal| raise!(thread, InternalError, "the flight recorder cannot instrument a class: {refusal:?}"))
}

fn configuration_field(class: ClassRef) -> Option<FieldOf<Reference>> {
    let is_it = |field: &&peaberry_runtime::Field| {
        field.is_static() && field.name() == vm().jdk.release.event_configuration_field.0
    };
    class.fields.iter().find(is_it)?.of_type()
}

/// The class library counts on this to initialise the class, and so to register it.
pub fn configuration<'s>(thread: &mut Mutator<'s>, class: ClassRef) -> Throws<Option<Handle<'s>>> {
    if class.state() < State::BeingInitialised {
        linking::initialise(thread, class)?;
    }
    Ok(configuration_field(class).and_then(|field| field.handle(thread, class.mirror(thread))))
}

pub fn set_configuration(thread: &Mutator, class: ClassRef, configuration: Option<Obj>) -> bool {
    objects::freeze();
    configuration_field(class).map(|field| field.set(class.mirror(thread), configuration)).is_some()
}

/// A `List` of those that are in use, and not abstract.
pub fn all<'s>(thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
    let (mut unvisited, mut mirrors) = (Vec::from_iter(BASE.loaded()), Vec::new());
    while let Some(class) = unvisited.pop() {
        unvisited.extend(class.subtypes.lock().iter());
        mirrors.extend(
            class
                .mirror
                .handle(thread)
                .filter(|_| !class.is(access::ABSTRACT) && class.state() >= State::BeingInitialised),
        );
    }
    let list = ARRAY_LIST.construct(thread, "()V", &[])?;
    mirrors.into_iter().try_for_each(|mirror| ADD.call::<bool>(thread, &[list.into(), mirror.into()]).map(drop))?;
    Ok(list)
}
