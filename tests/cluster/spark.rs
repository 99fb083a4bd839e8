//! A standalone master, two workers that fork their executors, and a driver.

use std::fs;
use std::os::unix::fs::symlink;

use peaberry_harness::{Run, Vm, jdk};

use crate::cluster::{Cluster, ports};

const OPENED: [&str; 7] =
    ["java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch", "sun.util.calendar"];

pub fn run(cluster: &mut Cluster) -> Run {
    assert!(jdk().release.feature <= 21, "Spark 4.0 needs JDK 17 or 21 in JAVA_HOME");
    let (home, [port]) = (cluster.folder.path().to_owned(), ports());
    fs::create_dir(home.join("jars")).unwrap();
    for (nth, jar) in cluster.libraries.split(':').enumerate() {
        symlink(jar, home.join(format!("jars/{nth:03}.jar"))).unwrap();
    }
    let master = format!("spark://127.0.0.1:{port}");
    let worker = |name| {
        format!("org.apache.spark.deploy.worker.Worker --cores 1 --memory 1g --webui-port 0 --work-dir {name} {master}")
    };
    let commands = [
        format!(
            "-Dspark.master.rest.enabled=false org.apache.spark.deploy.master.Master --host 127.0.0.1 --port {port} --webui-port 0"
        ),
        worker("first"),
        worker("second"),
        format!("SalesJob {master}"),
    ];
    for (node, words) in commands.iter().enumerate() {
        let mut java = cluster.java(node);
        java.env("SPARK_HOME", &home).env("SPARK_SCALA_VERSION", "2.13").env("SPARK_LOCAL_DIRS", home.join("local"));
        java.env("SPARK_LOCAL_IP", "127.0.0.1").env("SPARK_LOCAL_HOSTNAME", "127.0.0.1").arg("-Xmx1g");
        cluster.start(
            java.args(OPENED.map(|name| format!("--add-opens=java.base/{name}=ALL-UNNAMED"))).args(words.split(' ')),
        );
        // A worker that finds no master waits seconds before it tries again.
        while std::net::TcpStream::connect(("127.0.0.1", port)).is_err() {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }
    let on_peaberry = [1, 2].into_iter().filter(|&node| cluster.vm_of(node) == Vm::Peaberry).count();
    let run = cluster.lose_halfway(1);
    assert!(run.stderr.contains(&format!("executors on Peaberry: {on_peaberry} of 2")), "{run}");
    assert!(run.stdout.contains("lost executors: 1"), "{run}");
    run
}
