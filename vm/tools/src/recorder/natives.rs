//! `jdk.jfr.internal.JVM`. Most of its methods became static in JDK 22, so those bind with and without a receiver.

use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_classfile::Mutf8Buf;
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Throws};
use peaberry_vm::known::{KnownClass, KnownField};
use peaberry_vm::sample::{self, SampledFrame};
use peaberry_vm::{exception, java_thread, strings, text, vm};

use super::chunk::Metadata;
use super::constants::{Value, class_key};
use super::output::{self, CHUNK_START_NANOS, EPOCH, IS_CHUNK_FINAL, IS_CHUNK_FULL, LARGEST_CHUNK};
use super::schema::{self, Type};
use super::store::{self, IS_RECORDING, MEMORY_SIZE, STACK_DEPTH, STORE};
use super::{degraded, event_classes, events, periodic, samples, string_pool, writers};

static LOG_TAG: KnownClass = KnownClass::new("jdk/jfr/internal/LogTag");
static LOG_LEVEL: KnownField<i32> = LOG_TAG.field("tagSetLevel");
const WARNING: i32 = 4;

/// A class, and one of its methods or all, whose frames are left off the top of a stack.
type Filter = Vec<(Mutf8Buf, Option<Mutf8Buf>)>;
static FILTERS: Mutex<Vec<std::sync::Arc<Filter>>> = Mutex::new(Vec::new());
static DUMP_PATH: Mutex<String> = Mutex::new(String::new());

macro_rules! with_either_receiver {
    ($($name:literal => |$thread:tt: $token:ty $(, $parameter:tt: $type:ty)*| $body:expr,)*) => {
        builtins! {
            "jdk/jfr/internal/JVM" {$(
                $name => |$thread: $token $(, $parameter: $type)*| $body,
                $name => |$thread: $token, _: Handle $(, $parameter: $type)*| $body,
            )*}
        }
    };
}

