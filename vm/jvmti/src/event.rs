//! `jvmtiEvent`

use crate::capability::*;
use crate::phase::*;

/// The number of the first event, which has the first place among the callbacks.
pub const FIRST: u32 = 50;
pub const PLACES: usize = 39;

/// A set of events, each by its place.
pub type Events = u64;

macro_rules! events {
    ($($name:ident = $number:literal, $phases:expr, $needs:expr, $is_filtered:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Event { $($name = $number,)* }

        impl Event {
            pub fn numbered(number: i32) -> Option<Self> {
                match number { $($number => Some(Self::$name),)* _ => None }
            }

            /// When it is sent, what enabling it takes, and whether that can be for one thread.
            pub const fn rules(self) -> (Phases, Capabilities, bool) {
                match self { $(Self::$name => ($phases, $needs, $is_filtered),)* }
            }
        }
    };
}

events! {
    VmInit = 50, LIVE, NONE, false;
    VmDeath = 51, LIVE, NONE, false;
    ThreadStart = 52, STARTED, NONE, false;
    ThreadEnd = 53, STARTED, NONE, true;
    ClassFileLoadHook = 54, PRIMORDIAL | STARTED, NONE, true;
    ClassLoad = 55, STARTED, NONE, true;
    ClassPrepare = 56, STARTED, NONE, true;
    VmStart = 57, STARTED, NONE, false;
    Exception = 58, LIVE, EXCEPTION_EVENTS, true;
    ExceptionCatch = 59, LIVE, EXCEPTION_EVENTS, true;
    SingleStep = 60, LIVE, SINGLE_STEP_EVENTS, true;
    FramePop = 61, LIVE, FRAME_POP_EVENTS, true;
    Breakpoint = 62, LIVE, BREAKPOINT_EVENTS, true;
    FieldAccess = 63, LIVE, FIELD_ACCESS_EVENTS, true;
    FieldModification = 64, LIVE, FIELD_MODIFICATION_EVENTS, true;
    MethodEntry = 65, LIVE, METHOD_ENTRY_EVENTS, true;
    MethodExit = 66, LIVE, METHOD_EXIT_EVENTS, true;
    NativeMethodBind = 67, PRIMORDIAL | STARTED, NATIVE_METHOD_BIND_EVENTS, true;
    CompiledMethodLoad = 68, STARTED, COMPILED_METHOD_LOAD_EVENTS, false;
    CompiledMethodUnload = 69, STARTED, COMPILED_METHOD_LOAD_EVENTS, false;
    DynamicCodeGenerated = 70, PRIMORDIAL | STARTED, NONE, false;
    DataDumpRequest = 71, LIVE, NONE, false;
    MonitorWait = 73, LIVE, MONITOR_EVENTS, true;
    MonitorWaited = 74, LIVE, MONITOR_EVENTS, true;
    MonitorContendedEnter = 75, LIVE, MONITOR_EVENTS, true;
    MonitorContendedEntered = 76, LIVE, MONITOR_EVENTS, true;
    ResourceExhausted = 80, LIVE, NONE, true;
    GarbageCollectionStart = 81, LIVE, GARBAGE_COLLECTION_EVENTS, true;
    GarbageCollectionFinish = 82, LIVE, GARBAGE_COLLECTION_EVENTS, true;
    ObjectFree = 83, LIVE, OBJECT_FREE_EVENTS, true;
    VmObjectAlloc = 84, LIVE, VM_OBJECT_ALLOC_EVENTS, true;
    SampledObjectAlloc = 86, LIVE, SAMPLED_OBJECT_ALLOC_EVENTS, true;
    VirtualThreadStart = 87, STARTED, VIRTUAL_THREADS, false;
    VirtualThreadEnd = 88, STARTED, VIRTUAL_THREADS, true;
}

impl Event {
    /// Those for which a thread has to be interpreted.
    pub const OF_EVERY_METHOD: Events = Self::SingleStep.bit() | Self::MethodEntry.bit() | Self::MethodExit.bit();

    pub const fn place(self) -> usize {
        (self as u32 - FIRST) as usize
    }

    pub const fn bit(self) -> Events {
        1 << self.place()
    }
}
