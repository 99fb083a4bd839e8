//! The counters that `jps` and `jstat` read, under HotSpot's names and in version 2.0 of its layout.
//!
//! A thread of their own writes them. A file that is mapped would let a slow disk hold up a pause.

use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use peaberry_platform::counter_file;
use peaberry_runtime::collection::Kind;
use peaberry_runtime::events::{self, CompilerEvent, CompilerStep, Listener};
use peaberry_runtime::{ClassRef, Mutator, metaspace};
use peaberry_vm::{compiled, loading, threads, vm};

use crate::management;

const PERIOD: Duration = Duration::from_millis(100);
const PROLOGUE_BYTES: usize = 32;
const ENTRY_HEAD_BYTES: usize = 20;
/// Readers take its size to be fixed, so a text that changes is padded to this.
const CAUSE_BYTES: usize = 40;

/// The file's name while it exists, and whether the process is ending.
static PUBLISHED: Mutex<(Option<PathBuf>, bool)> = Mutex::new((None, false));
static TALLIES: Tallies =
    Tallies { classes: [const { AtomicUsize::new(0) }; 2], compiler: [const { AtomicUsize::new(0) }; 3] };

struct Tallies {
    /// How many have been defined, and their bytes.
    classes: [AtomicUsize; 2],
    /// Methods that have been compiled, refused and discarded.
    compiler: [AtomicUsize; 3],
}

impl Listener for Tallies {
    fn class_defined(&self, _: &mut Mutator, class: ClassRef, _: std::time::Instant) {
        self.classes[0].fetch_add(1, Relaxed);
        self.classes[1].fetch_add(class.bytes().len(), Relaxed);
    }

    fn compiler_stepped(&self, event: &CompilerEvent) {
        let steps = [CompilerStep::Compiled, CompilerStep::Refused, CompilerStep::Discarded];
        steps
            .iter()
            .position(|&step| step == event.step)
            .into_iter()
            .for_each(|nth| _ = self.compiler[nth].fetch_add(1, Relaxed));
    }

    fn vm_ending(&self, _: Option<&mut Mutator>) {
        withdraw();
    }
}

/// Without the thread or the file, the tools do not see the VM, as with `-XX:-UsePerfData`.
pub fn initialise() {
    if vm().options.perf_data {
        events::listen(&TALLIES);
        // SAFETY: the function can run at any time.
        unsafe { libc::atexit(withdraw) };
        let _ = std::thread::Builder::new().name("Counters".into()).stack_size(256 << 10).spawn(publish);
    }
}

extern "C" fn withdraw() {
    let (path, _) = std::mem::replace(&mut *PUBLISHED.lock(), (None, true));
    path.into_iter().for_each(|path| _ = std::fs::remove_file(path));
}

fn publish() {
    let mut published = PUBLISHED.lock();
    let Some((file, path)) = (!published.1).then(counter_file::create).and_then(Result::ok) else { return };
    published.0 = Some(path);
    drop(published);
    while file.write_all_at(&sample().finish(), 0).is_ok() {
        std::thread::sleep(PERIOD);
    }
    withdraw();
}

#[derive(Clone, Copy)]
enum Unit {
    Plain = 1,
    Bytes = 2,
    Ticks = 3,
    Events = 4,
    Text = 5,
    Hertz = 6,
}

