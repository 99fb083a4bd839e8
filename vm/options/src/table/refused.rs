//! Options that ask for something Peaberry cannot do, and whose absence the user would otherwise find out too late.
//! Turning one of them off is accepted.

use super::{Row, Treatment};

const fn refused(spellings: &'static str, note: &'static str) -> Row {
    Row { spellings, note, treatment: Treatment::Refused }
}

pub(super) const ROWS: &[Row] = &[
    refused(
        "-Xshare:dump ±DumpSharedSpaces ±DynamicDumpSharedSpaces ±PrintSharedArchiveAndExit",
        "The cache fills as programs run. Use -XX:ArchiveClassesAtExit, or --list-cache.",
    ),
    refused("±HeapDumpBeforeFullGC ±HeapDumpAfterFullGC", "Use jcmd GC.heap_dump or -XX:+HeapDumpOnOutOfMemoryError."),
    refused("±LogCompilation", "Use -XX:+PrintCompilation or -XX:TraceFile."),
    refused(
        "±PerfDataSaveToFile PerfDataSaveFile=<file>",
        "The counters are not saved. Read them with jstat while the VM runs.",
    ),
    refused("CompilerDirectivesFile=<file>", "Use -XX:CompileCommand."),
    refused("±AllowParallelDefineClass", "Defining a class twice is always a LinkageError."),
    refused("±PreserveAllAnnotations", "Reflection sees only annotations that are retained at run time."),
    refused("-Xbootclasspath:<path> -Xbootclasspath/p:<path>", "Use --patch-module, as on any JDK since 9."),
    refused("Flags=<file>", "Use -XX:VMOptionsFile or an argument file."),
    refused("±UseJVMCICompiler", "There is no interface for other compilers."),
    refused("AllocateHeapAt=<path>", "The heap is always anonymous memory."),
    refused("SelfDestructTimer=<minutes>", "Use the timeout command."),
];
