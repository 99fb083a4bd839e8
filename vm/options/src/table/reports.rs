//! Options that do what they say, about logs, dumps and crash reports.

use super::{Row, Treatment};
use crate::Stream;

pub(super) const ROWS: &[Row] = rows! {
    "ErrorFile=<file>", "Where a crash is reported; `%p` is the process id. The default is `peaberry_err_pid%p.log`.",
        |p, a| p.options.error_file = Some(a.text()?.into());
    "±ErrorFileToStderr ±ErrorFileToStdout", "Reports it there instead.",
        |p, a| p.options.error_stream = a.on.then(|| if a.is("ErrorFileToStderr") { Stream::Stderr } else { Stream::Stdout });
    "±SuppressFatalErrorMessage", "Does not report it.", |p, a| p.options.suppress_error_report = a.on;
    "±CreateCoredumpOnCrash", "Ends with SIGABRT after a crash. On by default; off exits with 1.",
        |p, a| p.options.create_coredump = a.on;
    "OnError=<command> OnOutOfMemoryError=<command>",
        "Runs a shell command after a crash, or at the first `OutOfMemoryError`; `%p` is the process id.",
        |p, a| match a.is("OnError") {
            true => p.options.on_error.push(a.text()?.into()),
            false => p.options.on_out_of_memory_error.push(a.text()?.into()),
        };
    "±HeapDumpOnOutOfMemoryError", "Writes an HPROF file at the first `OutOfMemoryError`.",
        |p, a| p.options.heap_dump_on_out_of_memory_error = a.on;
    "HeapDumpPath=<path>", "That file, or its directory. The default is `java_pid%p.hprof`.",
        |p, a| p.options.heap_dump_path = Some(a.text()?.into());
    "HeapDumpGzipLevel=<level>", "Compresses that file, from 1 to 9, and adds `.gz` to its default name.",
        |p, a| p.options.heap_dump_gzip_level = a.number(0..=9, "a level from 0 to 9")?;
    "±PrintClassHistogram", "Adds a histogram of the heap to the thread dump on SIGQUIT.",
        |p, a| p.options.print_class_histogram = a.on;
    "±ShowHiddenFrames", "Shows the frames of lambdas and method handles in stack traces.",
        |p, a| p.options.show_hidden_frames = a.on;
    "DumpLoadedClassList=<file>", "Lists the classes that the JDK's own loaders define.",
        |p, a| p.options.class_list = Some(a.text()?.into());
    "AOTMode=<mode>", "`off`, `auto` and `on` run without a cache. `record` and `create` are refused.",
        |_, a| a.one_of(&["off", "auto", "on"])?;

    "±PrintFlagsFinal ±PrintFlagsRanges", "Lists the settings that have one of HotSpot's names, in HotSpot's form.",
        |p, a| p.print_flags = a.on;
    "±PrintFlagsInitial", "Lists their defaults, and exits.", |p, a| p.options.print_default_flags = a.on;
    "±PrintCommandLineFlags", "Prints those that options or the machine have decided.",
        |p, a| p.print_command_line_flags = a.on;
    "±PrintVMOptions", "Echoes each `-XX` option.", |p, a| p.print_options = a.on;
    "±PrintWarnings", "Warns of options that are ignored. On by default.", |p, a| p.print_warnings = a.on;
    "±DisplayVMOutput", "Shows what the VM itself prints, such as thread dumps. On by default.",
        |p, a| p.options.display_output = a.on;
    "±DisplayVMOutputToStderr ±DisplayVMOutputToStdout", "Sends all of that to one stream.",
        |p, a| p.options.output_stream =
            a.on.then(|| if a.is("DisplayVMOutputToStderr") { Stream::Stderr } else { Stream::Stdout });
    "±LogVMOutput", "Copies it to a file, as plain text.", |p, a| p.options.log_output = a.on;
    "LogFile=<file>", "That file; `%p` is the process id. The default is `peaberry_pid%p.log`.",
        |p, a| p.options.log_file = a.text()?.into();

    "-Xlog -Xlog:<tags:output:decorators:options>",
        "Logs `gc`, `class+load` and `class+unload` at level `info`, with file rotation. Other tags log nothing, \
         the decorators are always uptime, level and tags, and `%t` in a file name is seconds since 1970.",
        |p, a| p.configure_log(a.text()?)?;
    "-verbose:gc -verbosegc ±PrintGC ±PrintGCDetails", "`-Xlog:gc`.", |p, a| if a.on { p.configure_log("gc")? };
    "-Xloggc:<file>", "`-Xlog:gc:file`.", |p, a| p.configure_log(&format!("gc:\"{}\"", a.text()?))?;
    "-verbose -verbose:class", "`-Xlog:class+load,class+unload`.", |p, _| p.configure_log("class+load,class+unload")?;
    "±PrintCompilation", "A line for each compilation, on-stack replacement and deoptimisation.",
        |p, a| p.options.print_compilation = a.on;
    "±PrintInlineCaches", "A line for each change of an inline cache.", |p, a| p.options.print_inline_caches = a.on;
    "PrintIR=<pattern>", "Prints the IR of methods whose name contains the pattern; `*` matches anything.",
        |p, a| p.options.print_ir = Some(a.text()?.into());
    "±PerfMap ±DumpPerfMapAtExit", "Writes `/tmp/perf-PID.map`, so that `perf` names compiled methods.",
        |p, a| p.options.perf_map = a.on;
    "GCStress=<KiB>", "Collects after every so many KiB allocated.",
        |p, a| p.options.gc_stress = Some(a.size()?.saturating_mul(1024)).filter(|&bytes| bytes > 0);
    "±VerifyHeap ±VerifyBeforeGC ±VerifyAfterGC", "Checks the heap around each collection.",
        |p, a| p.options.verify_heap = a.on;
    "±VerifyIR", "Checks the IR after each pass.", |p, a| p.options.verify_ir = a.on;
    "±DeoptimizeALot", "Deoptimises far more often than needed.", |p, a| p.options.deoptimize_a_lot = a.on;
};
