//! `peaberry.CallSiteDegraded`. The JDK knows no such type, so it is declared as a program would declare one at run time.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use peaberry_runtime::call_site::{CacheState, CallSite, Origin, Tier};
use peaberry_runtime::class::Reference;
use peaberry_runtime::root::Strength;
use peaberry_runtime::{ClassRef, Handle, JavaFrame, Mutator, Root, Throws};
use peaberry_vm::known::{CLASS, KnownClass, KnownField, KnownMethod, OBJECT, STRING};
use peaberry_vm::sample::SampledFrame;
use peaberry_vm::{loading, objects, strings};

use super::constants::Value;
use super::schema::{Field, Form, Type};
use super::store;

static ARRAYS: KnownClass = KnownClass::new("java/util/Arrays");
static AS_LIST: KnownMethod = ARRAYS.method("asList", "([Ljava/lang/Object;)Ljava/util/List;");
static ANNOTATION: KnownClass = KnownClass::new("jdk/jfr/AnnotationElement");
static DESCRIPTOR: KnownClass = KnownClass::new("jdk/jfr/ValueDescriptor");
static FACTORY: KnownClass = KnownClass::new("jdk/jfr/EventFactory");
static CREATE: KnownMethod = FACTORY.method("create", "(Ljava/util/List;Ljava/util/List;)Ljdk/jfr/EventFactory;");
static TYPE_OF: KnownMethod = FACTORY.method("getEventType", "()Ljdk/jfr/EventType;");
static EVENT_TYPE: KnownClass = KnownClass::new("jdk/jfr/EventType");
static ID: KnownMethod = EVENT_TYPE.method("getId", "()J");
static SETTINGS: KnownField<Reference> = EVENT_TYPE.field("platformEventType");
static PLATFORM_TYPE: KnownClass = KnownClass::new("jdk/jfr/internal/PlatformEventType");
static IS_ENABLED: KnownField<u8> = PLATFORM_TYPE.field("enabled");

/// With the class library's record of its settings.
static DECLARED: OnceLock<(Type, Root)> = OnceLock::new();

const FIELDS: [(&str, &str); 4] =
    [("receiverClass", "Receiver Class"), ("callee", "Callee"), ("state", "New State"), ("tier", "Tier")];

fn list<'s>(thread: &mut Mutator<'s>, items: &[Handle]) -> Throws<Option<Handle<'s>>> {
    let array = objects::array_of(thread, OBJECT.get(), items)?;
    AS_LIST.call(thread, &[array.into()])
}

fn annotation<'s>(thread: &mut Mutator<'s>, name: &str, value: Handle) -> Throws<Handle<'s>> {
    let class = loading::boot_class(thread, &format!("jdk/jfr/{name}"))?;
    ANNOTATION.construct(thread, "(Ljava/lang/Class;Ljava/lang/Object;)V", &[class.into(), value.into()])
}

fn text_annotation<'s>(thread: &mut Mutator<'s>, name: &str, text: &str) -> Throws<Handle<'s>> {
    strings::new(thread, text).and_then(|text| annotation(thread, name, text))
}

/// Does so the first time.
pub fn declare(thread: &mut Mutator) -> Throws<()> {
    if DECLARED.get().is_some() {
        return Ok(());
    }
    let category = objects::collect_array(thread, STRING.get(), ["Java Virtual Machine", "Compiler"], strings::new)?;
    let no = objects::boxed(thread, peaberry_classfile::BasicType::Boolean, 0)?;
    let annotations = [
        text_annotation(thread, "Name", "peaberry.CallSiteDegraded")?,
        text_annotation(thread, "Label", "Call Site Degraded")?,
        text_annotation(thread, "Description", "An inline cache has met one class more than it held")?,
        annotation(thread, "Category", category)?,
        annotation(thread, "Enabled", no)?,
    ];
    let (mut descriptors, mut fields) = (Vec::new(), Vec::from_iter(Field::implicit(true, true, true)));
    for (nth, (name, label)) in FIELDS.into_iter().enumerate() {
        let (class, form) =
            if nth == 0 { (CLASS.get(), Form::Constant("java.lang.Class".into())) } else { (STRING.get(), Form::Text) };
        let label = text_annotation(thread, "Label", label)?;
        let arguments = [class.into(), strings::new(thread, name)?.into(), list(thread, &[label])?.into()];
        descriptors.push(DESCRIPTOR.construct(
            thread,
            "(Ljava/lang/Class;Ljava/lang/String;Ljava/util/List;)V",
            &arguments,
        )?);
        fields.push(Field::new(name, form));
    }
    let arguments = [list(thread, &annotations)?.into(), list(thread, &descriptors)?.into()];
    let factory: Option<Handle> = CREATE.call(thread, &arguments)?;
    let Some(declared) = TYPE_OF.call::<Option<Handle>>(thread, &[factory.into()])? else { return Ok(()) };
    let id = ID.call::<i64>(thread, &[declared.into()])? as u64;
    // The type lasts as long as its factory.
    Root::new(Strength::Strong, factory.map(|factory| factory.obj(thread)));
    let settings = Root::new(Strength::Strong, SETTINGS.get(declared.obj(thread)));
    DECLARED.get_or_init(|| (Type { id, fields, ..Type::default() }, settings));
    Ok(())
}

/// Compiled code's cache calls the VM without making the stack walkable, so the event has only the site's frame.
pub fn record(thread: &Mutator, site: &CallSite, state: CacheState, receiver: ClassRef, origin: Origin) {
    let state = match state {
        CacheState::Polymorphic(_) => "polymorphic",
        CacheState::Megamorphic => "megamorphic",
        _ => return,
    };
    let Some((of, settings)) = DECLARED.get() else { return };
    if settings.get(thread).is_some_and(|settings| IS_ENABLED.get(settings) != 0) && store::IS_RECORDING.load(Relaxed) {
        let frames = [SampledFrame { frame: JavaFrame::new(origin.body, origin.bci), code: None, is_inlined: false }];
        let tier = if origin.tier == Tier::Compiled { "compiled" } else { "interpreted" };
        let (callee, stack) =
            (format!("{}.{}", site.resolved.holder(), site.resolved.name()), Value::Stack(&frames, true));
        store::record(
            of,
            Some(thread),
            fields![stackTrace: stack, receiverClass: receiver, callee: &callee, state: state, tier: tier],
        );
    }
}
