//! The socket through which `jcmd`, `jstack` and `jmap` reach a running VM.
//!
//! A tool leaves the file `.attach_pidN` and sends SIGQUIT. The VM then listens at `/tmp/.java_pidN`, for its own user
//! and root. A request is a version, an operation and three arguments, each ended by a zero; the reply is a status on a
//! line of its own, then text.

use std::fs::{
    Permissions, {self},
};
use std::io::{
    BufRead, BufReader, Read, Write, {self},
};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use peaberry_platform::process::with_process_id;
use peaberry_runtime::{Mutator, Throws};
use peaberry_vm::{exception, threads, vm};

use super::commands::{
    AGENT_PROPERTIES, SYSTEM_PROPERTIES, {self},
};

/// The thread gets its object only for a command that runs Java code, so dumps work when the heap is full.
pub(super) const NAME: &str = "Attach Listener";
const LONGEST_REQUEST: u64 = 16 << 10;
/// A tool that stalls must not keep the others out.
const PATIENCE: Duration = Duration::from_secs(30);
const FAILED: i32 = -1;
const BAD_VERSION: i32 = 101;

fn socket_path() -> PathBuf {
    with_process_id("/tmp/.java_pid%p").into()
}

/// Also for one that an earlier process with this id has left, at which tools would knock in vain.
pub extern "C" fn remove_socket() {
    let _ = fs::remove_file(socket_path());
}

fn is_trusted(user: libc::uid_t) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    user == 0 || user == unsafe { libc::geteuid() }
}

/// Starts to listen if that is what a SIGQUIT was for, and says whether it was.
pub fn start_if_asked() -> bool {
    let is_request = |directory| {
        let file = Path::new(directory).join(with_process_id(".attach_pid%p"));
        file.symlink_metadata().is_ok_and(|file| is_trusted(file.uid()))
    };
    let is_asked = vm().options.attach && [".", "/tmp"].into_iter().any(is_request);
    if is_asked && !socket_path().exists() {
        start();
    }
    is_asked
}

/// With `-Xrs` a tool's SIGQUIT would end the process, so the tool has to find the socket there.
pub fn start_if_wanted() {
    let options = &vm().options;
    if options.attach && (options.start_attach_listener || options.reduce_signal_usage) {
        start();
    }
}

fn start() {
    let serve = |listener| {
        move || {
            threads::attach_bare().map_or_else(give_up, |mut attached| {
                attached.scope(|thread| serve(thread, &listener));
                attached.detach();
            })
        }
    };
    listen()
        .and_then(|listener| threads::spawn(NAME, vm().options.stack_size, serve(listener)))
        .unwrap_or_else(give_up);
}

fn give_up(error: io::Error) {
    complain!("peaberry: cannot listen at {}: {error}", socket_path().display());
    remove_socket();
}

fn listen() -> io::Result<UnixListener> {
    static CLEAN_UP: Once = Once::new();
    // SAFETY: the function can run at any time.
    CLEAN_UP.call_once(|| _ = unsafe { libc::atexit(remove_socket) });
    // Tools refuse a socket that others may use, so it gets its name last.
    let unready = socket_path().with_added_extension("tmp");
    let _ = fs::remove_file(&unready);
    let listener = UnixListener::bind(&unready)?;
    fs::set_permissions(&unready, Permissions::from_mode(0o600))?;
    fs::rename(unready, socket_path()).map(|()| listener)
}

fn serve(thread: &mut Mutator, listener: &UnixListener) {
    loop {
        let Ok((mut tool, _)) = thread.blocked(|| listener.accept()).map_err(give_up) else {
            return;
        };
        let Ok(request) = thread.blocked(|| read_request(&tool)) else { continue };
        let (status, text) = thread.scope(|thread| match &request[..] {
            [version, operation, arguments @ ..] if version == "1" && arguments.len() == 3 => {
                match perform(thread, operation, arguments) {
                    Ok(text) => (0, text),
                    Err(thrown) => (FAILED, exception::caught(thread, thrown) + "\n"),
                }
            }
            _ => (BAD_VERSION, String::new()),
        });
        thread.blocked(|| _ = write!(tool, "{status}\n{text}"));
    }
}

fn read_request(tool: &UnixStream) -> io::Result<Vec<String>> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: !0, gid: !0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: the call writes at most `size` bytes to `peer`.
    unsafe {
        libc::getsockopt(tool.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    if !is_trusted(peer.uid) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    tool.set_read_timeout(Some(PATIENCE))?;
    tool.set_write_timeout(Some(PATIENCE))?;
    let parts = BufReader::new(tool.take(LONGEST_REQUEST)).split(0).take(5);
    parts.map(|part| Ok(String::from_utf8_lossy(&part?).into())).collect()
}

fn perform(thread: &mut Mutator, operation: &str, arguments: &[String]) -> Throws<String> {
    let argument = &arguments[0];
    match operation {
        "jcmd" => commands::execute(thread, argument),
        "threaddump" => commands::execute(thread, "Thread.print"),
        "inspectheap" => commands::execute(thread, "GC.class_histogram"),
        "dumpheap" => commands::dump_heap(thread, argument, arguments[2].parse().ok(), false),
        "printflag" => Ok(match vm().options.flags().iter().find(|flag| flag.name == argument) {
            Some(flag) => commands::flag_as_option(flag) + "\n",
            None => format!("no such flag '{argument}'\n"),
        }),
        "setflag" => throw!(thread, UnsupportedOperationException, "flag '{argument}' cannot be changed"),
        "properties" => commands::properties(thread, &SYSTEM_PROPERTIES),
        "agentProperties" => commands::properties(thread, &AGENT_PROPERTIES),
        "load" => commands::load_agent(thread, argument, arguments[1] == "true", &arguments[2]),
        _ => throw!(thread, UnsupportedOperationException, "Peaberry has no attach operation {operation}"),
    }
}
