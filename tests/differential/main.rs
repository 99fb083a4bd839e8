//! Differential testing of the optimiser: generated methods must do on Peaberry what they do on HotSpot.
//!
//! Each method follows from its own seed. `PEABERRY_SEED` gives the first and `PEABERRY_METHODS` how many; a failure is
//! shrunk and printed with its seed.

mod class_files;
mod grammar;
mod method;

use peaberry_harness::{Program, Run, Vm, setting};

use method::Method;

/// The most. A large program spreads the warm-up of javac and of each VM over more methods.
const METHODS_PER_PROGRAM: usize = 500;
/// How many smaller methods are tried in one run of javac.
const CANDIDATES: usize = 25;

/// C2 would leave the messages and traces out of hot exceptions, and JDK 17's C1 gives a buffer's another message.
const ORACLE: &[&str] = &[
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:CompileCommand=quiet",
    "-XX:CompileCommand=exclude,java.nio.Buffer::checkIndex",
];

/// The first runs on every program, and the others take turns.
const MODES: [&[&str]; 5] = [
    &["-Xbatch", "-XX:-TieredCompilation", "-XX:+VerifyIR"],
    &["-Xbatch", "-XX:-TieredCompilation", "-XX:+DeoptimizeALot"],
    &["-Xbatch", "-XX:GCStress=64"],
    &["-Xcomp"],
    &["-Xint"],
];

struct Batch<'a> {
    methods: &'a [Method],
    program: Program,
    expected: Run,
}

impl Batch<'_> {
    fn new(methods: &[Method]) -> Batch<'_> {
        let program = Program::from_source("Generated", &method::program(methods));
        let expected = program.run(Vm::HotSpot, ORACLE).successful();
        assert_eq!(expected.stdout.lines().count(), methods.len());
        Batch { methods, program, expected }
    }

    /// The first method that goes wrong, and how.
    fn fault(&self, options: &[&str]) -> Option<(Method, String)> {
        let run = self.program.run(Vm::Peaberry, &[options, &["-XX:+PrintCompilation"]].concat());
        let is_result = |line: &&str| line.split(' ').all(|word| word.parse::<i64>().is_ok());
        let mut results = run.stdout.lines().filter(is_result);
        let broken = run.lines_with(&["the graph is broken"]).into_iter().chain(run.lines_with(&["Cranelift"])).next();
        let blamed = |nth: usize| broken.is_some_and(|line| line.contains(&format!("Method{nth}::")));
        let wrong = self
            .expected
            .stdout
            .lines()
            .enumerate()
            .position(|(nth, line)| results.next() != Some(line) || blamed(nth));
        assert!(wrong.is_some() || broken.is_none(), "{broken:?}");
        assert!(
            options == ["-Xint"] || wrong.is_some() || !run.lines_with(&["compiled", "::run"]).is_empty(),
            "nothing was compiled"
        );
        Some((self.methods[wrong?].clone(), broken.map_or_else(|| run.to_string(), String::from)))
    }
}

fn shrink(mut method: Method, options: &[&str]) -> Method {
    while let Some((less, _)) = method.smaller().chunks(CANDIDATES).find_map(|some| Batch::new(some).fault(options)) {
        method = less;
    }
    method
}

#[test]
fn generated_methods_agree_with_hotspot() {
    let first = setting("PEABERRY_SEED", 0);
    let seeds: Vec<_> = (first..first + setting("PEABERRY_METHODS", 200)).collect();
    let size = seeds.len().div_ceil(MODES[1..].len()).clamp(1, METHODS_PER_PROGRAM);
    for (seeds, other) in seeds.chunks(size).zip(MODES[1..].iter().cycle()) {
        let methods: Vec<_> = seeds.iter().copied().map(Method::generate).collect();
        let batch = Batch::new(&methods);
        for options in [MODES[0], other] {
            if let Some((method, how)) = batch.fault(options) {
                println!("PEABERRY_SEED={} differs with {}: {how}", method.seed, options.join(" "));
                panic!("it shrinks to:\n{}", shrink(method, options).class("Shrunk"));
            }
        }
        println!("seeds {first} to {} agree", seeds[seeds.len() - 1]);
    }
}
