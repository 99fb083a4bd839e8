//! The report of `profile`.

use peaberry_formats::time::*;

use super::flame;
use super::totals::{MethodTotal, PARTS, Totals};
use crate::report::{
    Block, Cell, Medium, Report, Table, Tone, abridged, counted, duration, parameters, without_package,
};
use crate::sources::{self, Sources};

const ROWS_ON_PAGE: usize = 1000;
/// A method or call is hot from this share of the process's time.
const HOT: f64 = 0.005;
/// A few deoptimisations are how compiled code learns.
const MANY_DEOPTIMISATIONS: u64 = 10;

struct View<'a> {
    profile: &'a TimeProfile,
    totals: Totals<'a>,
    sources: &'a Sources,
    medium: Medium,
    rows: usize,
}

pub fn report(profile: &TimeProfile, sources: &Sources, top: usize, medium: Medium) -> Report {
    let rows = if medium == Medium::Page { ROWS_ON_PAGE.max(top) } else { top };
    let view = View { profile, totals: Totals::of(profile), sources, medium, rows };
    let mut report = Report::new(format!("Time profile of {}", abridged(&profile.command)));
    let samples = |is_counted: fn(&&Leaf) -> bool| {
        profile.leaves.iter().filter(is_counted).fold(0, |sum: u64, it| sum.saturating_add(it.samples))
    };
    let unwalked = samples(|leaf| leaf.activity == Activity::Unknown).saturating_add(profile.lost);
    report.text(format!(
        "JDK {}. {} of processor time in {}. {}, at least {} apart{}.",
        profile.jdk,
        duration(view.totals.whole() * 1e6),
        duration(profile.duration_ms * 1e6),
        counted(samples(|_| true), "sample"),
        duration(profile.interval_ms * 1e6),
        if unwalked > 0 { format!("; {} had no stack", counted(unwalked, "sample")) } else { String::new() },
    ));
    let mut section = |title: &str, table: Table| {
        if !table.rows.is_empty() {
            report.heading(title);
            report.table(table);
        }
    };
    section("Where the time went", view.parts());
    section("Methods by their own time", view.methods());
    section("Hot methods in the interpreter", view.interpreted());
    section("Code that keeps deoptimising", view.deoptimisations());
    section("Hot calls that were not inlined", view.calls());
    section("Java threads", view.threads());
    if medium == Medium::Page {
        let after_parts = report.blocks.len().min(3);
        report
            .blocks
            .splice(after_parts..after_parts, [Block::Heading("Flame graph".into()), Block::Flame(flame::of(profile))]);
    }
    report
}

/// The heaviest first.
fn ranked<T>(items: impl Iterator<Item = T>, weight: impl Fn(&T) -> f64, least: f64, most: usize) -> Vec<T> {
    let mut items: Vec<_> = items.filter(|item| weight(item) > least).collect();
    items.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    items.truncate(most);
    items
}

fn time(ms: f64) -> Cell {
    Cell::number(ms, duration(ms * 1e6))
}

fn microseconds(ms: f64) -> u64 {
    (ms * 1e3) as u64
}

