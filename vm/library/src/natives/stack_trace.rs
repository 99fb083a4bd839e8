//! Stack traces: `Throwable`, `StackTraceElement` and the message of a `NullPointerException`.

use peaberry_classfile::{Mutf8, null_pointer_message};
use peaberry_runtime::{Handle, JavaFrame, MethodRef, Obj, Thread, Throws};
use peaberry_vm::backtrace::{
    BACKTRACE, {self},
};
use peaberry_vm::known::{CLASS_LOADER, KnownClass, KnownField, Reference};
use peaberry_vm::{objects, strings, vm};

use super::class::name_of;
use super::module;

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

fn describe_frame(thread: &Thread, element: Handle, frame: JavaFrame) -> Throws<()> {
    let line = frame.at.map_or(NATIVE_LINE, |_| frame.line_number().map_or(UNKNOWN_LINE, i32::from));
    describe(thread, element, frame.method, frame.source_file(), line)
}

/// For a frame of which the class library has kept only the method, and the index in its class file's code.
pub(super) fn describe_place(thread: &Thread, element: Handle, method: MethodRef, bci: u16) -> Throws<()> {
    let line = method
        .body()
        .map_or(Some(NATIVE_LINE), |body| body.original().line_number(body.pool.constants(), bci).map(i32::from));
    let file = JavaFrame { method, at: method.body().map(|body| (body, 0)) }.source_file();
    describe(thread, element, method, file, line.unwrap_or(UNKNOWN_LINE))
}

/// Fills in a `StackTraceElement`.
fn describe(thread: &Thread, element: Handle, method: MethodRef, file: Option<&Mutf8>, line: i32) -> Throws<()> {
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
    if let Some(name) = file {
        FILE_NAME.set(element, Some(strings::interned(thread, name)?));
    }
    LINE_NUMBER.set(element, line);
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
        // The message is worked out from the method as its class declared it.
        let (body, bci) =
            backtrace::origin(backtrace)?.at.filter(|(body, _)| std::ptr::eq(body.pool, &body.method.holder().pool))?;
        null_pointer_message(body.pool.file(), &body.method.member, body.original_bci(bci))
    };
    message().map(|message| strings::new(thread, &message)).transpose()
}
