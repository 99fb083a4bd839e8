//! What the options ask of the VM.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use peaberry_jdk::Jdk;

use crate::parser::Parser;
use crate::{Assertions, CompileCommands, Intrinsics, Log, Machine, Result, Stream};

/// The value of `java.vm.name`. Libraries look for "OpenJDK" in it to learn that `Unsafe`, the management beans and the
/// other internals of the class library are those that they know.
pub const VM_NAME: &str = "Peaberry 64-Bit VM for OpenJDK";

/// The least that Java frames leave of the native stack to the VM and to native libraries.
pub(crate) const NATIVE_RESERVE: usize = 256 << 10;
pub(crate) const MAX_CODE_CACHE_SIZE: usize = 240 << 20;

/// References are 32 bits scaled by 8, and the lowest 2 GB of that range hold classes and the card table.
pub const MAX_HEAP_SIZE: usize = 30 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutionMode {
    /// Interpret first, and compile what is hot.
    Mixed,
    /// `-Xint`
    Interpreted,
    /// `-Xcomp`: compile each method before it first runs.
    Compiled,
}

/// `-XX:InlineCaches`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineCaches {
    Off,
    Monomorphic,
    Polymorphic,
}

impl InlineCaches {
    pub(crate) const NAMES: [&str; 3] = ["off", "mono", "poly"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// How many classes a cache holds before it turns megamorphic.
    pub fn classes(self) -> usize {
        [0, 1, 4][self as usize]
    }
}

/// Whose bytecode is verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verification {
    None,
    /// Everything but the JDK's own classes.
    Remote,
    All,
}

/// `-javaagent:jar[=options]`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub jar: PathBuf,
    pub options: Option<OsString>,
}

/// The settings of one VM. Sizes are in bytes.
#[derive(Clone, Debug)]
pub struct VmOptions {
    /// All that `JVM_GetProperties` returns: the VM's own (`java.home`, `java.vm.*`, the library and class paths),
    /// then those from options. Each key is there once. The bytes are in the platform's encoding.
    pub properties: Vec<(OsString, OsString)>,
    /// For `RuntimeMXBean.getInputArguments`.
    pub input_arguments: Vec<OsString>,
    /// Lines for standard error at start-up.
    pub notices: Vec<String>,
    /// Lines for standard output at start-up.
    pub announcements: Vec<String>,
    /// Why `java.home` is the JDK itself, whose commands run on HotSpot, if it is.
    pub homelessness: Option<String>,
    /// `-XX:+PrintFlagsInitial`
    pub print_default_flags: bool,

    /// At most [`MAX_HEAP_SIZE`], and a multiple of 64 KiB.
    pub max_heap_size: usize,
    /// At most `max_heap_size`. None leaves it to the collector.
    pub initial_heap_size: Option<usize>,
    /// At most half of `max_heap_size`. None leaves it to the collector.
    pub nursery_size: Option<usize>,
    /// For a Java thread that does not ask for a size, the main thread included.
    pub stack_size: usize,
    /// The class library enforces this, told by a system property.
    pub max_direct_memory_size: Option<usize>,
    pub native_reserve: usize,
    pub max_metaspace_size: usize,
    pub pretouch: bool,
    pub huge_pages: bool,
    /// For each free megabyte.
    pub soft_reference_milliseconds: u32,
    pub contended: bool,
    pub restrict_contended: bool,
    pub contended_padding: u32,
    /// The number that `-XX:hashCode` gives a way of choosing identity hashes.
    pub hash_code: u8,
    /// Stands in for the machine's processors.
    pub processor_count: Option<usize>,
    pub machine: Machine,
    /// For `JVM_IsUseContainerSupport`.
    pub use_container_support: bool,

    pub mode: ExecutionMode,
    /// A thread that asks for a compilation waits for it. `-Xcomp` implies this.
    pub batch_compilation: bool,
    /// Most methods are compiled quickly first, and optimised only if they stay hot.
    pub tiered_compilation: bool,
    pub inline: bool,
    pub on_stack_replacement: bool,
    pub disabled_passes: Vec<String>,
    pub compile_commands: CompileCommands,
    pub intrinsics: Intrinsics,
    /// Features of the processor, by Cranelift's names.
    pub avoided_features: Vec<&'static str>,
    pub deoptimize_a_lot: bool,
    pub verify_ir: bool,
    /// See [`Self::prints_ir_of`].
    pub print_ir: Option<String>,
    pub print_compilation: bool,
    pub print_inline_caches: bool,
    pub perf_map: bool,

