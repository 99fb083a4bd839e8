//! Stack traces: `Throwable`, `StackTraceElement` and the message of a `NullPointerException`.

use peaberry_classfile::{Mutf8, null_pointer_message};
use peaberry_runtime::class::{Declaration, Reference};
use peaberry_runtime::handle::Nullable;
use peaberry_runtime::{Handle, JavaFrame, MethodRef, Mutator, Throws};
use peaberry_vm::backtrace::{
    BACKTRACE, {self},
};
use peaberry_vm::known::{CLASS_LOADER, KnownClass, KnownField};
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
        "fillInStackTrace" => |thread: &mut Mutator, this: Handle<'s>, _: i32| {
            backtrace::fill(thread, this);
            this
        },
    }
    "java/lang/StackTraceElement" {
        "initStackTraceElements" => |thread: &mut Mutator, elements: Handle, throwable: Handle| {
            describe_backtrace(thread, elements, BACKTRACE.handle(thread, throwable))
        },
        "initStackTraceElements" => |thread: &mut Mutator, elements: Handle, backtrace: Option<Handle>, _depth: i32| {
            describe_backtrace(thread, elements, backtrace)
        },
    }
    "java/lang/NullPointerException" { "getExtendedNPEMessage" => extended_message }
}

fn describe_frame(thread: &mut Mutator, element: Handle, frame: JavaFrame) -> Throws<()> {
    let line = frame.at.map_or(NATIVE_LINE, |_| frame.line_number().map_or(UNKNOWN_LINE, i32::from));
    describe(thread, element, frame.method, frame.source_file(), line)
}

/// For a frame of which the class library has kept only the method, and the index in its class file's code.
pub(super) fn describe_place(thread: &mut Mutator, element: Handle, method: MethodRef, bci: u16) -> Throws<()> {
    let Declaration { pool, member } = method.declaration();
    pool.keep(thread);
    let line = member
        .code(pool.constants())
        .map_or(Some(NATIVE_LINE), |code| code.line_number(pool.constants(), bci).map(i32::from));
    describe(
        thread,
        element,
        method,
        pool.file().attributes.source_file(pool.constants()),
        line.unwrap_or(UNKNOWN_LINE),
    )
}

/// Fills in a `StackTraceElement`.
fn describe(thread: &mut Mutator, element: Handle, method: MethodRef, file: Option<&Mutf8>, line: i32) -> Throws<()> {
    let class = method.holder();
    MIRROR.set(element, Some(class.mirror(thread)));
    CLASS_NAME.set(element, Some(name_of(thread, class)?));
    METHOD_NAME.set(element, Some(strings::interned(thread, method.name())?));
    CLASS_LOADER_NAME.set(element, class.loader().object.get(thread).and_then(|loader| NAME_OF_LOADER.get(loader)));
    MODULE_NAME.set(element, class.module().object.get(thread).and_then(|module| module::NAME.get(module)));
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
pub fn elements<'s>(thread: &mut Mutator<'s>, frames: &[JavaFrame]) -> Throws<Handle<'s>> {
    frames.iter().for_each(|frame| frame.keep(thread));
    let class = ELEMENT.initialised(thread)?;
    objects::collect_array(thread, class, frames, |thread, &frame| {
        let element = objects::allocate(thread, class)?;
        describe_frame(thread, element, frame).map(|()| element)
    })
}

fn describe_backtrace(thread: &mut Mutator, elements: Handle, backtrace: Option<Handle>) -> Throws<()> {
    let frames = backtrace.obj(thread).map(backtrace::frames).unwrap_or_default();
    if frames.len() != elements.length() {
        throw!(thread, IndexOutOfBoundsException);
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        thread.scope(|thread| {
            elements.element(thread, index).map_or(Ok(()), |element| describe_frame(thread, element, frame))
        })
    })
}

fn extended_message<'s>(thread: &mut Mutator<'s>, exception: Handle) -> Throws<Option<Handle<'s>>> {
    let message = || {
        let backtrace =
            BACKTRACE.get(exception.obj(thread)).filter(|_| vm().options.show_code_details_in_exception_messages)?;
        let (body, bci) = backtrace::origin(backtrace)?.at?;
        null_pointer_message(body.pool.file(), &body.declaration().member, body.original_bci(bci))
    };
    message().map(|message| strings::new(thread, &message)).transpose()
}
