//! A server under steady load, which loads, redefines and drops classes throughout, and is recorded.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use peaberry_harness::{Process, Program, Vm, setting};

const CLIENTS: usize = 4;
const PAUSE: Duration = Duration::from_millis(2);
/// Memory is compared between so many parts of the run, the first of which is warm-up.
const PARTS: u32 = 5;
const SAMPLES_PER_PART: u32 = 200;

fn client(port: u16, end: Instant, requests: &AtomicU64) {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map(Result::unwrap);
    while Instant::now() < end {
        let request = requests.fetch_add(1, Relaxed);
        stream.write_all(format!("GET /{request} HTTP/1.1\r\nHost: localhost\r\n\r\n").as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap(), "HTTP/1.1 200 OK");
        lines.find(String::is_empty);
        let sum: u64 = (request..request + 200).map(|n| n * n % 1000).sum();
        assert_eq!(lines.next().unwrap(), format!("{request}={sum}"));
        sleep(PAUSE);
    }
}

fn resident_mebibytes(process: &Process) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).expect("the server is running");
    size.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

#[test]
fn a_server_answers_correctly_in_flat_memory() {
    let length = Duration::from_secs(setting("PEABERRY_SECONDS", 1200));
    let program = Program::named("tests/endurance/PluginServer");
    let directory = program.working_directory();
    let server = Process::start(&mut program.command(Vm::Peaberry, &[], directory.path()), &[])
        .with_time_limit(2 * length + Duration::from_secs(60));
    server.await_output("ready");
    let port = fs::read_to_string(directory.path().join("port")).unwrap().parse().unwrap();

    let (end, requests) = (Instant::now() + length, AtomicU64::new(0));
    let sample = |_| {
        sleep(length / (PARTS * SAMPLES_PER_PART));
        resident_mebibytes(&server)
    };
    let peaks: Vec<u64> = thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| client(port, end, &requests));
        }
        (0..PARTS).map(|_| (0..SAMPLES_PER_PART).map(sample).max().unwrap()).collect()
    });
    server.signal(libc::SIGTERM);
    let run = server.finish();
    let unloaded: u64 = run.stdout.split_whitespace().last().unwrap().parse().unwrap();
    println!("{requests:?} requests, {unloaded} classes unloaded, peak MiB in each part: {peaks:?}");
    assert!(unloaded > 0 && run.stderr.is_empty(), "{run}");
    assert!(peaks[2..].iter().all(|&peak| peak <= peaks[1] + peaks[1] / 10));
}
