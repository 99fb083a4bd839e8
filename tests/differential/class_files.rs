//! Generators that are Java programs themselves, and make classes that javac cannot: raw bytecode and hierarchies.
//!
//! `cargo test --test programs` runs their first seeds. These tests go on from there.

use std::fs;

use peaberry_harness::{Program, Run, Vm, jdk, setting};
use tempfile::TempDir;

use crate::{MODES, ORACLE};

const METHODS_PER_RUN: u64 = 200;
const HIERARCHIES_PER_RUN: u64 = 20;
/// `RandomBytecode.BLOCKS`
const BLOCKS: u32 = 10;

/// With the options under which HotSpot is the oracle.
struct Generator(Program, TempDir, &'static [&'static str]);

impl Generator {
    fn named(path: &str, oracle: &'static [&'static str]) -> Self {
        let program = Program::named(path);
        let directory = program.working_directory();
        Self(program, directory, oracle)
    }

    fn of_hierarchies() -> Self {
        Self::named("tests/programs/linking/RandomHierarchies", &[])
    }

    fn of_fields() -> Self {
        Self::named("tests/programs/linking/RandomFields", &[])
    }

    fn run(&self, vm: Vm, options: &[&str], arguments: &[u64]) -> Run {
        Run::of(self.0.command(vm, options, self.1.path()).args(arguments.iter().map(u64::to_string)))
    }

    /// The calls on which Peaberry departs from the specification.
    fn audit(&self, arguments: [u64; 2]) -> String {
        let mut command = self.0.command(Vm::Peaberry, &[], self.1.path());
        Run::of(command.args(arguments.map(|it| it.to_string())).arg("audit")).successful().stdout
    }

    /// HotSpot's first line that Peaberry does not print in one of the modes, and that mode.
    fn fault<'m>(&self, modes: &[&'m [&'m str]], arguments: &[u64]) -> Option<(String, &'m [&'m str])> {
        let expected = self.run(Vm::HotSpot, self.2, arguments).successful();
        modes.iter().find_map(|&options| {
            let run = self.run(Vm::Peaberry, options, arguments);
            let mut lines = run.stdout.lines();
            Some((expected.stdout.lines().find(|&line| lines.next() != Some(line))?.into(), options))
        })
    }
}

/// The first seed and size of each run, with its modes.
fn runs(total: u64, size: u64) -> impl Iterator<Item = (u64, u64, [&'static [&'static str]; 2])> {
    let first = setting("PEABERRY_SEED", 100);
    let starts = (first..first + total).step_by(size as usize);
    starts
        .zip(MODES[1..].iter().cycle())
        .map(move |(seed, other)| (seed, size.min(first + total - seed), [MODES[0], other]))
}

#[test]
fn generated_bytecode_agrees_with_hotspot() {
    let generator = Generator::named("tests/programs/compiled/RandomBytecode", ORACLE);
    for (first, count, modes) in runs(setting("PEABERRY_BYTECODE_METHODS", 50), METHODS_PER_RUN) {
        let Some((line, options)) = generator.fault(&modes, &[first, count]) else {
            println!("bytecode seeds {first} to {} agree", first + count - 1);
            continue;
        };
        let seed = line.split(' ').next().unwrap().parse().unwrap();
        let fails = |emptied| generator.fault(&[options], &[seed, 1, emptied]).is_some();
        let emptied = (0..BLOCKS).fold(0, |emptied, nth| emptied | u64::from(fails(emptied | 1 << nth)) << nth);
        generator.run(Vm::HotSpot, ORACLE, &[seed, 1, emptied]);
        let sample = generator.1.path().join("Sample.class");
        let listing = Run::of(Vm::command_at(&jdk().tool("javap")).arg("-c").arg(&sample)).stdout;
        fs::copy(sample, concat!(env!("CARGO_TARGET_TMPDIR"), "/Sample.class")).unwrap();
        panic!(
            "PEABERRY_SEED={seed} differs with {}; it shrinks to target/tmp/Sample.class:\n{listing}",
            options.join(" ")
        );
    }
}

#[test]
fn generated_hierarchies_agree_with_hotspot() {
    compare_hierarchies(&Generator::of_hierarchies());
}

#[test]
fn generated_hierarchies_of_fields_agree_with_hotspot() {
    compare_hierarchies(&Generator::of_fields());
}

/// This covers the calls on which HotSpot departs from the specification, which the comparison leaves out.
#[test]
fn generated_hierarchies_follow_the_specification() {
    let arguments = [setting("PEABERRY_SEED", 100), setting("PEABERRY_HIERARCHIES", 10)];
    assert_eq!(Generator::of_hierarchies().audit(arguments), "");
}

fn compare_hierarchies(generator: &Generator) {
    for (seed, count, modes) in runs(setting("PEABERRY_HIERARCHIES", 10), HIERARCHIES_PER_RUN) {
        if let Some((line, options)) = generator.fault(&modes, &[seed, count]) {
            let last =
                (1..=count).find(|&count| generator.fault(&[options], &[seed, count]).is_some()).unwrap_or(count);
            let listing = |count| generator.run(Vm::HotSpot, generator.2, &[seed, count]).stdout;
            let hierarchy = listing(last).split_off(listing(last - 1).len());
            panic!("PEABERRY_SEED={seed} differs with {} at {line:?} in\n{hierarchy}", options.join(" "));
        }
        println!("{count} hierarchies of seed {seed} agree");
    }
}

#[test]
fn a_package_private_final_method_runs_though_an_abstract_one_has_its_slot() {
    let generator = Generator::of_hierarchies();
    assert_eq!(generator.fault(&[MODES[0]], &[6_003_880, 18]), None);
    assert_eq!(generator.audit([6_003_880, 18]), "");
}

#[test]
fn a_package_private_final_method_does_not_close_its_slot() {
    assert_eq!(Generator::of_hierarchies().fault(&[MODES[0], &["-Xcomp"]], &[2940, 5]), None);
}
