//! `peaberry-lab sites`.

mod advice;
mod cost;
mod merge;
mod view;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;
use peaberry_formats::profile::{Profile, Site};

use crate::java::{self, Observation};
use crate::report::Output;
use crate::sources::{self, Sources};
use crate::{Result, progress};

#[derive(Args)]
#[command(override_usage = "peaberry-lab sites [OPTIONS] -- <JAVA ARGUMENTS>...
       peaberry-lab sites [OPTIONS] <PROFILE>...")]
#[command(after_help = "Examples:
  peaberry-lab sites --sources src/main/java --html sites.html -- -jar app.jar
  peaberry-lab sites --jdk --filter HashMap profile.json")]
pub struct Settings {
    /// Saved profiles, from -XX:DispatchProfile or --json. Several are added up
    #[arg(value_name = "PROFILE", required_unless_present = "program", conflicts_with = "program")]
    profiles: Vec<PathBuf>,
    /// Rank the JDK's sites together with the program's
    #[arg(long)]
    jdk: bool,
    /// Only sites whose method, callee or file contains this
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// How many sites to print
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Also list static, special and dynamic calls and sites that never ran, and every receiver
    #[arg(long)]
    all: bool,
    /// Source files, or the directories in which their packages start
    #[arg(long, value_name = "PATH", value_delimiter = ':')]
    sources: Vec<PathBuf>,
    /// The arguments that you would give to java
    #[arg(last = true, value_name = "JAVA ARGUMENTS")]
    program: Vec<OsString>,
}

impl Settings {
    pub fn run(&self, output: &Output) -> Result {
        let sources = Sources::new(&self.sources, &self.program)?;
        let (mut profile, observation) = obtain(self.profiles.first().map(|path| &**path), &self.program)?;
        let others = self.profiles.iter().skip(1).map(|path| Ok(obtain(Some(path), &[])?.0));
        merge::add(&mut profile, others.collect::<Result<_>>()?);
        if let Some(text) = self.filter.as_deref() {
            let matches =
                |site: &Site| [&site.method, &site.callee, &place(site)].iter().any(|name| name.contains(text));
            profile.sites.retain(matches);
        }
        let scans = profile.itable_lookup == "scan";
        profile.sites.iter_mut().for_each(|site| site.cost_ns = Some(cost::estimate(site, scans).round()));
        let rank = |site: &Site| {
            // By the low end of its error bar, so that a stray sample ranks nothing.
            let measured = site.measured.map_or(0, |measured| ((measured.ms - view::error(measured)) * 1e3) as u64);
            (!site.jdk || self.jdk, measured, site.cost_ns.unwrap_or(0.0) as u64, site.calls)
        };
        profile.sites.sort_by_key(|site| std::cmp::Reverse(rank(site)));
        output.emit(&profile, |medium| view::report(self, &profile, &sources, medium))?;
        observation.map_or(Ok(()), |observation| observation.verdict())
    }
}

/// Reads a saved profile, or else makes one.
pub fn obtain(saved: Option<&Path>, program: &[OsString]) -> Result<(Profile, Option<Observation>)> {
    let parse = |bytes: &[u8], name: &Path| {
        let _spinner = progress::spinner("reading the profile");
        peaberry_formats::read::<Profile>(bytes).map_err(|error| format!("{} {error}", name.display()))
    };
    if let Some(path) = saved {
        return Ok((parse(&java::read_saved(path)?, path)?, None));
    }
    let observation = java::observe("DispatchProfile", &[java::option("SampleInterval", "500")], program)?;
    let profile = parse(&observation.bytes, "the program's profile".as_ref())?;
    if observation.verdict().is_err() && profile.sites.iter().all(|site| site.jdk) {
        return Err(observation.failure());
    }
    Ok((profile, Some(observation)))
}

/// `File.java:12`, or as much of that as the class file tells.
pub fn place(site: &Site) -> String {
    sources::place(site.file.as_deref(), site.line).unwrap_or_else(|| format!("bytecode {}", site.bci))
}
