//! What the options ask of the VM.

use std::ffi::{OsStr, OsString};

use peaberry_jdk::Jdk;

use crate::parser::Parser;
use crate::{Machine, Result, VmOptions};

/// The value of `java.vm.name`. Libraries look for "OpenJDK" in it to learn that `Unsafe`, the management beans and the
/// other internals of the class library are those that they know.
pub const VM_NAME: &str = "Peaberry 64-Bit VM for OpenJDK";

/// The least that Java frames leave of the native stack to the VM and to native libraries.
pub(crate) const NATIVE_RESERVE: usize = 256 << 10;
pub(crate) const MAX_CODE_CACHE_SIZE: usize = 240 << 20;

pub(crate) const OBJECT_ALIGNMENTS: [usize; 4] = [8, 16, 32, 64];

/// References are 32 bits scaled by the alignment. Classes, cards and the collector need some of that range.
pub(crate) fn largest_heap(alignment: usize) -> usize {
    (alignment << u32::BITS) - (alignment << 27).max(2 << 30)
}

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

/// A library of JVM TI. The JDK's `instrument` runs Java agents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    /// Its name, as in `jdwp`, or its path.
    pub library: OsString,
    pub is_path: bool,
    pub options: Option<OsString>,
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
