//! Spark and Kafka as clusters on loopback, each of which loses a node. Too slow for CI: `cargo test --test cluster`.

mod cluster;
mod kafka;
mod spark;

use std::fs;

use peaberry_harness::{Program, Run, Vm, lab};

use self::cluster::{Cluster, Outcome};

/// Runs on HotSpot, on Peaberry cold and warm, and on both in turn. The merged profile of that must have `methods`.
fn compare(program: &str, run: fn(&mut Cluster) -> Run, methods: &[&str]) {
    let (program, cache) = (Program::named(program), tempfile::tempdir().unwrap());
    let cluster = |vms, profiles| Cluster::new(&program, vms, cache.path(), profiles);
    let measure = |title: &str, mut cluster: Cluster| {
        let result = run(&mut cluster);
        let Outcome { seconds, mebibytes } = cluster.stop();
        println!("{:<12} {title:<15} {seconds:5.1} s {mebibytes:5} MiB", program.name);
        result
    };
    let expected = measure("HotSpot", cluster(&[Vm::HotSpot], None));
    for title in ["Peaberry, cold", "Peaberry, warm"] {
        assert_eq!(measure(title, cluster(&[Vm::Peaberry], None)).stdout, expected.stdout);
    }
    let profiles = tempfile::tempdir().unwrap();
    assert_eq!(measure("mixed", cluster(&[Vm::Peaberry, Vm::HotSpot], Some(profiles.path()))).stdout, expected.stdout);

    let files = Vec::from_iter(fs::read_dir(&profiles).unwrap().map(|entry| entry.unwrap().path()));
    let merged = profiles.path().join("merged");
    Run::of(Vm::command_at(&lab()).arg("profile").args(&files).arg("--json").arg(&merged)).successful();
    let merged = fs::read_to_string(merged).unwrap();
    assert!(files.len() >= 2 && methods.iter().all(|method| merged.contains(method)), "{files:?}");
}

#[test]
fn spark_loses_a_worker() {
    compare(
        "tests/cluster/SalesJob",
        spark::run,
        &["deploy.master.Master", "deploy.worker.Worker", "executor.Executor"],
    );
}

#[test]
fn kafka_loses_a_broker() {
    compare("tests/cluster/LedgerClient", kafka::run, &["KafkaApis.handleProduceRequest", "StorageTool"]);
}
