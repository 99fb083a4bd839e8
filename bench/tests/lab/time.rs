//! `-XX:TimeProfile`, `profile`, and the measured cost of sites.

use std::fs;
use std::path::Path;

use peaberry_formats::time::{Activity, Frame, TimeProfile};
use peaberry_harness::{Process, Program, Run, Vm, repository};

use crate::{Desk, says};

fn read(file: &Path) -> TimeProfile {
    peaberry_formats::read(&fs::read(file).unwrap()).unwrap()
}

/// The time of the samples that have such a frame.
fn time_below(profile: &TimeProfile, is_it: impl Fn(&str, &Frame) -> bool) -> f64 {
    let frames = |node| {
        std::iter::successors(node, |&node| profile.nodes[node as usize].0)
            .map(|node| &profile.frames[profile.nodes[node as usize].1 as usize])
    };
    let has_it = |node| frames(node).any(|frame| is_it(&profile.methods[frame.method as usize].name, frame));
    profile.leaves.iter().filter(|leaf| has_it(leaf.node)).map(|leaf| leaf.ms).sum()
}

#[test]
fn inlined_methods_get_their_known_shares() {
    let desk = Desk::with("examples/Shares");
    let run = desk.lab("profile --interval 200 --json time.json -- Shares").successful();
    says(&run, &["optimised, inlined", "Shares.java:4", "Shares.step"]);
    let profile = read(&desk.path("time.json"));
    let whole = time_below(&profile, |name, _| name == "Shares.main");
    for (method, share) in [("half", 50.0), ("third", 30.0), ("seventh", 15.0), ("twentieth", 5.0)] {
        let ms = time_below(&profile, |name, frame| frame.inlined && name == format!("Shares.{method}"));
        assert!((100.0 * ms / whole - share).abs() < 3.0, "{method} has {ms} of {whole} ms");
    }
}

#[test]
fn sampling_at_10_khz_walks_nearly_every_stack_and_changes_nothing() {
    let names = ["stress/GcChurn", "stress/ClassUnloading", "stress/VirtualThreads", "stress/HotExceptions"];
    let (mut all, mut unknown) = (0, 0);
    for name in names.into_iter().chain(["stress/StackOverflow", "stress/ForeignCalls", "agents/RunningFrames"]) {
        let (program, folder) = (Program::named(&format!("tests/programs/{name}")), tempfile::tempdir().unwrap());
        if program.suits_jdk() {
            let file = folder.path().join("time.json");
            program.check(&[&format!("-XX:TimeProfile={}", file.display()), "-XX:SampleInterval=100"]).unwrap();
            for leaf in read(&file).leaves {
                all += leaf.samples;
                unknown += if leaf.activity == Activity::Unknown { leaf.samples } else { 0 };
            }
        }
    }
    assert!(all > 500 && unknown * 50 < all, "{unknown} of {all} were not walked");
}

#[test]
fn a_running_vm_is_profiled_for_a_stated_time() {
    let source = r#"public class Spin { static volatile long turns;
        static void spin() { while (true) turns++; }
        public static void main(String[] args) { System.out.println("ready"); spin(); } }"#;
    let desk = Desk(Program::from_source("Spin", source).working_directory());
    let process = Process::start(&mut desk.command(Vm::Peaberry.executable(), "Spin"), &[]);
    process.await_output("ready");
    for _ in 0..2 {
        says(&desk.lab(&format!("profile --pid {} --seconds 1", process.id())).successful(), &["Spin.spin"]);
    }
    process.signal(libc::SIGTERM);
    let id = process.id();
    process.finish();
    let run = desk.lab(&format!("profile --pid {id}"));
    assert_eq!(run.code, 2);
    assert!(run.stderr.contains("cannot attach"), "{run}");
}

#[test]
fn profiles_of_several_processes_add_up() {
    let desk = Desk::with("examples/Shapes");
    for name in ["a", "b"] {
        desk.peaberry(&format!("-XX:TimeProfile={name}.json -XX:DispatchProfile={name}-calls.json Shapes"))
            .successful();
    }
    desk.lab("profile a.json b.json --json sum.json").successful();
    let samples = |name: &str| read(&desk.path(name)).leaves.iter().map(|leaf| leaf.samples).sum::<u64>();
    assert_eq!(samples("sum.json"), samples("a.json") + samples("b.json"));
    says(&desk.lab("sites a-calls.json b-calls.json").successful(), &["2,400,000", "Shapes.java:22"]);
}

#[test]
fn a_costly_site_is_measured_and_gets_advice() {
    let source = "public class Mixed { interface Op { long of(long x); }
        public static void main(String[] args) {
            Op[] all = {x -> x + 1, x -> x * 3, x -> x ^ 5, x -> x - 7};
            long x = 0;
            for (int i = 0; i < 40_000_000; i++) x = all[i & 3].of(x);
            System.out.println(x); } }";
    let run = Desk(Program::from_source("Mixed", source).working_directory()).lab("sites -- Mixed").successful();
    says(&run, &["  1 ", "±", "40,000,000", "Mixed.java:5"]);
    says(&run, &["try", "a copy of Mixed.java:5 each"]);
}

#[test]
fn a_profile_without_samples_opens_and_compares_with_a_new_one() {
    let desk = Desk::with("examples/Shapes");
    fs::copy(repository().join("vm/formats/samples/dispatch-profile-1.json"), desk.path("old.json")).unwrap();
    says(&desk.lab("sites old.json").successful(), &["estimated"]);
    Run::successful(desk.lab("diff --fail-on-degraded --json diff.json old.json -- Shapes"));
    assert!(desk.json("diff.json")["matched"].as_u64() > Some(0));
}
