//! What agents and debuggers cost and may do, where HotSpot is no oracle.

use peaberry_harness::{Program, Vm};

const ATTACHES: &str = "-Djdk.attach.allowAttachSelf";

fn churn() -> Program {
    Program::named("tests/vm/agents/Churn")
}

#[test]
fn ten_thousand_redefinitions_under_load_take_flat_memory() {
    let run = churn().run(Vm::Peaberry, &[ATTACHES, "-Xmx32m", "-Drounds=10000"]).successful();
    let figures: Vec<u64> = run.stdout.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let [stale, early_kib, late_kib] = figures[..3] else { panic!("{run}") };
    assert!(stale == 0 && late_kib < early_kib + (8 << 10), "{run}");
}

#[test]
fn a_profile_counts_every_call_across_redefinitions() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("profile.json");
    let run = churn().run(Vm::Peaberry, &[ATTACHES, "-Drounds=40", &format!("-XX:DispatchProfile={}", file.display())]);
    let calls: u64 = run.successful().stdout.split_whitespace().last().unwrap().parse().unwrap();
    let profile: serde_json::Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    let sites = profile["sites"].as_array().unwrap().iter().filter(|site| site["method"] == "Churn$Target.number");
    assert_eq!(Vec::from_iter(sites.map(|site| site["calls"].as_u64())), [Some(calls)]);
}

#[test]
fn loading_an_agent_later_can_be_forbidden() {
    for (option, cause) in
        [("-XX:-EnableDynamicAgentLoading", "is not enabled"), ("-XX:+DisableAttachMechanism", "AttachNotSupported")]
    {
        let run = churn().run(Vm::Peaberry, &[ATTACHES, option, "-Drounds=1", "-Dsun.tools.attach.attachTimeout=300"]);
        assert!(run.code == 1 && run.stderr.contains(cause), "{run}");
    }
}

#[test]
fn code_is_compiled_while_a_debugger_listens() {
    let listening = "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0";
    let source = "public class Hot { static int twice(int n) { return 2 * n; }
        public static void main(String[] args) { for (int i = 0; i < 100_000; i++) twice(i); } }";
    let run = Program::from_source("Hot", source)
        .run(Vm::Peaberry, &[listening, "-Xbatch", "-XX:+PrintCompilation"])
        .successful();
    assert!(!run.lines_with(&["Hot", "twice"]).is_empty(), "{run}");
}

#[test]
fn a_missing_agent_is_named() {
    let run = churn().run(Vm::Peaberry, &["-agentlib:absent=x"]);
    assert!(run.code == 1 && run.stderr.contains("Could not find agent library absent"), "{run}");
}
