//! The VM's layer: applies option strings in order, then derives what they left open.

mod heap;
#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::{env, fs};

use peaberry_jdk::Jdk;

use self::heap::HeapRequest;
use crate::decorators::Decorators;
use crate::log::Output;
use crate::table::{
    Argument, Treatment, {self},
};
use crate::text::{Text, concat};
use crate::{Agent, Environment, Error, ExecutionMode, Log, Machine, Result, VM_NAME, VmOptions, words};

/// The properties `jdk.module.NAME` and `jdk.module.NAME.N` that only the module options may set.
const RESERVED_MODULE_PROPERTIES: [&str; 10] = [
    "addexports",
    "addreads",
    "addopens",
    "patch",
    "addmods",
    "limitmods",
    "path",
    "upgrade.path",
    "enable.native.access",
    "illegal.native.access",
];

/// Properties that `-D` cannot change.
const READ_ONLY_PROPERTIES: [&str; 4] =
    ["java.vm.name", "java.vm.version", "java.vm.specification.name", "java.vm.specification.version"];

/// The launcher's own additions, which are not among the input arguments.
const LAUNCHER_PROPERTIES: [&str; 3] = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];

pub(crate) struct Parser<'a> {
    pub(crate) options: VmOptions,
    pub(crate) heap: HeapRequest,
    pub(crate) stack_traces: bool,
    pub(crate) print_flags: bool,
    pub(crate) print_command_line_flags: bool,
    pub(crate) print_options: bool,
    pub(crate) print_warnings: bool,
    warnings: Vec<String>,
    jdk: &'a Jdk,
    /// The JNI flag, which covers only options that start with `-X` or `_`.
    ignore_nonstandard: bool,
    log_outputs: Vec<Arc<Output>>,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(jdk: &'a Jdk, ignore_nonstandard: bool) -> Self {
        Self {
            options: VmOptions::default(),
            heap: HeapRequest::default(),
            stack_traces: true,
            print_flags: false,
            print_command_line_flags: false,
            print_options: false,
            print_warnings: true,
            warnings: Vec::new(),
            jdk,
            ignore_nonstandard,
            log_outputs: Vec::new(),
        }
    }

    pub(crate) fn read(&mut self, given: &[OsString], environment: Environment) -> Result<()> {
        self.set_vm_properties(environment);
        let mut variable = |name| match environment(name) {
            Some(value) => {
                self.options.notices.push(format!("Picked up {name}: {}", value.display()));
                words::split_options(value.as_bytes(), name)
            }
            None => Ok(Vec::new()),
        };
        let mut options = Vec::new();
        for option in [variable("JAVA_TOOL_OPTIONS")?, given.to_vec(), variable("_JAVA_OPTIONS")?].concat() {
            match option.after("-XX:VMOptionsFile=") {
                Some(path) => options.extend(read_options_file(path)?),
                None => options.push(option),
            }
        }
        // This one holds wherever it stands.
        let ignore =
            options.iter().rev().find_map(|option| option.before("IgnoreUnrecognizedVMOptions")?.after("-XX:"));
        let ignore_all = ignore.is_some_and(|sign| sign == "+");
        for option in options {
            let nonstandard = option.after("-X").or(option.after("_")).is_some();
            match table::find(&option) {
                Ok((row, argument)) => match row.treatment {
                    Treatment::Honoured(apply) => apply(self, argument)?,
                    Treatment::NoEffect => {}
                    Treatment::Refused if !argument.on => {}
                    Treatment::Refused => {
                        return Err(Error(format!("{} is not supported. {}", option.display(), row.note)));
                    }
                },
                Err(_) if ignore_all || self.ignore_nonstandard && nonstandard => {}
                Err(error) => return Err(error),
            }
            if LAUNCHER_PROPERTIES.iter().all(|prefix| option.after(prefix).is_none()) {
                self.options.input_arguments.push(option);
            }
        }
        Ok(())
    }

    pub(crate) fn finish(mut self, machine: Machine) -> Result<VmOptions> {
        let options = &mut self.options;
        options.machine = machine;
        self.heap.decide(options)?;
        if let Some(size) = options.max_direct_memory_size {
            options.set_property("sun.nio.MaxDirectMemorySize", size.to_string());
        }
        if !self.stack_traces {
            options.max_java_stack_trace_depth = 0;
        }
        if !options.boot_class_path.is_empty() {
            let entries: Vec<_> = options.boot_class_path.iter().map(|entry| entry.as_os_str()).collect();
            options.set_property("jdk.boot.class.path.append", entries.join(OsStr::new(":")));
        }
        options.batch_compilation |= options.mode == ExecutionMode::Compiled;
        if options.mode != ExecutionMode::Interpreted {
            options.set_property("sun.management.compiler", "Peaberry Cranelift Compiler");
        }
        let info = match options.mode {
            ExecutionMode::Mixed => "mixed mode",
            ExecutionMode::Interpreted => "interpreted mode",
            ExecutionMode::Compiled => "compiled mode",
        };
        options.set_property("java.vm.info", info);
        self.announce();
        Ok(self.options)
    }

    fn announce(&mut self) {
        let options = &mut self.options;
        let flags = options.input_arguments.iter().filter_map(|option| option.after("-XX:"));
        let echoes = flags.filter(|_| self.print_options).map(|flag| format!("VM option '{}'", flag.display()));
        let mut lines: Vec<String> = echoes.collect();
        lines.extend(self.print_command_line_flags.then(|| options.decided_flags()));
        lines.append(&mut options.announcements);
        lines.extend(self.print_flags.then(|| options.flag_table()));
        options.announcements = lines;
        options.notices.extend(self.warnings.drain(..).filter(|_| self.print_warnings));
    }

    fn set_vm_properties(&mut self, environment: Environment) {
        let jdk = self.jdk;
        let mut library_path = environment("LD_LIBRARY_PATH").map_or_else(OsString::new, |mut path| {
            path.push(":");
            path
        });
        library_path.push("/usr/java/packages/lib:");
        // These distributions build their JDK to search the directories where they install JNI libraries.
        if matches!(&*jdk.implementor, "Debian" | "Ubuntu" | "Private Build") {
            let triple = format!("{}-linux-gnu", env::consts::ARCH);
            library_path.push(format!("/usr/lib/{triple}/jni:/lib/{triple}:/usr/lib/{triple}:/usr/lib/jni"));
        } else {
            library_path.push("/usr/lib64:/lib64");
        }
        library_path.push(":/lib:/usr/lib");
        let properties: [(&str, OsString); _] = [
            ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
            // Libraries that size objects take its presence to mean references of four bytes.
            ("java.vm.compressedOopsMode", "Zero based".into()),
            ("java.vm.specification.vendor", "Oracle Corporation".into()),
            ("java.vm.specification.version", jdk.release.feature.to_string().into()),
            ("java.vm.name", VM_NAME.into()),
            ("java.vm.vendor", "Peaberry".into()),
            // Libraries read the Java release out of this, as they can on other VMs.
            ("java.vm.version", format!("{}-peaberry-{}", jdk.version, env!("CARGO_PKG_VERSION")).into()),
            ("jdk.debug", "release".into()),
            ("java.home", jdk.home.clone().into()),
            ("sun.boot.library.path", jdk.library_directory().into()),
            ("java.library.path", library_path),
            ("java.class.path", "".into()),
        ];
        self.options.properties.extend(properties.map(|(key, value)| (key.into(), value)));
    }

    /// `-Dkey=value`
    pub(crate) fn define(&mut self, definition: &OsStr) {
        let (key, value) = definition.cut(b'=');
        let value = value.unwrap_or_default();
        let name = key.to_str().unwrap_or_default();
        self.options.management_server |= name.starts_with("com.sun.management");
        let module_property = name.strip_prefix("jdk.module.").unwrap_or_default();
        let unnumbered = module_property.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.');
        if RESERVED_MODULE_PROPERTIES.contains(&unnumbered) {
            self.warn(format!("Ignoring system property {name}, which is reserved for internal use"));
        } else if name == "sun.boot.library.path" {
            let path = OsString::from_iter([self.options.property(name).unwrap_or_default(), ":".as_ref(), value]);
            self.options.set_property(key, path);
        } else if !READ_ONLY_PROPERTIES.contains(&name) {
            self.options.set_property(key, value);
        }
    }

    /// Sets the first free one of `jdk.module.NAME.0`, `jdk.module.NAME.1` and so on.
    pub(crate) fn add_module_property(&mut self, name: &str, value: &OsStr) {
        let prefix = format!("jdk.module.{name}.");
        let index = self.options.properties.iter().filter(|property| property.0.after(&prefix).is_some()).count();
        self.options.properties.push((concat(&prefix, index.to_string()), value.into()));
    }

    pub(crate) fn patch_module(&mut self, argument: Argument) -> Result<()> {
        let (module, Some(path)) = argument.value.cut(b'=') else {
            return Err(Error(format!("Missing '=' after module name in {}", argument.option.display())));
        };
        let module = module.to_string_lossy().into_owned();
        if self.options.patched_modules.iter().any(|patched| patched.0 == module) {
            return Err(Error(format!("Cannot specify {module} more than once to --patch-module")));
        }
        self.options.patched_modules.push((module, split_path(path)));
        self.add_module_property("patch", argument.value);
        Ok(())
    }

    pub(crate) fn add_agent(&mut self, (library, options): (&OsStr, Option<&OsStr>), is_path: bool) {
        self.options.agents.push(Agent { library: library.into(), is_path, options: options.map(Into::into) });
        if library == "instrument" {
            self.add_module_property("addmods", "java.instrument".as_ref());
        }
    }

    /// What follows `-Xlog:`, which is `selections:output:decorators:output options`.
    pub(crate) fn configure_log(&mut self, configuration: &str) -> Result<()> {
        let mut quoted = false;
        let mut parts = configuration.split(|c| {
            quoted ^= c == '"';
            c == ':' && !quoted
        });
        let [selections, name, decorators, options] = [(); 4].map(|()| parts.next().unwrap_or_default());
        if selections == "disable" {
            self.logs().into_iter().for_each(Log::disable);
            return Ok(());
        }
        let chosen = Decorators::parse(decorators)?;
        let name = if name.is_empty() { "stdout" } else { name.trim_start_matches("file=").trim_matches('"') };
        let output = match self.log_outputs.iter().find(|output| output.name == name) {
            Some(output) => output.clone(),
            None => self.log_outputs.push_mut(Arc::new(Output::open(name, options)?)).clone(),
        };
        if !decorators.is_empty() {
            *output.decorators.lock() = chosen;
        }
        for log in self.logs() {
            if let Some(enabled) = log.selected_by(selections) {
                log.set(&output, enabled);
            }
        }
        Ok(())
    }

    fn logs(&mut self) -> [&mut Log; 8] {
        let VmOptions {
            gc_log,
            gc_start_log,
            gc_heap_log,
            gc_stats_log,
            class_load_log,
            class_unload_log,
            cache_log,
            recorder_log,
            ..
        } = &mut self.options;
        [gc_log, gc_start_log, gc_heap_log, gc_stats_log, class_load_log, class_unload_log, cache_log, recorder_log]
    }

    pub(crate) fn warn(&mut self, message: String) {
        self.warnings.push(format!("{VM_NAME} warning: {message}"));
    }
}

pub(crate) fn split_path(path: &OsStr) -> Vec<PathBuf> {
    path.fields(b':').filter(|entry| !entry.is_empty()).map(Into::into).collect()
}

fn read_options_file(path: &OsStr) -> Result<Vec<OsString>> {
    let name = format!("options file '{}'", path.display());
    let text = fs::read(path).map_err(|error| Error(format!("Could not open {name}: {error}")))?;
    words::split_options(&text, &name)
}
