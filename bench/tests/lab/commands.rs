//! Each command's table, JSON and exit code.

use std::fs;

use peaberry_harness::{Process, Run, repository};
use serde_json::json;

use crate::{Desk, says};

#[test]
fn sites_ranks_the_megamorphic_site_first_and_reads_its_own_output() {
    let desk = Desk::with("examples/Shapes");
    let source = fs::read_to_string(repository().join("bench/examples/Shapes.java")).unwrap();
    fs::write(desk.path("Shapes.java"), source.replace('\n', "\r\n")).unwrap();
    let run = desk.lab("sites --json sites.json --sources . -- -Xbatch -XX:-TieredCompilation Shapes").successful();
    says(&run, &["  1  ", "1,200,000", "megamorphic", "Shapes.java:22"]);
    says(&run, &["22 | sum += shape.area();"]);
    says(&run, &["megamorphic on Shapes$Circle", "after 400,001 calls"]);
    says(&run, &["inlined Shapes$Square.area behind a class test"]);
    assert!(run.lines_with(&["String.java"]).is_empty());

    let site = &desk.json("sites.json")["sites"][0];
    let fields = ["method", "line", "invoke", "state", "degraded_by"].map(|name| &site[name]);
    assert_eq!(json!(fields), json!(["Shapes.total", 22, "invokeinterface", "megamorphic", "Shapes$Circle"]));
    assert_eq!(
        site["receivers"][2],
        json!({"class": "Shapes$Triangle", "count": 100_000, "target": "Shapes$Triangle.area"})
    );
    says(&desk.lab("sites sites.json --jdk --filter java.lang.String.").successful(), &["java.lang.String"]);
    says(&desk.lab("sites sites.json --filter absent").successful(), &["There is no site to show."]);
}

#[test]
fn a_copy_that_knew_its_receiver_does_not_stand_for_the_site() {
    let desk = Desk::with("examples/Shapes");
    desk.lab("sites --filter Shapes.total --json sites.json -- -Xbatch -XX:-Inline Shapes").successful();
    let mut profile = desk.json("sites.json");
    let cost = profile["sites"][0]["cost_ns"].clone();
    let decision = json!({"binding": "static", "target": "Shapes$Square.area", "inlined": true});
    profile["sites"][0]["copies"].as_array_mut().unwrap().push(json!({"compilation": 999, "decisions": [decision]}));
    fs::write(desk.path("sites.json"), profile.to_string()).unwrap();
    says(&desk.lab("sites sites.json --json again.json").successful(), &["megamorphic", "  no  ", "Shapes.java:22"]);
    assert_eq!(desk.json("again.json")["sites"][0]["cost_ns"], cost);
}

#[test]
fn bash_completes_commands_options_and_values() {
    let desk = Desk::with("examples/Shapes");
    fs::write(desk.path("script"), desk.lab("completions bash").successful().stdout).unwrap();
    let complete = r#"source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        $(complete -p "$1" | sed 's/.*-F \([^ ]*\).*/\1/') "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}""#;
    for (typed, offered) in
        [("di", "diff dispatch"), ("sites --so", "--sources"), ("dispatch --caches m", "mono"), ("diff --ht", "--html")]
    {
        let mut bash = desk.command("bash".into(), "-c");
        let run = Run::of(bash.args([complete, "bash", "peaberry-lab"]).args(typed.split(' '))).successful();
        assert_eq!(run.stdout.trim_end(), offered, "{typed}");
    }
    says(&desk.lab("completions zsh").successful(), &["#compdef peaberry-lab"]);
    says(&desk.lab("completions fish").successful(), &["complete -c peaberry-lab", "fail-on-degraded"]);
}

