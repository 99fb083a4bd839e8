//! `peaberry-lab bench`.
//!
//! The two VMs run back to back, taking turns to go first, and each pair gives one ratio, so that a slow spell of the
//! machine hits both alike. A pair counts only if both VMs computed the same thing.

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use peaberry_formats::Format;
use peaberry_harness::{Program, Run, Vm, compile_all, repository};
use serde::{Deserialize, Serialize};

use crate::report::{Cell, Output, Report, Table, Tone};
use crate::statistics::{Spread, geometric_mean};
use crate::{Failure, java, progress};

/// The same fixed heap for both VMs: one that is still growing measures page faults.
const KERNEL_HEAP: [&str; 2] = ["-Xms512m", "-Xmx512m"];

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Suite {
    /// Steady-state speed on typical code
    Kernels,
    /// The same on code that leans on the class library
    Everyday,
    /// The same with the Vector API, foreign memory and calls, and virtual threads
    Modern,
    /// Steady-state cost of calls
    Dispatch,
    /// Real applications, from start to exit
    Programs,
    /// Servers, compilers and databases that run for longer
    Servers,
    /// Programs whose classes an agent changes
    Agents,
    /// Programs that do almost nothing
    Startup,
}

impl Suite {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn is_steady_state(self) -> bool {
        matches!(self, Self::Kernels | Self::Everyday | Self::Modern | Self::Dispatch)
    }

    fn figures(self) -> &'static [&'static str] {
        if self.is_steady_state() { &["ms"] } else { &["wall s", "CPU s", "MiB"] }
    }
}

#[derive(Args)]
pub struct Settings {
    /// Run only benchmarks whose name contains one of these
    names: Vec<String>,
    /// The suites to run [default: all]
    #[arg(long, value_delimiter = ',')]
    suite: Vec<Suite>,
    /// Pairs of runs for each benchmark; start-up gets three times as many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Seconds that a kernel runs before it is timed
    #[arg(long, default_value_t = 5.0)]
    warmup: f64,
    /// Seconds for which a kernel is timed
    #[arg(long, default_value_t = 3.0)]
    measure: f64,
    /// An option for Peaberry only. It starts cold, unless this is -Xshare:auto
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    peaberry: Vec<String>,
    /// An option for HotSpot only
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    hotspot: Vec<String>,
}

struct Benchmark {
    name: String,
    program: Program,
    /// One of the kernel's `variants:`, which it reads from a system property.
    variant: Option<String>,
}