    pub inline_caches: InlineCaches,
    pub scan_itables: bool,
    pub dispatch_profile: Option<PathBuf>,
    pub trace_file: Option<PathBuf>,
    /// See [`Self::traces`].
    pub trace_methods: Vec<String>,
    /// For each method.
    pub trace_steps: usize,
    pub explain_file: Option<PathBuf>,
    pub explain_class: String,
    pub explain_calls: Vec<String>,
    pub explain_caller: Option<String>,

    /// Collect whenever this many bytes have been allocated.
    pub gc_stress: Option<usize>,
    pub code_cache_size: usize,
    pub verify_heap: bool,
    pub disable_explicit_gc: bool,
    pub class_unloading: bool,
    pub exit_on_out_of_memory_error: bool,
    pub crash_on_out_of_memory_error: bool,
    /// For `JVM_IsFinalizationEnabled`.
    pub finalization: bool,
    pub gc_log: Log,
    pub class_load_log: Log,
    pub class_unload_log: Log,
    /// These two may have a `%p`.
    pub class_list: Option<String>,
    pub log_file: String,
    pub log_output: bool,
    pub display_output: bool,
    pub output_stream: Option<Stream>,
    pub print_class_histogram: bool,

    pub verification: Verification,
    pub enable_preview: bool,
    pub assertions: Assertions,
    /// `-Xbootclasspath/a`: directories and jars.
    pub boot_class_path: Vec<PathBuf>,
    /// `--patch-module`: each module's directories and jars. The VM searches these for the bootstrap loader's modules.
    pub patched_modules: Vec<(String, Vec<PathBuf>)>,
    pub agents: Vec<Agent>,

    pub always_lock_class_loader: bool,
    pub check_jni: bool,
    pub max_jni_local_capacity: i32,

    pub show_code_details_in_exception_messages: bool,
    pub show_hidden_frames: bool,
    /// `usize::MAX` for no limit, zero for no stack traces.
    pub max_java_stack_trace_depth: usize,
    /// `-Xrs`: leave SIGHUP, SIGINT, SIGTERM and SIGQUIT alone.
    pub reduce_signal_usage: bool,
    pub signal_chaining: bool,
    pub user_signal_handlers: bool,
    /// Takes the place of `error_file`.
    pub error_stream: Option<Stream>,
    pub suppress_error_report: bool,
    pub create_coredump: bool,
    /// `-XX:ErrorFile`, with its `%p` still in it.
    pub error_file: Option<String>,
    /// Shell commands. These and `heap_dump_path` may have a `%p` too.
    pub on_error: Vec<String>,
    pub on_out_of_memory_error: Vec<String>,
    pub heap_dump_on_out_of_memory_error: bool,
    pub heap_dump_path: Option<String>,
    /// Zero for none.
    pub heap_dump_gzip_level: u32,
    /// Whether `jcmd` and the like may attach.
    pub attach: bool,
    pub start_attach_listener: bool,
    /// Start the JDK's JMX agent.
    pub management_server: bool,
    /// Raise the limit on open files as far as is allowed.
    pub max_fd_limit: bool,
}

impl VmOptions {
    /// Parses option strings as `JNI_CreateJavaVM` receives them, after those in `JAVA_TOOL_OPTIONS` and before those
    /// in `_JAVA_OPTIONS`. `ignore_unrecognized` is the field of `JavaVMInitArgs`; the launcher passes false.
    pub fn parse(jdk: &Jdk, options: &[OsString], ignore_unrecognized: bool) -> Result<Self> {
        let mut parser = Parser::new(jdk, ignore_unrecognized);
        parser.read(options, &|name| std::env::var_os(name))?;
        let machine = Machine::detect(parser.options.use_container_support);
        parser.finish(machine)
    }

    pub fn property(&self, key: &str) -> Option<&OsStr> {
        self.properties.iter().find(|property| property.0 == key).map(|property| &*property.1)
    }

    /// Replaces the value of `key`, or adds it at the end.
    pub fn set_property(&mut self, key: impl Into<OsString>, value: impl Into<OsString>) {
        let (key, value) = (key.into(), value.into());
        match self.properties.iter_mut().find(|property| property.0 == key) {
            Some(property) => property.1 = value,
            None => self.properties.push((key, value)),
        }
    }

