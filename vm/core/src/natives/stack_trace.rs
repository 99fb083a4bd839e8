//! Stack traces: `Throwable`, `StackTraceElement` and the message of a `NullPointerException`.

use peaberry_classfile::{Mutf8, null_pointer_message};
use peaberry_runtime::frame::JavaFrame;
use peaberry_runtime::{Handle, MethodRef, Obj, Thread};

use super::class::name_of;
use super::module;
use crate::backtrace::{
    BACKTRACE, {self},
};
use crate::known::{CLASS_LOADER, KnownClass, KnownField, Reference};
use crate::{Throws, objects, strings, vm};

static ELEMENT: KnownClass = KnownClass::new("java/lang/StackTraceElement");
static MIRROR: KnownField<Reference> = ELEMENT.field("declaringClassObject");
static CLASS_LOADER_NAME: KnownField<Reference> = ELEMENT.field("classLoaderName");
static MODULE_NAME: KnownField<Reference> = ELEMENT.field("moduleName");
static MODULE_VERSION: KnownField<Reference> = ELEMENT.field("moduleVersion");
static CLASS_NAME: KnownField<Reference> = ELEMENT.field("declaringClass");
static METHOD_NAME: KnownField<Reference> = ELEMENT.field("methodName");
static FILE_NAME: KnownField<Reference> = ELEMENT.field("fileName");
static LINE_NUMBER: KnownField<i32> = ELEMENT.field("lineNumber");
static NAME_OF_LOADER: KnownField<Reference> = CLASS_LOADER.field("name");

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

builtins! {
    "java/lang/Throwable" {
        "fillInStackTrace" => |thread: &Thread, this: Handle, _: i32| {
            backtrace::fill(thread, this);
            this
        },
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => |thread: &Thread, elements: Handle, throwable: Obj| {
            describe_backtrace(thread, elements, BACKTRACE.get(throwable))
        },
        "initStackTraceElements" => |thread: &Thread, elements: Handle, backtrace: Option<Obj>, _depth: i32| {
            describe_backtrace(thread, elements, backtrace)
        },
    }
    "java/lang/NullPointerException" { "getExtendedNPEMessage" => extended_message }
}

fn describe_frame(thread: &Thread, element: Handle, JavaFrame { method, bci }: JavaFrame) -> Throws<()> {
    describe(thread, element, method, bci.map(|bci| method.original_bci(bci)))
}

/// Fills in a `StackTraceElement`. `bci` counts in the class file's code, and is `None` in a native method.
pub(super) fn describe(thread: &Thread, element: Handle, method: MethodRef, bci: Option<u16>) -> Throws<()> {
    let class = method.holder();
    MIRROR.set(element, Some(class.mirror()));
    CLASS_NAME.set(element, Some(name_of(thread, class)?));
    METHOD_NAME.set(element, Some(strings::interned(thread, method.name())?));
    CLASS_LOADER_NAME.set(element, class.loader().object.get().and_then(|loader| NAME_OF_LOADER.get(loader)));
    MODULE_NAME.set(element, class.module().object.get().and_then(|module| module::NAME.get(module)));
    let version = class.module().version.lock().clone();
    if let Some(version) = version {
        MODULE_VERSION.set(element, Some(strings::interned(thread, &Mutf8::encode(&version))?));
    }
    if let Some(name) = class.file().and_then(|file| file.attributes.source_file(&file.pool)) {
        FILE_NAME.set(element, Some(strings::interned(thread, name)?));
    }
    let line = |bci| method.code()?.line_number(class.constants(), bci);
    LINE_NUMBER.set(element, bci.map_or(NATIVE_LINE, |bci| line(bci).map_or(UNKNOWN_LINE, i32::from)));
    Ok(())
}

/// A `StackTraceElement[]` for frames that may since have left their stack. No safepoint may have passed since they
/// were found, unless the caller keeps their classes loaded.
pub fn elements(thread: &Thread, frames: &[JavaFrame]) -> Throws<Handle> {
    // The handles keep the classes loaded.
    frames.iter().for_each(|frame| _ = thread.handle(frame.method.holder().mirror()));
    let class = ELEMENT.initialised(thread)?;
    objects::collect_array(thread, class, frames, |&frame| {
        let element = thread.handle(objects::allocate(thread, class)?);
        describe_frame(thread, element, frame).map(|()| element)
    })
}

fn describe_backtrace(thread: &Thread, elements: Handle, backtrace: Option<Obj>) -> Throws<()> {
    let frames = backtrace.map(backtrace::frames).unwrap_or_default();
    if frames.len() != elements.length() {
        throw!(thread, IndexOutOfBoundsException);
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        thread
            .scope(|| elements.element(thread, index).map_or(Ok(()), |element| describe_frame(thread, element, frame)))
    })
}

fn extended_message(thread: &Thread, exception: Obj) -> Throws<Option<Handle>> {
    let message = || {
        let backtrace = BACKTRACE.get(exception).filter(|_| vm().options.show_code_details_in_exception_messages)?;
        let JavaFrame { method, bci } = backtrace::origin(backtrace)?;
        null_pointer_message(method.holder().file()?, &method.member, method.original_bci(bci?))
    };
    message().map(|message| strings::new(thread, &message)).transpose()
}
