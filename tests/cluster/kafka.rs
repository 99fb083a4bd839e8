//! Three brokers, each also a controller, and a client.

use std::fs;

use peaberry_harness::Run;

use crate::cluster::{Cluster, ports};

const CLUSTER_ID: &str = "UGVhYmVycnlDbHVzdGVyMQ";

pub fn run(cluster: &mut Cluster) -> Run {
    let all = ports::<6>();
    let (brokers, controllers) = all.split_at(3);
    let voters =
        Vec::from_iter(controllers.iter().enumerate().map(|(id, port)| format!("{id}@127.0.0.1:{port}"))).join(",");
    for (node, (broker, controller)) in brokers.iter().zip(controllers).enumerate() {
        let settings = format!(
            "process.roles=broker,controller\nnode.id={node}\ncontroller.quorum.voters={voters}\nlog.dirs=log-{node}\n\
             listeners=PLAINTEXT://127.0.0.1:{broker},CONTROLLER://127.0.0.1:{controller}\n\
             controller.listener.names=CONTROLLER\nbroker.heartbeat.interval.ms=500\nbroker.session.timeout.ms=4000\n\
             controlled.shutdown.enable=false\n"
        );
        let file = format!("{node}.properties");
        fs::write(cluster.folder.path().join(&file), settings).unwrap();
        Run::of(cluster.java(node).args(["kafka.tools.StorageTool", "format", "-t", CLUSTER_ID, "-c", &file]))
            .successful();
    }
    for node in 0..3 {
        cluster.start(cluster.java(node).args(["-Xmx1g", "kafka.Kafka", &format!("{node}.properties")]));
    }
    let servers = Vec::from_iter(brokers.iter().map(|port| format!("127.0.0.1:{port}"))).join(",");
    cluster.start(cluster.java(3).args(["-Xmx1g", "LedgerClient", &servers]));
    let run = cluster.lose_halfway(1);
    assert!(
        run.stdout.contains("brokers left: 2") && run.stdout.contains("lost: 0, repeated or out of order: 0"),
        "{run}"
    );
    run
}