    /// Whether `-XX:PrintIR` names `method`: the pattern's parts between `*` occur in it, in order.
    pub fn prints_ir_of(&self, method: &str) -> bool {
        self.print_ir.as_ref().is_some_and(|pattern| {
            pattern.split('*').try_fold(method, |rest, part| Some(rest.split_once(part)?.1)).is_some()
        })
    }

    /// Whether `-XX:TraceMethods` names `pkg.Class.name`, as a whole or from after a dot or `$` on.
    pub fn traces(&self, method: &str) -> bool {
        let starts = || method.match_indices(['.', '$']).map(|(at, _)| at + 1).chain([0]);
        self.trace_methods.iter().any(|pattern| starts().any(|start| matches_whole(pattern, &method[start..])))
    }
}

/// `*` matches anything.
pub(crate) fn matches_whole(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.rsplit_once('*') else { return pattern == text };
    let mut parts = head.split('*');
    let rest = parts.next().and_then(|first| text.strip_prefix(first)?.strip_suffix(tail));
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

impl Default for VmOptions {
    /// The settings before any option, without the properties and sizes that [`Self::parse`] derives.
    fn default() -> Self {
        let machine = Machine { memory: 1 << 30, address_space: None, processors: 1, groups: Default::default() };
        Self {
            properties: Vec::new(),
            input_arguments: Vec::new(),
            notices: Vec::new(),
            announcements: Vec::new(),
            homelessness: None,
            print_default_flags: false,
            max_heap_size: machine.memory / 4,
            initial_heap_size: None,
            nursery_size: None,
            stack_size: if cfg!(target_arch = "aarch64") { 2 << 20 } else { 1 << 20 },
            max_direct_memory_size: None,
            native_reserve: NATIVE_RESERVE,
            max_metaspace_size: usize::MAX,
            pretouch: false,
            huge_pages: true,
            soft_reference_milliseconds: 1000,
            contended: true,
            restrict_contended: true,
            contended_padding: 128,
            hash_code: 5,
            processor_count: None,
            machine,
            use_container_support: true,
            mode: ExecutionMode::Mixed,
            batch_compilation: false,
            tiered_compilation: true,
            inline: true,
            on_stack_replacement: true,
            disabled_passes: Vec::new(),
            compile_commands: CompileCommands::default(),
            intrinsics: Intrinsics::default(),
            avoided_features: Vec::new(),
            deoptimize_a_lot: false,
            verify_ir: false,
            print_ir: None,
            print_compilation: false,
            print_inline_caches: false,
            perf_map: false,
            inline_caches: InlineCaches::Monomorphic,
            scan_itables: false,
            dispatch_profile: None,
            trace_file: None,
            trace_methods: Vec::new(),
            trace_steps: 60,
            explain_file: None,
            explain_class: "java.lang.Object".into(),
            explain_calls: Vec::new(),
            explain_caller: None,
            gc_stress: None,
            code_cache_size: MAX_CODE_CACHE_SIZE,
            verify_heap: false,
            disable_explicit_gc: false,
            class_unloading: true,
            exit_on_out_of_memory_error: false,
            crash_on_out_of_memory_error: false,
            finalization: true,
            gc_log: Log::new("gc"),
            class_load_log: Log::new("class,load"),
            class_unload_log: Log::new("class,unload"),
            class_list: None,
            log_file: "peaberry_pid%p.log".into(),
            log_output: false,
            display_output: true,
            output_stream: None,
            print_class_histogram: false,
            verification: Verification::Remote,
            enable_preview: false,
            assertions: Assertions::default(),
            boot_class_path: Vec::new(),
            patched_modules: Vec::new(),
            agents: Vec::new(),
            always_lock_class_loader: false,
            check_jni: false,
            max_jni_local_capacity: 1 << 16,
            show_code_details_in_exception_messages: true,
            show_hidden_frames: false,
            max_java_stack_trace_depth: 1024,
            reduce_signal_usage: false,
            signal_chaining: true,
            user_signal_handlers: false,
            error_stream: None,
            suppress_error_report: false,
            create_coredump: true,
            error_file: None,
            on_error: Vec::new(),
            on_out_of_memory_error: Vec::new(),
            heap_dump_on_out_of_memory_error: false,
            heap_dump_path: None,
            heap_dump_gzip_level: 0,
            attach: true,
            start_attach_listener: false,
            management_server: false,
            max_fd_limit: true,
        }
    }
}
