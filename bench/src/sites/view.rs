//! The report of `sites`.

use std::collections::HashMap;

use peaberry_formats::profile::*;

use super::{Settings, Sources, advice, cost, place};
use crate::report::{
    Block, Cell, Lane, Medium, Report, Table, Text, Tone, abridged, counted, duration, parameters, without_package,
};

/// A page holds so many of the program's sites, and as many of the JDK's. The JSON has all.
const SITES_ON_PAGE: usize = 2500;
const RECEIVERS_IN_TERMINAL: usize = 12;
const RECEIVERS_ON_PAGE: usize = 200;
/// How many of the forms that a site has in compiled code are described.
const FORMS: usize = 3;

struct View<'a> {
    settings: &'a Settings,
    sources: &'a Sources,
    medium: Medium,
    /// The time of all samples, if the profile has any.
    sampled_ms: Option<f64>,
    /// The method of each compilation.
    compiled: HashMap<u32, &'a str>,
}

pub fn report(settings: &Settings, profile: &Profile, sources: &Sources, medium: Medium) -> Report {
    let compiled = profile.compiler_events.iter().map(|event| (event.compilation, &*event.method)).collect();
    let view = View { settings, sources, medium, sampled_ms: profile.sampled_ms, compiled };
    let ranking =
        format!("Sites by {} dispatch cost", if view.sampled_ms.is_some() { "measured" } else { "estimated" });
    let listed = || profile.sites.iter().filter(|site| settings.all || !site.receivers.is_empty());
    // A tool such as javac has no code but the JDK's.
    let shows_jdk = settings.jdk || listed().all(|site| site.jdk);
    let is_shown = |site: &&Site| shows_jdk || !site.jdk;

    let mut report = Report::new(format!("Call sites of {}", abridged(&profile.command)));
    let compilations = profile.compiler_events.iter().filter(|event| event.kind == CompilerEventKind::Compiled).count();
    report.text(format!(
        "JDK {}, InlineCaches={}, ItableLookup={}. {} from {} in {}, with {}.",
        profile.jdk,
        profile.inline_caches,
        profile.itable_lookup,
        counted(total(profile.sites.iter()), "call"),
        counted(profile.sites.iter().filter(|site| site.calls > 0).count() as u64, "site"),
        duration(profile.duration_ms * 1e6),
        counted(compilations as u64, "compilation"),
    ));
    if let Some(text) = &settings.filter {
        report.text(format!("The calls and sites are only those that match --filter {text}."));
    }
    if listed().next().is_none() {
        let hint = if profile.sites.is_empty() { "" } else { "; --all lists those without receivers" };
        report.text(format!("There is no site to show{hint}."));
        return report;
    }
    let scope = if shows_jdk { "the program and the JDK" } else { "the program's own code" };
    report.heading(format!("Sites that select by receiver, in {scope}"));
    report.table(census(profile.sites.iter().filter(is_shown)));

    let mut table = Table::new([">#", ">cost", ">calls", "state", ">classes", "inlined", "place", "in", "calling"]);
    if medium == Medium::Page {
        report.heading("Timeline");
        report.blocks.push(timeline(profile, profile.sites.iter().filter(is_shown)));
        report.heading(&ranking);
        let mut room = [SITES_ON_PAGE.max(settings.top); 2];
        for (site, rank) in listed().zip(1..) {
            let Some(left) = room[usize::from(site.jdk)].checked_sub(1) else { continue };
            room[usize::from(site.jdk)] = left;
            let row = table.push(view.summary(rank, site));
            (row.details, row.optional) = (view.details(site), site.jdk);
        }
        let left_out = (listed().count() - table.rows.len()) as u64;
        table.switch = Some(("the JDK's sites", shows_jdk));
        report.table(table);
        if left_out > 0 {
            report.text(format!("This page leaves out the cheapest {}; --json has all.", counted(left_out, "site")));
        }
        return report;
    }

    let top: Vec<_> = listed().filter(is_shown).take(settings.top).zip(1..).collect();
    report.heading(&ranking);
    top.iter().for_each(|&(site, rank)| _ = table.push(view.summary(rank, site)));
    report.table(table);
    for &(site, rank) in &top {
        report.heading(format!("#{rank} {} ({})", site.method, place(site)));
        report.blocks.extend(view.details(site));
    }
    let of_jdk = total(listed().filter(|site| site.jdk)) as f64 / total(listed()).max(1) as f64;
    let available = listed().filter(is_shown).count();
    let sentences = [
        Some(format!("{} of {}.", top.len(), counted(available as u64, "site"))),
        (top.len() < available).then(|| "--top N shows more.".into()),
        (!shows_jdk).then(|| format!("--jdk adds the JDK's, with {:.0}% of the calls.", 100.0 * of_jdk)),
    ];
    report.heading(Vec::from_iter(sentences.into_iter().flatten()).join(" "));
    report
}

fn total<'a>(sites: impl Iterator<Item = &'a Site>) -> u64 {
    sites.fold(0, |sum, site| sum.saturating_add(site.calls))
}

