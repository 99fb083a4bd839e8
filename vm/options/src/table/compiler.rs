//! Options that do what they say, about the tiers and dispatch.

use std::fs;

use super::{Argument, Row, Treatment};
use crate::parser::Parser;
use crate::{Error, ExecutionMode, InlineCaches, Result};

pub(super) const ROWS: &[Row] = rows! {
    "-Xmixed", "Interprets first and compiles hot methods. The default.", |p, _| p.options.mode = ExecutionMode::Mixed;
    "-Xint", "Only interprets.", |p, _| p.options.mode = ExecutionMode::Interpreted;
    "-Xcomp", "Compiles each method before it first runs.", |p, _| p.options.mode = ExecutionMode::Compiled;
    "±UseCompiler", "Off is `-Xint`.", |p, a| if !a.on { p.options.mode = ExecutionMode::Interpreted };
    "TieredStopAtLevel=<level>", "0 is `-Xint`. Levels 1 to 4 change nothing.",
        |p, a| if a.number(0..=4, "a level from 0 to 4")? == 0 { p.options.mode = ExecutionMode::Interpreted };
    "-Xbatch", "Waits for each compilation.", |p, _| p.options.batch_compilation = true;
    "±BackgroundCompilation", "Off is `-Xbatch`.", |p, a| p.options.batch_compilation = !a.on;
    "±TieredCompilation", "Compiles quickly first, and optimises what stays hot. On by default.",
        |p, a| p.options.tiered_compilation = a.on;
    "±Inline", "Inlines calls. On by default.", |p, a| p.options.inline = a.on;
    "±UseOnStackReplacement", "Compiles running loops. On by default.", |p, a| p.options.on_stack_replacement = a.on;
    "DisablePasses=<a,b>", "Turns off the named optimisation passes.",
        |p, a| p.options.disabled_passes.extend(a.text()?.split_terminator(',').map(String::from));
    "±DoEscapeAnalysis ±EliminateAllocations", "Off disables the pass `escape`.", |p, a| switch_pass(p, "escape", a.on);
    "±EliminateLocks", "Off disables `locks`.", |p, a| switch_pass(p, "locks", a.on);
    "±RangeCheckElimination ±UseLoopPredicate", "Off disables `range-checks`.", |p, a| switch_pass(p, "range-checks", a.on);
    "±UseSuperWord", "Off disables `vectorise`.", |p, a| switch_pass(p, "vectorise", a.on);
    "LoopUnrollLimit=<n> LoopMaxUnroll=<n>", "0 or 1 disables `unroll`.",
        |p, a| switch_pass(p, "unroll", a.number::<u32>(.., "a whole number")? > 1);
    "CompileCommand=<command,pattern>",
        "`exclude`, `compileonly`, `dontinline`, `inline` and `quiet`, with HotSpot's patterns. A `blackhole` is a \
         call that is not inlined. Commands that tune or trace HotSpot's compilers have no effect.",
        |p, a| compile_command(p, a.text()?);
    "CompileCommandFile=<file>", "Such commands, one on each line.", |p, a| compile_command_file(p, a)?;
    "CompileOnly=<patterns>", "`compileonly` for each.", |p, a| p.options.compile_commands.add_compile_only(a.text()?);
    "DisableIntrinsic=<a,b>", "Runs the library's own code for intrinsics with HotSpot's names, such as `_dsin`.",
        |p, a| a.text()?.split(',').for_each(|name| p.options.intrinsics.switch(name, false));
    "ControlIntrinsic=<-a,+b>", "The same for those with a minus.", |p, a| p.options.intrinsics.control(a.text()?);
    "±UseSHA", "Off disables the intrinsics of SHA-1 and SHA-2.",
        |p, a| for name in ["_sha_implCompress", "_sha2_implCompress", "_sha5_implCompress"] {
            p.options.intrinsics.switch(name, a.on);
        };
    "±UseVectorizedMismatchIntrinsic", "Off disables `_vectorizedMismatch`.",
        |p, a| p.options.intrinsics.switch("_vectorizedMismatch", a.on);
    "UseAVX=<level> UseSSE=<level>",
        "The highest level for compiled code and the VM's own loops. Libraries, such as C's, choose for themselves.",
        |p, a| limit_vectors(p, a)?;
    "±UseBMI1Instructions ±UseBMI2Instructions ±UseCountLeadingZerosInstruction ±UseCountTrailingZerosInstruction
     ±UsePopCountInstruction ±UseFMA ±UseLSE", "Off keeps those instructions out of compiled code.",
        |p, a| p.options.avoided_features.extend(INSTRUCTIONS.iter().filter(|it| a.is(it.0) && !a.on).map(|it| it.1));

    "±UseInlineCaches", "Off is `-XX:InlineCaches=off`.", |p, a| if !a.on { p.options.inline_caches = InlineCaches::Off };
    "InlineCaches=<policy>",
        "`off`; `mono`, the default, which turns megamorphic on a second class; or `poly`, which does on a fifth.",
        |p, a| p.options.inline_caches = match a.one_of(&InlineCaches::NAMES)? {
            "off" => InlineCaches::Off,
            "mono" => InlineCaches::Monomorphic,
            _ => InlineCaches::Polymorphic,
        };
    "ItableLookup=<method>", "`hash`, the default, finds an interface in constant time; `scan` tries each in turn.",
        |p, a| p.options.scan_itables = a.one_of(&["scan", "hash"])? == "scan";
    "DispatchProfile=<file>",
        "Counts the calls and receivers of every call site, and writes them at exit. `%p` is the process id.",
        |p, a| p.options.dispatch_profile = Some(a.file()?);
    "TraceFile=<file>", "Logs the methods of `TraceMethods`, or else every compilation, as lines of JSON.",
        |p, a| p.options.trace_file = Some(a.file()?);
    "TraceMethods=<a,b>", "Methods as `Class.name`, with or without the package; `*` matches anything.",
        |p, a| p.options.trace_methods.extend(a.text()?.split_terminator(',').map(|name| name.replace("::", ".")));
    "TraceSteps=<n>", "How many instructions of each method the trace shows. The default is 60.",
        |p, a| p.options.trace_steps = a.number(.., "a whole number")?;
    "ExplainFile=<file>", "Writes the dispatch tables of `ExplainClass` at exit.",
        |p, a| p.options.explain_file = Some(a.file()?);
    "ExplainClass=<class>", "The class to explain.", |p, a| p.options.explain_class = a.text()?.into();
    "ExplainCall=<method>", "Also explains a call of `Class.name` on it, or those made at `Class.name:line`.",
        |p, a| p.options.explain_calls.push(a.text()?.replace("::", "."));
    "ExplainCaller=<class>", "The class whose access to the methods of `ExplainCall` is checked.",
        |p, a| p.options.explain_caller = Some(a.text()?.into());
};

