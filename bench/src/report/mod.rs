//! What a command has to say, as blocks that a terminal and a page both can show.
//!
//! Names come from class files, which may hold anything. No command writes markup or escape codes itself: all text
//! passes through [`visible`], and reaches a page only as data.

mod html;
mod terminal;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use peaberry_formats::Format;
use peaberry_formats::profile::State;
use serde::Serialize;

use crate::Result;

#[derive(Args)]
pub struct Output {
    /// Also write the results as JSON
    #[arg(long, value_name = "FILE", global = true)]
    json: Option<PathBuf>,
    /// Also write a report that is one page and needs no network
    #[arg(long, value_name = "FILE", global = true)]
    html: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Medium {
    Terminal,
    Page,
}

impl Output {
    /// Finds a wrong file name before the work rather than after it, and changes no file.
    pub fn check(&self) -> Result {
        self.json.iter().chain(&self.html).try_for_each(|path| match File::create_new(path) {
            Ok(_) => fs::remove_file(path).map_err(|error| unwritable(path, error)),
            Err(_) if path.exists() && !path.is_file() && !path.is_dir() => Ok(()),
            Err(_) => File::options().append(true).open(path).map(drop).map_err(|error| unwritable(path, error)),
        })
    }

    pub fn has_files(&self) -> bool {
        self.json.is_some() || self.html.is_some()
    }

    pub fn emit(&self, results: &impl Format, view: impl Fn(Medium) -> Report) -> Result {
        let printed = print(terminal::render(&view(Medium::Terminal)).as_bytes());
        if let Some(path) = &self.json {
            save(path, |out| peaberry_formats::write(out, results))?;
        }
        if let Some(path) = &self.html {
            save(path, |out| html::write(out, &view(Medium::Page)))?;
        }
        printed
    }
}

/// A reader such as `head` may stop early.
pub fn print(bytes: &[u8]) -> Result {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(unwritable("standard output".as_ref(), error)),
        _ => Ok(()),
    }
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result {
    let saved = File::create(path).map(BufWriter::new).and_then(|mut out| write(&mut out).and_then(|()| out.flush()));
    saved.map_err(|error| unwritable(path, error))
}

fn unwritable(path: &Path, error: io::Error) -> crate::Failure {
    format!("cannot write {}: {error}", path.display()).into()
}

/// Spells out the characters that would drive a terminal, or reorder or hide the text around them.
pub fn visible(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        c.is_control()
            || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() }).collect()
}

/// A string that has been made [`visible`].
#[derive(Clone, Default, Serialize)]
pub struct Text(String);

impl<T: AsRef<str>> From<T> for Text {
    fn from(text: T) -> Self {
        Self(visible(text.as_ref()).into())
    }
}

#[derive(Default, Serialize)]
pub struct Report {
    title: Text,
    pub blocks: Vec<Block>,
}

