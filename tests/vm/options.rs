//! Every honoured option has an effect that can be seen. `options/effects.txt` says which.

use std::fs;
use std::path::Path;

use peaberry_harness::{Program, Run, Vm, jdk, repository};

use crate::{beside_c, platform};

/// These have a test of their own, below.
const BESIDE_C: [&str; 6] = [
    "-Xcheck:jni",
    "-XX:+CheckJNICalls",
    "-XX:MaxJNILocalCapacity=50",
    "-XX:StackShadowPages=2000",
    "-XX:-UseSignalChaining",
    "-XX:+AllowUserSignalHandlers",
];
/// It only ever refuses a graph that a faulty pass has made.
const REFUSING: [&str; 1] = ["-XX:+VerifyIR"];

struct Effect {
    conditions: &'static str,
    options: &'static str,
    command: &'static str,
    sign: &'static str,
}

fn effects() -> impl Iterator<Item = Effect> {
    let lines = include_str!("options/effects.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| {
        let (conditions, line) = line.strip_prefix('[').and_then(|line| line.split_once("] ")).unwrap_or(("", line));
        let (options, rest) = line.split_once(" :: ").unwrap();
        let (command, sign) = rest.split_once(" => ").unwrap();
        Effect { conditions, options, command, sign }
    })
}

impl Effect {
    fn applies(&self) -> bool {
        let processor = fs::read_to_string("/proc/cpuinfo").unwrap();
        self.conditions.split_whitespace().all(|condition| match condition.parse() {
            Ok(feature) => jdk().release.feature >= feature,
            Err(_) if condition.starts_with('/') => Path::new(condition).exists(),
            Err(_) => processor.split_whitespace().any(|feature| feature == condition),
        })
    }

    fn check(&self, option: &str, is_expected: bool) -> Result<(), String> {
        let directory = Program::named("tests/vm/options/Effects").working_directory();
        let command = match self.command.contains("$OPTION") {
            true => self.command.replace("$OPTION", option),
            false => format!(
                "java {}",
                format!(" {}", self.command).replacen(" Effects ", &format!(" {option} Effects "), 1)
            ),
        };
        let script = format!(r#"exec 2>&1; java() {{ "$VM" "$@"; echo "exit $?"; }}; {command}"#);
        let mut shell = Vm::command_at(Path::new("sh"));
        shell.current_dir(&directory).env("VM", Vm::Peaberry.executable()).env("CLASSPATH", "classes");
        let output = Run::of(shell.args(["-c", &script])).stdout;
        let shows = self.sign.strip_prefix("no ").map_or(output.contains(self.sign), |text| !output.contains(text));
        // A command line that is refused also lacks the sign.
        if shows == is_expected && (option.is_empty() || !output.contains("Could not create the Java Virtual Machine"))
        {
            return Ok(());
        }
        let end = &output[output.floor_char_boundary(output.len().saturating_sub(600))..];
        Err(format!(
            "{command}\n{} {:?}, but printed\n{end}",
            if is_expected { "should show" } else { "should not show" },
            self.sign
        ))
    }
}

#[test]
fn each_option_has_its_effect() {
    let mut failures = Vec::new();
    for effect in effects().filter(Effect::applies) {
        failures.extend(effect.check("", false).err());
        failures.extend(effect.options.split(", ").filter_map(|option| effect.check(option, true).err()));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn each_honoured_option_has_a_test() {
    let manual = fs::read_to_string(repository().join("docs/options.md")).unwrap();
    let table = manual.split("\n## ").find(|section| section.starts_with("Honoured")).unwrap();
    let tested: Vec<String> =
        (effects().flat_map(|effect| effect.options.split([',', ' '])).chain(BESIDE_C).chain(REFUSING))
            .map(|option| option.replace("-XX:+", "-XX:±").replace("-XX:-", "-XX:±"))
            .collect();
    let is_tested = |spelling: &&str| match spelling.split_once('<') {
        Some((start, _)) => tested.iter().any(|option| option.starts_with(start)),
        None => tested.iter().any(|option| option == spelling),
    };
    let spellings =
        table.lines().filter_map(|row| row.split('|').nth(1)).flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let (tested, untested): (Vec<_>, Vec<_>) = spellings.partition(is_tested);
    assert!(tested.len() > 100 && untested.is_empty(), "{untested:?}");
}

#[test]
fn options_for_c_code_have_their_effects() {
    let [check, check_calls, capacity, shadow, no_chaining, user_handlers] = BESIDE_C;
    for (option, case, sign) in [
        (check, "pending", "WARNING"),
        (check_calls, "pending", "WARNING"),
        (capacity, "capacity", "capacity -1"),
        (shadow, "deep", "5000"),
    ] {
        let shows = |options: &[&str]| beside_c::run(options, case).stdout.contains(sign);
        assert!(shows(&[option]) && !shows(&[]), "{option}");
    }
    assert_eq!(beside_c::run_with_libjsig(&[no_chaining]).code, -libc::SIGABRT);
    for (options, expected) in [(&[][..], "replaced"), (&[user_handlers], "kept")] {
        assert!(platform::embed(options).stdout.contains(&format!("handler {expected}")), "{options:?}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn each_flag_of_hotspot_is_known() {
    // These stop the VM or change what programs see, so they cannot be ignored. They stay unrecognised.
    let left = "AbortVMOn AlwaysSafeConstructors BootstrapJVMCI DiagnoseSyncOn MallocLimit MallocMax PauseAt ReplayCompiles \
                ShowCarrierFrames UseBootstrapCallInfo UseGraalJIT WhiteBoxAPI";
    let options = "-XX:+UnlockDiagnosticVMOptions -XX:+UnlockExperimentalVMOptions -XX:+PrintFlagsFinal -version";
    let listing = Run::of(Vm::HotSpot.command().args(options.split(' '))).successful().stdout;
    let names: Vec<_> = listing.lines().skip(1).filter_map(|line| line.split_whitespace().nth(1)).collect();
    let manual = fs::read_to_string(repository().join("docs/options.md")).unwrap();
    let is_known = |name| manual.contains(&format!("±{name}`")) || manual.contains(&format!(":{name}="));
    let is_left = |name: &str| left.split(' ').any(|part| name.starts_with(part));
    let unknown: Vec<_> = names.iter().filter(|&name| !is_known(name) && !is_left(name)).collect();
    assert!(names.len() > 500 && unknown.is_empty(), "{unknown:?}");
}
