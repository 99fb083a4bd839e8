//! Every way in which the VM treats one release of the JDK differently from another.
//!
//! To support a release, add a row that starts from the one before, and name it in [`Release::ALL`]. A member that a
//! release has added or removed needs no entry here: the VM looks for it, and a builtin binds only where it fits.
#![forbid(unsafe_code)]

/// How the launcher's helper class tells what kind of main method it has found.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum MainMethods {
    /// There is only the static one that takes the arguments.
    Classic,
    InBits,
    InFields,
}

#[derive(PartialEq, Eq, Debug)]
pub struct Release {
    /// Its number, such as 17.
    pub feature: u32,
    pub jni_version: i32,

    // Format checking and verification.
    /// Whether a `NameAndType` that names `<init>` is checked even if nothing refers to it.
    pub checks_lone_constructor_types: bool,
    /// In class files before version 49.
    pub class_names_may_end_with_slash: bool,
    /// Whether `invokespecial` is judged by the class that it names, rather than by the tag of its constant.
    pub verifies_special_calls_by_class: bool,
    /// Whether a `StackMapTable` is read to its length, and its count checked against that.
    pub reads_stack_maps_by_length: bool,

    // Loading and linking.
    pub has_security_manager: bool,
    /// Whether a loader that waits on its own lock is woken when a second thread asks for the same class.
    pub wakes_rival_loaders: bool,
    /// Whether `linkCallSite` and `linkDynamicConstant` take the index of the pool entry.
    pub linkers_take_pool_index: bool,
    /// Whether binding a native method is a restricted operation.
    pub restricts_native_binding: bool,

    // The wording of errors.
    /// As the verifier for old class files spells it.
    pub uninitialized: &'static str,
    pub explains_sealed_refusals: bool,
    pub describes_missing_fields: bool,
    pub counts_wrong_arguments: bool,
    /// Whether an interface call that finds no default method gets the message that other calls do.
    pub words_abstract_defaults_alike: bool,

    // The class library.
    pub reflection_uses_method_handles: bool,
    /// Whether the names of lambdas' classes end with a number.
    pub numbers_lambdas: bool,
    /// Whether their bridge methods have `ACC_BRIDGE`.
    pub marks_lambda_bridges: bool,
    /// Whether `StringConcatHelper.prepend` takes null for no prefix.
    pub prefixes_may_be_null: bool,
    pub direct_buffers_take_long_capacity: bool,
    /// Where the class library starts to count threads, if it asks. Lower ids are the main thread's, or reserved.
    pub next_thread_id: i64,
    pub thread_traces_omit_hidden_frames: bool,
    /// Whether a virtual thread leaves its carrier while it owns or awaits a monitor.
    pub monitors_unmount: bool,
    pub has_virtual_threads: bool,
    /// Whether `Thread.stop` throws in another thread.
    pub has_thread_stop: bool,
    /// Whether JVM TI counts a thread in `Object.wait` among those that want the monitor.
    pub waiting_is_contending: bool,
    pub warns_of_dynamic_agents: bool,
    pub diagnostic_commands_have_permissions: bool,
    /// Whether the Vector API numbers an unsigned cast among its operators.
    pub vectors_have_unsigned_cast: bool,
    /// Whether its shuffles hold indices as wide as their lanes, and not bytes.
    pub shuffles_are_wide: bool,

    // The flight recorder.
    /// Whether the description of an event type says if it is internal, and if it has levels.
    pub event_types_may_be_internal: bool,
    pub event_types_have_levels: bool,
    /// The static field that every event class gets, and its descriptor outside `java.base`.
    pub event_configuration_field: (&'static str, &'static str),
    pub event_writer_class: &'static str,
    pub recorder_preserves_repository: bool,

    // The launcher.
    pub main_methods: MainMethods,
    /// The class in `com.sun.tools.javac.launcher` that runs a source file.
    pub source_launcher: &'static str,
    pub announces_source_mode: bool,
}