fn census<'a>(sites: impl Iterator<Item = &'a Site>) -> Table {
    let sites: Vec<_> =
        sites.filter(|site| matches!(site.dispatch, Some(Dispatch::Vtable | Dispatch::Itable))).collect();
    let all_calls = total(sites.iter().copied());
    let mut table = Table::new(["classes met", ">sites", ">of all sites", ">calls", ">of all calls"]);
    for (label, classes) in [("1", 1..=1), ("2", 2..=2), ("3 or 4", 3..=4), ("5 or more", 5..=usize::MAX)] {
        let group = || sites.iter().copied().filter(|site| classes.contains(&site.receivers.len()));
        let (count, calls) = (group().count() as u64, total(group()));
        let (of_sites, of_calls) = (Cell::share(count, sites.len() as u64), Cell::share(calls, all_calls));
        table.push([label.into(), Cell::count(count), of_sites, Cell::count(calls), of_calls]);
    }
    table
}

/// Two standard deviations of a count of samples, in milliseconds.
pub(super) fn error(measured: Measured) -> f64 {
    2.0 * measured.ms / (measured.samples.max(1) as f64).sqrt()
}

impl View<'_> {
    fn summary(&self, rank: u64, site: &Site) -> [Cell; 9] {
        let cost = match (self.sampled_ms, site.measured, site.cost_ns.unwrap_or(0.0)) {
            (None, _, estimate) => Cell::number(estimate, duration(estimate)),
            (_, Some(it), _) => Cell::number(it.ms * 1e6, format!("{:.1} ± {:.1} ms", it.ms, error(it))),
            (_, None, _) => Cell::number(0.0, "no sample").toned(Tone::Quiet),
        };
        let shares = site.receivers.iter().take(8).map(|receiver| receiver.count);
        let decisions = cost::typical_decisions(site);
        let inlined = match decisions.iter().filter(|decision| decision.inlined).count() {
            _ if decisions.is_empty() => Cell::from("-").toned(Tone::Quiet),
            0 => "no".into(),
            count if count == decisions.len() => Cell::from("yes").toned(Tone::Good),
            _ => "partly".into(),
        };
        [
            Cell::count(rank),
            cost,
            Cell::count(site.calls),
            Cell::state(site.state),
            Cell::count(site.receivers.len() as u64).with_bar(shares, site.calls),
            inlined,
            place(site).into(),
            without_package(&site.method).into(),
            without_package(&site.callee).into(),
        ]
    }

    fn details(&self, site: &Site) -> Vec<Block> {
        let how = match site.dispatch {
            None => "never ran",
            Some(Dispatch::Direct) => "needs no lookup",
            Some(Dispatch::Vtable) => "selects by vtable",
            Some(Dispatch::Itable) => "selects by itable",
            Some(Dispatch::Linked) => "linked by the class library",
        };
        let mut facts: Vec<(_, Text)> = Vec::new();
        let signature = |name, descriptor: &str| format!("{name}{}", parameters(descriptor).unwrap_or_default());
        if self.medium == Medium::Page {
            facts.push(("method", signature(&site.method, &site.descriptor).into()));
        }
        let (callee, bci) = (signature(&site.callee, &site.callee_descriptor), site.bci);
        facts.push(("call", format!("{} {callee} at bytecode {bci}; {how}", site.invoke).into()));
        if let Some((all, it)) = self.sampled_ms.zip(site.measured) {
            let (share, each) = (100.0 * it.ms / all.max(it.ms), it.ms * 1e6 / site.calls.max(1) as f64);
            let samples = counted(it.samples, "sample");
            facts.push((
                "cost",
                format!("{share:.1}% of the Java threads' time, {each:.1} ns a call, from {samples}").into(),
            ));
        }
        facts.extend(advice::of(site).map(|advice| ("try", advice.into())));
        let labels = |label| std::iter::once(label).chain(std::iter::repeat(""));
        facts.extend(labels("cache").zip(site.transitions.iter().map(|change| transition(change).into())));
        facts.extend(labels("JIT").zip(self.copies(site).into_iter().map(Text::from)));
        let blocks = [
            self.sources.around(&site.method, site.file.as_deref(), site.line),
            self.receivers(site),
            Some(Block::Facts(facts)),
        ];
        blocks.into_iter().flatten().collect()
    }

    /// A line for each thing that the compiler has made of the site, the latest first.
    fn copies(&self, site: &Site) -> Vec<String> {
        let mut forms: Vec<(String, u32, u64)> = Vec::new();
        for copy in site.copies.iter().rev() {
            let caches = copy.caches.iter().map(|cache| match cache.transitions.last() {
                Some(change) => format!("its own cache turned {}", transition(change)),
                None => format!("its own cache is {}", cache.state),
            });
            let is_alike = |a: &Decision, b: &Decision| (a.binding, &a.reason) == (b.binding, &b.reason);
            let decisions = copy.decisions.chunk_by(is_alike).map(|alike| decision(alike, copy.decisions.len() > 1));
            let mut parts: Vec<_> = decisions.chain(caches).collect();
            parts.dedup();
            let form = parts.join("; ");
            match forms.iter_mut().find(|known| known.0 == form) {
                Some(known) => known.2 += 1,
                None => forms.push((form, copy.compilation, 0)),
            }
        }
        let line = |(form, compilation, others): &(String, u32, u64)| {
            let root = without_package(self.compiled.get(compilation).unwrap_or(&"?"));
            let others = if *others == 0 { String::new() } else { format!(" and {}", counted(*others, "other")) };
            format!("in {root}{others}: {form}")
        };
        let (shown, rest) = forms.split_at(if self.settings.all { forms.len() } else { FORMS.min(forms.len()) });
        let earlier: u64 = rest.iter().map(|form| form.2 + 1).sum();
        let more = (earlier > 0).then(|| format!("and {}; --all lists them", counted(earlier, "earlier compilation")));
        let none = (forms.is_empty() && site.calls > 0).then(|| "not inlined: no compiled code has this call".into());
        shown.iter().map(line).chain(more).chain(none).collect()
    }

    fn receivers(&self, site: &Site) -> Option<Block> {
        let most = match self.medium {
            _ if self.settings.all => usize::MAX,
            Medium::Terminal => RECEIVERS_IN_TERMINAL,
            Medium::Page => RECEIVERS_ON_PAGE,
        };
        let (shown, rest) = site.receivers.split_at(most.min(site.receivers.len()));
        let mut table = Table::new([">count", ">share", "receiver", "target"]);
        for receiver in shown {
            let target = match (&receiver.lambda, &receiver.target, &receiver.error) {
                (Some(body), ..) => Cell::from(format!("lambda for {body}")),
                (_, Some(target), _) => target.into(),
                (.., error) => Cell::from(format!("throws {}", error.as_deref().unwrap_or_default())).toned(Tone::Bad),
            };
            let class = Cell::from(&receiver.class);
            let class = if site.degraded_by.as_ref() == Some(&receiver.class) { class.toned(Tone::Bad) } else { class };
            table.push([Cell::count(receiver.count), Cell::share(receiver.count, site.calls), class, target]);
        }
        if !rest.is_empty() {
            let count = rest.iter().fold(0, |sum: u64, receiver| sum.saturating_add(receiver.count));
            let others = format!("{}; --all lists them", counted(rest.len() as u64, "other class"));
            table.push([Cell::count(count), Cell::share(count, site.calls), Cell::from(others).toned(Tone::Quiet)]);
        }
        (!shown.is_empty()).then_some(Block::Table(table))
    }
}

