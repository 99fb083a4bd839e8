//! `peaberry-lab profile`.

mod flame;
mod merge;
mod totals;
mod view;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use peaberry_formats::time::TimeProfile;

use crate::report::Output;
use crate::sources::Sources;
use crate::{Result, attach, java, progress};

#[derive(Args)]
#[command(override_usage = "peaberry-lab profile [OPTIONS] -- <JAVA ARGUMENTS>...
       peaberry-lab profile [OPTIONS] --pid <PID>
       peaberry-lab profile [OPTIONS] <PROFILE>...")]
#[command(after_help = "Examples:
  peaberry-lab profile --html profile.html -- -jar app.jar
  peaberry-lab profile --pid 4711 --seconds 30 --html profile.html")]
pub struct Settings {
    /// Saved profiles, from -XX:TimeProfile or --json. Several are added up
    #[arg(value_name = "PROFILE", required_unless_present_any = ["program", "pid"], conflicts_with_all = ["program", "pid"])]
    profiles: Vec<PathBuf>,
    /// Profile a VM that is running
    #[arg(long, conflicts_with = "program", value_parser = clap::value_parser!(u32).range(1..=i64::from(i32::MAX)))]
    pid: Option<u32>,
    /// For how long
    #[arg(long, default_value_t = 10, requires = "pid", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
    /// The time between samples. By default it grows from 1000 to 10000 as the run goes on
    #[arg(long, value_name = "MICROSECONDS", value_parser = clap::value_parser!(u32).range(50..=1_000_000))]
    interval: Option<u32>,
    /// How many rows of each table to print
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Source files, or the directories in which their packages start
    #[arg(long, value_name = "PATH", value_delimiter = ':')]
    sources: Vec<PathBuf>,
    /// The arguments that you would give to java
    #[arg(last = true, value_name = "JAVA ARGUMENTS")]
    program: Vec<OsString>,
}

fn parse(bytes: &[u8], name: &str) -> Result<TimeProfile> {
    let profile = peaberry_formats::read(bytes).map_err(|error| format!("{name} {error}"))?;
    Ok(merge::is_whole(&profile)
        .then_some(profile)
        .ok_or(format!("{name} is a damaged profile: it refers to parts that it lacks"))?)
}

impl Settings {
    pub fn run(&self, output: &Output) -> Result {
        let sources = Sources::new(&self.sources, &self.program)?;
        let (mut profiles, mut observation) = (Vec::new(), None);
        for path in &self.profiles {
            profiles.push(parse(&java::read_saved(path)?, &path.display().to_string())?);
        }
        if let Some(process) = self.pid {
            let _spinner = progress::spinner("sampling");
            let interval = self.interval.map(|interval| format!("-interval={interval} ")).unwrap_or_default();
            let answer = attach::execute(process, &format!("VM.profile {interval}{}", self.seconds))?;
            profiles.push(parse(answer.as_bytes(), "the answer")?);
        } else if profiles.is_empty() {
            let interval = self.interval.map(|interval| java::option("SampleInterval", interval.to_string()));
            let observed = observation.insert(java::observe("TimeProfile", interval.as_slice(), &self.program)?);
            let profile = parse(&observed.bytes, "the program's profile")?;
            if observed.verdict().is_err() && profile.methods.iter().all(|method| method.jdk) {
                return Err(observed.failure());
            }
            profiles.push(profile);
        }
        let profile = merge::merged(profiles);
        output.emit(&profile, |medium| view::report(&profile, &sources, self.top, medium))?;
        observation.map_or(Ok(()), |observation| observation.verdict())
    }
}