with_either_receiver! {
    "registerNatives" => |thread: &mut Mutator| {
        if schema::load() { Ok(()) } else { Err(raise!(thread, UnsatisfiedLinkError, "this JDK's types of events cannot be read")) }
    },
    "isAvailable" => |_: &Mutator| true,
    "isProduct" => |_: &Mutator| true,
    "createJFR" => |thread: &mut Mutator, simulates_failure: bool| create(thread, simulates_failure),
    "destroyJFR" => |_: &Mutator| true,
    "abort" => |thread: &Mutator, message: Obj| abort(thread, message),

    "beginRecording" => |thread: &mut Mutator| begin(thread),
    "isRecording" => |_: &Mutator| IS_RECORDING.load(Relaxed),
    "endRecording" => |thread: &mut Mutator| output::end(thread, writers::notify),
    "setOutput" => |thread: &mut Mutator, path: Option<Handle>| {
        output::direct(thread, path.map(|path| text::to_rust(path.obj(thread)).into()), writers::notify);
        writers::forget_strings(thread)
    },
    "flush()" => |thread: &mut Mutator| output::flush(thread),
    "markChunkFinal" => |_: &Mutator| IS_CHUNK_FINAL.store(true, Relaxed),
    "shouldRotateDisk" => |_: &Mutator| IS_CHUNK_FULL.load(Relaxed),
    "getChunkStartNanos" => |_: &Mutator| CHUNK_START_NANOS.load(Relaxed) as i64,
    "storeMetadataDescriptor" => |_: &Mutator, bytes: Obj| {
        let metadata = &mut STORE.lock().metadata;
        *metadata = Metadata(metadata.0 + 1, bytes.to_vec().into());
    },

    "counterTime" => |_: &Mutator| store::ticks(Instant::now()) as i64,
    "nanosNow" => |_: &Mutator| output::now().nanos as i64,
    "getTicksFrequency" => |_: &Mutator| 1_000_000_000i64,
    "getTimeConversionFactor" => |_: &Mutator| 1.0f64,
    "getPid" => |thread: &mut Mutator<'s>| strings::new(thread, &std::process::id().to_string()),
    "hostTotalMemory" => |_: &Mutator| periodic::memory_figure("/proc/meminfo", "MemTotal"),
    "hostTotalSwapMemory" => |_: &Mutator| periodic::memory_figure("/proc/meminfo", "SwapTotal"),
    "isContainerized" => |_: &Mutator| (vm().options.machine.memory as i64) < periodic::memory_figure("/proc/meminfo", "MemTotal"),

    "setFileNotification" => |_: &Mutator, bytes: i64| LARGEST_CHUNK.store(bytes as u64, Relaxed),
    "setMemorySize" => |_: &Mutator, bytes: i64| MEMORY_SIZE.store(bytes as usize, Relaxed),
    "setStackDepth" => |_: &Mutator, depth: i32| STACK_DEPTH.store((depth.max(1) as usize).min(crate::sampler::DEEPEST), Relaxed),
    "setDumpPath" => |_: &Mutator, path: Option<Obj>| *DUMP_PATH.lock() = path.map(text::to_rust).unwrap_or_default(),
    "getDumpPath" => |thread: &mut Mutator<'s>| strings::new(thread, &{ DUMP_PATH.lock().clone() }),
    // These tune buffers that this recorder does not have, or what it would not do otherwise.
    "setGlobalBufferCount" => |_: &Mutator, _: i64| (),
    "setGlobalBufferSize" => |_: &Mutator, _: i64| (),
    "setThreadBufferSize" => |_: &Mutator, _: i64| (),
    "setSampleThreads" => |_: &Mutator, _: bool| (),
    "setForceInstrumentation" => |_: &Mutator, _: bool| (),
    "setRepositoryLocation" => |_: &Mutator, _: Option<Obj>| (),
    // These are for `jdk.OldObjectSample` and `jdk.DeprecatedInvocation`, which every configuration of the JDK's enables.
    "setCutoff" => |_: &Mutator, _: i64, _: i64| true,
    "setMiscellaneous" => |_: &Mutator, _: i64, _: i64| (),
    "emitOldObjectSamples" => |_: &Mutator, _: i64, _: bool, _: bool| (),
    "setMethodTraceFilters" => |thread: &mut Mutator, classes: Handle, _: Handle, _: Handle, _: Handle| match classes.length() {
        0 => Ok(None::<Handle>),
        _ => Err(raise!(thread, UnsupportedOperationException, "Peaberry does not record jdk.MethodTrace or jdk.MethodTiming")),
    },
    "drainStaleMethodTracerIds" => |_: &Mutator| None::<Obj>,

    "setEnabled" => |_: &Mutator, id: i64, is_on: bool| _ = change(id, |of| of.is_enabled.store(is_on, Relaxed)),
    "setStackTraceEnabled" => |_: &Mutator, id: i64, is_on: bool| _ = change(id, |of| of.wants_stack.store(is_on, Relaxed)),
    "setThreshold" => |_: &Mutator, id: i64, ticks: i64| change(id, |of| of.threshold.store(ticks.max(0) as u64, Relaxed)),
    "setThrottle" => |_: &Mutator, id: i64, samples: i64, milliseconds: i64| {
        change(id, |of| if of.name == "jdk.ObjectAllocationSample" { samples::throttle_allocation(samples, milliseconds) })
    },
    "setMethodSamplingPeriod" => |thread: &mut Mutator, id: i64, milliseconds: i64| {
        change(id, |of| samples::set_period(thread, of, Duration::from_millis(milliseconds.max(0) as u64)));
    },
    "setCPUPeriod" => |thread: &mut Mutator, nanoseconds: i64| sample_processor(thread, nanoseconds as f64 / 1e9),
    "setCPURate" => |thread: &mut Mutator, rate: f64| sample_processor(thread, vm().processors() as f64 / rate),
    "emitEvent" => |thread: &mut Mutator, id: i64, _: i64, _: i64| {
        schema::numbered(id).is_some_and(|of| of.is_on() && periodic::emit(thread, of))
    },
    "emitDataLoss" => |thread: &Mutator, bytes: i64| {
        enabled!("DataLoss").into_iter().for_each(|of| store::record(of, Some(thread), fields![amount: bytes, total: bytes]))
    },

    "getAllEventClasses" => |thread: &mut Mutator<'s>| event_classes::all(thread),
    "getUnloadedEventClassCount" => |_: &Mutator| events::UNLOADED_EVENT_CLASSES.load(Relaxed) as i64,
    "getTypeId(Ljava/lang/Class;" => |_: &Mutator, class: ClassRef| class_key(class) as i64,
    "getTypeId(Ljava/lang/String;" => |_: &Mutator, name: Obj| schema::named(&text::to_rust(name)).map_or(-1, |of| of.id as i64),
    "getAllowedToDoEventRetransforms" => |_: &Mutator| true,
    "retransformClasses" => |thread: &mut Mutator, classes: Handle| event_classes::retransform(thread, classes),
    "isInstrumented" => |_: &Mutator, class: ClassRef| event_classes::is_instrumented(class),
    "isExcluded(Ljava/lang/Class;" => |_: &Mutator, _: Obj| false,
    "getConfiguration" => |thread: &mut Mutator<'s>, class: ClassRef| event_classes::configuration(thread, class),
    "getHandler" => |thread: &mut Mutator<'s>, class: ClassRef| event_classes::configuration(thread, class),
    "setConfiguration" => |thread: &Mutator, class: ClassRef, it: Option<Obj>| event_classes::set_configuration(thread, class, it),
    "setHandler" => |thread: &Mutator, class: ClassRef, it: Option<Obj>| event_classes::set_configuration(thread, class, it),

    "getEventWriter" => |thread: &'s Mutator| writers::current(thread),
    "newEventWriter" => |thread: &mut Mutator<'s>| writers::make(thread),
    "commit" => |_: &Mutator, end: i64| writers::commit(end),
    "flush(L" => |thread: &mut Mutator, writer: Handle, begun: i32, wanted: i32| writers::make_room(thread, writer, begun, wanted),
    "flush(L" => |thread: &mut Mutator, writer: Handle, begun: i32, wanted: i32| (writers::make_room(thread, writer, begun, wanted), false).1,
    "getClassId" => |_: &Mutator, class: ClassRef| key_of(class.into()),
    "getThreadId" => |_: &Mutator, object: Obj| key_of(Value::Thread(object)),
    "getStackTraceId" => |thread: &Mutator, skipped: i32| stack_key(thread, skipped, -1),
    "getStackTraceId" => |thread: &Mutator, skipped: i32, filter: i64| stack_key(thread, skipped, filter),
    "registerStackFilter" => |_: &Mutator, classes: Obj, methods: Obj| add_filter(classes, methods),
    "unregisterStackFilter" => |_: &Mutator, id: i64| FILTERS.lock().get_mut(id as usize).into_iter().for_each(|it| *it = Default::default()),
    "addStringConstant" => |_: &Mutator, key: i64, string: Obj| (string_pool::add_constant(key, string), true).1,
    "exclude" => |_: &Mutator, object: Obj| set_excluded(object, true),
    "include" => |_: &Mutator, object: Obj| set_excluded(object, false),
    "isExcluded(Ljava/lang/Thread;" => |_: &Mutator, object: Obj| STORE.lock().excluded.contains(&java_thread::id(object)),

    "subscribeLogLevel" => |_: &Mutator, tag: Obj, _: i32| LOG_LEVEL.set(tag, WARNING),
    "log" => |_: &Mutator, _: i32, _: i32, message: Option<Obj>| warn(&message.map(text::to_rust).unwrap_or_default()),
    "uncaughtException" => |_: &Mutator, _: Option<Obj>, thrown: Obj| warn(&exception::summary(thrown)),
}