fn transition(change: &Transition) -> String {
    let Transition { ms, state, class, after_calls } = change;
    let when =
        if *after_calls == 0 { "the first call".into() } else { format!("after {}", counted(*after_calls, "call")) };
    format!("{state} on {class} at {ms:.1} ms, {when}")
}

/// The decisions differ only in their targets.
fn decision(alike: &[Decision], has_others: bool) -> String {
    let targets = alike.iter().filter_map(|each| each.target.as_deref()).map(without_package);
    let (decision, target) = (&alike[0], Vec::from_iter(targets).join(" and "));
    let how = match decision.binding {
        Binding::Static | Binding::Dynamic => "",
        Binding::Hierarchy => ", the only implementation loaded",
        Binding::Guard if alike.len() > 1 => " behind class tests",
        Binding::Guard => " behind a class test",
    };
    match decision.reason.as_deref() {
        None => format!("inlined {target}{how}"),
        Some(reason) if decision.binding == Binding::Dynamic && has_others => format!("the rest not inlined: {reason}"),
        Some(reason) if decision.binding == Binding::Dynamic => format!("not inlined: {reason}"),
        Some(reason) => format!("calls {target}{how}, not inlined: {reason}"),
    }
}

fn timeline<'a>(profile: &Profile, sites: impl Iterator<Item = &'a Site> + Clone) -> Block {
    let caches = |name, state| {
        let mark = |site: &Site| {
            let change = site.transitions.iter().find(|change| change.state == state)?;
            Some((change.ms, format!("{} ({}) on {}", without_package(&site.method), place(site), change.class).into()))
        };
        Lane { name, tone: Tone::of(state), marks: sites.clone().filter_map(mark).collect() }
    };
    let compiler = |name, tone, kind| {
        let events = profile.compiler_events.iter().filter(|event| event.kind == kind);
        Lane {
            name,
            tone,
            marks: events.map(|event| (event.ms, format!("{} {}", event.method, event.detail).into())).collect(),
        }
    };
    let lanes = [
        caches("turned monomorphic", State::Monomorphic),
        caches("turned polymorphic", State::Polymorphic),
        caches("turned megamorphic", State::Megamorphic),
        compiler("compiled", Tone::Notable, CompilerEventKind::Compiled),
        compiler("deoptimised", Tone::Warning, CompilerEventKind::Deoptimised),
    ];
    Block::Timeline(lanes.into_iter().filter(|lane| !lane.marks.is_empty()).collect())
}
