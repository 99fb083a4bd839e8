//! The settings under HotSpot's names, for `-XX:+PrintFlagsFinal` and `HotSpotDiagnosticMXBean`.

use crate::{FlagValue, VmOptions, table};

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
        use FlagValue::{Number, Switch};
        // No option changes these.
        let fixed = [
            ("CompactStrings", Switch(true)),
            ("MaxVectorSize", Number(16)),
            ("OmitStackTraceInFastThrow", Switch(false)),
            ("UseCompressedClassPointers", Switch(true)),
            ("UseCompressedOops", Switch(true)),
            ("UseEmptySlotsInSupers", Switch(true)),
            ("UseG1GC", Switch(false)),
            ("UseParallelGC", Switch(false)),
            // Elasticsearch and OpenSearch refuse to serve with this one.
            ("UseSerialGC", Switch(false)),
            ("UseShenandoahGC", Switch(false)),
            ("UseZGC", Switch(false)),
        ];
        let mut flags = self.shown_flags();
        flags.extend(fixed);
        flags.sort_by_key(|flag| flag.0);
        flags
    }

    /// How many work in a pause, and how many while the program runs.
    pub fn gc_threads(&self) -> (usize, usize) {
        let processors = self.processor_count.unwrap_or(self.machine.processors);
        let parallel = self.parallel_gc_threads.unwrap_or(processors.min(8) + processors.saturating_sub(8) * 5 / 8);
        (parallel, self.concurrent_gc_threads.unwrap_or(((parallel + 2) / 4).max(1)))
    }

    pub(crate) fn has_pass(&self, name: &str) -> bool {
        self.disabled_passes.iter().all(|pass| pass != name)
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
