//! Throwing and inspecting exceptions.

use jni_sys::JNI_OK;
use peaberry_platform::console::{
    Stream, {self},
};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::{Handle, Mutator};
use peaberry_vm::known::{KnownMethod, THROWABLE};
use peaberry_vm::{backtrace, call, describe, ending, exception, java_thread, strings};

use super::{Env, Reference, Text};

static PRINT_STACK_TRACE: KnownMethod = THROWABLE.method("printStackTrace", "()V");

pub(super) extern "C" fn throw(env: Env, exception: Reference) -> i32 {
    env.run(|thread| thread.pending_exception.set(exception.get(thread)));
    JNI_OK
}

pub(super) extern "C" fn throw_new(env: Env, class: Reference, message: Text) -> i32 {
    env.attempt::<()>(|thread| {
        let class = class.class(thread)?;
        let made = match message.get() {
            Some(_) => {
                let text = strings::from_mutf8(thread, message.mutf8())?;
                call::construct(thread, class, "(Ljava/lang/String;)V", &[text.into()])
            }
            None => call::construct(thread, class, "()V", &[]),
        };
        Err(exception::pend(thread, made))
    });
    JNI_OK
}

pub(super) extern "C" fn occurred(env: Env) -> Reference {
    env.run(|thread| Reference::local(thread, thread.pending_exception.get(thread)))
}

pub(super) extern "C" fn check(env: Env) -> bool {
    env.run(|thread| thread.pending_exception.is_set())
}

pub(super) extern "C" fn clear(env: Env) {
    env.run(|thread| thread.pending_exception.set(None));
}

/// Whatever that throws is dropped.
pub fn print_stack_trace(thread: &mut Mutator, exception: Handle) {
    if PRINT_STACK_TRACE.call::<()>(thread, &[exception.into()]).is_err() {
        thread.pending_exception.set(None);
    }
}

pub(super) extern "C" fn describe(env: Env) {
    env.run(|thread| {
        thread.scope(|thread| {
            let Some(exception) = thread.pending_exception.take(thread).map(|it| thread.handle(it)) else { return };
            console::print(Stream::Stderr, format_args!("Exception in thread \"{}\" ", java_thread::name(thread)));
            print_stack_trace(thread, exception);
        })
    });
}

pub(super) extern "C" fn fatal_error(env: Env, message: Text) -> ! {
    env.run(|thread| fail(thread, &message.mutf8().to_str_lossy()))
}

pub(super) fn fail(thread: &Mutator, message: &str) -> ! {
    say_with_stack(thread, &format!("FATAL ERROR in native method: {message}"));
    ending::abort()
}

pub(super) fn say_with_stack(thread: &Mutator, message: &str) {
    let frames = Stack::of(thread).java_frames().filter(backtrace::is_shown);
    say!("{message}{}", frames.map(|frame| format!("\n\tat {}", describe::frame(frame))).collect::<String>());
}