#[test]
fn bad_input_gets_a_message() {
    let desk = Desk::with("tests/programs/Endings");
    let sample = fs::read_to_string(repository().join("vm/formats/samples/dispatch-profile-1.json")).unwrap();
    fs::write(desk.path("cut.json"), &sample[..500]).unwrap();
    fs::write(desk.path("newer.json"), sample.replace("\"version\": 1", "\"version\": 9")).unwrap();
    for (words, code, message) in [
        ("sites cut.json", 2, "cut.json is cut off"),
        ("sites newer.json", 2, "version 9, newer"),
        ("diff classes/Endings.class cut.json", 2, "Endings.class is not a peaberry-dispatch-profile"),
        ("sites absent.json", 2, "cannot read absent.json"),
        ("sites --html absent/page.html -- Endings 1 wait", 2, "cannot write absent/page.html"),
        ("sites -- Absent", 2, "exited with code 1 before there was anything to report"),
        ("sites -- -XX:InlineCaches=many Endings", 2, "expected off or mono or poly"),
        ("sites -- Endings 1 throw", 1, "exited with code 1; the report covers it"),
        ("sites -cp classes Endings", 2, "come last, after '--'"),
        ("sites app.jar", 2, "end with: -- -jar app.jar"),
        ("completions dos", 2, "possible values: bash"),
        ("completions bash --json script.json", 2, "makes no report"),
        ("trace absent -- Endings 1 return", 2, "no method that matches absent"),
        ("explain Absent", 2, "no class Absent"),
        ("explain Endings --call Endings.absent", 2, "have a method absent"),
        ("compare --modes tiered -- Endings 1 throw", 2, "IllegalStateException: on purpose"),
    ] {
        let run = desk.lab(words);
        assert_eq!(run.code, code, "{words}: {run}");
        says(&run, &[message]);
    }
}

#[test]
fn a_server_is_reported_on_when_the_lab_is_stopped() {
    let desk = Desk::with("tests/programs/Endings");
    let process = Process::start(&mut desk.lab_command("sites -- Endings 3 wait"), &[]);
    process.await_output("done");
    process.signal(libc::SIGTERM);
    says(&process.finish().successful(), &["20,000", "megamorphic", "Endings.java:8"]);
}

#[test]
fn diff_fails_only_for_a_hot_site_that_has_degraded() {
    let desk = Desk::with("tests/programs/Endings");
    desk.peaberry("-XX:DispatchProfile=one.json Endings 1 return").successful();
    desk.peaberry("-XX:DispatchProfile=three.json Endings 3 return").successful();
    // A later build has the site elsewhere in the file.
    let moved =
        fs::read_to_string(desk.path("three.json")).unwrap().replace("\"line\":8,\"bci\":", "\"line\":80,\"bci\":1");
    fs::write(desk.path("three.json"), moved).unwrap();
    let run = desk.lab("diff --fail-on-degraded --json diff.json one.json three.json");
    assert_eq!((run.code, &desk.json("diff.json")["hot_degraded"]), (1, &json!(1)));
    says(&run, &["degraded", "Endings.java:80", "monomorphic  megamorphic", "+java.lang.Integer +java.lang.Long"]);
    desk.lab("diff one.json three.json").successful();
    says(&desk.lab("diff --check --hot 20001 one.json three.json").successful(), &["degraded, cold"]);
    says(&desk.lab("diff --check three.json one.json").successful(), &["improved"]);
    says(&desk.lab("diff --check one.json -- Endings 1 return").successful(), &["No site has changed"]);
}

#[test]
fn compare_checks_outputs_and_varies_options() {
    let desk = Desk::with("tests/programs/Endings");
    desk.lab(
        "compare --runs 2 --modes hotspot,tiered,interpreted --vary ItableLookup --json all.json -- Endings 3 return",
    )
    .successful();
    let all = &desk.json("all.json")["configurations"];
    assert_eq!(all[4]["options"], json!(["-Xint", "-XX:ItableLookup=scan"]));
    assert_eq!(all[4]["baseline"], all[3]["name"]);
    assert!(
        all[4]["wall_seconds"]["within_noise"].is_boolean() && all[4]["peak_mebibytes"]["low"].as_f64() > Some(1.0)
    );
    assert!(all[0]["compilations"]["low"].as_f64() > Some(0.0) && all[4]["compilations"]["high"] == 0.0);

    desk.lab("compare --runs 1 --modes tiered --vary DispatchProfile=,p.json --json two.json -- Endings 1 return")
        .successful();
    let two = &desk.json("two.json")["configurations"];
    assert_eq!(json!([two[0]["options"], two[1]["options"]]), json!([[], ["-XX:DispatchProfile=p.json"]]));

    let run = desk.lab("compare --runs 1 --modes hotspot,tiered -- Endings 1 name");
    assert_eq!(run.code, 1);
    says(&run, &["line 2 is \"Peaberry", "on HotSpot it is"]);
}

