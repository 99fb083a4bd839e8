//! `peaberry-lab compare`.
//!
//! The configurations take turns, in an order that rotates, so that a slow spell of the machine hits them alike.

mod measure;
mod view;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use peaberry_formats::Format;
use serde::{Deserialize, Serialize};

use self::measure::Sample;
use crate::report::Output;
use crate::statistics::{Spread, differ};
use crate::{Failure, Result, java, progress};

/// A curve keeps about this many of its points.
const CURVE_POINTS: usize = 200;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// HotSpot as it comes
    Hotspot,
    /// HotSpot with -Xint
    HotspotInterpreted,
    /// Peaberry without its cache
    Tiered,
    /// Peaberry with a cache that two runs have filled. Only on request
    Warm,
    /// Peaberry with -Xint
    Interpreted,
    /// Peaberry with -Xcomp
    Compiled,
}

#[derive(Args)]
#[command(after_help = "Examples:
  peaberry-lab compare --html compare.html -- -jar app.jar
  peaberry-lab compare --modes tiered --vary InlineCaches=mono,poly --runs 9 -- -jar app.jar")]
pub struct Settings {
    /// Where to run the program [default: all]
    #[arg(long, value_delimiter = ',')]
    modes: Vec<Mode>,
    /// Run Peaberry with each value of an -XX option: InlineCaches, ItableLookup, Inline, or Name=a,b. An empty
    /// value leaves the option out
    #[arg(long, value_name = "OPTION", value_parser = variants, allow_hyphen_values = true)]
    vary: Vec<Variants>,
    /// Runs of each configuration
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The program's input [default: none]
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// The code with which the program exits when all is well
    #[arg(long, value_name = "CODE", default_value_t = 0)]
    exit_code: i32,
    /// The arguments that you would give to java
    #[arg(last = true, required = true, value_name = "JAVA ARGUMENTS")]
    program: Vec<OsString>,
}

/// Options, of which a run gets one. `None` is the run without the option.
#[derive(Clone)]
struct Variants(Vec<Option<String>>);

fn variants(text: &str) -> std::result::Result<Variants, String> {
    let text = text.strip_prefix("-XX:").unwrap_or(text).trim_start_matches(['+', '-']);
    let (name, values) = match (text, text.split_once('=')) {
        (_, Some((_, ""))) | ("", _) => return Err("expected Name, or Name=a,b".into()),
        (_, Some(parts)) => parts,
        ("InlineCaches", _) => (text, "mono,off,poly"),
        ("ItableLookup", _) => (text, "hash,scan"),
        _ => return Ok(Variants(vec![Some(format!("-XX:+{text}")), Some(format!("-XX:-{text}"))])),
    };
    Ok(Variants(values.split(',').map(|value| (!value.is_empty()).then(|| format!("-XX:{name}={value}"))).collect()))
}

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    command: String,
    jdk: String,
    runs: u16,
    outputs_agree: bool,
    configurations: Vec<Configuration>,
}

impl Format for Comparison {
    const NAME: &str = "peaberry-comparison";
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct Configuration {
    name: String,
    options: Vec<String>,
    /// How its output first differed from that of the first run of all.
    difference: Option<String>,
    /// The configuration that the ratios refer to.
    baseline: Option<String>,
    wall_seconds: Figure,
    cpu_seconds: Figure,
    peak_mebibytes: Figure,
    compilations: Figure,
    /// Of the median run: pairs of milliseconds and a running total.
    output_curve: Vec<[f64; 2]>,
    compilation_curve: Vec<[f64; 2]>,
}

#[derive(Serialize, Deserialize)]
struct Figure {
    #[serde(flatten)]
    spread: Spread,
    samples: Vec<f64>,
    /// Of the medians.
    ratio: Option<f64>,
    /// `None` if there is no baseline, or only one run.
    within_noise: Option<bool>,
}

struct Plan {
    name: String,
    is_hotspot: bool,
    is_warm: bool,
    options: Vec<String>,
    baseline: usize,
    samples: Vec<Sample>,
    difference: Option<String>,
}

impl Settings {
    pub fn run(&self, output: &Output) -> Result {
        let (jdk, mut plans) = (java::jdk()?.version, self.plans());
        self.measure(&mut plans)?;
        let comparison = Comparison {
            command: Vec::from_iter(self.program.iter().map(|word| word.to_string_lossy())).join(" "),
            jdk,
            runs: self.runs,
            outputs_agree: plans.iter().all(|plan| plan.difference.is_none()),
            configurations: plans.iter().map(|plan| plan.summary(&plans[plan.baseline])).collect(),
        };
        output.emit(&comparison, |_| view::report(&comparison))?;
        if comparison.outputs_agree { Ok(()) } else { Err(Failure::Finding("the outputs differ".into())) }
    }

