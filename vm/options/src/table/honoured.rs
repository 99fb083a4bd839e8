//! The options that do what they say. A row is all that there is to one: its spellings, its line in the manual, its
//! effect, the settings that it `keeps` with their defaults, and the flags under HotSpot's names that it `shows`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use super::effects::{INSTRUCTIONS, compile_command, compile_command_file, limit_vectors, stack_size, switch_pass};
use super::{Row, Treatment};
use crate::FlagValue::{
    Number, Size, Switch, Text, {self},
};
use crate::machine::has_fused_multiply_add;
use crate::parser::split_path;
use crate::settings::{MAX_CODE_CACHE_SIZE, NATIVE_RESERVE};
use crate::text::Text as _;
use crate::{
    Agent, Assertions, CompileCommands, ExecutionMode, InlineCaches, Intrinsics, Log, Machine, Stream, Verification,
};

options! {
    // What no single option sets.
    keeps {
        /// For `RuntimeMXBean.getInputArguments`.
        input_arguments: Vec<OsString> = Vec::new(),
        /// Lines for standard error at start-up.
        notices: Vec<String> = Vec::new(),
        /// Lines for standard output at start-up.
        announcements: Vec<String> = Vec::new(),
        /// Why `java.home` is the JDK itself, whose commands run on HotSpot, if it is.
        homelessness: Option<String> = None,
        machine: Machine = Machine { memory: 1 << 30, address_space: None, processors: 1, groups: Default::default() },
    }

    // Memory, modules and the process.
    "-D<key=value>", "Sets a system property.", |p, a| p.define(a.value),
        keeps {
            /// All that `JVM_GetProperties` returns: the VM's own (`java.home`, `java.vm.*`, the library and class paths),
            /// then those from options. Each key is there once. The bytes are in the platform's encoding.
            properties: Vec<(OsString, OsString)> = Vec::new(),
        };
    "VMOptionsFile=<file>", "Stands for the options in the file.",
        |_, a| Err(a.invalid("no options file inside an options file"))?;
    "±IgnoreUnrecognizedVMOptions", "Passes over unknown options, wherever it stands. Refused options stay refused.",
        |_, _| {};

    "-Xmx<size> -mx<size> MaxHeapSize=<size>", "The largest heap, from 2m to 256g. The default is a quarter of memory, up to 30g.",
        |p, a| p.heap.max = Some(a.size()?),
        keeps {
            /// A multiple of 64 KiB.
            max_heap_size: usize = 256 << 20,
        },
        shows { "MaxHeapSize" => |o| Size(o.max_heap_size) };
    "-Xms<size> -ms<size> InitialHeapSize=<size> MinHeapSize=<size>", "The initial heap.",
        |p, a| p.heap.initial = Some(a.size()?),
        keeps {
            /// At most `max_heap_size`. None leaves it to the collector.
            initial_heap_size: Option<usize> = None,
        },
        shows { "InitialHeapSize" => |o| Size(o.initial_heap_size.unwrap_or(0)) };
    "-Xmn<size> MaxNewSize=<size>", "The young generation, up to half of the heap.",
        |p, a| p.heap.nursery = Some(a.size()?),
        keeps {
            /// At most half of `max_heap_size`. None leaves it to the collector.
            nursery_size: Option<usize> = None,
        },
        shows { "MaxNewSize" => |o| Size(o.nursery_size.unwrap_or(0)) };
    "SoftMaxHeapSize=<size>", "The heap stays below this unless live data needs more.",
        |p, a| p.options.soft_max_heap_size = Some(a.size()?).filter(|&size| size > 0),
        keeps { soft_max_heap_size: Option<usize> = None },
        shows { "SoftMaxHeapSize" => |o| Size(o.soft_max_heap_size.unwrap_or(o.max_heap_size)) };
    "ObjectAlignmentInBytes=<n>", "8, 16, 32 or 64. A heap of more than 30g [raises it](memory.md#large-heaps).",
        |p, a| p.options.object_alignment = a.number(8..=256usize, "a number from 8 to 256")?.next_power_of_two().min(64),
        keeps { object_alignment: usize = 8 },
        shows { "ObjectAlignmentInBytes" => |o| Number(o.object_alignment as i64) };
    "MaxGCPauseMillis=<ms>", "The [pause goal](memory.md#minor-collections), by which eden is sized. The default is 10.",
        |p, a| p.options.pause_goal_milliseconds = Some(a.number(1.., "a positive number")?),
        keeps { pause_goal_milliseconds: Option<u64> = None },
        shows { "MaxGCPauseMillis" => |o| Number(o.pause_goal_milliseconds.unwrap_or(10) as i64) };
    "ParallelGCThreads=<n>", "The threads that work in a pause. The default is one for each processor up to 8, and 5 for each 8 more.",
        |p, a| p.options.parallel_gc_threads = Some(a.number(..=1024, "a number up to 1024")?).filter(|&n| n > 0),
        keeps {
            /// See [`Self::gc_threads`].
            parallel_gc_threads: Option<usize> = None,
        },
        shows { "ParallelGCThreads" => |o| Number(o.gc_threads().0 as i64) };
    "ConcGCThreads=<n>", "The threads that mark and sweep while the program runs. The default is a quarter of the above.",
        |p, a| p.options.concurrent_gc_threads = Some(a.number(..=1024, "a number up to 1024")?).filter(|&n| n > 0),
        keeps { concurrent_gc_threads: Option<usize> = None },
        shows { "ConcGCThreads" => |o| Number(o.gc_threads().1 as i64) };
    "MaxRAM=<size>",  "The memory that the percentages refer to. The default is physical memory or the cgroup limit.",
        |p, a| p.heap.memory = Some(a.size()?);
    "MaxRAMPercentage=<percent>", "The largest heap, if `-Xmx` is absent.",
        |p, a| p.heap.max_percentage = a.percentage()?;
    "MinRAMPercentage=<percent>", "The largest heap where this gives less than 128m. The default is 50.",
        |p, a| p.heap.min_percentage = a.percentage()?;
    "InitialRAMPercentage=<percent>", "The initial heap, if `-Xms` is absent.",
        |p, a| p.heap.initial_percentage = Some(a.percentage()?);
    "MaxRAMFraction=<n>", "`MaxRAMPercentage` of 100/n.", |p, a| p.heap.max_percentage = a.fraction()?;
    "MinRAMFraction=<n>", "`MinRAMPercentage` of 100/n.", |p, a| p.heap.min_percentage = a.fraction()?;
    "InitialRAMFraction=<n>", "`InitialRAMPercentage` of 100/n.",
        |p, a| p.heap.initial_percentage = Some(a.fraction()?);
    "ErgoHeapSizeLimit=<size>", "A limit on the largest heap, if `-Xmx` is absent.",
        |p, a| p.heap.default_limit = Some(a.size()?).filter(|&size| size > 0);
    "±AlwaysPreTouch", "Takes the initial heap from the system at the start, and keeps it.",
        |p, a| p.options.pretouch = a.on,
        keeps { pretouch: bool = false },
        shows { "AlwaysPreTouch" => |o| Switch(o.pretouch) };
    "±UseTransparentHugePages", "Asks for huge pages for the heap and the classes. On by default.",
        |p, a| p.options.huge_pages = a.on,
        keeps { huge_pages: bool = true },
        shows { "UseTransparentHugePages" => |o| Switch(o.huge_pages) };
    "SoftRefLRUPolicyMSPerMB=<ms>",
        "How long the collector keeps an unused soft reference, for each free megabyte. The default is 1000.",
        |p, a| p.options.soft_reference_milliseconds = a.number(.., "a whole number")?,
        keeps {
            /// For each free megabyte.
            soft_reference_milliseconds: u32 = 1000,
        },
        shows { "SoftRefLRUPolicyMSPerMB" => |o| Number(o.soft_reference_milliseconds.into()) };
    "MaxMetaspaceSize=<size>", "The limit on memory for classes. They never get more than 480m of class space.",
        |p, a| p.options.max_metaspace_size = a.size()?,
        keeps { max_metaspace_size: usize = usize::MAX },
        shows { "MaxMetaspaceSize" => |o| Size(o.max_metaspace_size) };
    "±EnableContended", "Pads what is marked `@Contended`. On by default.", |p, a| p.options.contended = a.on,
        keeps { contended: bool = true },
        shows { "EnableContended" => |o| Switch(o.contended) };
    "±RestrictContended", "Does so only in the JDK's classes. On by default.", |p, a| p.options.restrict_contended = a.on,
        keeps { restrict_contended: bool = true },
        shows { "RestrictContended" => |o| Switch(o.restrict_contended) };
    "ContendedPaddingWidth=<bytes>", "That padding. The default is 128.",
        |p, a| p.options.contended_padding = a.number(0..=8192u32, "a number from 0 to 8192")?.next_multiple_of(8),
        keeps { contended_padding: u32 = 128 },
        shows { "ContendedPaddingWidth" => |o| Number(o.contended_padding.into()) };
    "hashCode=<n>", "Identity hashes: all 1 with 2, counted with 3, and otherwise random.",
        |p, a| p.options.hash_code = a.number(.., "a small whole number")?,
        keeps {
            /// The number that `-XX:hashCode` gives a way of choosing identity hashes.
            hash_code: u8 = 5,
        };
    "StackShadowPages=<n>", "The stack that C code can count on, in units of 4k. It is never below 256k.",
        |p, a| p.options.native_reserve = (a.number::<usize>(..=1 << 16, "a number of pages")? << 12).max(NATIVE_RESERVE),
        keeps { native_reserve: usize = NATIVE_RESERVE };
    "-Xss<size> -ss<size>", "The stack of a Java thread, from 128k to 1g.", |p, a| stack_size(p, a, 1)?,
        keeps {
            /// For a Java thread that does not ask for a size, the main thread included.
            stack_size: usize = if cfg!(target_arch = "aarch64") { 2 << 20 } else { 1 << 20 },
        };
    "ThreadStackSize=<KiB>", "`-Xss` in KiB.", |p, a| stack_size(p, a, 1024)?,
        shows { "ThreadStackSize" => |o| Number(o.stack_size as i64 >> 10) };
    "MaxDirectMemorySize=<size>", "The limit on direct buffers. The default is the largest heap.",
        |p, a| p.options.max_direct_memory_size = Some(a.size()?),
        keeps {
            /// The class library enforces this, told by a system property.
            max_direct_memory_size: Option<usize> = None,
        },
        shows { "MaxDirectMemorySize" => |o| Size(o.max_direct_memory_size.unwrap_or(0)) };
    "-Xmaxjitcodesize<size> ReservedCodeCacheSize=<size>", "The limit on compiled code. The default, and the most, is 240m.",
        |p, a| p.options.code_cache_size = a.size()?.min(MAX_CODE_CACHE_SIZE),
        keeps { code_cache_size: usize = MAX_CODE_CACHE_SIZE },
        shows { "ReservedCodeCacheSize" => |o| Size(o.code_cache_size) };
    "ActiveProcessorCount=<n>", "The processors to use and report. The default follows affinity and the cgroup quota.",
        |p, a| p.options.processor_count = usize::try_from(a.number::<i32>(.., "a whole number")?).ok().filter(|&n| n > 0),
        keeps {
            /// Stands in for the machine's processors.
            processor_count: Option<usize> = None,
        },
        shows { "ActiveProcessorCount" => |o| Number(o.processor_count.map_or(-1, |count| count as i64)) };
    "±UseContainerSupport", "Reads cgroup limits. On by default.", |p, a| p.options.use_container_support = a.on,
        keeps {
            /// For `JVM_IsUseContainerSupport`.
            use_container_support: bool = true,
        },
        shows { "UseContainerSupport" => |o| Switch(o.use_container_support) };
    "±ExitOnOutOfMemoryError", "Exits with 3 at the first `OutOfMemoryError`.",
        |p, a| p.options.exit_on_out_of_memory_error = a.on,
        keeps { exit_on_out_of_memory_error: bool = false },
        shows { "ExitOnOutOfMemoryError" => |o| Switch(o.exit_on_out_of_memory_error) };
    "±CrashOnOutOfMemoryError", "Aborts there, with a crash report.", |p, a| p.options.crash_on_out_of_memory_error = a.on,
        keeps { crash_on_out_of_memory_error: bool = false },
        shows { "CrashOnOutOfMemoryError" => |o| Switch(o.crash_on_out_of_memory_error) };
    "±DisableExplicitGC", "Makes `System.gc()` do nothing.", |p, a| p.options.disable_explicit_gc = a.on,
        keeps { disable_explicit_gc: bool = false },
        shows { "DisableExplicitGC" => |o| Switch(o.disable_explicit_gc) };
    "±ExplicitGCInvokesConcurrent", "Makes `System.gc()` wait for a concurrent cycle instead of stopping the program.",
        |p, a| p.options.explicit_gc_is_concurrent = a.on,
        keeps { explicit_gc_is_concurrent: bool = false },
        shows { "ExplicitGCInvokesConcurrent" => |o| Switch(o.explicit_gc_is_concurrent) };
    "±ClassUnloading",  "Frees classes with their loader. On by default.", |p, a| p.options.class_unloading = a.on,
        keeps { class_unloading: bool = true },
        shows { "ClassUnloading" => |o| Switch(o.class_unloading) };
    "-Xnoclassgc -noclassgc", "`-XX:-ClassUnloading`.", |p, _| p.options.class_unloading = false;
    "--finalization=<state>", "`enabled` or `disabled`.",
        |p, a| p.options.finalization = a.one_of(&["enabled", "disabled"])? == "enabled",
        keeps {
            /// For `JVM_IsFinalizationEnabled`.
            finalization: bool = true,
        };
    "AutoBoxCacheMax=<n>", "The largest cached `Integer`.",
        |p, a| p.options.set_property("java.lang.Integer.IntegerCache.high", a.size()?.to_string());

    "--module-path=<path>", "Where modules are found.", |p, a| p.options.set_property("jdk.module.path", a.value);
    "--upgrade-module-path=<path>", "Replacements for upgradeable modules.",
        |p, a| p.options.set_property("jdk.module.upgrade.path", a.value);
    "--limit-modules=<modules>", "Limits the observable modules.",
        |p, a| p.options.set_property("jdk.module.limitmods", a.value);
    "--add-modules=<modules>", "More root modules.", |p, a| p.add_module_property("addmods", a.value);
    "--add-reads=<module=targets>", "Lets a module read others.", |p, a| p.add_module_property("addreads", a.value);
    "--add-exports=<module/package=targets>", "Exports a package.", |p, a| p.add_module_property("addexports", a.value);
    "--add-opens=<module/package=targets>", "Opens a package.", |p, a| p.add_module_property("addopens", a.value);
    "--patch-module=<module=path>", "Overrides or adds to a module's classes.", |p, a| p.patch_module(a)?,
        keeps {
            /// `--patch-module`: each module's directories and jars. The VM searches these for the bootstrap loader's modules.
            patched_modules: Vec<(String, Vec<PathBuf>)> = Vec::new(),
        };
    "--enable-native-access=<modules>", "Allows restricted methods.",
        |p, a| p.add_module_property("enable.native.access", a.value);
    "--illegal-native-access=<action>", "`allow`, `warn` or `deny`, on JDK 25.",
        |p, a| p.options.set_property("jdk.module.illegal.native.access", a.value);
    "--sun-misc-unsafe-memory-access=<action>", "`allow`, `warn`, `debug` or `deny`, on JDK 25.",
        |p, a| p.options.set_property("sun.misc.unsafe.memory.access", a.one_of(&["allow", "warn", "debug", "deny"])?);
    "-Xbootclasspath/a:<path>", "Adds to the bootstrap loader's search path.",
        |p, a| p.options.boot_class_path.extend(split_path(a.value)),
        keeps {
            /// `-Xbootclasspath/a`: directories and jars.
            boot_class_path: Vec<PathBuf> = Vec::new(),
        };
    "-javaagent:<jar=options>", "Runs a Java agent before `main`.", |p, a| p.add_agent(("instrument".as_ref(), Some(a.value)), false),
        keeps { agents: Vec<Agent> = Vec::new() };
    "-agentlib:<name=options>", "Loads a [native agent](agents.md), such as `jdwp` for a debugger.",
        |p, a| p.add_agent(a.value.cut(b'='), false);
    "-agentpath:<file=options>", "The same, by its path.", |p, a| p.add_agent(a.value.cut(b'='), true);
    "-Xrun<name:options>", "The old form of `-agentlib`.", |p, a| p.add_agent(a.value.cut(b':'), false);
    "±EnableDynamicAgentLoading", "Lets tools load agents into the running VM. On by default, with a warning from JDK 21 on.",
        |p, a| p.options.dynamic_agent_loading = Some(a.on),
        keeps { dynamic_agent_loading: Option<bool> = None },
        shows { "EnableDynamicAgentLoading" => |o| Switch(o.dynamic_agent_loading != Some(false)) };
    "±AllowRedefinitionToAddDeleteMethods", "Lets a redefinition add and delete private methods that are static or final.",
        |p, a| p.options.redefinition_adds_methods = a.on,
        keeps { redefinition_adds_methods: bool = false },
        shows { "AllowRedefinitionToAddDeleteMethods" => |o| Switch(o.redefinition_adds_methods) };
    "--enable-preview", "Allows class files that use preview features.", |p, _| p.options.enable_preview = true,
        keeps { enable_preview: bool = false };

    "-ea -ea:<target> -enableassertions -enableassertions:<target>", "Enables assertions.",
        |p, a| p.options.assertions.add(a.text()?, true),
        keeps { assertions: Assertions = Assertions::default() };
    "-da -da:<target> -disableassertions -disableassertions:<target>", "Disables assertions.",
        |p, a| p.options.assertions.add(a.text()?, false);
    "-esa -enablesystemassertions", "Enables the JDK's assertions.", |p, _| p.options.assertions.system_default = true;
    "-dsa -disablesystemassertions", "Disables them.", |p, _| p.options.assertions.system_default = false;
    "-Xverify -Xverify:all -verify -Xfuture", "Verifies the JDK's classes too.",
        |p, _| p.options.verification = Verification::All,
        keeps { verification: Verification = Verification::Remote };
    "-Xverify:remote -verifyremote", "Verifies all but the JDK's classes. The default.",
        |p, _| p.options.verification = Verification::Remote;
    "-Xverify:none -noverify", "Verifies nothing.", |p, _| p.options.verification = Verification::None;
    "±BytecodeVerificationLocal", "On is `-Xverify:all`.",
        |p, a| p.options.verification = if a.on { Verification::All } else { p.options.verification.min(Verification::Remote) },
        shows { "BytecodeVerificationLocal" => |o| Switch(o.verification == Verification::All) };
    "±BytecodeVerificationRemote", "Off is `-Xverify:none`.",
        |p, a| p.options.verification = if a.on { p.options.verification.max(Verification::Remote) } else { Verification::None },
        shows { "BytecodeVerificationRemote" => |o| Switch(o.verification != Verification::None) };
    "±ShowCodeDetailsInExceptionMessages", "Says what was null in a `NullPointerException`. On by default.",
        |p, a| p.options.show_code_details_in_exception_messages = a.on,
        keeps { show_code_details_in_exception_messages: bool = true },
        shows { "ShowCodeDetailsInExceptionMessages" => |o| Switch(o.show_code_details_in_exception_messages) };
    "MaxJavaStackTraceDepth=<n>", "The frames kept in a stack trace; 0 keeps all. The default is 1024.",
        |p, a| p.options.max_java_stack_trace_depth = match a.number::<i32>(.., "a whole number")? {
            ..=0 => usize::MAX,
            depth => depth as usize,
        },
        keeps {
            /// `usize::MAX` for no limit, zero for no stack traces.
            max_java_stack_trace_depth: usize = 1024,
        },
        shows { "MaxJavaStackTraceDepth" => |o| Number(o.max_java_stack_trace_depth.try_into().unwrap_or(0)) };
    "±StackTraceInThrowable", "Records stack traces. On by default.", |p, a| p.stack_traces = a.on;
    "±AlwaysLockClassLoader", "Locks even a parallel-capable loader while it loads for the VM.",
        |p, a| p.options.always_lock_class_loader = a.on,
        keeps { always_lock_class_loader: bool = false };
    "-Xcheck:jni ±CheckJNICalls", "Checks the arguments and the order of calls to JNI functions.",
        |p, a| p.options.check_jni = a.on,
        keeps { check_jni: bool = false },
        shows { "CheckJNICalls" => |o| Switch(o.check_jni) };
    "MaxJNILocalCapacity=<n>", "The most that `EnsureLocalCapacity` grants; 0 for no limit. The default is 65536.",
        |p, a| p.options.max_jni_local_capacity = Some(a.number(.., "a whole number")?).filter(|&n| n > 0).unwrap_or(i32::MAX),
        keeps { max_jni_local_capacity: i32 = 1 << 16 };
    "±StartAttachListener", "Listens for `jcmd` and the like from the start, as with `-Xrs`.",
        |p, a| p.options.start_attach_listener = a.on,
        keeps { start_attach_listener: bool = false },
        shows { "StartAttachListener" => |o| Switch(o.start_attach_listener) };
    "±UsePerfData", "Lets `jps`, `jstat` and `jcmd -l` see the VM, through a file in `/tmp`. On by default.",
        |p, a| p.options.perf_data = a.on,
        keeps { perf_data: bool = true },
        shows { "UsePerfData" => |o| Switch(o.perf_data) };
    "±PerfDisableSharedMem", "`-XX:-UsePerfData`.", |p, a| p.options.perf_data &= !a.on;
    "±DisableAttachMechanism",  "Keeps `jcmd` and the like out.", |p, a| p.options.attach = !a.on,
        keeps {
            /// Whether `jcmd` and the like may attach.
            attach: bool = true,
        },
        shows { "DisableAttachMechanism" => |o| Switch(!o.attach) };
    "StartFlightRecording=<options>", "Starts a [flight recording](profilers.md), with the options of `JFR.start`.",
        |p, a| p.options.flight_recordings.push(a.text()?.into()),
        keeps { flight_recordings: Vec<String> = Vec::new() };
    "FlightRecorderOptions=<options>", "Sets up the flight recorder, with the options of `JFR.configure`.",
        |p, a| p.options.flight_recorder_options.push(a.text()?.into()),
        keeps { flight_recorder_options: Vec<String> = Vec::new() };
    "±ManagementServer", "Starts the JMX agent, as any `-Dcom.sun.management` property does.",
        |p, a| p.options.management_server = a.on,
        keeps {
            /// Start the JDK's JMX agent.
            management_server: bool = false,
        };
    "±MaxFDLimit", "Raises the limit on open files to the hard limit. On by default.",
        |p, a| p.options.max_fd_limit = a.on,
        keeps {
            /// Raise the limit on open files as far as is allowed.
            max_fd_limit: bool = true,
        };
    "-Xrs ±ReduceSignalUsage", "Leaves SIGHUP, SIGINT, SIGTERM and SIGQUIT alone.",
        |p, a| p.options.reduce_signal_usage = a.on,
        keeps {
            /// `-Xrs`: leave SIGHUP, SIGINT, SIGTERM and SIGQUIT alone.
            reduce_signal_usage: bool = false,
        },
        shows { "ReduceSignalUsage" => |o| Switch(o.reduce_signal_usage) };
    "±UseSignalChaining", "Passes signals that are not the VM's on to earlier handlers. On by default.",
        |p, a| p.options.signal_chaining = a.on,
        keeps { signal_chaining: bool = true };
    "±AllowUserSignalHandlers", "Leaves such handlers in place. They must call `JVM_handle_linux_signal` first.",
        |p, a| p.options.user_signal_handlers = a.on,
        keeps { user_signal_handlers: bool = false };

    // The tiers and dispatch.
    "-Xmixed", "Interprets first and compiles hot methods. The default.", |p, _| p.options.mode = ExecutionMode::Mixed,
        keeps { mode: ExecutionMode = ExecutionMode::Mixed };
    "-Xint", "Only interprets.", |p, _| p.options.mode = ExecutionMode::Interpreted;
    "-Xcomp", "Compiles each method before it first runs.", |p, _| p.options.mode = ExecutionMode::Compiled;
    "±UseCompiler", "Off is `-Xint`.", |p, a| if !a.on { p.options.mode = ExecutionMode::Interpreted },
        shows { "UseCompiler" => |o| Switch(o.mode != ExecutionMode::Interpreted) };
    "TieredStopAtLevel=<level>", "0 is `-Xint`. Levels 1 to 4 change nothing.",
        |p, a| if a.number(0..=4, "a level from 0 to 4")? == 0 { p.options.mode = ExecutionMode::Interpreted };
    "-Xbatch", "Waits for each compilation.", |p, _| p.options.batch_compilation = true,
        keeps {
            /// A thread that asks for a compilation waits for it. `-Xcomp` implies this.
            batch_compilation: bool = false,
        };
    "±BackgroundCompilation", "Off is `-Xbatch`.", |p, a| p.options.batch_compilation = !a.on,
        shows { "BackgroundCompilation" => |o| Switch(!o.batch_compilation) };
    "±TieredCompilation", "Compiles quickly first, and optimises what stays hot. On by default.",
        |p, a| p.options.tiered_compilation = a.on,
        keeps {
            /// Most methods are compiled quickly first, and optimised only if they stay hot.
            tiered_compilation: bool = true,
        },
        shows { "TieredCompilation" => |o| Switch(o.tiered_compilation) };
    "±Inline", "Inlines calls. On by default.", |p, a| p.options.inline = a.on,
        keeps { inline: bool = true },
        shows { "Inline" => |o| Switch(o.inline) };
    "±SpinClasses", "Links lambdas, concatenations, records and method handles without the JDK's generators. On by default.",
        |p, a| p.options.spins_classes = a.on,
        keeps { spins_classes: bool = true };
    "±UseOnStackReplacement", "Compiles running loops. On by default.", |p, a| p.options.on_stack_replacement = a.on,
        keeps { on_stack_replacement: bool = true },
        shows { "UseOnStackReplacement" => |o| Switch(o.on_stack_replacement) };
    "DisablePasses=<a,b>", "Turns off the named optimisation passes.",
        |p, a| p.options.disabled_passes.extend(a.text()?.split_terminator(',').map(String::from)),
        keeps { disabled_passes: Vec<String> = Vec::new() };
    "±DoEscapeAnalysis ±EliminateAllocations", "Off disables the pass `escape`.", |p, a| switch_pass(p, "escape", a.on),
        shows { "DoEscapeAnalysis" => |o| Switch(o.has_pass("escape")) };
    "±EliminateLocks", "Off disables `locks`.", |p, a| switch_pass(p, "locks", a.on);
    "±RangeCheckElimination ±UseLoopPredicate", "Off disables `range-checks`.", |p, a| switch_pass(p, "range-checks", a.on);
    "±UseSuperWord", "Off disables `vectorise`.", |p, a| switch_pass(p, "vectorise", a.on),
        shows { "UseSuperWord" => |o| Switch(o.has_pass("vectorise")) };
    "LoopUnrollLimit=<n> LoopMaxUnroll=<n>", "0 or 1 disables `unroll`.",
        |p, a| switch_pass(p, "unroll", a.number::<u32>(.., "a whole number")? > 1);
    "CompileCommand=<command,pattern>",
        "`exclude`, `compileonly`, `dontinline`, `inline` and `quiet`, with HotSpot's patterns. A `blackhole` is a \
         call that is not inlined. Commands that tune or trace HotSpot's compilers have no effect.",
        |p, a| compile_command(p, a.text()?),
        keeps { compile_commands: CompileCommands = CompileCommands::default() };
    "CompileCommandFile=<file>", "Such commands, one on each line.", |p, a| compile_command_file(p, a)?;
    "CompileOnly=<patterns>", "`compileonly` for each.", |p, a| p.options.compile_commands.add_compile_only(a.text()?);
    "DisableIntrinsic=<a,b>", "Runs the library's own code for intrinsics with HotSpot's names, such as `_dsin`.",
        |p, a| a.text()?.split(',').for_each(|name| p.options.intrinsics.switch(name, false)),
        keeps { intrinsics: Intrinsics = Intrinsics::default() };
    "ControlIntrinsic=<-a,+b>", "The same for those with a minus.", |p, a| p.options.intrinsics.control(a.text()?);
    "±UseSHA", "Off disables the intrinsics of SHA-1 and SHA-2.",
        |p, a| for name in ["_sha_implCompress", "_sha2_implCompress", "_sha5_implCompress"] {
            p.options.intrinsics.switch(name, a.on);
        };
    "±UseVectorizedMismatchIntrinsic", "Off disables `_vectorizedMismatch`.",
        |p, a| p.options.intrinsics.switch("_vectorizedMismatch", a.on);
    "UseAVX=<level> UseSSE=<level>",
        "The highest level for compiled code and the VM's own loops. Libraries, such as C's, choose for themselves.",
        |p, a| limit_vectors(p, a)?,
        keeps {
            /// Features of the processor, by Cranelift's names.
            avoided_features: Vec<&'static str> = Vec::new(),
        };
    "±UseBMI1Instructions ±UseBMI2Instructions ±UseCountLeadingZerosInstruction ±UseCountTrailingZerosInstruction
     ±UsePopCountInstruction ±UseFMA ±UseLSE", "Off keeps those instructions out of compiled code.",
        |p, a| p.options.avoided_features.extend(INSTRUCTIONS.iter().filter(|it| a.is(it.0) && !a.on).map(|it| it.1)),
        shows { "UseFMA" => |o| Switch(has_fused_multiply_add() && !o.avoided_features.contains(&"fma")) };

    "±UseInlineCaches", "Off is `-XX:InlineCaches=off`.", |p, a| if !a.on { p.options.inline_caches = InlineCaches::Off },
        keeps { inline_caches: InlineCaches = InlineCaches::Monomorphic },
        shows { "UseInlineCaches" => |o| Switch(o.inline_caches != InlineCaches::Off) };
    "InlineCaches=<policy>",
        "`off`; `mono`, the default, which turns megamorphic on a second class; or `poly`, which does on a fifth.",
        |p, a| p.options.inline_caches = match a.one_of(&InlineCaches::NAMES)? {
            "off" => InlineCaches::Off,
            "mono" => InlineCaches::Monomorphic,
            _ => InlineCaches::Polymorphic,
        };
    "ItableLookup=<method>", "`hash`, the default, finds an interface in constant time; `scan` tries each in turn.",
        |p, a| p.options.scan_itables = a.one_of(&["scan", "hash"])? == "scan",
        keeps { scan_itables: bool = false };
    "DispatchProfile=<file>",
        "Counts the calls and receivers of every call site, and writes them at exit. `%p` is the process id.",
        |p, a| p.options.dispatch_profile = Some(a.file()?),
        keeps { dispatch_profile: Option<PathBuf> = None };
    "TimeProfile=<file>", "Samples where the time goes, and writes that at exit. `%p` is the process id.",
        |p, a| p.options.time_profile = Some(a.file()?),
        keeps { time_profile: Option<PathBuf> = None };
    "SampleInterval=<microseconds>", "The time between the samples of those two profiles. By default it grows from 1000 to 10000 as a run goes on.",
        |p, a| p.options.sample_interval = Some(Duration::from_micros(a.number(50..=1_000_000, "from 50 to 1000000")?)),
        keeps { sample_interval: Option<Duration> = None };
    "TraceFile=<file>", "Logs the methods of `TraceMethods`, or else every compilation, as lines of JSON.",
        |p, a| p.options.trace_file = Some(a.file()?),
        keeps { trace_file: Option<PathBuf> = None };
    "TraceMethods=<a,b>", "Methods as `Class.name`, with or without the package; `*` matches anything.",
        |p, a| p.options.trace_methods.extend(a.text()?.split_terminator(',').map(|name| name.replace("::", "."))),
        keeps {
            /// See [`Self::traces`].
            trace_methods: Vec<String> = Vec::new(),
        };
    "TraceSteps=<n>", "How many instructions of each method the trace shows. The default is 60.",
        |p, a| p.options.trace_steps = a.number(.., "a whole number")?,
        keeps {
            /// For each method.
            trace_steps: usize = 60,
        };
    "ExplainFile=<file>", "Writes the dispatch tables of `ExplainClass` at exit.",
        |p, a| p.options.explain_file = Some(a.file()?),
        keeps { explain_file: Option<PathBuf> = None };
    "ExplainClass=<class>", "The class to explain.", |p, a| p.options.explain_class = a.text()?.into(),
        keeps { explain_class: String = "java.lang.Object".into() };
    "ExplainCall=<method>", "Also explains a call of `Class.name` on it, or those made at `Class.name:line`.",
        |p, a| p.options.explain_calls.push(a.text()?.replace("::", ".")),
        keeps { explain_calls: Vec<String> = Vec::new() };
    "ExplainCaller=<class>", "The class whose access to the methods of `ExplainCall` is checked.",
        |p, a| p.options.explain_caller = Some(a.text()?.into()),
        keeps { explain_caller: Option<String> = None };

    // Logs, dumps and crash reports.
    "ErrorFile=<file>", "Where a crash is reported; `%p` is the process id. The default is `peaberry_err_pid%p.log`.",
        |p, a| p.options.error_file = Some(a.text()?.into()),
        keeps {
            /// `-XX:ErrorFile`, with its `%p` still in it.
            error_file: Option<String> = None,
        },
        shows { "ErrorFile" => |o| Text(o.error_file.clone().unwrap_or_default()) };
    "±ErrorFileToStderr ±ErrorFileToStdout", "Reports it there instead.",
        |p, a| p.options.error_stream = a.on.then(|| if a.is("ErrorFileToStderr") { Stream::Stderr } else { Stream::Stdout }),
        keeps {
            /// Takes the place of `error_file`.
            error_stream: Option<Stream> = None,
        },
        shows { "ErrorFileToStderr" => |o| Switch(o.error_stream == Some(Stream::Stderr)) };
    "±SuppressFatalErrorMessage", "Does not report it.", |p, a| p.options.suppress_error_report = a.on,
        keeps { suppress_error_report: bool = false };
    "±CreateCoredumpOnCrash", "Ends with SIGABRT after a crash. On by default; off exits with 1.",
        |p, a| p.options.create_coredump = a.on,
        keeps { create_coredump: bool = true },
        shows { "CreateCoredumpOnCrash" => |o| Switch(o.create_coredump) };
    "OnError=<command> OnOutOfMemoryError=<command>",
        "Runs a shell command after a crash, or at the first `OutOfMemoryError`; `%p` is the process id.",
        |p, a| match a.is("OnError") {
            true => p.options.on_error.push(a.text()?.into()),
            false => p.options.on_out_of_memory_error.push(a.text()?.into()),
        },
        keeps {
            /// Shell commands. These and `heap_dump_path` may have a `%p` too.
            on_error: Vec<String> = Vec::new(),
            on_out_of_memory_error: Vec<String> = Vec::new(),
        },
        shows {
            "OnError" => |o| Text(o.on_error.join(";")),
            "OnOutOfMemoryError" => |o| Text(o.on_out_of_memory_error.join(";")),
        };
    "±HeapDumpOnOutOfMemoryError", "Writes an HPROF file at the first `OutOfMemoryError`.",
        |p, a| p.options.heap_dump_on_out_of_memory_error = a.on,
        keeps { heap_dump_on_out_of_memory_error: bool = false },
        shows { "HeapDumpOnOutOfMemoryError" => |o| Switch(o.heap_dump_on_out_of_memory_error) };
    "HeapDumpPath=<path>", "That file, or its directory. The default is `java_pid%p.hprof`.",
        |p, a| p.options.heap_dump_path = Some(a.text()?.into()),
        keeps { heap_dump_path: Option<String> = None },
        shows { "HeapDumpPath" => |o| Text(o.heap_dump_path.clone().unwrap_or_default()) };
    "HeapDumpGzipLevel=<level>", "Compresses that file, from 1 to 9, and adds `.gz` to its default name.",
        |p, a| p.options.heap_dump_gzip_level = a.number(0..=9, "a level from 0 to 9")?,
        keeps {
            /// Zero for none.
            heap_dump_gzip_level: u32 = 0,
        },
        shows { "HeapDumpGzipLevel" => |o| Number(o.heap_dump_gzip_level.into()) };
    "±PrintClassHistogram", "Adds a histogram of the heap to the thread dump on SIGQUIT.",
        |p, a| p.options.print_class_histogram = a.on,
        keeps { print_class_histogram: bool = false };
    "±ShowHiddenFrames", "Shows the frames of lambdas and method handles in stack traces.",
        |p, a| p.options.show_hidden_frames = a.on,
        keeps { show_hidden_frames: bool = false };
    "DumpLoadedClassList=<file>", "Lists the classes that the JDK's own loaders define.",
        |p, a| p.options.class_list = Some(a.text()?.into()),
        keeps {
            /// These two may have a `%p`.
            class_list: Option<String> = None,
        };
    "-Xshare:off", "Neither reads nor writes [the cache](cache.md).", |p, _| p.options.uses_cache = Some(false),
        keeps {
            /// `None` leaves it to whether the compiler is being watched.
            uses_cache: Option<bool> = None,
        };
    "-Xshare:auto -Xshare:on", "Uses the cache even with `-Xbatch`, `-Xcomp` or `PrintCompilation`.",
        |p, _| p.options.uses_cache = Some(true);
    "±UseSharedSpaces", "`-Xshare:auto` or `-Xshare:off`.", |p, a| p.options.uses_cache = Some(a.on);
    "AOTMode=<mode>", "`off`, `auto` and `on` are as for `-Xshare`. `record` and `create` are refused.",
        |p, a| p.options.uses_cache = Some(a.one_of(&["off", "auto", "on"])? != "off");
    "CacheDirectory=<folder>", "Keeps the cache there. A folder that cannot be written is only read.",
        |p, a| p.options.cache_folder = Some(a.value.into()),
        keeps { cache_folder: Option<PathBuf> = None };
    "±VerifyCache", "Compiles and verifies again what the cache has, and ends the VM if that differs. It has a file of its own.",
        |p, a| p.options.verifies_cache = a.on,
        keeps { verifies_cache: bool = false };
    "SharedArchiveFile=<file> AOTCache=<file>", "Reads that file as the cache, or the usual one if it does not fit.",
        |p, a| p.options.cache_input = Some(a.value.into()),
        keeps { cache_input: Option<PathBuf> = None };
    "ArchiveClassesAtExit=<file> AOTCacheOutput=<file>", "Keeps the cache in that file, which is replaced if it does not fit.",
        |p, a| p.options.cache_output = Some(a.value.into()),
        keeps { cache_output: Option<PathBuf> = None };
    "±AutoCreateSharedArchive", "Does that with the `SharedArchiveFile`.", |p, a| p.options.writes_cache_input = a.on,
        keeps { writes_cache_input: bool = false };

    "±PrintFlagsFinal ±PrintFlagsRanges", "Lists the settings that have one of HotSpot's names, in HotSpot's form.",
        |p, a| p.print_flags = a.on;
    "±PrintFlagsInitial", "Lists their defaults, and exits.", |p, a| p.options.print_default_flags = a.on,
        keeps {
            /// `-XX:+PrintFlagsInitial`
            print_default_flags: bool = false,
        };
    "±PrintCommandLineFlags", "Prints those that options or the machine have decided.",
        |p, a| p.print_command_line_flags = a.on;
    "±PrintVMOptions", "Echoes each `-XX` option.", |p, a| p.print_options = a.on;
    "±PrintWarnings", "Warns of options that are ignored. On by default.", |p, a| p.print_warnings = a.on;
    "±DisplayVMOutput", "Shows what the VM itself prints, such as thread dumps. On by default.",
        |p, a| p.options.display_output = a.on,
        keeps { display_output: bool = true };
    "±DisplayVMOutputToStderr ±DisplayVMOutputToStdout", "Sends all of that to one stream.",
        |p, a| p.options.output_stream =
            a.on.then(|| if a.is("DisplayVMOutputToStderr") { Stream::Stderr } else { Stream::Stdout }),
        keeps { output_stream: Option<Stream> = None };
    "±LogVMOutput", "Copies it to a file, as plain text.", |p, a| p.options.log_output = a.on,
        keeps { log_output: bool = false };
    "LogFile=<file>", "That file; `%p` is the process id. The default is `peaberry_pid%p.log`.",
        |p, a| p.options.log_file = a.text()?.into(),
        keeps { log_file: String = "peaberry_pid%p.log".into() };

    "-Xlog -Xlog:<tags:output:decorators:options>",
        "Logs `gc`, `gc+start`, `gc+heap`, `gc+stats`, `class+load`, `class+unload`, `cds` and `jfr+startup` at level `info`, with HotSpot's \
         decorators and file rotation. Other tags log nothing.",
        |p, a| p.configure_log(a.text()?)?,
        keeps {
            gc_log: Log = Log::new("gc"),
            gc_heap_log: Log = Log::new("gc,heap"),
            gc_start_log: Log = Log::new("gc,start"),
            gc_stats_log: Log = Log::new("gc,stats"),
            class_load_log: Log = Log::new("class,load"),
            class_unload_log: Log = Log::new("class,unload"),
            cache_log: Log = Log::new("cds"),
            recorder_log: Log = Log::by_default("jfr,startup"),
        };
    "-verbose:gc -verbosegc ±PrintGC ±PrintGCDetails", "`-Xlog:gc`.", |p, a| if a.on { p.configure_log("gc")? };
    "-Xloggc:<file>", "`-Xlog:gc:file`.", |p, a| p.configure_log(&format!("gc:\"{}\"", a.text()?))?;
    "-verbose -verbose:class", "`-Xlog:class+load,class+unload`.", |p, _| p.configure_log("class+load,class+unload")?;
    "±PrintCompilation", "A line for each compilation, on-stack replacement and deoptimisation.",
        |p, a| p.options.print_compilation = a.on,
        keeps { print_compilation: bool = false },
        shows { "PrintCompilation" => |o| Switch(o.print_compilation) };
    "±PrintInlineCaches", "A line for each change of an inline cache.", |p, a| p.options.print_inline_caches = a.on,
        keeps { print_inline_caches: bool = false };
    "PrintIR=<pattern>", "Prints the IR of methods whose name contains the pattern; `*` matches anything.",
        |p, a| p.options.print_ir = Some(a.text()?.into()),
        keeps {
            /// See [`Self::prints_ir_of`].
            print_ir: Option<String> = None,
        };
    "±PerfMap ±DumpPerfMapAtExit", "Writes `/tmp/perf-PID.map`, so that `perf` names compiled methods.",
        |p, a| p.options.perf_map = a.on,
        keeps { perf_map: bool = false };
    "GCStress=<KiB>", "Collects after every so many KiB allocated.",
        |p, a| p.options.gc_stress = Some(a.size()?.saturating_mul(1024)).filter(|&bytes| bytes > 0),
        keeps {
            /// Collect whenever this many bytes have been allocated.
            gc_stress: Option<usize> = None,
        };
    "±GCContinuously", "Runs one concurrent cycle after another, evacuates in each, and shares all work in pauses.",
        |p, a| p.options.gc_continuously = a.on,
        keeps { gc_continuously: bool = false };
    "±VerifyHeap ±VerifyBeforeGC ±VerifyAfterGC", "Checks the heap around each pause, and each marking against a stopped trace.",
        |p, a| p.options.verify_heap = a.on,
        keeps { verify_heap: bool = false };
    "±VerifyIR", "Checks the IR after each pass.", |p, a| p.options.verify_ir = a.on,
        keeps { verify_ir: bool = false };
    "±DeoptimizeALot", "Deoptimises far more often than needed.", |p, a| p.options.deoptimize_a_lot = a.on,
        keeps { deoptimize_a_lot: bool = false };
}
