//! The events that the class library asks for, at intervals or once in a chunk.

use std::fs;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use peaberry_options::{FlagValue, Origin, VM_NAME};
use peaberry_platform::clock;
use peaberry_runtime::collection::Kind;
use peaberry_runtime::{Mutator, loader, space};
use peaberry_vm::{java_thread, loading, threads, vm};
use rustc_hash::FxHashMap;

use super::constants::{Fields, Value};
use super::schema::Type;
use super::store;
use crate::diagnostics::thread_dump;
use crate::management::{self, memory::Manager};

/// The value after `key:` in one of the kernel's files.
fn entry(file: &str, key: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|line| line.0.trim() == key)
        .map(|line| line.1.trim().into())
}

/// In bytes.
pub fn memory_figure(file: &str, key: &str) -> i64 {
    entry(file, key).and_then(|text| text.trim_end_matches(" kB").parse().ok()).unwrap_or(0) * 1024
}

/// False if the VM has no such event.
pub fn emit(thread: &mut Mutator, of: &Type) -> bool {
    let (options, name) = (&vm().options, of.name.trim_start_matches("jdk."));
    let record = |fields: Fields| store::record(of, None, fields);
    match name {
        "JVMInformation" => {
            let arguments = options.input_arguments.join(" ".as_ref());
            let version = format!("{VM_NAME} {} for JDK {}", env!("CARGO_PKG_VERSION"), vm().jdk.version);
            record(fields![
                jvmName: VM_NAME,
                jvmVersion: &version,
                jvmArguments: &*arguments.to_string_lossy(),
                javaArguments: &*options.property("sun.java.command").unwrap_or_default().to_string_lossy(),
                jvmStartTime: management::start_time(),
                pid: std::process::id(),
            ]);
        }
        "OSInformation" => record(fields![osVersion: fs::read_to_string("/proc/version").unwrap_or_default().trim()]),
        "CPUInformation" => {
            let (model, count) =
                (entry("/proc/cpuinfo", "model name").unwrap_or(std::env::consts::ARCH.into()), online());
            let number = |key| entry("/proc/cpuinfo", key).and_then(|text| text.parse().ok()).unwrap_or(count);
            let sockets = (count / number("siblings").max(1)).max(1);
            record(
                fields![cpu: &model, description: &model, sockets: sockets, cores: sockets * number("cpu cores"), hwThreads: count],
            );
        }
        "PhysicalMemory" => {
            let [total, available] = ["MemTotal", "MemAvailable"].map(|key| memory_figure("/proc/meminfo", key));
            record(fields![totalSize: total, usedSize: total - available]);
        }
        "ResidentSetSize" => {
            record(
                fields![size: memory_figure("/proc/self/status", "VmRSS"), peak: memory_figure("/proc/self/status", "VmHWM")],
            );
        }
        "CPULoad" => processor_load(record),
        "ThreadCPULoad" => thread_loads(thread, record),
        "InitialSystemProperty" => {
            let each = options.properties.iter().map(|(key, value)| (key.to_string_lossy(), value.to_string_lossy()));
            each.for_each(|(key, value)| record(fields![key: &*key, value: &*value]));
        }
        "InitialEnvironmentVariable" => {
            std::env::vars_os().for_each(|(key, value)| {
                record(fields![key: &*key.to_string_lossy(), value: &*value.to_string_lossy()])
            });
        }
        "BooleanFlag" | "LongFlag" | "UnsignedLongFlag" | "StringFlag" => {
            for flag in options.flags() {
                let value = match (&flag.value, name) {
                    (&FlagValue::Switch(is_on), "BooleanFlag") => Value::from(is_on),
                    (&FlagValue::Number(number), "LongFlag") => number.into(),
                    (&FlagValue::Size(size), "UnsignedLongFlag") => size.into(),
                    (FlagValue::Text(text), "StringFlag") => text.into(),
                    _ => continue,
                };
                let origin = match flag.origin {
                    Origin::Default => "Default",
                    Origin::Ergonomic => "Ergonomic",
                    Origin::CommandLine => "Command line",
                };
                record(fields![name: flag.name, value: value, origin: origin]);
            }
        }
        "GCConfiguration" => record(fields![
            youngCollector: Manager::of_kind(Kind::Young).name(),
            oldCollector: Manager::of_kind(Kind::Remark).name(),
            parallelGCThreads: options.gc_threads().0,
            concurrentGCThreads: options.gc_threads().1,
            usesDynamicGCThreads: true,
            isExplicitGCDisabled: options.disable_explicit_gc,
            pauseTarget: options.pause_goal_milliseconds.map_or(i64::MIN, |goal| goal as i64),
        ]),
        "GCHeapConfiguration" => record(fields![
            initialSize: options.initial_heap_size,
            maxSize: options.max_heap_size,
            usesCompressedOops: true,
            compressedOopsMode: "Zero based",
            objectAlignment: space::alignment(),
            heapAddressBits: 32,
        ]),
        "GCHeapMemoryUsage" => {
            let usage = vm().heap.usage();
            record(fields![used: usage.used(), committed: usage.committed(), max: usage.max]);
        }
        "ClassLoadingStatistics" => {
            let (live, unloaded) = (
                loader::all_classes().iter().filter(|class| class.file().is_some()).count(),
                loading::unloaded_count(),
            );
            record(fields![loadedClassCount: live as u64 + unloaded, unloadedClassCount: unloaded]);
        }
        "JavaThreadStatistics" => {
            let threads::Counts { live, daemons, peak, started } = threads::counts();
            record(fields![activeCount: live, daemonCount: daemons, accumulatedCount: started, peakCount: peak]);
        }
        "ThreadAllocationStatistics" => thread.stop_the_world(|world| {
            for (platform, object) in
                world.threads.iter().filter_map(|platform| Some((platform, platform.carrier.get(world)?)))
            {
                record(fields![allocated: platform.innermost().allocated_bytes(), thread: Value::Thread(object)]);
            }
        }),
        "ThreadDump" => record(fields![result: &thread_dump::text(thread)]),
        _ => return false,
    }
    true
}