    /// Each mode is compared with the first, and each variant with the first of its mode.
    fn plans(&self) -> Vec<Plan> {
        let unvaried = vec![Vec::new()];
        let mut combinations = unvaried.clone();
        for Variants(options) in &self.vary {
            let extended =
                |list: &Vec<String>| Vec::from_iter(options.iter().map(|one| [&list[..], one.as_slice()].concat()));
            combinations = combinations.iter().flat_map(extended).collect();
        }
        let mut plans = Vec::new();
        for mode in Mode::value_variants()
            .iter()
            .filter(|mode| (self.modes.is_empty() && **mode != Mode::Warm) || self.modes.contains(mode))
        {
            let (name, option) = match mode {
                Mode::Hotspot => ("HotSpot", None),
                Mode::HotspotInterpreted => ("HotSpot interpreted", Some("-Xint")),
                Mode::Tiered => ("Peaberry tiered", None),
                Mode::Warm => ("Peaberry warm", Some("-Xshare:auto")),
                Mode::Interpreted => ("Peaberry interpreted", Some("-Xint")),
                Mode::Compiled => ("Peaberry compiled", Some("-Xcomp")),
            };
            let (is_hotspot, first) = (matches!(mode, Mode::Hotspot | Mode::HotspotInterpreted), plans.len());
            for varied in if is_hotspot { &unvaried } else { &combinations } {
                plans.push(Plan {
                    name: varied
                        .iter()
                        .fold(name.into(), |name, option| name + " " + option.trim_start_matches("-XX:")),
                    is_hotspot,
                    is_warm: *mode == Mode::Warm,
                    options: option.map(String::from).into_iter().chain(varied.iter().cloned()).collect(),
                    baseline: if plans.len() == first { 0 } else { first },
                    samples: Vec::new(),
                    difference: None,
                });
            }
        }
        plans
    }

    fn measure(&self, plans: &mut [Plan]) -> Result {
        let (directory, count) = (java::scratch()?, plans.len());
        let (log, bar) = (directory.path().join("compilations"), progress::bar(count * usize::from(self.runs)));
        let (mut expected, first) = (None, plans[0].name.clone());
        for turn in 0..count * usize::from(self.runs) {
            let plan = &mut plans[(turn + turn / count) % count];
            bar.set_message(plan.name.clone());
            let run = || {
                let mut command = measure::logging(plan.is_hotspot, &log)?;
                command.args(plan.is_warm.then(|| java::option("CacheDirectory", directory.path().join("cache"))));
                measure::run(command.args(&plan.options).args(&self.program), self.stdin.as_deref(), &log)
            };
            if plan.is_warm && plan.samples.is_empty() {
                run().and_then(|_| run())?;
            }
            let mut sample = run()?;
            if sample.status.code() != Some(self.exit_code) {
                let (ending, words) = (java::ending(sample.status), java::last_words(&sample.stderr));
                return Err(format!(
                    "on {} the program {ending}, where --exit-code is {}{words}",
                    plan.name, self.exit_code
                )
                .into());
            }
            let stdout = std::mem::take(&mut sample.stdout);
            match &expected {
                None => expected = Some(stdout),
                Some(expected) => {
                    plan.difference = plan.difference.take().or_else(|| difference(expected, &stdout, &first))
                }
            }
            plan.samples.push(sample);
            bar.inc(1);
        }
        Ok(())
    }
}

fn difference(expected: &[u8], found: &[u8], source: &str) -> Option<String> {
    let lines = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n').map(Some).chain([None]);
    let (number, pair) = (1..).zip(lines(expected).zip(lines(found))).find(|(_, (a, b))| a != b)?;
    let quoted = |line: &[u8]| format!("{:?}", format!("{:.120}", String::from_utf8_lossy(line)));
    let [expected, found] = [pair.0, pair.1].map(|line| line.map_or("missing".into(), quoted));
    Some(format!("line {number} is {found}, but in the first run on {source} it is {expected}"))
}

impl Plan {
    fn summary(&self, baseline: &Self) -> Configuration {
        let baseline = Some(baseline).filter(|other| !std::ptr::eq(*other, self));
        let figure = |value: fn(&Sample) -> f64| {
            let values = |plan: &Self| Vec::from_iter(plan.samples.iter().map(value));
            let (samples, others) = (values(self), baseline.map(values));
            let spread = Spread::of(samples.iter().copied());
            let ratio = others.clone().map(|others| spread.median / Spread::of(others).median);
            let within_noise = others.and_then(|others| differ(&samples, &others)).map(|differs| !differs);
            Figure { spread, samples, ratio: ratio.filter(|ratio| ratio.is_finite()), within_noise }
        };
        let mut by_time: Vec<_> = self.samples.iter().collect();
        by_time.sort_by(|a, b| a.wall_seconds.total_cmp(&b.wall_seconds));
        let median = by_time[by_time.len() / 2];
        let compiled: Vec<_> = median.compilations.iter().zip(1..).map(|(&ms, count)| [ms, f64::from(count)]).collect();
        Configuration {
            name: self.name.clone(),
            options: self.options.clone(),
            difference: self.difference.clone(),
            baseline: baseline.map(|other| other.name.clone()),
            wall_seconds: figure(|sample| sample.wall_seconds),
            cpu_seconds: figure(|sample| sample.cpu_seconds),
            peak_mebibytes: figure(|sample| sample.peak_mebibytes),
            compilations: figure(|sample| sample.compilations.len() as f64),
            output_curve: curve(&median.progress, median.wall_seconds),
            compilation_curve: curve(&compiled, median.wall_seconds),
        }
    }
}

/// From the start of the run to its end.
fn curve(points: &[[f64; 2]], seconds: f64) -> Vec<[f64; 2]> {
    let kept = points.chunks(points.len() / CURVE_POINTS + 1).filter_map(<[_]>::last).copied();
    let end = [seconds * 1e3, points.last().map_or(0.0, |point| point[1])];
    [[0.0, 0.0]].into_iter().chain(kept).chain([end]).map(|[ms, total]| [(ms * 10.0).round() / 10.0, total]).collect()
}
