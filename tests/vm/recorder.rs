//! Flight recordings that are made from outside the program, and read by the JDK's own tool.

use std::fs;
use std::path::Path;

use peaberry_harness::{Process, Program, Run, Vm, jdk};

fn busy() -> Program {
    let source = r#"public class Busy { static volatile Object kept;
        static void churn(Object[] all) { for (int i = 0; i < 100_000; i++) kept = all[i & 1].toString() + i; }
        public static void main(String[] args) {
            long start = System.nanoTime();
            for (boolean said = false; ; said |= System.nanoTime() - start > 2_500_000_000L) {
                churn(new Object[] {1, "one"});
                if (said && args != null) { System.out.println("ready"); args = null; }
            } } }"#;
    Program::from_source("Busy", source)
}

fn tool(name: &str, directory: &Path, words: &str) -> String {
    Run::of(Vm::command_at(&jdk().tool(name)).current_dir(directory).args(words.split(' '))).successful().stdout
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in\n{text}");
}

#[test]
fn jcmd_starts_dumps_and_stops_a_recording() {
    let directory = busy().working_directory();
    let process = Process::start(&mut busy().command(Vm::Peaberry, &[], directory.path()), &[]);
    process.await_output("ready");
    let jcmd = |words: &str| tool("jcmd", directory.path(), &format!("{} {words}", process.id()));
    assert_has(&jcmd("JFR.start name=first settings=profile"), "Started recording 1");
    assert_has(&jcmd("JFR.check"), "name=first");
    jcmd("GC.run");
    assert_has(&jcmd("JFR.dump name=first filename=dump.jfr"), "Dumped recording");
    assert_has(&jcmd("JFR.stop name=first filename=stop.jfr"), "Stopped recording");
    assert_has(&jcmd("JFR.check"), "No available recordings");
    process.signal(libc::SIGTERM);
    process.finish();
    assert_has(&tool("jfr", directory.path(), "print --events GarbageCollection dump.jfr"), "System.gc()");
    assert_has(
        &tool("jfr", directory.path(), "print --stack-depth 64 --events ExecutionSample stop.jfr"),
        "Busy.churn",
    );
    assert_has(&tool("jfr", directory.path(), "summary stop.jfr"), "jdk.ObjectAllocationSample");
}

#[test]
fn a_killed_vm_leaves_its_finished_chunks() {
    let directory = busy().working_directory();
    let options = [
        "-XX:StartFlightRecording:+peaberry.CallSiteDegraded#enabled=true",
        "-XX:FlightRecorderOptions:repository=chunks",
    ];
    let process = Process::start(&mut busy().command(Vm::Peaberry, &options, directory.path()), &[]);
    process.await_output("ready");
    // A new recording finishes the chunk.
    tool("jcmd", directory.path(), &format!("{} JFR.start", process.id()));
    process.signal(libc::SIGKILL);
    process.finish();
    let children = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let first = children(&directory.path().join("chunks")).flat_map(|folder| children(&folder)).min().unwrap();
    let print =
        |event| tool("jfr", directory.path(), &format!("print --stack-depth 64 --events {event} {}", first.display()));
    assert_has(&print("ExecutionSample"), "Busy.churn");
    assert_has(&print("CallSiteDegraded"), "Busy.churn");
}

/// HotSpot is no oracle here, because it loses some.
#[test]
fn no_event_loses_a_constant_as_chunks_end() {
    let source = r#"import java.nio.file.*; import java.util.*; import java.util.concurrent.atomic.*; import jdk.jfr.*;
        import jdk.jfr.consumer.*;
        public class Turns {
            @Name("Step") static class Step extends Event { int number; String text; Class<?> type = Turns.class; }
            static final AtomicInteger made = new AtomicInteger();
            static volatile boolean isOver;
            static String text(int number) {
                return number % 7 == 0 ? "a string that is seen only once " + number
                        : "a string that is seen often, \u540d\ud800".substring(0, 28 + number % 4) + number / 500;
            }
            static void steps() {
                for (int nth = 0; nth < 200; nth++) {
                    Step step = new Step();
                    step.text = text(step.number = made.incrementAndGet());
                    step.commit();
                }
            }
            static void relay() {
                while (!isOver && made.get() < 400_000) {
                    Thread fresh = new Thread(Turns::steps);
                    fresh.start();
                    try { fresh.join(); } catch (InterruptedException e) { throw new AssertionError(e); }
                }
            }
            public static void main(String[] args) throws Exception {
                Path file = Path.of("turns.jfr");
                try (Recording recording = new Recording()) {
                    recording.start();
                    steps();
                    List<Thread> threads = List.of(new Thread(Turns::relay), new Thread(Turns::relay), new Thread(Turns::relay));
                    threads.forEach(Thread::start);
                    for (int turn = 0; turn < 30; turn++) try (Recording other = new Recording()) { other.start(); }
                    isOver = true;
                    for (Thread thread : threads) thread.join();
                    recording.dump(file);
                }
                BitSet whole = new BitSet();
                int read = 0;
                try (RecordingFile events = new RecordingFile(file)) {
                    for (; events.hasMoreEvents(); read++) {
                        RecordedEvent it = events.readEvent();
                        int number = it.getInt("number");
                        whole.set(number, text(number).equals(it.getString("text")) && it.getClass("type") != null
                                && it.getThread() != null && it.getStackTrace() != null);
                    }
                }
                System.out.println((made.get() - whole.cardinality()) + " damaged, " + (read - made.get()) + " extra");
            } }"#;
    let program = Program::from_source("Turns", source);
    for options in [&[][..], &["-Xint"]] {
        assert_eq!(program.run(Vm::Peaberry, options).successful().stdout, "0 damaged, 0 extra\n", "{options:?}");
    }
}
