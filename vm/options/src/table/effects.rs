//! The effects of options that take more than a line.

use std::fs;

use super::Argument;
use crate::parser::Parser;
use crate::{Error, Result};

/// Zero keeps the default.
pub(super) fn stack_size(parser: &mut Parser, argument: Argument, unit: usize) -> Result<()> {
    match argument.size()?.saturating_mul(unit) {
        0 => {}
        size @ 0x2_0000..=0x4000_0000 => parser.options.stack_size = size,
        _ => return Err(argument.invalid("a thread stack size from 128k to 1g")),
    }
    Ok(())
}

/// Each option, and Cranelift's name for the feature.
pub(super) const INSTRUCTIONS: [(&str, &str); 7] = [
    ("UseBMI1Instructions", "bmi1"),
    ("UseBMI2Instructions", "bmi2"),
    ("UseCountLeadingZerosInstruction", "lzcnt"),
    ("UseCountTrailingZerosInstruction", "bmi1"),
    ("UsePopCountInstruction", "popcnt"),
    ("UseFMA", "fma"),
    ("UseLSE", "lse"),
];

pub(super) fn switch_pass(parser: &mut Parser, pass: &str, is_on: bool) {
    if !is_on {
        parser.options.disabled_passes.push(pass.into());
    }
}

pub(super) fn limit_vectors(parser: &mut Parser, argument: Argument) -> Result<()> {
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

pub(super) fn compile_command(parser: &mut Parser, line: &str) {
    let options = &mut parser.options;
    match options.compile_commands.add(line, &mut options.intrinsics) {
        Ok(echo) => options.announcements.extend(echo),
        // As on HotSpot 17, where many a script has had such a mistake for years.
        Err(Error(mistake)) => parser.warn(format!("Ignoring: {mistake}")),
    }
}

pub(super) fn compile_command_file(parser: &mut Parser, argument: Argument) -> Result<()> {
    let path = argument.file()?;
    let refuse = |error| Error(format!("Could not open the compile command file '{}': {error}", path.display()));
    String::from_utf8_lossy(&fs::read(&path).map_err(refuse)?).lines().for_each(|line| compile_command(parser, line));
    Ok(())
}
