//! Processes that share a class path and a folder, with the memory that they and their children take together.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use peaberry_harness::{MadeHome, Process, Program, Run, Vm, class_path_of, jdk};
use tempfile::TempDir;

const TIME_LIMIT: Duration = Duration::from_secs(900);
const SAMPLE_PERIOD: Duration = Duration::from_millis(200);

pub struct Cluster {
    pub folder: TempDir,
    pub libraries: String,
    /// The nodes take turns.
    vms: &'static [Vm],
    home: MadeHome,
    cache: PathBuf,
    profiles: Option<PathBuf>,
    nodes: Vec<Option<Process>>,
    started: Instant,
    /// It takes the process groups to watch, and gives their peak in MiB.
    watcher: Option<(Sender<u32>, JoinHandle<u64>)>,
}

pub struct Outcome {
    pub seconds: f64,
    pub mebibytes: u64,
}

/// Ports that are free now.
pub fn ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}

/// Pages that processes share count once.
fn proportional_mebibytes(groups: &[u32]) -> u64 {
    let size = |process: fs::DirEntry| {
        let group = fs::read_to_string(process.path().join("stat"))
            .ok()?
            .rsplit_once(") ")?
            .1
            .split(' ')
            .nth(2)?
            .parse()
            .ok()?;
        let sizes = groups.contains(&group).then(|| fs::read_to_string(process.path().join("smaps_rollup")).ok())??;
        sizes.lines().find_map(|line| line.strip_prefix("Pss:"))?.trim_end_matches("kB").trim().parse::<u64>().ok()
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(size).sum::<u64>() / 1024
}

impl Cluster {
    pub fn new(program: &Program, vms: &'static [Vm], cache: &Path, profiles: Option<&Path>) -> Self {
        let (folder, libraries) = (program.working_directory(), class_path_of(&program.directive("libraries")));
        let (sender, receiver) = mpsc::channel();
        let watch = move || {
            let (mut groups, mut peak) = (Vec::new(), 0);
            loop {
                match receiver.recv_timeout(SAMPLE_PERIOD) {
                    Ok(group) => groups.push(group),
                    Err(RecvTimeoutError::Timeout) => peak = peak.max(proportional_mebibytes(&groups)),
                    Err(RecvTimeoutError::Disconnected) => return peak,
                }
            }
        };
        let (home, watcher, profiles) =
            (MadeHome::make(), Some((sender, thread::spawn(watch))), profiles.map(Into::into));
        Self {
            folder,
            libraries,
            vms,
            home,
            cache: cache.into(),
            profiles,
            nodes: Vec::new(),
            started: Instant::now(),
            watcher,
        }
    }

    pub fn vm_of(&self, node: usize) -> Vm {
        self.vms[node % self.vms.len()]
    }

    /// The `java` of a node. Whatever that forks finds the same VM in `JAVA_HOME`.
    pub fn java(&self, node: usize) -> Command {
        let home = if self.vm_of(node) == Vm::Peaberry { &self.home.path } else { &jdk().home };
        let mut java = Vm::command_at(&home.join("bin/java"));
        java.current_dir(&self.folder).env("JAVA_HOME", home).env("XDG_CACHE_HOME", &self.cache);
        if let Some(profiles) = self.profiles.as_ref().filter(|_| self.vm_of(node) == Vm::Peaberry) {
            java.env("JAVA_TOOL_OPTIONS", format!("-XX:TimeProfile={}/%p.json", profiles.display()));
        }
        java.args(["-cp", &format!("classes:{}", self.libraries)]);
        java
    }

    /// Nodes are numbered in the order of these calls.
    pub fn start(&mut self, java: &mut Command) {
        let process = Process::start(java, &[]).with_time_limit(TIME_LIMIT);
        self.watcher.iter().for_each(|watcher| watcher.0.send(process.id()).unwrap());
        self.nodes.push(Some(process));
    }

    /// Once the last node has said "halfway", `victim` is killed with all that it has started. Gives the last node's result.
    pub fn lose_halfway(&mut self, victim: usize) -> Run {
        self.nodes.last().unwrap().as_ref().unwrap().await_output("halfway");
        let victim = self.nodes[victim].take().unwrap();
        victim.signal(libc::SIGKILL);
        let victim = victim.finish();
        assert_eq!(victim.code, -libc::SIGKILL, "{victim}");
        self.nodes.pop().unwrap().unwrap().finish().successful()
    }

    /// The figures leave out the shutdown.
    pub fn stop(mut self) -> Outcome {
        let (seconds, (sender, watcher)) = (self.started.elapsed().as_secs_f64(), self.watcher.take().unwrap());
        drop(sender);
        self.nodes.iter().flatten().for_each(|node| node.signal(libc::SIGTERM));
        while let Some(node) = self.nodes.pop() {
            node.map(Process::finish).inspect(|run| assert_eq!(run.code, 128 + libc::SIGTERM, "{run}"));
        }
        Outcome { seconds, mebibytes: watcher.join().unwrap() }
    }
}

/// After a failure, which the nodes' output may explain.
impl Drop for Cluster {
    fn drop(&mut self) {
        for node in self.nodes.drain(..).flatten() {
            node.signal(libc::SIGKILL);
            eprintln!("{}", node.finish());
        }
    }
}
