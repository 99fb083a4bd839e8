//! Options that do what they say, about memory, modules and the process.

use super::{Argument, Row, Treatment};
use crate::parser::{Parser, split_path};
use crate::settings::{MAX_CODE_CACHE_SIZE, NATIVE_RESERVE};
use crate::{Result, Verification};

/// Each row is `spellings, note, |parser, argument| effect;` and the effect may use `?`.
macro_rules! rows {
    ($($spellings:literal, $note:literal, |$parser:pat_param, $argument:pat_param| $effect:expr;)*) => {
        &[$(Row {
            spellings: $spellings,
            note: $note,
            treatment: Treatment::Honoured(|$parser, $argument| {
                $effect;
                Ok(())
            }),
        }),*]
    };
}

pub(super) const ROWS: &[Row] = rows! {
    "-D<key=value>", "Sets a system property.", |p, a| p.define(a.value);
    "VMOptionsFile=<file>", "Stands for the options in the file.",
        |_, a| Err(a.invalid("no options file inside an options file"))?;
    "±IgnoreUnrecognizedVMOptions", "Passes over unknown options, wherever it stands. Refused options stay refused.",
        |_, _| {};

    "-Xmx<size> -mx<size> MaxHeapSize=<size>", "The largest heap, from 2m to 30g. The default is a quarter of memory.",
        |p, a| p.heap.max = Some(a.size()?);
    "-Xms<size> -ms<size> InitialHeapSize=<size> MinHeapSize=<size>", "The initial heap.",
        |p, a| p.heap.initial = Some(a.size()?);
    "-Xmn<size> MaxNewSize=<size>", "The young generation, up to half of the heap.",
        |p, a| p.heap.nursery = Some(a.size()?);
    "MaxRAM=<size>", "The memory that the percentages refer to. The default is physical memory or the cgroup limit.",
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
        |p, a| p.options.pretouch = a.on;
    "±UseTransparentHugePages", "Asks for huge pages for the heap and the classes. On by default.",
        |p, a| p.options.huge_pages = a.on;
    "SoftRefLRUPolicyMSPerMB=<ms>",
        "How long a full collection keeps an unused soft reference, for each free megabyte. The default is 1000.",
        |p, a| p.options.soft_reference_milliseconds = a.number(.., "a whole number")?;
    "MaxMetaspaceSize=<size>", "The limit on memory for classes. They never get more than 480m of class space.",
        |p, a| p.options.max_metaspace_size = a.size()?;
    "±EnableContended", "Pads what is marked `@Contended`. On by default.", |p, a| p.options.contended = a.on;
    "±RestrictContended", "Does so only in the JDK's classes. On by default.", |p, a| p.options.restrict_contended = a.on;
    "ContendedPaddingWidth=<bytes>", "That padding. The default is 128.",
        |p, a| p.options.contended_padding = a.number(0..=8192u32, "a number from 0 to 8192")?.next_multiple_of(8);
    "hashCode=<n>", "Identity hashes: all 1 with 2, counted with 3, and otherwise random.",
        |p, a| p.options.hash_code = a.number(.., "a small whole number")?;
    "StackShadowPages=<n>", "The stack that C code can count on, in units of 4k. It is never below 256k.",
        |p, a| p.options.native_reserve = (a.number::<usize>(..=1 << 16, "a number of pages")? << 12).max(NATIVE_RESERVE);
    "-Xss<size> -ss<size>", "The stack of a Java thread, from 128k to 1g.", |p, a| stack_size(p, a, 1)?;
    "ThreadStackSize=<KiB>", "`-Xss` in KiB.", |p, a| stack_size(p, a, 1024)?;
    "MaxDirectMemorySize=<size>", "The limit on direct buffers. The default is the largest heap.",
        |p, a| p.options.max_direct_memory_size = Some(a.size()?);
    "-Xmaxjitcodesize<size> ReservedCodeCacheSize=<size>", "The limit on compiled code. The default, and the most, is 240m.",
        |p, a| p.options.code_cache_size = a.size()?.min(MAX_CODE_CACHE_SIZE);
    "ActiveProcessorCount=<n>", "The processors to use and report. The default follows affinity and the cgroup quota.",
        |p, a| p.options.processor_count = usize::try_from(a.number::<i32>(.., "a whole number")?).ok().filter(|&n| n > 0);
    "±UseContainerSupport", "Reads cgroup limits. On by default.", |p, a| p.options.use_container_support = a.on;
    "±ExitOnOutOfMemoryError", "Exits with 3 at the first `OutOfMemoryError`.",
        |p, a| p.options.exit_on_out_of_memory_error = a.on;
    "±CrashOnOutOfMemoryError", "Aborts there, with a crash report.", |p, a| p.options.crash_on_out_of_memory_error = a.on;
    "±DisableExplicitGC", "Makes `System.gc()` do nothing.", |p, a| p.options.disable_explicit_gc = a.on;
    "±ClassUnloading", "Frees classes with their loader. On by default.", |p, a| p.options.class_unloading = a.on;
    "-Xnoclassgc -noclassgc", "`-XX:-ClassUnloading`.", |p, _| p.options.class_unloading = false;
    "--finalization=<state>", "`enabled` or `disabled`.",
        |p, a| p.options.finalization = a.one_of(&["enabled", "disabled"])? == "enabled";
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
    "--patch-module=<module=path>", "Overrides or adds to a module's classes.", |p, a| p.patch_module(a)?;
    "--enable-native-access=<modules>", "Allows restricted methods.",
        |p, a| p.add_module_property("enable.native.access", a.value);
    "--illegal-native-access=<action>", "`allow`, `warn` or `deny`, on JDK 25.",
        |p, a| p.options.set_property("jdk.module.illegal.native.access", a.value);
    "--sun-misc-unsafe-memory-access=<action>", "`allow`, `warn`, `debug` or `deny`, on JDK 25.",
        |p, a| p.options.set_property("sun.misc.unsafe.memory.access", a.one_of(&["allow", "warn", "debug", "deny"])?);
    "-Xbootclasspath/a:<path>", "Adds to the bootstrap loader's search path.",
        |p, a| p.options.boot_class_path.extend(split_path(a.value));
    "-javaagent:<jar=options>", "Runs a Java agent before `main`.", |p, a| p.add_agent(a.value);
    "--enable-preview", "Allows class files that use preview features.", |p, _| p.options.enable_preview = true;

    "-ea -ea:<target> -enableassertions -enableassertions:<target>", "Enables assertions.",
        |p, a| p.options.assertions.add(a.text()?, true);
    "-da -da:<target> -disableassertions -disableassertions:<target>", "Disables assertions.",
        |p, a| p.options.assertions.add(a.text()?, false);
    "-esa -enablesystemassertions", "Enables the JDK's assertions.", |p, _| p.options.assertions.system_default = true;
    "-dsa -disablesystemassertions", "Disables them.", |p, _| p.options.assertions.system_default = false;
    "-Xverify -Xverify:all -verify -Xfuture", "Verifies the JDK's classes too.",
        |p, _| p.options.verification = Verification::All;
    "-Xverify:remote -verifyremote", "Verifies all but the JDK's classes. The default.",
        |p, _| p.options.verification = Verification::Remote;
    "-Xverify:none -noverify", "Verifies nothing.", |p, _| p.options.verification = Verification::None;
    "±BytecodeVerificationLocal", "On is `-Xverify:all`.",
        |p, a| p.options.verification = if a.on { Verification::All } else { p.options.verification.min(Verification::Remote) };
    "±BytecodeVerificationRemote", "Off is `-Xverify:none`.",
        |p, a| p.options.verification = if a.on { p.options.verification.max(Verification::Remote) } else { Verification::None };
    "±ShowCodeDetailsInExceptionMessages", "Says what was null in a `NullPointerException`. On by default.",
        |p, a| p.options.show_code_details_in_exception_messages = a.on;
    "MaxJavaStackTraceDepth=<n>", "The frames kept in a stack trace; 0 keeps all. The default is 1024.",
        |p, a| p.options.max_java_stack_trace_depth = match a.number::<i32>(.., "a whole number")? {
            ..=0 => usize::MAX,
            depth => depth as usize,
        };
    "±StackTraceInThrowable", "Records stack traces. On by default.", |p, a| p.stack_traces = a.on;
    "±AlwaysLockClassLoader", "Locks even a parallel-capable loader while it loads for the VM.",
        |p, a| p.options.always_lock_class_loader = a.on;
    "-Xcheck:jni ±CheckJNICalls", "Checks the arguments and the order of calls to JNI functions.",
        |p, a| p.options.check_jni = a.on;
    "MaxJNILocalCapacity=<n>", "The most that `EnsureLocalCapacity` grants; 0 for no limit. The default is 65536.",
        |p, a| p.options.max_jni_local_capacity = Some(a.number(.., "a whole number")?).filter(|&n| n > 0).unwrap_or(i32::MAX);
    "±StartAttachListener", "Listens for `jcmd` and the like from the start, as with `-Xrs`.",
        |p, a| p.options.start_attach_listener = a.on;
    "±DisableAttachMechanism", "Keeps `jcmd` and the like out.", |p, a| p.options.attach = !a.on;
    "±ManagementServer", "Starts the JMX agent, as any `-Dcom.sun.management` property does.",
        |p, a| p.options.management_server = a.on;
    "±MaxFDLimit", "Raises the limit on open files to the hard limit. On by default.",
        |p, a| p.options.max_fd_limit = a.on;
    "-Xrs ±ReduceSignalUsage", "Leaves SIGHUP, SIGINT, SIGTERM and SIGQUIT alone.",
        |p, a| p.options.reduce_signal_usage = a.on;
    "±UseSignalChaining", "Passes signals that are not the VM's on to earlier handlers. On by default.",
        |p, a| p.options.signal_chaining = a.on;
    "±AllowUserSignalHandlers", "Leaves such handlers in place. They must call `JVM_handle_linux_signal` first.",
        |p, a| p.options.user_signal_handlers = a.on;
};

/// Zero keeps the default.
fn stack_size(parser: &mut Parser, argument: Argument, unit: usize) -> Result<()> {
    match argument.size()?.saturating_mul(unit) {
        0 => {}
        size @ 0x2_0000..=0x4000_0000 => parser.options.stack_size = size,
        _ => return Err(argument.invalid("a thread stack size from 128k to 1g")),
    }
    Ok(())
}
