//! Calls from Java to C.

use peaberry_classfile::BasicType;
use peaberry_platform::arch::{ArgumentRegisters, VECTOR_REGISTERS};
use peaberry_runtime::{Mutator, Obj, Throws};
use peaberry_vm::exception;
use peaberry_vm::exception::Failure;
use peaberry_vm::known::{KnownClass, KnownField};
use smallvec::SmallVec;

use super::{Place, arch, buffer_layout, extend};
use crate::foreign::at;
use crate::method_handles;

static ENTRY_POINT: KnownClass = KnownClass::new("jdk/internal/foreign/abi/NativeEntryPoint");
static STUB: KnownField<usize> = ENTRY_POINT.field("downcallStubAddress");

builtins! {
    "java/lang/invoke/MethodHandle" { raw "linkToNative" => (|_| true, link_to_native) }
    "jdk/internal/vm/ForeignLinkerSupport" {
        "isSupported0" => |_: &Mutator| true,
    }
    "jdk/internal/foreign/abi/NativeEntryPoint" {
        "registerNatives" => |_: &Mutator| (),
        "makeDowncallStub" => make,
        "freeDowncallStub0" => |_: &Mutator, stub: i64| {
            // SAFETY: the class library frees what `make` returned, once, when nothing can call it any more.
            drop(unsafe { Box::from_raw(stub as *mut Downcall) });
            true
        },
    }
}

/// How to call the functions of one signature.
struct Downcall {
    arguments: Vec<Argument>,
    stack_words: usize,
    results: Vec<Place>,
    return_type: BasicType,
    /// A critical function is short and never calls back, so the thread stays running and objects stay in place.
    is_critical: bool,
}

struct Argument {
    index: usize,
    slot: usize,
    /// A reference is the base of an address, whose offset is in the next slot.
    basic_type: BasicType,
    place: Place,
}

#[expect(clippy::too_many_arguments, reason = "the native method has them")]
fn make(
    _: &Mutator,
    method_type: Obj,
    _abi: Obj,
    storages: Obj,
    results: Obj,
    _needs_return_buffer: bool,
    _captured_state: i32,
    needs_transition: bool,
) -> Result<i64, Failure> {
    let (parameters, return_type) = method_handles::basic_types(method_type);
    let (mut arguments, mut slot) = (Vec::new(), 0);
    for (index, basic_type) in parameters.into_iter().enumerate() {
        if let Some(storage) = storages.element(index) {
            arguments.push(Argument { index, slot, basic_type, place: Place::of(Some(storage))? });
        }
        slot += usize::from(basic_type.slots());
    }
    let end = |argument: &Argument| if let Place::Stack(word) = argument.place { word + 1 } else { 0 };
    // Both conventions align the stack to 16 bytes.
    let stack_words = arguments.iter().map(end).max().unwrap_or(0).next_multiple_of(2);
    let results = Place::all(results)?;
    let downcall = Downcall { arguments, stack_words, results, return_type, is_critical: !needs_transition };
    Ok(Box::into_raw(Box::new(downcall)) as i64)
}

/// `None` unless the function takes and gives only primitives in the first registers, and `errno` is not wanted.
pub fn describe(entry_point: Obj) -> Option<peaberry_ir::Downcall> {
    // SAFETY: the entry point owns its stub.
    let downcall =
        ENTRY_POINT.is(entry_point.class()).then(|| unsafe { &*(STUB.get(entry_point) as *const Downcall) })?;
    let fits = |basic_type, place| {
        matches!(basic_type, BasicType::Float | BasicType::Double) == matches!(place, Place::Vector(_))
    };
    let find = |place: Place| {
        let argument = downcall.arguments.iter().find(|argument| argument.place == place)?;
        (argument.basic_type != BasicType::Reference && fits(argument.basic_type, place)).then_some(argument.index)
    };
    let integers = arch::ARGUMENT_ORDER.map(Place::Integer).into_iter().map_while(find);
    let reals = (0..VECTOR_REGISTERS).map(Place::Vector).map_while(find);
    let order: Vec<_> = [find(Place::Function)?].into_iter().chain(integers).chain(reals).collect();
    let has_plain_result = match downcall.results[..] {
        [] => true,
        [only @ (Place::Integer(0) | Place::Vector(0))] => fits(downcall.return_type, only),
        _ => false,
    };
    let (result, is_critical) = (downcall.return_type, downcall.is_critical);
    (has_plain_result && order.len() == downcall.arguments.len()).then_some(peaberry_ir::Downcall {
        order,
        result,
        is_critical,
    })
}

/// `MethodHandle.linkToNative`, whose last argument is a `NativeEntryPoint`.
///
/// # Safety
/// The thread's top frame must be that method's, with its arguments at `slots`.
unsafe fn link_to_native(thread: &mut Mutator, slots: *const u64) -> Throws<u64> {
    // SAFETY: by the caller's promise.
    let (slots, entry_point) = unsafe {
        let count = (*thread.top_frame.get()).method().map_or(0, |method| method.argument_slots.into());
        let slots = std::slice::from_raw_parts(slots, count);
        (slots, thread.handle_of_bits(slots[count - 1]).ok_or_else(|| exception::null_pointer(thread))?)
    };
    if !ENTRY_POINT.is(entry_point.class()) {
        throw!(thread, UnsupportedOperationException, "Peaberry's foreign function API needs JDK 21 or later");
    }
    // SAFETY: the entry point owns its stub, and the frame keeps it reachable.
    let downcall = unsafe { &*(STUB.get(entry_point) as *const Downcall) };

    let mut registers = ArgumentRegisters::default();
    let mut stack = SmallVec::<[u64; 8]>::new();
    (0..downcall.stack_words).for_each(|_| stack.push(0));
    let (mut function, mut buffer, mut captured) = (0, std::ptr::null_mut::<u64>(), std::ptr::null_mut::<i32>());
    for &Argument { slot, basic_type, place, .. } in &downcall.arguments {
        let bits = match basic_type {
            BasicType::Reference => slots[slot] + slots[slot + 1],
            _ => extend(basic_type, slots[slot]),
        };
        match place {
            Place::Stack(word) => stack[word] = bits,
            Place::Function => function = bits,
            Place::ReturnBuffer => buffer = bits as _,
            Place::CapturedState => captured = bits as _,
            register => *at(&mut registers, register) = bits,
        }
    }
    // SAFETY: the program has vouched for the function and its signature, and the class library for the buffer.
    let mut call = || unsafe {
        arch::call(&mut registers, function, stack.as_ptr(), stack.len());
        if !captured.is_null() {
            captured.write_unaligned(*libc::__errno_location());
        }
    };
    thread.in_c(
        false,
        // SAFETY: only a critical function is given addresses in the heap.
        |thread| if downcall.is_critical { call() } else { unsafe { thread.blocked_unchecked(&mut call) } },
    );

    if let [only] = downcall.results[..] {
        return Ok(extend(downcall.return_type, *at(&mut registers, only)));
    }
    for (register, word) in buffer_layout(&downcall.results) {
        // SAFETY: the class library has made a buffer with this layout.
        unsafe { buffer.add(word).write_unaligned(*at(&mut registers, register)) };
    }
    Ok(0)
}