#[test]
fn explain_shows_why_a_protected_method_fails_only_through_an_interface() {
    let desk = Desk::with("examples/Narrowed");
    let run = desk.lab("explain Job --call Narrowed.main:22 --call Task.run --json job.json -- Narrowed").successful();
    says(&run, &["run()", "Job", "overridden (from Base)"]);
    says(&run, &["run()", "Job", "error stub: throws IllegalAccessError"]);
    says(&run, &["JVMS 6.5 invokeinterface", "must be public or private"]);
    let calls = &desk.json("job.json")["classes"][0]["calls"];
    assert_eq!(json!([calls[0]["invoke"], calls[0]["target"]]), json!(["invokevirtual", "protected Job.run()"]));
    // The program has printed what it caught.
    assert_eq!(calls[1]["error"].as_str(), run.stdout.lines().nth(1));

    let run = desk.lab(
        "explain java.util.ArrayList --call java.util.ArrayList.removeRange --from Narrowed --call java.lang.Object.getClass",
    );
    says(&run, &["stream()", "java.util.Collection", "default"]);
    says(&run, &["The check of Narrowed fails"]);
    says(&run, &["no table and no cache"]);
}

#[test]
fn trace_follows_a_method_from_its_first_instruction_to_deoptimisation() {
    let desk = Desk::with("examples/Shapes");
    let run = desk.lab("trace Shapes.total --steps 21 -- -XX:-TieredCompilation -XX:GCStress=64 -XX:DispatchProfile=both.json Shapes").successful();
    let mut lines = run.stdout.lines();
    for words in [
        &["4828319"][..],
        &["dstore_1", "[0.0]", "shapes=Shapes$Shape[4]"],
        &["invokeinterface", "[0.0, Shapes$Square]", "sum=0.0", "shape=Shapes$Square"],
        &["resolved #", "Shapes$Shape.area:()D", "itable slot 0"],
        &["turned monomorphic on Shapes$Square"],
        &["dadd", "[0.0, 4.0]"],
        &["no more steps"],
        &["compiled Shapes.total"],
        &["deoptimised", "Receiver"],
        &["Shapes$Circle"],
        &["turned megamorphic on Shapes$Circle"],
    ] {
        assert!(lines.any(|line| words.iter().all(|word| line.contains(word))), "{words:?} in\n{}", run.stdout);
    }
}

/// The trace reads every slot by its kind, so this finds a slot whose kind is wrong.
#[test]
fn any_method_can_be_traced() {
    let desk = Desk::with("tests/programs/Counted");
    let run = desk.peaberry("-XX:TraceFile=/dev/null -XX:TraceMethods=* -XX:TraceSteps=100 -XX:GCStress=256 Counted");
    assert_eq!(run.successful().stdout, "1260554\n");
}

#[test]
fn an_installed_lab_measures_the_vm_beside_it() {
    let desk = Desk::with("tests/programs/Endings");
    std::os::unix::fs::symlink(peaberry_harness::Vm::Peaberry.executable(), desk.path("peaberry")).unwrap();
    // A copy made by this process could still be open for writing in another test's child.
    Run::of(desk.command("cp".into(), "").args([env!("CARGO_BIN_EXE_peaberry-lab"), "."])).successful();
    let mut lab = desk.command(desk.path("peaberry-lab"), "bench --suite startup --runs 1 Hello");
    says(&Run::of(lab.env_remove("PEABERRY")).successful(), &["Hello"]);
}

#[test]
fn hotspot_is_the_jdks_own_though_java_home_is_a_made_one() {
    let (desk, home) = (Desk::with("examples/Shapes"), peaberry_harness::MadeHome::make());
    let lab = |line: &str| {
        Run::of(desk.command(env!("CARGO_BIN_EXE_peaberry-lab").into(), line).env("JAVA_HOME", &home.path))
    };
    // Peaberry refuses this option.
    lab("bench --suite startup --runs 1 Hello --hotspot -XX:+HeapDumpBeforeFullGC").successful();
    lab("compare --modes hotspot --runs 1 -- -XX:+HeapDumpBeforeFullGC Shapes").successful();
}

#[test]
fn compare_is_cold_unless_asked() {
    let desk = Desk::with("examples/Shapes");
    desk.lab("compare --modes tiered,warm --runs 2 -- -Xbatch -Xlog:cds:file=%p.log Shapes").successful();
    let logs = std::fs::read_dir(desk.path("")).unwrap().flat_map(|file| std::fs::read_to_string(file.unwrap().path()));
    // The second of the two that fill the cache, and the two that are timed.
    assert_eq!(logs.filter(|log| log.contains("loaded Shapes")).count(), 3);
}