fn online() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}

/// Shares of the whole machine since the last call.
fn processor_load(record: impl Fn(Fields)) {
    /// In the kernel's ticks: the process's user and system time, the machine's idle time and all its time.
    static LAST: Mutex<[f64; 4]> = Mutex::new([0.0; 4]);
    let numbers =
        |text: &str| Vec::from_iter(text.split_ascii_whitespace().map(|word| word.parse::<f64>().unwrap_or(0.0)));
    let [own, all] = ["/proc/self/stat", "/proc/stat"]
        .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned());
    let (own, all) =
        (numbers(own.rsplit(')').next().unwrap_or_default()), numbers(all.lines().next().unwrap_or_default()));
    let (Some(&[user, system]), Some(machine)) = (own.get(11..13), all.get(1..9)) else { return };
    let now = [user, system, machine[3] + machine[4], machine.iter().sum()];
    let before = std::mem::replace(&mut *LAST.lock(), now);
    let [user, system, idle, whole] = [0, 1, 2, 3].map(|nth| now[nth] - before[nth]);
    if whole > 0.0 {
        let share = |part: f64| (part / whole).clamp(0.0, 1.0);
        record(
            fields![jvmUser: share(user), jvmSystem: share(system), machineTotal: share((whole - idle).max(user + system))],
        );
    }
}

/// Of each thread that has used a millisecond since the last call.
fn thread_loads(thread: &Mutator, record: impl Fn(Fields)) {
    type Times = FxHashMap<i64, [Duration; 2]>;
    static LAST: Mutex<Option<(Instant, Times)>> = Mutex::new(None);
    let ((since, before), mut now) =
        (LAST.lock().take().unwrap_or_else(|| (vm().started, Times::default())), Times::default());
    let available = since.elapsed().as_secs_f64() * vm().processors() as f64;
    for object in threads::all(thread).into_iter().map(|object| object.obj(thread)) {
        let os_id = java_thread::of(object).map_or(0, |it| it.os_id.load(std::sync::atomic::Ordering::Relaxed));
        let (id, [Some(all), Some(user)]) =
            (java_thread::id(object), [true, false].map(|kernel| clock::cpu_time(os_id, kernel)))
        else {
            continue;
        };
        now.insert(id, [all, user]);
        let earlier = before.get(&id).copied().unwrap_or_default();
        let (all, user) = (all.saturating_sub(earlier[0]).as_secs_f64(), user.saturating_sub(earlier[1]).as_secs_f64());
        if all >= 1e-3 && os_id != 0 {
            record(
                fields![eventThread: Value::Thread(object), user: user.min(all) / available, system: (all - user).max(0.0) / available],
            );
        }
    }
    *LAST.lock() = Some((Instant::now(), now));
}