fn sample() -> Layout {
    let (vm, mut all) = (vm(), Layout { bytes: vec![0; PROLOGUE_BYTES], entries: 0 });
    let (usage, statistics, ticks) = (vm.heap.usage(), vm.heap.statistics(), |time: Duration| time.as_nanos() as usize);
    let property = |key| vm.options.property(key).unwrap_or_default().as_encoded_bytes();
    all.text("sun.rt.javaCommand", property("sun.java.command"));
    all.text("java.rt.vmArgs", vm.options.input_arguments.join(" ".as_ref()).as_encoded_bytes());
    all.text("java.rt.vmFlags", b"");
    // The first says whether tools can attach.
    all.text("sun.rt.jvmCapabilities", format!("{:0<64}", u8::from(vm.options.attach)).as_bytes());
    for key in ["java.vm.name", "java.vm.version", "java.vm.vendor", "java.home", "java.class.path"] {
        all.text(&format!("java.property.{key}"), property(key));
    }
    all.number("sun.os.hrt.frequency", Unit::Hertz, 1_000_000_000);
    all.number("sun.os.hrt.ticks", Unit::Ticks, ticks(vm.started.elapsed()));
    all.number("sun.rt.createVmBeginTime", Unit::Plain, management::start_time() as usize);

    let tallies = [Kind::Young, Kind::Full, Kind::Remark].map(|kind| statistics.of(kind));
    for (nth, tally) in tallies.iter().enumerate() {
        all.number(&format!("sun.gc.collector.{nth}.invocations"), Unit::Events, tally.count as usize);
        all.number(&format!("sun.gc.collector.{nth}.time"), Unit::Ticks, ticks(tally.time));
    }
    let last = tallies.iter().filter_map(|tally| tally.last).max_by_key(|last| last.ordinal);
    all.text(
        "sun.gc.lastCause",
        format!("{:\0<CAUSE_BYTES$}", last.map_or("No GC", |last| last.cause.name())).as_bytes(),
    );
    all.text("sun.gc.cause", b"No GC");
    all.number("sun.gc.policy.tenuringThreshold", Unit::Plain, last.map_or(1, |last| last.work.tenuring_threshold));
    let (young, old) = ([usage.young_used, usage.young_committed], [usage.old_used, usage.old_committed]);
    for (space, [used, capacity], most) in [
        ("generation.0", young, usage.max),
        ("generation.0.space.0", young, usage.max),
        ("generation.1", old, usage.max),
        ("generation.1.space.0", old, usage.max),
        ("metaspace", [metaspace::used(); 2], metaspace::limit().unwrap_or(0)),
    ] {
        for (figure, bytes) in [("used", used), ("capacity", capacity), ("minCapacity", 0), ("maxCapacity", most)] {
            all.number(&format!("sun.gc.{space}.{figure}"), Unit::Bytes, bytes);
        }
    }

    let (threads, [classes, class_bytes]) = (threads::counts(), TALLIES.classes.each_ref().map(|it| it.load(Relaxed)));
    let [compiled, refused, discarded] = TALLIES.compiler.each_ref().map(|count| count.load(Relaxed));
    for (name, unit, value) in [
        ("java.threads.live", Unit::Plain, threads.live),
        ("java.threads.daemon", Unit::Plain, threads.daemons),
        ("java.threads.livePeak", Unit::Plain, threads.peak),
        ("java.threads.started", Unit::Events, threads.started as usize),
        ("java.cls.loadedClasses", Unit::Events, classes),
        ("java.cls.unloadedClasses", Unit::Events, loading::unloaded_count() as usize),
        ("java.cls.sharedLoadedClasses", Unit::Events, 0),
        ("java.cls.sharedUnloadedClasses", Unit::Events, 0),
        ("sun.cls.loadedBytes", Unit::Bytes, class_bytes),
        ("sun.cls.sharedLoadedBytes", Unit::Bytes, 0),
        ("java.ci.totalTime", Unit::Ticks, ticks(compiled::total_time())),
        ("sun.ci.totalCompiles", Unit::Events, compiled),
        ("sun.ci.totalBailouts", Unit::Events, refused),
        ("sun.ci.totalInvalidates", Unit::Events, discarded),
    ] {
        all.number(name, unit, value);
    }
    all
}

/// Every sample has the same entries in the same places.
struct Layout {
    bytes: Vec<u8>,
    entries: u32,
}

impl Layout {
    fn number(&mut self, name: &str, unit: Unit, value: usize) {
        self.entry(name, b'J', unit, 0, &value.to_le_bytes());
    }

    fn text(&mut self, name: &str, value: &[u8]) {
        self.entry(name, b'B', Unit::Text, value.len() + 1, &[value, b"\0"].concat());
    }

    fn entry(&mut self, name: &str, descriptor: u8, unit: Unit, elements: usize, data: &[u8]) {
        const VARIABLE: u8 = 3;
        let (start, data_offset) = (self.bytes.len(), (ENTRY_HEAD_BYTES + name.len() + 1).next_multiple_of(8));
        let (size, is_supported) = (data_offset + data.len().next_multiple_of(8), name.starts_with("java."));
        self.bytes.extend([size, ENTRY_HEAD_BYTES, elements].into_iter().flat_map(|word| (word as u32).to_le_bytes()));
        self.bytes.extend([descriptor, is_supported.into(), unit as u8, VARIABLE]);
        self.bytes.extend((data_offset as u32).to_le_bytes().iter().chain(name.as_bytes()));
        self.bytes.resize(start + data_offset, 0);
        self.bytes.extend(data);
        self.bytes.resize(start + size, 0);
        self.entries += 1;
    }

    fn finish(mut self) -> Vec<u8> {
        // The magic number, little-endian, version 2.0, and ready to be read.
        let head = [0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1];
        // The bytes in use, those that did not fit, when an entry was last added, and where the entries are.
        let words = [self.bytes.len() as u32, 0, 0, 0, PROLOGUE_BYTES as u32, self.entries];
        self.bytes.splice(..PROLOGUE_BYTES, head.into_iter().chain(words.into_iter().flat_map(u32::to_le_bytes)));
        // HotSpot's tools take only whole pages.
        self.bytes.resize(self.bytes.len().next_multiple_of(peaberry_platform::memory::page_size()), 0);
        self.bytes
    }
}
