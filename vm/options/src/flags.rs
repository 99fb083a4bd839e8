//! The settings under HotSpot's names, for `-XX:+PrintFlagsFinal` and `HotSpotDiagnosticMXBean`.

use std::fmt;

use crate::{ExecutionMode, InlineCaches, Stream, Verification, VmOptions, table};

#[derive(Clone, Debug, PartialEq)]
pub enum FlagValue {
    Switch(bool),
    Number(i64),
    Size(usize),
    Text(String),
}

#[derive(Clone, Debug)]
pub struct Flag {
    pub name: &'static str,
    pub value: FlagValue,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    /// It follows from the machine or from other options.
    Ergonomic,
    CommandLine,
}

impl fmt::Display for FlagValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Switch(on) => on.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Size(size) => size.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

fn has_fused_multiply_add() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("fma");
    #[cfg(target_arch = "aarch64")]
    true
}

impl VmOptions {
    /// Sorted by name.
    pub fn flags(&self) -> Vec<Flag> {
        let pairs = self.flag_values().into_iter().zip(Self::default().flag_values());
        let flag = |((name, value), (_, default)): ((_, FlagValue), (_, FlagValue))| {
            let origin = match self.input_arguments.iter().any(|option| table::sets_flag(option, name)) {
                true => Origin::CommandLine,
                false if value != default || name.ends_with("HeapSize") => Origin::Ergonomic,
                false => Origin::Default,
            };
            Flag { name, value, origin }
        };
        pairs.map(flag).collect()
    }

    fn flag_values(&self) -> Vec<(&'static str, FlagValue)> {
        use FlagValue::{Number, Size, Switch, Text};
        let text = |text: &Option<String>| Text(text.clone().unwrap_or_default());
        let has_pass = |name| Switch(self.disabled_passes.iter().all(|pass| pass != name));
        vec![
            ("ActiveProcessorCount", Number(self.processor_count.map_or(-1, |count| count as i64))),
            ("AlwaysPreTouch", Switch(self.pretouch)),
            ("BackgroundCompilation", Switch(!self.batch_compilation)),
            ("BytecodeVerificationLocal", Switch(self.verification == Verification::All)),
            ("BytecodeVerificationRemote", Switch(self.verification != Verification::None)),
            ("CheckJNICalls", Switch(self.check_jni)),
            ("ClassUnloading", Switch(self.class_unloading)),
            ("CompactStrings", Switch(true)),
            ("ContendedPaddingWidth", Number(self.contended_padding.into())),
            ("CrashOnOutOfMemoryError", Switch(self.crash_on_out_of_memory_error)),
            ("CreateCoredumpOnCrash", Switch(self.create_coredump)),
            ("DisableAttachMechanism", Switch(!self.attach)),
            ("DisableExplicitGC", Switch(self.disable_explicit_gc)),
            ("DoEscapeAnalysis", has_pass("escape")),
            ("EnableContended", Switch(self.contended)),
            ("ErrorFile", text(&self.error_file)),
            ("ErrorFileToStderr", Switch(self.error_stream == Some(Stream::Stderr))),
            ("ExitOnOutOfMemoryError", Switch(self.exit_on_out_of_memory_error)),
            ("HeapDumpGzipLevel", Number(self.heap_dump_gzip_level.into())),
            ("HeapDumpOnOutOfMemoryError", Switch(self.heap_dump_on_out_of_memory_error)),
            ("HeapDumpPath", text(&self.heap_dump_path)),
            ("InitialHeapSize", Size(self.initial_heap_size.unwrap_or(0))),
            ("Inline", Switch(self.inline)),
            ("MaxDirectMemorySize", Size(self.max_direct_memory_size.unwrap_or(0))),
            ("MaxHeapSize", Size(self.max_heap_size)),
            ("MaxJavaStackTraceDepth", Number(self.max_java_stack_trace_depth.try_into().unwrap_or(0))),
            ("MaxMetaspaceSize", Size(self.max_metaspace_size)),
            ("MaxNewSize", Size(self.nursery_size.unwrap_or(0))),
            ("MaxVectorSize", Number(16)),
            ("ObjectAlignmentInBytes", Number(8)),
            ("OmitStackTraceInFastThrow", Switch(false)),
            ("OnError", Text(self.on_error.join(";"))),
            ("OnOutOfMemoryError", Text(self.on_out_of_memory_error.join(";"))),
            ("PrintCompilation", Switch(self.print_compilation)),
            ("ReduceSignalUsage", Switch(self.reduce_signal_usage)),
            ("ReservedCodeCacheSize", Size(self.code_cache_size)),
            ("RestrictContended", Switch(self.restrict_contended)),
            ("ShowCodeDetailsInExceptionMessages", Switch(self.show_code_details_in_exception_messages)),
            ("SoftRefLRUPolicyMSPerMB", Number(self.soft_reference_milliseconds.into())),
            ("StartAttachListener", Switch(self.start_attach_listener)),
            ("ThreadStackSize", Number(self.stack_size as i64 >> 10)),
            ("TieredCompilation", Switch(self.tiered_compilation)),
            ("UseCompiler", Switch(self.mode != ExecutionMode::Interpreted)),
            ("UseCompressedClassPointers", Switch(true)),
            ("UseCompressedOops", Switch(true)),
            ("UseContainerSupport", Switch(self.use_container_support)),
            ("UseFMA", Switch(has_fused_multiply_add() && !self.avoided_features.contains(&"fma"))),
            ("UseG1GC", Switch(false)),
            ("UseInlineCaches", Switch(self.inline_caches != InlineCaches::Off)),
            ("UseOnStackReplacement", Switch(self.on_stack_replacement)),
            ("UseParallelGC", Switch(false)),
            ("UseSerialGC", Switch(true)),
            ("UseShenandoahGC", Switch(false)),
            ("UseSuperWord", has_pass("vectorise")),
            ("UseTransparentHugePages", Switch(self.huge_pages)),
            ("UseZGC", Switch(false)),
        ]
    }

    /// In the columns that scripts read from HotSpot.
    pub fn flag_table(&self) -> String {
        let row = |Flag { name, value, origin }| {
            let kind = match value {
                FlagValue::Switch(_) => "bool",
                FlagValue::Number(_) => "intx",
                FlagValue::Size(_) => "size_t",
                FlagValue::Text(_) => "ccstr",
            };
            let origin = ["default", "ergonomic", "command line"][origin as usize];
            format!("\n{kind:>9} {name:40} = {value:<41} {{product}} {{{origin}}}")
        };
        "[Global flags]".to_owned() + &self.flags().into_iter().map(row).collect::<String>()
    }

    /// The flags that do not have their defaults, as options.
    pub fn decided_flags(&self) -> String {
        let option = |Flag { name, value, .. }| match value {
            FlagValue::Switch(on) => format!("-XX:{}{name} ", if on { '+' } else { '-' }),
            value => format!("-XX:{name}={value} "),
        };
        self.flags().into_iter().filter(|flag| flag.origin != Origin::Default).map(option).collect()
    }
}