/// What one run computed, and what it cost.
struct Sample {
    outcome: Run,
    figures: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Results {
    jdk: String,
    peaberry_options: Vec<String>,
    hotspot_options: Vec<String>,
    suites: Vec<SuiteResults>,
}

impl Format for Results {
    const NAME: &str = "peaberry-benchmarks";
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct SuiteResults {
    name: String,
    units: Vec<String>,
    benchmarks: Vec<Outcome>,
    /// Of the median ratios, for each unit. Empty if a benchmark failed: a mean without the failures would flatter.
    geometric_means: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
struct Outcome {
    name: String,
    /// One for each unit, unless there is a `failure`.
    figures: Vec<Figure>,
    failure: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Figure {
    peaberry: Spread,
    hotspot: Spread,
    /// Of each pair of runs.
    ratio: Spread,
}

impl Settings {
    pub fn run(&self, output: &Output) -> crate::Result {
        let jdk = java::jdk()?.version;
        if !repository().join("bench/support").is_dir() {
            return Err(format!("the benchmarks are not in {}, where the lab was built", repository().display()).into());
        }
        let suites = if self.suite.is_empty() { Suite::value_variants() } else { &self.suite };
        let mut selected: Vec<_> = suites.iter().map(|&suite| (suite, self.select(&suite.name()))).collect();
        selected.retain(|(_, benchmarks)| !benchmarks.is_empty());
        if selected.is_empty() {
            return Err(format!("no benchmark matches {}", self.names.join(" or ")).into());
        }
        // This may run Cargo, which has its own progress to show.
        Vm::Peaberry.executable();
        let bar = progress::bar(selected.iter().map(|(_, benchmarks)| benchmarks.len()).sum());
        let suites = selected.iter().map(|(suite, benchmarks)| self.run_suite(*suite, benchmarks, &bar)).collect();
        drop(bar);
        let results =
            Results { jdk, peaberry_options: self.peaberry.clone(), hotspot_options: self.hotspot.clone(), suites };
        output.emit(&results, |_| report(&results))?;
        match results.suites.iter().any(|suite| suite.geometric_means.is_empty()) {
            true => Err(Failure::Finding("some benchmarks failed".into())),
            false => Ok(()),
        }
    }

    fn select(&self, suite: &str) -> Vec<Benchmark> {
        let mut benchmarks = Vec::new();
        for (name, program) in Program::discover(&format!("bench/{suite}")) {
            let variants: Vec<_> = program.directive("variants").into_iter().map(Some).collect();
            for variant in if variants.is_empty() { vec![None] } else { variants } {
                let name = format!("{name}{}", variant.unwrap_or_default());
                if program.suits_jdk() && (self.names.is_empty() || self.names.iter().any(|part| name.contains(part))) {
                    benchmarks.push(Benchmark { name, program: program.clone(), variant: variant.map(Into::into) });
                }
            }
        }
        benchmarks
    }

    fn run_suite(&self, suite: Suite, benchmarks: &[Benchmark], bar: &ProgressBar) -> SuiteResults {
        bar.set_message("compiling");
        compile_all(benchmarks.iter().map(|benchmark| &benchmark.program));
        let run = |benchmark: &Benchmark| {
            bar.set_message(benchmark.name.clone());
            let figures = self.compare(suite, benchmark);
            bar.inc(1);
            Outcome {
                name: benchmark.name.clone(),
                failure: figures.as_ref().err().cloned(),
                figures: figures.unwrap_or_default(),
            }
        };
        let benchmarks: Vec<_> = benchmarks.iter().map(run).collect();
        let complete = benchmarks.iter().map(|outcome| outcome.figures.len()).min().unwrap_or(0);
        let mean = |unit: usize| geometric_mean(benchmarks.iter().map(|outcome| outcome.figures[unit].ratio.median));
        let (units, geometric_means) =
            (suite.figures().iter().map(|&unit| unit.into()).collect(), (0..complete).map(mean).collect());
        SuiteResults { name: suite.name(), units, benchmarks, geometric_means }
    }

    fn compare(&self, suite: Suite, benchmark: &Benchmark) -> Result<Vec<Figure>, String> {
        let mut pairs = Vec::new();
        for round in 0..usize::from(self.runs) * if suite == Suite::Startup { 3 } else { 1 } {
            let sample = |vm| self.sample(suite, benchmark, vm);
            let early = (round % 2 == 1).then(|| sample(Vm::Peaberry));
            let hotspot = sample(Vm::HotSpot)?;
            let peaberry = early.unwrap_or_else(|| sample(Vm::Peaberry))?;
            peaberry.outcome.compare(&hotspot.outcome)?;
            pairs.push((peaberry.figures, hotspot.figures));
        }
        let summary = |unit: usize| Figure {
            peaberry: Spread::of(pairs.iter().map(|pair| pair.0[unit])),
            hotspot: Spread::of(pairs.iter().map(|pair| pair.1[unit])),
            ratio: Spread::of(pairs.iter().map(|pair| pair.0[unit] / pair.1[unit])),
        };
        Ok((0..suite.figures().len()).map(summary).collect())
    }

    fn sample(&self, suite: Suite, benchmark: &Benchmark, vm: Vm) -> Result<Sample, String> {
        let options = if vm == Vm::Peaberry { &self.peaberry } else { &self.hotspot };
        let cold = (vm == Vm::Peaberry).then_some("-Xshare:off");
        let options: Vec<_> = cold.into_iter().chain(options.iter().map(String::as_str)).collect();
        let program = &benchmark.program;
        if !suite.is_steady_state() {
            let outcome = program.run(vm, &options);
            outcome.compare(&program.reference()).map_err(|difference| format!("{vm:?}: {difference}"))?;
            let cost = outcome.cost;
            return Ok(Sample { outcome, figures: vec![cost.wall_seconds, cost.cpu_seconds, cost.peak_mebibytes] });
        }
        let directory = program.working_directory();
        let mut command = vm.command();
        command.current_dir(&directory).args(KERNEL_HEAP).args(program.directive("options")).args(options);
        command.args(benchmark.variant.iter().map(|variant| format!("-Dvariant={variant}")));
        command.args(["-cp", "classes", "Harness", &program.name, &self.warmup.to_string(), &self.measure.to_string()]);
        let mut outcome = Run::of(&mut command);
        // The last line is `checksum=N nanos=N`; a log may come before it.
        let last_line = outcome.stdout.lines().rfind(|line| line.starts_with("checksum=")).unwrap_or_default();
        let result =
            last_line.split_once(" nanos=").and_then(|(sum, nanos)| Some((sum.into(), nanos.parse::<f64>().ok()?)));
        let (checksum, nanos) = result.filter(|_| outcome.code == 0).ok_or_else(|| format!("{vm:?}: {outcome}"))?;
        outcome.stdout = checksum;
        Ok(Sample { outcome, figures: vec![nanos / 1e6] })
    }
}

fn report(results: &Results) -> Report {
    let mut report = Report::new("Peaberry beside HotSpot");
    report.text(format!(
        "JDK {}. Ratios are Peaberry over HotSpot, as median (lowest-highest); lower is better.",
        results.jdk
    ));
    for suite in &results.suites {
        report.heading(&suite.name);
        let titles = suite.units.iter().flat_map(|unit| [format!(">{unit}"), ">HotSpot".into(), "ratio".into()]);
        let mut table = Table::new(["benchmark".into()].into_iter().chain(titles));
        let median = |spread: Spread| {
            Cell::number(spread.median, format!("{:.1$}", spread.median, if spread.median < 20.0 { 3 } else { 0 }))
        };
        for Outcome { name, figures, failure } in &suite.benchmarks {
            let cells = figures.iter().flat_map(|&Figure { peaberry, hotspot, ratio }| {
                let tone = if ratio.high < 1.0 {
                    Tone::Good
                } else if ratio.low > 1.0 {
                    Tone::Bad
                } else {
                    Tone::Quiet
                };
                [median(peaberry), median(hotspot), Cell::number(ratio.median, ratio.to_string()).toned(tone)]
            });
            table.push(
                [name.into()]
                    .into_iter()
                    .chain(cells)
                    .chain(failure.iter().map(|_| Cell::from("failed").toned(Tone::Bad))),
            );
            for line in failure.iter().flat_map(|failure| failure.lines()) {
                table.push(["".into(), line.into()]);
            }
        }
        if !suite.geometric_means.is_empty() {
            let means = suite
                .geometric_means
                .iter()
                .flat_map(|&mean| ["".into(), "".into(), Cell::number(mean, format!("{mean:.2}"))]);
            table.push(["geometric mean".into()].into_iter().chain(means));
        }
        report.table(table);
    }
    report
}