fn warn(message: &str) {
    complain!("peaberry: warning: flight recorder: {message}");
}

fn abort(_: &Mutator, message: Obj) {
    crate::diagnostics::crash::report(format_args!("flight recorder: {}", text::to_rust(message)), None)
}

fn create(thread: &mut Mutator, simulates_failure: bool) -> Throws<bool> {
    static CREATED: Once = Once::new();
    if simulates_failure {
        throw!(thread, IllegalStateException, "Unable to start Jfr");
    }
    CREATED.call_once(|| events::follow(thread));
    Ok(true)
}

fn begin(thread: &mut Mutator) -> Throws<()> {
    // A security manager may let the program record but not declare events.
    if let Err(thrown) = degraded::declare(thread) {
        warn(&format!("peaberry.CallSiteDegraded is not recorded: {}", exception::caught(thread, thrown)));
    }
    output::begin(thread, writers::notify);
    writers::forget_strings(thread)
}

fn change(id: i64, change: impl FnOnce(&'static Type)) -> bool {
    schema::numbered(id).map(change).is_some()
}

fn sample_processor(thread: &mut Mutator, seconds: f64) {
    let period = Duration::try_from_secs_f64(seconds).unwrap_or_default();
    schema::named("jdk.CPUTimeSample").into_iter().for_each(|of| samples::set_period(thread, of, period));
}

fn key_of(value: Value) -> i64 {
    STORE.lock().constants.key("", value) as i64
}

fn stack_key(thread: &Mutator, skipped: i32, filter: i64) -> i64 {
    let filter = usize::try_from(filter).ok().and_then(|id| FILTERS.lock().get(id).cloned());
    let is_left_off = |it: &SampledFrame| {
        let (method, mut entries) = (it.frame.method, filter.iter().flat_map(|filter| filter.iter()));
        entries.any(|(class, name)| {
            **method.holder().name == *class.0 && name.as_ref().is_none_or(|name| **method.name() == *name.0)
        })
    };
    let (frames, is_truncated) = store::stack(sample::frames_of(thread).skip(skipped as usize).skip_while(is_left_off));
    key_of(Value::Stack(&frames, is_truncated))
}

fn add_filter(classes: Obj, methods: Obj) -> i64 {
    let entry = |nth| Some((text::to_internal_name(classes.element(nth)?), methods.element(nth).map(text::to_mutf8)));
    let mut filters = FILTERS.lock();
    filters.push(Vec::from_iter((0..classes.length().min(methods.length())).filter_map(entry)).into());
    filters.len() as i64 - 1
}

fn set_excluded(object: Obj, is_excluded: bool) {
    let (excluded, id) = (&mut STORE.lock().excluded, java_thread::id(object));
    if if is_excluded { excluded.insert(id) } else { excluded.remove(&id) } {
        EPOCH.fetch_add(1, Relaxed);
    }
}
