//! `jvmtiCapabilities`. All that are defined lie in its first 64 bits.

use peaberry_vm::vm;

pub type Capabilities = u64;

macro_rules! capabilities {
    ($($name:ident = $bit:literal)*) => { $(pub const $name: Capabilities = 1 << $bit;)* };
}

capabilities! {
    TAG_OBJECTS = 0 FIELD_MODIFICATION_EVENTS = 1 FIELD_ACCESS_EVENTS = 2 BYTECODES = 3 SYNTHETIC_ATTRIBUTE = 4
    OWNED_MONITOR_INFO = 5 CONTENDED_MONITOR = 6 MONITOR_INFO = 7 POP_FRAME = 8 REDEFINE_CLASSES = 9 SIGNAL_THREAD = 10
    SOURCE_FILE_NAME = 11 LINE_NUMBERS = 12 SOURCE_DEBUG_EXTENSION = 13 LOCAL_VARIABLES = 14 SINGLE_STEP_EVENTS = 16
    EXCEPTION_EVENTS = 17 FRAME_POP_EVENTS = 18 BREAKPOINT_EVENTS = 19 SUSPEND = 20 CURRENT_THREAD_CPU_TIME = 22
    THREAD_CPU_TIME = 23 METHOD_ENTRY_EVENTS = 24 METHOD_EXIT_EVENTS = 25 COMPILED_METHOD_LOAD_EVENTS = 27
    MONITOR_EVENTS = 28 VM_OBJECT_ALLOC_EVENTS = 29 NATIVE_METHOD_BIND_EVENTS = 30 GARBAGE_COLLECTION_EVENTS = 31
    OBJECT_FREE_EVENTS = 32 FORCE_EARLY_RETURN = 33 MONITOR_STACK_DEPTH_INFO = 34 CONSTANT_POOL = 35
    NATIVE_METHOD_PREFIX = 36 RETRANSFORM_CLASSES = 37 THREAD_EXHAUSTION_EVENTS = 40 EARLY_VM_START = 41
    EARLY_CLASS_HOOK_EVENTS = 42 SAMPLED_OBJECT_ALLOC_EVENTS = 43 VIRTUAL_THREADS = 44
}

pub const NONE: Capabilities = 0;

/// These change how every method is translated and compiled, so the first must be asked for at start-up.
pub const OF_DEBUGGERS: Capabilities = FIELD_MODIFICATION_EVENTS
    | FIELD_ACCESS_EVENTS
    | POP_FRAME
    | SIGNAL_THREAD
    | LOCAL_VARIABLES
    | SINGLE_STEP_EVENTS
    | EXCEPTION_EVENTS
    | FRAME_POP_EVENTS
    | BREAKPOINT_EVENTS
    | METHOD_ENTRY_EVENTS
    | METHOD_EXIT_EVENTS
    | FORCE_EARLY_RETURN;

const LACKING: Capabilities = VM_OBJECT_ALLOC_EVENTS | THREAD_EXHAUSTION_EVENTS | SAMPLED_OBJECT_ALLOC_EVENTS;

/// What the VM can still provide.
pub fn offered(is_loading: bool) -> Capabilities {
    let unless = |condition: bool, capabilities| if condition { NONE } else { capabilities };
    (2 * VIRTUAL_THREADS - 1)
        & !LACKING
        & !unless(vm().jdk.release.has_virtual_threads, VIRTUAL_THREADS)
        & !unless(is_loading, EARLY_VM_START | EARLY_CLASS_HOOK_EVENTS)
        & !unless(is_loading || vm().debugger.get().is_some(), OF_DEBUGGERS)
}
