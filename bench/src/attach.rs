//! Running a diagnostic command in a VM that is running, as `jcmd` does.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use crate::Result;

const PATIENCE: Duration = Duration::from_secs(10);

/// Gives what the command prints.
pub fn execute(process: u32, command: &str) -> Result<String> {
    let mut answer = String::new();
    let mut talk = |mut socket: UnixStream| {
        write!(socket, "1\0jcmd\0{command}\0\0\0")?;
        socket.read_to_string(&mut answer)
    };
    connect(process).and_then(&mut talk).map_err(|error| format!("cannot attach to process {process}: {error}"))?;
    match answer.split_once('\n') {
        Some(("0", printed)) => Ok(printed.into()),
        Some((_, why)) if why.contains("Unknown diagnostic command") => {
            Err(format!("process {process} is not Peaberry").into())
        }
        Some((_, why)) => Err(format!("process {process} refuses: {}", why.trim()).into()),
        None => Err(format!("process {process} ended before it had answered").into()),
    }
}

fn connect(process: u32) -> io::Result<UnixStream> {
    let status = fs::read(format!("/proc/{process}/status")).map_err(|_| io::Error::other("there is none"))?;
    let status = String::from_utf8_lossy(&status);
    let last_of = |key| status.lines().find_map(|line| line.strip_prefix(key)?.split_ascii_whitespace().next_back());
    // In a container it has another id, and a temporary folder of its own.
    let (inner, folder) =
        (last_of("NSpid:").map_or(process.to_string(), String::from), format!("/proc/{process}/root/tmp"));
    let socket = format!("{folder}/.java_pid{inner}");
    if let Ok(stream) = UnixStream::connect(&socket) {
        return Ok(stream);
    }
    // SIGQUIT would end most programs. A VM has its class library mapped.
    let caught = last_of("SigCgt:").and_then(|mask| u64::from_str_radix(mask, 16).ok()).unwrap_or(0);
    let maps = fs::read(format!("/proc/{process}/maps"))?;
    if caught >> (libc::SIGQUIT - 1) & 1 == 0 || !String::from_utf8_lossy(&maps).contains("/libjava.so") {
        return Err(io::Error::other("it is no Java virtual machine, or is still starting"));
    }
    let (request, deadline) = (format!("{folder}/.attach_pid{inner}"), Instant::now() + PATIENCE);
    File::create_new(&request).map(drop).or_else(|error| if fs::exists(&request)? { Ok(()) } else { Err(error) })?;
    // SAFETY: `kill` has no preconditions.
    let mut outcome = match unsafe { libc::kill(process as i32, libc::SIGQUIT) } {
        0 => {
            Err(io::Error::new(io::ErrorKind::TimedOut, "it does not answer; it may have -XX:+DisableAttachMechanism"))
        }
        _ => Err(io::Error::last_os_error()),
    };
    while outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
        outcome = UnixStream::connect(&socket).or(outcome);
    }
    let _ = fs::remove_file(request);
    outcome
}