impl Report {
    pub fn new(title: impl Into<Text>) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    pub fn heading(&mut self, text: impl Into<Text>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn text(&mut self, text: impl Into<Text>) {
        self.blocks.push(Block::Text(text.into()));
    }

    pub fn table(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    Heading(Text),
    Text(Text),
    Table(Table),
    /// A value for each label.
    Facts(Vec<(&'static str, Text)>),
    /// Lines with their numbers, and the number of the one that matters.
    Source(Vec<(usize, Text)>, usize),
    /// A terminal leaves out these three.
    Flame(Flame),
    Charts(Vec<Chart>),
    Timeline(Vec<Lane>),
}

#[derive(Default, Serialize)]
pub struct Table {
    /// A title that starts with `>` is that of a column of numbers.
    columns: Vec<Text>,
    pub rows: Vec<Row>,
    /// The label of the switch that shows the rows that are `optional`, and whether it starts on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switch: Option<(&'static str, bool)>,
}

impl Table {
    pub fn new<T: Into<Text>>(columns: impl IntoIterator<Item = T>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = Cell>) -> &mut Row {
        self.rows.push_mut(Row { cells: cells.into_iter().collect(), ..Row::default() })
    }
}

/// If it has fewer cells than there are columns, its last cell runs on to the end.
#[derive(Default, Serialize)]
pub struct Row {
    cells: Vec<Cell>,
    /// What a click on the row unfolds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Block>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

/// The short names keep the page of a large program small.
#[derive(Clone, Default, Serialize)]
pub struct Cell {
    #[serde(rename = "t")]
    text: Text,
    /// What the column is sorted by, if not the text.
    #[serde(rename = "n", skip_serializing_if = "Option::is_none")]
    number: Option<f64>,
    #[serde(rename = "c", skip_serializing_if = "Option::is_none")]
    tone: Option<Tone>,
    /// The parts of a bar, in percent.
    #[serde(rename = "b", skip_serializing_if = "Vec::is_empty")]
    bar: Vec<f32>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Warning,
    Bad,
    Quiet,
    Notable,
}

impl Tone {
    pub fn of(state: State) -> Self {
        match state {
            State::Unlinked => Self::Quiet,
            State::Monomorphic => Self::Good,
            State::Polymorphic => Self::Warning,
            State::Megamorphic => Self::Bad,
        }
    }
}

impl<T: Into<Text>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

impl Cell {
    pub fn number(value: f64, text: impl Into<Text>) -> Self {
        Self { number: Some(value), ..Self::from(text) }
    }

    pub fn count(count: u64) -> Self {
        Self::number(count as f64, grouped(count))
    }

    pub fn share(part: u64, whole: u64) -> Self {
        let percent = 100.0 * part as f64 / whole.max(1) as f64;
        Self::number(percent, format!("{percent:.1}%")).with_bar([part], whole)
    }

    pub fn state(state: State) -> Self {
        Self::number(f64::from(state as u8), state.to_string()).toned(Tone::of(state))
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone: Some(tone), ..self }
    }

    pub fn with_bar(self, parts: impl IntoIterator<Item = u64>, whole: u64) -> Self {
        let percent = |part: u64| (1000.0 * part as f32 / whole.max(1) as f32).round() / 10.0;
        Self { bar: parts.into_iter().map(percent).collect(), ..self }
    }
}

#[derive(Serialize)]
pub struct Chart {
    pub title: Text,
    pub x: &'static str,
    pub y: &'static str,
    /// Whether each value holds until the next, rather than being a measured point.
    pub steps: bool,
    pub series: Vec<(Text, Vec<[f64; 2]>)>,
}

#[derive(Default, Serialize)]
pub struct Flame {
    pub names: Vec<Text>,
    /// The root comes first, and each box after its parent.
    pub boxes: Vec<FlameBox>,
}

/// The index of its parent, that of its name, and for each kind of frame the milliseconds with those of its children.
#[derive(Serialize)]
pub struct FlameBox(pub u32, pub u32, pub BTreeMap<&'static str, f64>);

#[derive(Serialize)]
pub struct Lane {
    pub name: &'static str,
    pub tone: Tone,
    /// Milliseconds, and what happened.
    pub marks: Vec<(f64, Text)>,
}

/// `1,234,567`
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 call`, `2 calls`, `2 classes`
pub fn counted(count: u64, noun: &str) -> String {
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { ending })
}

pub fn duration(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e3 => format!("{nanoseconds:.0} ns"),
        ..1e6 => format!("{:.1} µs", nanoseconds / 1e3),
        ..1e9 => format!("{:.1} ms", nanoseconds / 1e6),
        _ => format!("{:.2} s", nanoseconds / 1e9),
    }
}

/// The start of a command line, for a title, without the launcher that a source file is run by.
pub fn abridged(command: &str) -> String {
    let launched = command.strip_prefix("jdk.compiler/com.sun.tools.javac.launcher.");
    let command = launched.and_then(|rest| rest.split_once(' ')).map_or(command, |(_, rest)| rest);
    command.char_indices().nth(80).map_or(command.into(), |(end, _)| format!("{}…", &command[..end]))
}

/// `Class.name` for `pkg.Class.name`.
pub fn without_package(method: &str) -> &str {
    method.rmatch_indices('.').nth(1).map_or(method, |(at, _)| &method[at + 1..])
}

/// `(int, String[])` for `(I[Ljava/lang/String;)V`. `None` if it is no method descriptor, as in a damaged file.
pub fn parameters(descriptor: &str) -> Option<String> {
    let (mut rest, mut types) = (descriptor.strip_prefix('(')?, Vec::new());
    while !rest.starts_with(')') {
        let element = rest.trim_start_matches('[');
        let dimensions = rest.len() - element.len();
        let (name, after) = match element.split_at_checked(1)? {
            ("L", class) => class.split_once(';')?,
            (letter, after) => {
                let names = ["boolean", "byte", "char", "short", "int", "long", "float", "double"];
                (names["ZBCSIJFD".find(letter)?], after)
            }
        };
        types.push(format!("{}{}", name.rsplit('/').next()?, "[]".repeat(dimensions)));
        rest = after;
    }
    Some(format!("({})", types.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_read_as_java() {
        assert_eq!(parameters("(J[[Lp/a)b;Z)V").as_deref(), Some("(long, a)b[][], boolean)"));
        assert_eq!(parameters("()I").as_deref(), Some("()"));
        assert_eq!(["", "(", "(Lp/A", "(V)V", "(é)V", "([)V"].map(parameters), [const { None }; 6]);
    }

    #[test]
    fn a_title_names_the_source_file() {
        assert_eq!(abridged("jdk.compiler/com.sun.tools.javac.launcher.Main A.java 1"), "A.java 1");
    }
}
