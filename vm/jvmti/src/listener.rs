//! Turning what the VM announces into events.

use std::ffi::CString;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Instant;

use peaberry_runtime::code::CodeRef;
use peaberry_runtime::collection::Collection;
use peaberry_runtime::events::{CompilerEvent, CompilerStep, Listener, Loading, Mounting, Transformed};
use peaberry_runtime::frame::Stack;
use peaberry_runtime::space::Low;
use peaberry_runtime::{ClassRef, Field, Handle, JavaFrame, MethodRef, Mutator, Thread};
use peaberry_vm::tables::{Debugger, Exit};
use peaberry_vm::value::Value;
use peaberry_vm::{debug, exception};

use crate::event::Event;
use crate::post::{self, Argument, Argument::*};
use crate::subject::{self, Subject};
use crate::{environment, ids, profilers, redefinition, system, tags, watches};

pub struct Events;

/// Brings the calling thread in line with its record, which may suspend it.
pub fn catch_up(thread: &mut Mutator) {
    thread.scope(|thread| Subject::running(thread).into_iter().for_each(|subject| subject.apply(thread, thread)));
    thread.poll();
}

fn forget(thread: &mut Mutator) {
    let id = thread.scope(|thread| Subject::running(thread).map(|subject| subject.id(thread)));
    let record = id.and_then(|id| subject::records().threads.remove(&id));
    record
        .into_iter()
        .flat_map(|it| it.environments)
        .flat_map(|own| own.1.frame_pops)
        .for_each(|pop| debug::unwatch(pop.1));
    debug::set_attention(thread, false);
}

fn flag(value: bool) -> Argument<'static> {
    Word(value.into())
}

impl Listener for Events {
    fn class_loading(&self, thread: &mut Mutator, file: &Loading, transformed: &mut Transformed) {
        if post::is_wanted(Event::ClassFileLoadHook) {
            thread.scope(|thread| redefinition::transform(thread, file, transformed));
        }
    }

    fn class_derived(&self, _: &mut Mutator, class: ClassRef) {
        ids::enrol(class);
    }

    fn class_defined(&self, thread: &mut Mutator, class: ClassRef, _: Instant) {
        post::to_all(thread, Event::ClassLoad, &[Thread, Value(class.into())]);
    }

    fn class_prepared(&self, thread: &mut Mutator, class: ClassRef) {
        debug::watch(thread, &watches::enrol_accessors([class].into_iter()));
        post::to_all(thread, Event::ClassPrepare, &[Thread, Value(class.into())]);
    }

    fn class_redefined(&self, _: &Mutator, class: ClassRef) {
        ids::enrol(class);
        watches::clear_breakpoints(|method, _| method.holder() == class);
        // Its compiled code is being invalidated anyway.
        watches::enrol_accessors([class].into_iter())
            .iter()
            .for_each(|method| _ = method.watchers.fetch_add(1, Relaxed));
    }

    fn classes_unloading(&self, _: &[ClassRef]) {
        ids::forget_unloading();
        watches::clear_breakpoints(|method, _| method.holder().domain.is_unloading());
        watches::clear_watches(|watch| watch.1.holder().domain.is_unloading());
        for (_, own) in subject::records().threads.values_mut().flat_map(|record| &mut record.environments) {
            own.frame_pops.retain(|pop| !pop.1.holder().domain.is_unloading());
        }
    }

    fn native_binding(&self, thread: &mut Mutator, method: MethodRef, function: &mut usize) {
        for env in environment::all() {
            post::to(
                thread,
                env,
                Event::NativeMethodBind,
                &[Thread, Word(ids::of(method)), Word(*function), Argument::pointer(&raw mut *function)],
            );
        }
    }

    fn compiler_stepped(&self, event: &CompilerEvent) {
        event.code.filter(|_| event.step == CompilerStep::Compiled).into_iter().for_each(profilers::note_loaded);
    }

    fn code_freeing(&self, code: &[CodeRef]) {
        profilers::note_freeing(code);
    }

    fn collecting(&self) {
        environment::all().for_each(|env| post::plainly(env, Event::GarbageCollectionStart, 0));
    }

    fn collected(&self, _: &Collection) {
        environment::all().for_each(|env| post::plainly(env, Event::GarbageCollectionFinish, 0));
        tags::request_sweep();
    }

    fn memory_exhausted(&self, thread: &mut Mutator, message: &str) {
        const ERROR_WILL_BE_THROWN: usize = 1;
        const JAVA_HEAP: usize = 2;
        let flags = ERROR_WILL_BE_THROWN | if message == exception::HEAP_SPACE { JAVA_HEAP } else { 0 };
        let message = CString::new(message).unwrap_or_default();
        post::to_all(
            thread,
            Event::ResourceExhausted,
            &[Jni, Word(flags), Word(0), Argument::pointer(message.as_ptr())],
        );
    }

    fn monitor_awaited(&self, thread: &mut Mutator, has_entered: bool) {
        let event = if has_entered { Event::MonitorContendedEntered } else { Event::MonitorContendedEnter };
        if post::is_wanted(event) {
            thread.scope(|thread| {
                post::to_all(thread, event, &[Thread, Argument::object(thread.awaited.handle(thread))])
            });
        }
    }