/// Each option, and Cranelift's name for the feature.
const INSTRUCTIONS: [(&str, &str); 7] = [
    ("UseBMI1Instructions", "bmi1"),
    ("UseBMI2Instructions", "bmi2"),
    ("UseCountLeadingZerosInstruction", "lzcnt"),
    ("UseCountTrailingZerosInstruction", "bmi1"),
    ("UsePopCountInstruction", "popcnt"),
    ("UseFMA", "fma"),
    ("UseLSE", "lse"),
];

fn switch_pass(parser: &mut Parser, pass: &str, is_on: bool) {
    if !is_on {
        parser.options.disabled_passes.push(pass.into());
    }
}

fn limit_vectors(parser: &mut Parser, argument: Argument) -> Result<()> {
    const AVX512: &[&str] = &["avx512f", "avx512vl", "avx512dq", "avx512bitalg", "avx512vbmi"];
    // What each level adds, from SSE 3 to AVX 3.
    const LEVELS: [&[&str]; 5] =
        [&["sse3", "ssse3"], &["sse41", "sse42"], &["avx", "fma", "bmi1", "bmi2"], &["avx2"], AVX512];
    let kept = match (argument.is("UseAVX"), argument.number::<usize>(.., "a whole number")?) {
        (true, level) => level.saturating_add(2),
        (false, level @ ..4) => level.saturating_sub(2),
        (false, _) => LEVELS.len(),
    };
    parser.options.avoided_features.extend(LEVELS.into_iter().skip(kept).flatten());
    Ok(())
}

fn compile_command(parser: &mut Parser, line: &str) {
    let options = &mut parser.options;
    match options.compile_commands.add(line, &mut options.intrinsics) {
        Ok(echo) => options.announcements.extend(echo),
        // As on HotSpot 17, where many a script has had such a mistake for years.
        Err(Error(mistake)) => parser.warn(format!("Ignoring: {mistake}")),
    }
}

fn compile_command_file(parser: &mut Parser, argument: Argument) -> Result<()> {
    let path = argument.file()?;
    let refuse = |error| Error(format!("Could not open the compile command file '{}': {error}", path.display()));
    String::from_utf8_lossy(&fs::read(&path).map_err(refuse)?).lines().for_each(|line| compile_command(parser, line));
    Ok(())
}
