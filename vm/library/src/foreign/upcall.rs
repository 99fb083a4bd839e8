//! Calls from C to Java.

use std::cell::Cell;
use std::sync::LazyLock;

use parking_lot::Mutex;
use peaberry_classfile::BasicType;
use peaberry_platform::arch::ArgumentRegisters;
use peaberry_platform::fatal;
use peaberry_platform::thunk::Thunks;
use peaberry_runtime::class::Reference;
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Mutator, Obj, Thread};
use peaberry_vm::exception::Failure;
use peaberry_vm::known::{KnownClass, KnownField, METHOD_HANDLE};
use peaberry_vm::threads::Attached;
use peaberry_vm::value::Value;
use peaberry_vm::{call, exception, invoke, threads, vm};
use smallvec::SmallVec;

use super::{Place, arch, buffer_layout, extend};
use crate::foreign::at;
use crate::method_handles;

static HANDLE_TYPE: KnownField<Reference> = METHOD_HANDLE.field("type");
static CALL_REGISTERS: KnownClass = KnownClass::new("jdk/internal/foreign/abi/UpcallLinker$CallRegs");
static ARGUMENTS: KnownField<Reference> = CALL_REGISTERS.field("argRegs");
static RESULTS: KnownField<Reference> = CALL_REGISTERS.field("retRegs");

builtins! {
    "jdk/internal/foreign/abi/UpcallLinker" {
        "registerNatives" => |_: &Mutator| (),
        "makeUpcallStub" => make,
    }
    "jdk/internal/foreign/abi/UpcallStubs" {
        "registerNatives" => |_: &Mutator| (),
        "freeUpcallStub0" => |_: &Mutator, stub: i64| THUNKS.lock().free(stub as usize).is_some(),
    }
}

static THUNKS: LazyLock<Mutex<Thunks<Upcall>>> = LazyLock::new(Mutex::default);

struct Upcall {
    handle: Global,
    arguments: Vec<(Place, BasicType)>,
    results: Vec<Place>,
    return_type: BasicType,
}

/// Zero if there is no memory for the stub.
fn make(
    _: &Mutator,
    handle: Obj,
    _abi: Obj,
    registers: Obj,
    _needs_buffer: bool,
    _buffer_size: i64,
) -> Result<i64, Failure> {
    let part = |field: &KnownField<Reference>, object| field.get(object).expect("the class library has set it");
    let (parameters, return_type) = method_handles::basic_types(part(&HANDLE_TYPE, handle));
    let arguments = Place::all(part(&ARGUMENTS, registers))?.into_iter().zip(parameters).collect();
    let results = Place::all(part(&RESULTS, registers))?;
    let handle = Global::new(Strength::Strong, Some(handle));
    let stub = THUNKS.lock().allocate(Upcall { handle, arguments, results, return_type });
    Ok(stub.unwrap_or(0) as i64)
}

impl arch::Upcalls for Upcall {
    unsafe extern "C" fn receive(upcall: *const Self, registers: &mut ArgumentRegisters, stack: *const u64) {
        receive(upcall, registers, stack);
    }
}

fn receive(upcall: *const Upcall, registers: &mut ArgumentRegisters, stack: *const u64) {
    // SAFETY: the program must not call a stub after it has closed its arena.
    let Some(upcall) = (unsafe { upcall.as_ref() }) else { fatal(format_args!("a freed upcall stub was called")) };
    let thread = threads::current().unwrap_or_else(attach_until_exit);
    if thread.is_running() {
        fatal(format_args!("a function that was linked as critical has made an upcall"));
    }
    // At most four vector registers.
    let mut buffer = [0u64; 8];
    let mut arguments = SmallVec::<[Value; 8]>::new();
    for &(place, basic_type) in &upcall.arguments {
        let bits = match place {
            // SAFETY: the caller has passed the arguments of the stub's signature.
            Place::Stack(word) => unsafe { *stack.add(word) },
            Place::ReturnBuffer => buffer.as_mut_ptr() as u64,
            register => *at(registers, register),
        };
        arguments.push(Value::primitive(basic_type, extend(basic_type, bits)));
    }
    // The handle may close the stub's arena.
    let (results, return_type) = (SmallVec::<[Place; 4]>::from_slice(&upcall.results), upcall.return_type);
    // SAFETY: C code was running on this thread, and goes on afterwards.
    let result = unsafe { thread.enter_running() }.scope(|thread| {
        let handle = upcall.handle.handle(thread).expect("a stub has its method handle");
        let arguments: SmallVec<[Value; 8]> = [handle.into()].iter().chain(&arguments[..]).copied().collect();
        let entry =
            invoke::entry(handle.obj(thread)).ok_or_else(|| raise!(thread, InternalError, "unresolved method handle"));
        entry.and_then(|entry| call::directly(thread, entry, &arguments)).unwrap_or_else(|thrown| {
            fatal(format_args!("uncaught exception in an upcall: {}", exception::caught(thread, thrown)))
        })
    });
    // SAFETY: as above.
    unsafe { thread.enter_safe() };
    registers.integers[0] = registers.integers[arch::RETURNED_POINTER];
    match results[..] {
        [only] => *at(registers, only) = extend(return_type, result),
        _ => buffer_layout(&results).for_each(|(register, word)| *at(registers, register) = buffer[word]),
    }
}

/// Makes a daemon of a thread that C has started, and leaves it safe.
fn attach_until_exit() -> &'static Thread {
    struct UntilExit(Cell<Option<&'static Thread>>);

    impl Drop for UntilExit {
        fn drop(&mut self) {
            // The program may have detached it through JNI.
            if let Some(thread) = self.0.get().and(threads::current()).filter(|_| !vm().threads.has_ended()) {
                // SAFETY: the OS thread is ending.
                unsafe { Attached::resume(thread) }.detach();
            }
        }
    }

    thread_local!(static ATTACHED: UntilExit = const { UntilExit(Cell::new(None)) });
    let thread = threads::attach(None, None, true)
        .unwrap_or_else(|cause| fatal(format_args!("cannot attach a thread for an upcall: {cause}")))
        .leave_to_c();
    ATTACHED.with(|attached| attached.0.set(Some(thread)));
    thread
}