    fn wait_beginning(&self, thread: &mut Mutator, object: Handle, timeout: i64) {
        post::to_all(thread, Event::MonitorWait, &[Thread, Argument::object(object), Word(timeout as usize)]);
    }

    fn wait_ended(&self, thread: &mut Mutator, object: Handle, has_timed_out: bool) {
        post::to_all(thread, Event::MonitorWaited, &[Thread, Argument::object(object), flag(has_timed_out)]);
    }

    fn thread_made(&self, made: &Thread) {
        if let table @ 1.. = system::JNI_FUNCTIONS.load(SeqCst) {
            made.jni_functions.set(table as *const _);
        }
    }

    fn thread_started(&self, thread: &mut Mutator) {
        catch_up(thread);
        post::to_all(thread, Event::ThreadStart, &[Thread]);
    }

    fn thread_ending(&self, thread: &mut Mutator) {
        post::to_all(thread, Event::ThreadEnd, &[Thread]);
        forget(thread);
    }

    fn virtual_thread_stepped(&self, thread: &mut Mutator, step: Mounting) {
        catch_up(thread);
        match step {
            Mounting::Started => post::to_all(thread, Event::VirtualThreadStart, &[Thread]),
            Mounting::Mounted => {}
            Mounting::Ending => {
                post::to_all(thread, Event::VirtualThreadEnd, &[Thread]);
                forget(thread);
            }
        }
    }

    fn dump_requested(&self, thread: &mut Mutator) {
        thread.blocked(|| environment::all().for_each(|env| post::plainly(env, Event::DataDumpRequest, 0)));
    }
}

/// The id of what the top frame runs, which may be obsolete.
fn top_method(thread: &Mutator, method: MethodRef) -> Argument<'static> {
    Word(
        Stack::of(thread)
            .java_frames()
            .next()
            .filter(|top| top.method == method)
            .map_or(ids::of(method), |top| ids::of_frame(top).0),
    )
}

impl Debugger for Events {
    fn entered(&self, thread: &mut Mutator, method: MethodRef) {
        if post::is_wanted(Event::MethodEntry) {
            post::to_all(thread, Event::MethodEntry, &[Thread, top_method(thread, method)]);
        }
    }

    fn reached(&self, thread: &mut Mutator, at: JavaFrame, is_step: bool) {
        if is_step {
            post::to_all(thread, Event::SingleStep, &[Thread, Place(Some(at))]);
        }
        let Some((body, bci)) = at.at.filter(|_| at.method.is_watched()) else { return };
        for env in
            watches::with_breakpoint(at.method, body.original_bci(bci)).into_iter().filter(|_| !body.is_obsolete())
        {
            post::to(thread, env, Event::Breakpoint, &[Thread, Place(Some(at))]);
        }
    }

    fn accessing(
        &self,
        thread: &mut Mutator,
        at: JavaFrame,
        field: &'static Field,
        object: Option<Handle>,
        value: Option<Value>,
    ) {
        let event = if value.is_some() { Event::FieldModification } else { Event::FieldAccess };
        let letter = if field.descriptor()[0] == b'[' { b'L' } else { field.descriptor()[0] };
        let arguments = [
            Thread,
            Place(Some(at)),
            Value(field.holder().into()),
            Argument::object(object),
            Word(field.address() as usize),
            Word(letter.into()),
            value.map_or(Word(0), Value),
        ];
        watches::watching(field, event).into_iter().for_each(|env| post::to(thread, env, event, &arguments));
    }

    fn leaving(&self, thread: &mut Mutator, method: MethodRef, exit: Exit) {
        let (id, is_thrown) = (top_method(thread, method), flag(matches!(exit, Exit::Exception)));
        if !matches!(exit, Exit::Popped) {
            let result = if let Exit::Return(Some(value)) = exit { Value(value) } else { Word(0) };
            post::to_all(thread, Event::MethodExit, &[Thread, id, is_thrown, result]);
        }
        for env in environment::all().filter(|_| method.is_watched()) {
            let Some(subject) = Subject::running(thread) else { return };
            if subject.read_own(thread, env, |own| own.frame_pops.iter().any(|pop| pop.1 == method)) != Some(true) {
                continue;
            }
            let height = Stack::of(thread).java_frames().count();
            let ended = subject
                .change_own(thread, env, |own| Vec::from_iter(own.frame_pops.extract_if(.., |pop| pop.0 >= height)));
            ended.iter().for_each(|pop| debug::unwatch(pop.1));
            if !ended.is_empty() && !matches!(exit, Exit::Popped) {
                post::to(thread, env, Event::FramePop, &[Thread, id, is_thrown]);
            }
        }
    }

    fn thrown(&self, thread: &mut Mutator, at: JavaFrame, exception: Handle, catcher: Option<JavaFrame>) {
        post::to_all(thread, Event::Exception, &[Thread, Place(Some(at)), Argument::object(exception), Place(catcher)]);
    }

    fn caught(&self, thread: &mut Mutator, at: JavaFrame, exception: Handle) {
        post::to_all(thread, Event::ExceptionCatch, &[Thread, Place(Some(at)), Argument::object(exception)]);
    }
}
