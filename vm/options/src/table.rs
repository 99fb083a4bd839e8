//! The one table of the VM's options: HotSpot's, and Peaberry's own. The manual is generated from it.
//!
//! A row lists spellings separated by white space:
//!
//! | Spelling | Matches |
//! |---|---|
//! | `±Name` | `-XX:+Name` and `-XX:-Name` |
//! | `Name=` or `Name=<what>` | `-XX:Name=` and a value |
//! | `-name` | exactly that |
//! | `-name<what>` | `-name` and a value; the longest such prefix wins |

#[macro_use]
mod declare;

mod effects;
mod honoured;
mod inert;
mod refused;

use std::ffi::OsStr;
use std::fmt::Write;
use std::ops::RangeBounds;
use std::path::PathBuf;
use std::str::FromStr;

pub use self::honoured::VmOptions;
use crate::parser::Parser;
use crate::text::{Text, parse_size};
use crate::{Error, Result};

pub(crate) struct Row {
    spellings: &'static str,
    pub(crate) note: &'static str,
    pub(crate) treatment: Treatment,
}

pub(crate) enum Treatment {
    Honoured(fn(&mut Parser, Argument) -> Result<()>),
    NoEffect,
    Refused,
}

const SECTIONS: [(&str, &[Row]); 3] =
    [("Honoured", honoured::ROWS), ("Accepted without effect", inert::ROWS), ("Refused", refused::ROWS)];

/// An option that matched a row.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a> {
    pub(crate) option: &'a OsStr,
    pub(crate) value: &'a OsStr,
    /// False only for `-XX:-Name`.
    pub(crate) on: bool,
}

impl<'a> Argument<'a> {
    fn invalid(self, expected: &str) -> Error {
        Error(format!("Invalid value in {}: expected {expected}", self.option.display()))
    }

    /// Whether this is `-XX:` with that name.
    pub(crate) fn is(self, name: &str) -> bool {
        let flag = self.option.after("-XX:").unwrap_or_default();
        flag.after("+").or(flag.after("-")).unwrap_or(flag).cut(b'=').0 == name
    }

    fn text(self) -> Result<&'a str> {
        self.value.to_str().ok_or_else(|| self.invalid("UTF-8 text"))
    }

    fn file(self) -> Result<PathBuf> {
        if self.value.is_empty() { Err(self.invalid("the name of a file")) } else { Ok(self.value.into()) }
    }

    fn size(self) -> Result<usize> {
        parse_size(self.text()?).ok_or_else(|| self.invalid("a whole number, optionally followed by k, m or g"))
    }

    fn number<T: FromStr + PartialOrd>(self, range: impl RangeBounds<T>, expected: &str) -> Result<T> {
        self.text()?.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| self.invalid(expected))
    }

    fn percentage(self) -> Result<f64> {
        self.number(0.0..=100.0, "a percentage from 0 to 100")
    }

    /// The percentage that one part in this many is.
    fn fraction(self) -> Result<f64> {
        Ok(100.0 / f64::from(self.number(1u32.., "a positive whole number")?))
    }

    fn one_of(self, choices: &[&str]) -> Result<&'a str> {
        let text = self.text()?;
        if choices.contains(&text) { Ok(text) } else { Err(self.invalid(&choices.join(" or "))) }
    }
}

fn spellings() -> impl Iterator<Item = (&'static Row, &'static str)> {
    let rows = SECTIONS.iter().flat_map(|section| section.1);
    rows.flat_map(|row| row.spellings.split_ascii_whitespace().map(move |spelling| (row, spelling)))
}

pub(crate) fn find(option: &OsStr) -> Result<(&'static Row, Argument<'_>)> {
    let argument = |value, on| Argument { option, value, on };
    let Some(flag) = option.after("-XX:") else {
        // Every command line has several of these, and nothing longer starts the same way, so they skip the search.
        let candidates = spellings().take(if option.after("-D").is_some() { 1 } else { usize::MAX });
        let matches = candidates.filter(|pair| pair.1.starts_with('-')).filter_map(|(row, spelling)| {
            let value = match spelling.split_once('<') {
                Some((prefix, _)) => option.after(prefix),
                None => option.after(spelling).filter(|rest| rest.is_empty()),
            };
            Some((row, argument(value?, true)))
        });
        let longest = matches.min_by_key(|found| found.1.value.len());
        return longest.ok_or_else(|| Error(format!("Unrecognized option: {}", option.display())));
    };
    let signed = flag.after("+").or(flag.after("-"));
    let unsigned = signed.unwrap_or(flag);
    let (name, value) = unsigned.cut(b'=');
    // The flight recorder's flags may have a colon in place of the equals sign.
    let (name, value) = if name.cut(b':').1.is_some() { unsigned.cut(b':') } else { (name, value) };
    let value = value.or((name == "StartFlightRecording").then_some("".as_ref()));
    let found = spellings().find(|(_, spelling)| flag_name(spelling).is_some_and(|known| name == known));
    let problem = match (found.map(|(row, spelling)| (row, spelling.starts_with('±'))), signed, value) {
        (Some((row, true)), Some(_), None) => return Ok((row, argument("".as_ref(), flag.after("+").is_some()))),
        (Some((row, false)), None, Some(value)) => return Ok((row, argument(value, true))),
        // A refusal says more than a complaint about the spelling.
        (Some((row @ Row { treatment: Treatment::Refused, .. }, _)), ..) => return Ok((row, argument(flag, true))),
        (Some((_, true)), None, _) => "Missing +/- setting for",
        (Some(_), ..) => "Improperly specified",
        (None, ..) => "Unrecognized",
    };
    Err(Error(format!("{problem} VM option '{}'", unsigned.display())))
}

/// Whether `option` sets `-XX:name`, perhaps under a shorter spelling.
pub(crate) fn sets_flag(option: &OsStr, name: &str) -> bool {
    find(option).is_ok_and(|(row, argument)| match option.after("-XX:") {
        Some(_) => argument.is(name),
        None => row.spellings.split_ascii_whitespace().any(|spelling| flag_name(spelling) == Some(name)),
    })
}

fn flag_name(spelling: &str) -> Option<&str> {
    spelling.strip_prefix('±').or_else(|| Some(spelling.split_once('=')?.0).filter(|name| !name.starts_with('-')))
}

/// The table as Markdown: the end of `docs/options.md`.
pub fn manual() -> String {
    let mut text = String::new();
    for (title, rows) in SECTIONS {
        let _ = write!(text, "\n## {title}\n\n| Options | Notes |\n|---|---|\n");
        for row in rows {
            let spellings = row.spellings.split_ascii_whitespace();
            let spellings: Vec<_> = spellings
                .map(|spelling| format!("`{}{spelling}`", if spelling.starts_with('-') { "" } else { "-XX:" }))
                .collect();
            let _ = writeln!(text, "| {} | {} |", spellings.join(" "), row.note);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_spelling_finds_its_own_row() {
        let mut seen = HashSet::new();
        for (row, spelling) in spellings() {
            assert!(seen.insert(flag_name(spelling).unwrap_or(spelling)), "{spelling} is listed twice");
            let prefix = if spelling.starts_with('-') { "" } else { "-XX:" };
            let option = format!("{prefix}{spelling}").replace('±', "+");
            assert!(std::ptr::eq(find(option.as_ref()).unwrap().0, row), "{spelling}");
        }
    }
}
