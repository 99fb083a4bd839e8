use super::*;
use crate::Verification;

const MB: usize = 1 << 20;

fn machine() -> Machine {
    Machine { memory: 8192 * MB, address_space: None, processors: 4, groups: Default::default() }
}

fn parse_on(machine: Machine, line: &str, environment: Environment) -> Result<VmOptions> {
    let jdk = crate::test_jdk(21);
    let mut parser = Parser::new(&jdk, false);
    parser.read(&words::split_options(line.as_bytes(), "")?, environment)?;
    parser.finish(machine)
}

fn parse(line: &str) -> VmOptions {
    parse_on(machine(), line, &|_| None).unwrap()
}

#[test]
fn later_sources_override_earlier_ones() {
    let environment = |name: &str| match name {
        "JAVA_TOOL_OPTIONS" => Some("-Da=tool -Db=tool -Dc=tool".into()),
        "_JAVA_OPTIONS" => Some("-Dc='last one'".into()),
        _ => None,
    };
    let options = parse_on(machine(), "-Db=x=y -Dc -Djava.class.path=. -Djava.vm.name=X", &environment).unwrap();
    let values = ["a", "b", "c", "java.vm.name"].map(|key| options.property(key).unwrap());
    assert_eq!(values, ["tool", "x=y", "last one", VM_NAME]);
    assert_eq!(options.input_arguments[2..], ["-Dc=tool", "-Db=x=y", "-Dc", "-Djava.vm.name=X", "-Dc=last one"]);
    assert_eq!(options.notices.len(), 2);
}

#[test]
fn module_options_become_numbered_properties() {
    let options = parse(
        "--add-opens=a/b=c --add-opens=d/e=f -Djdk.module.addopens.2=x -javaagent:j.jar=k=v --add-modules=m \
         --module-path=p --patch-module=java.base=x:y",
    );
    let keys = ["addopens.0", "addopens.1", "addopens.2", "addmods.0", "addmods.1", "path", "patch.0"];
    let values = keys.map(|key| options.property(&format!("jdk.module.{key}")).unwrap_or_default());
    assert_eq!(values, ["a/b=c", "d/e=f", "", "java.instrument", "m", "p", "java.base=x:y"]);
    assert_eq!(options.patched_modules, [("java.base".into(), vec!["x".into(), "y".into()])]);
    assert_eq!(
        options.agents,
        [Agent { library: "instrument".into(), is_path: false, options: Some("j.jar=k=v".into()) }]
    );
}

#[test]
fn a_large_heap_takes_the_least_alignment_that_reaches_it() {
    let chosen =
        |line| Some(parse(line)).map(|options| (options.max_heap_size >> 30, options.object_alignment)).unwrap();
    let lines = ["-Xmx30g", "-Xmx31g", "-Xmx64g", "-Xmx128g", "-Xmx129g", "-Xmx1g -XX:ObjectAlignmentInBytes=32"];
    assert_eq!(lines.map(chosen), [(30, 8), (31, 16), (62, 16), (124, 32), (129, 64), (1, 32)]);
}

#[test]
fn the_default_heap_follows_the_machine() {
    let max = |memory, address_space, line| {
        parse_on(Machine { memory: memory * MB, address_space, ..machine() }, line, &|_| None).unwrap().max_heap_size
            / MB
    };
    assert_eq!(max(8192, None, ""), 2048);
    assert_eq!(max(300, None, ""), 128);
    assert_eq!(max(100, None, ""), 50);
    assert_eq!(max(1 << 20, None, ""), 30 << 10);
    assert_eq!(max(128 << 10, None, "-XX:MaxRAMPercentage=75"), 96 << 10);
    assert_eq!(max(8192, Some(1000 * MB), ""), 250);
    assert_eq!(max(8192, None, "-XX:MaxRAMPercentage=75.0"), 6144);
    assert_eq!(max(8192, None, "-XX:MaxRAM=2g -XX:MaxRAMFraction=2"), 1024);
    assert_eq!(max(8192, None, "-Xms3g"), 3072);
    assert_eq!(max(8192, None, "-Xmx1G -XX:MaxHeapSize=80m -XX:MaxRAMPercentage=90"), 80);
}

#[test]
fn settings() {
    let options = parse(
        "-Xcomp -Xss2m -Xmn1g -Xmx64m -XX:GCStress=8 -XX:-Inline -XX:DisablePasses=a,b -XX:PrintIR=Map*put -noverify \
         -XX:ActiveProcessorCount=7 -XX:MaxDirectMemorySize=1k -verbose:gc -ea:p... -XX:MaxJavaStackTraceDepth=0",
    );
    assert!(options.batch_compilation && !options.inline && options.assertions.enabled_for("p/C", false));
    assert_eq!((options.stack_size, options.nursery_size, options.gc_stress), (2 * MB, Some(32 * MB), Some(8192)));
    assert_eq!((options.verification, options.processor_count), (Verification::None, Some(7)));
    assert_eq!(options.max_java_stack_trace_depth, usize::MAX);
    assert_eq!(options.disabled_passes, ["a", "b"]);
    assert!(options.prints_ir_of("java.util.HashMap.putVal") && !options.prints_ir_of("java.util.HashMap.get"));
    assert_eq!(options.property("sun.nio.MaxDirectMemorySize").unwrap(), "1024");
    assert!(options.gc_log.is_enabled() && !options.class_load_log.is_enabled());
    assert!(!parse("-Xlog -Xlog:disable").gc_log.is_enabled());
}

#[test]
fn mistakes_name_their_cause() {
    for (line, cause) in [
        ("--frobnicate", "Unrecognized option: --frobnicate"),
        ("-eager", "Unrecognized option: -eager"),
        ("-XX:+Frobnicate", "Unrecognized VM option 'Frobnicate'"),
        ("-XX:UseG1GC", "Missing +/- setting for VM option 'UseG1GC'"),
        ("-XX:+MaxHeapSize", "Improperly specified VM option 'MaxHeapSize'"),
        ("-Xmx2GB", "-Xmx2GB"),
        ("-Xmx257g", "-Xmx263168m is over the largest heap size supported, 256g"),
        ("-Xmx1k", "Too small maximum heap"),
        ("-Xms2g -Xmx1g", "larger value than the maximum heap size"),
        ("-Xss1k", "-Xss1k"),
        ("-XX:MaxRAMPercentage=101", "MaxRAMPercentage=101"),
        ("-XX:+IgnoreUnrecognizedVMOptions -XX:+LogCompilation", "-XX:+LogCompilation is not supported"),
        ("-Xshare:dump", "-Xshare:dump is not supported"),
        ("-XX:AOTMode=record", "-XX:AOTMode=record"),
        ("-XX:+HeapDumpBeforeFullGC", "HeapDumpBeforeFullGC is not supported"),
        ("--patch-module=m", "Missing '='"),
    ] {
        let Error(message) = parse_on(machine(), line, &|_| None).unwrap_err();
        assert!(message.contains(cause), "{line}: {message}");
    }
    assert_eq!(parse("-XX:MaxPermSize=1g --new -XX:+IgnoreUnrecognizedVMOptions").input_arguments.len(), 3);
    assert_eq!(parse("-XX:-HeapDumpBeforeFullGC").input_arguments.len(), 1);
}