const JDK_17: Release = Release {
    feature: 17,
    jni_version: 10 << 16,
    checks_lone_constructor_types: true,
    class_names_may_end_with_slash: true,
    verifies_special_calls_by_class: false,
    reads_stack_maps_by_length: false,
    has_security_manager: true,
    wakes_rival_loaders: true,
    linkers_take_pool_index: true,
    restricts_native_binding: false,
    uninitialized: "unitialized",
    explains_sealed_refusals: false,
    describes_missing_fields: false,
    counts_wrong_arguments: false,
    words_abstract_defaults_alike: false,
    reflection_uses_method_handles: false,
    numbers_lambdas: true,
    marks_lambda_bridges: false,
    prefixes_may_be_null: true,
    direct_buffers_take_long_capacity: false,
    next_thread_id: 2,
    thread_traces_omit_hidden_frames: false,
    monitors_unmount: false,
    has_virtual_threads: false,
    has_thread_stop: true,
    waiting_is_contending: true,
    warns_of_dynamic_agents: false,
    diagnostic_commands_have_permissions: true,
    vectors_have_unsigned_cast: false,
    shuffles_are_wide: false,
    event_types_may_be_internal: false,
    event_types_have_levels: false,
    event_configuration_field: ("eventHandler", "Ljdk/jfr/internal/handlers/EventHandler;"),
    event_writer_class: "jdk/jfr/internal/EventWriter",
    recorder_preserves_repository: false,
    main_methods: MainMethods::Classic,
    source_launcher: "Main",
    announces_source_mode: false,
};

const JDK_21: Release = Release {
    feature: 21,
    jni_version: 21 << 16,
    checks_lone_constructor_types: false,
    wakes_rival_loaders: false,
    linkers_take_pool_index: false,
    uninitialized: "uninitialized",
    describes_missing_fields: true,
    counts_wrong_arguments: true,
    reflection_uses_method_handles: true,
    numbers_lambdas: false,
    direct_buffers_take_long_capacity: true,
    thread_traces_omit_hidden_frames: true,
    has_virtual_threads: true,
    has_thread_stop: false,
    warns_of_dynamic_agents: true,
    vectors_have_unsigned_cast: true,
    event_types_may_be_internal: true,
    event_configuration_field: ("eventConfiguration", "Ljdk/jfr/internal/event/EventConfiguration;"),
    event_writer_class: "jdk/jfr/internal/event/EventWriter",
    recorder_preserves_repository: true,
    main_methods: MainMethods::InBits,
    ..JDK_17
};

const JDK_25: Release = Release {
    feature: 25,
    jni_version: 24 << 16,
    class_names_may_end_with_slash: false,
    verifies_special_calls_by_class: true,
    reads_stack_maps_by_length: true,
    has_security_manager: false,
    restricts_native_binding: true,
    explains_sealed_refusals: true,
    words_abstract_defaults_alike: true,
    next_thread_id: 4,
    monitors_unmount: true,
    waiting_is_contending: false,
    diagnostic_commands_have_permissions: false,
    shuffles_are_wide: true,
    prefixes_may_be_null: false,
    marks_lambda_bridges: true,
    event_types_have_levels: true,
    main_methods: MainMethods::InFields,
    source_launcher: "SourceLauncher",
    announces_source_mode: true,
    ..JDK_21
};

impl Release {
    /// Those whose class library the VM knows how to boot.
    pub const ALL: &[Self] = &[JDK_17, JDK_21, JDK_25];

    pub fn numbered(feature: u32) -> Option<&'static Self> {
        Self::ALL.iter().find(|release| release.feature == feature)
    }

    /// How many functions the newest table of JNI has after the end of this release's.
    pub fn jni_functions_lacking(&self) -> usize {
        [19, 24].into_iter().filter(|&added| self.jni_version < added << 16).count()
    }

    /// The newest major version that it runs.
    pub fn class_file_version(&self) -> u16 {
        self.feature as u16 + 44
    }
}