impl View<'_> {
    fn share(&self, ms: f64) -> Cell {
        Cell::share(microseconds(ms), microseconds(self.totals.whole()))
    }

    fn all_methods(&self) -> impl Iterator<Item = (&Method, &MethodTotal)> {
        self.profile.methods.iter().zip(&self.totals.methods)
    }

    fn parts(&self) -> Table {
        let mut table = Table::new(["in", ">time", ">share"]);
        for (name, ms) in PARTS.into_iter().zip(self.totals.parts).filter(|part| part.1 > 0.0) {
            table.push([name.into(), time(ms), self.share(ms)]);
        }
        table
    }

    fn methods(&self) -> Table {
        let mut table = Table::new([">own", ">share", ">with callees", "mostly", "hottest line", "method"]);
        for (method, total) in ranked(self.all_methods(), |it| it.1.own, 0.0, self.rows) {
            let lines = ranked(total.lines.iter(), |line| *line.1, 0.0, 8);
            let tier = (0..4).max_by(|&a, &b| total.parts[a].total_cmp(&total.parts[b])).unwrap_or(0);
            let inlined = if total.inlined > total.own / 2.0 { ", inlined" } else { "" };
            let mostly = Cell::from(["optimised", "quick", "interpreted", "VM or C"][tier].to_owned() + inlined);
            let hottest = lines.first().and_then(|line| *line.0);
            let row = table.push([
                time(total.own),
                self.share(total.own),
                self.share(total.total),
                if tier == 2 { mostly.toned(Tone::Warning) } else { mostly },
                sources::place(method.file.as_deref(), hottest).unwrap_or_default().into(),
                without_package(&method.name).into(),
            ]);
            if self.medium == Medium::Page {
                let mut by_line = Table::new([">line", ">own", ">share"]);
                for (line, &ms) in lines {
                    by_line.push([
                        line.map_or("-".into(), |line| Cell::number(line.into(), line.to_string())),
                        time(ms),
                        self.share(ms),
                    ]);
                }
                let name = method.name.clone() + &parameters(&method.descriptor).unwrap_or_default();
                let source = self.sources.around(&method.name, method.file.as_deref(), hottest);
                row.details = [Some(Block::Facts(vec![("method", name.into())])), source, Some(Block::Table(by_line))]
                    .into_iter()
                    .flatten()
                    .collect();
            }
        }
        table
    }

    fn interpreted(&self) -> Table {
        let mut table = Table::new([">time", ">share", "method", "because"]);
        for (method, total) in ranked(self.all_methods(), |it| it.1.parts[2], HOT * self.totals.whole(), self.rows) {
            let because = match &method.refusal {
                Some(refusal) => Cell::from(refusal).toned(Tone::Bad),
                None if total.is_compiled => "it was waiting for the compiler, or had deoptimised".into(),
                None => "it had not run long enough, or was waiting for the compiler".into(),
            };
            table.push([
                time(total.parts[2]),
                self.share(total.parts[2]),
                without_package(&method.name).into(),
                because,
            ]);
        }
        table
    }

    fn place(&self, method: u32, line: Option<u16>) -> [Cell; 2] {
        let method = &self.profile.methods[method as usize];
        [sources::place(method.file.as_deref(), line).unwrap_or_default().into(), without_package(&method.name).into()]
    }

    fn deoptimisations(&self) -> Table {
        let mut table = Table::new([">times", "reason", "place", "in", "compiled into"]);
        for it in
            ranked(self.profile.deoptimisations.iter(), |it| it.count as f64, MANY_DEOPTIMISATIONS as f64, self.rows)
        {
            let ([place, method], [_, compiled]) = (self.place(it.method, it.line), self.place(it.compiled, None));
            table.push([Cell::count(it.count), (&it.reason).into(), place, method, compiled]);
        }
        table
    }

    fn calls(&self) -> Table {
        let mut table = Table::new([">in the call", ">share", "place", "in", "calling", "because"]);
        for (&(method, line, reason), call) in
            ranked(self.totals.calls.iter(), |it| it.1.overhead, HOT / 5.0 * self.totals.whole(), self.rows)
        {
            let callees = ranked(call.callees.iter(), |callee| *callee.1, 0.0, usize::MAX);
            let first =
                callees.first().map_or("", |callee| without_package(&self.profile.methods[*callee.0 as usize].name));
            let calling = if callees.len() > 1 {
                format!("{first} and {}", counted(callees.len() as u64 - 1, "other"))
            } else {
                first.into()
            };
            let [place, method] = self.place(method, line);
            table.push([time(call.overhead), self.share(call.overhead), place, method, calling.into(), reason.into()]);
        }
        table
    }

    fn threads(&self) -> Table {
        let mut table = Table::new([">time", ">share", "thread"]);
        let threads = self.profile.threads.iter().filter(|_| self.profile.threads.len() > 1);
        for thread in ranked(threads, |thread| thread.ms, HOT * self.totals.whole(), self.rows) {
            table.push([time(thread.ms), self.share(thread.ms), (&thread.name).into()]);
        }
        table
    }
}
