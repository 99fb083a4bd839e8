//! Writing values, and the constant pools of a chunk that they refer to.
//!
//! Readers carry constants from one chunk to the next by their keys, so a key never comes to mean something else.

use std::collections::BTreeMap;

use peaberry_platform::process;
use peaberry_runtime::class::Annotations;
use peaberry_runtime::module::Module;
use peaberry_runtime::{ClassRef, Loader, MethodRef, Obj};
use peaberry_vm::java_thread;
use peaberry_vm::sample::SampledFrame;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encoding;
use super::schema::{self, Form, Type};
use super::subjects::{LoaderInfo, ThreadInfo};

/// The class library keeps the ids below this for the VM's types.
const FIRST_CLASS_KEY: u64 = 1000;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Absent,
    /// Also a boolean, and the key of a constant.
    Integer(i64),
    Real(f64),
    /// Also a constant that is only a name.
    Text(&'a str),
    Class(ClassRef),
    Loader(&'static Loader),
    Method(MethodRef),
    Thread(Obj<'a>),
    /// The platform thread with that id of the kernel's.
    OsThread(u32),
    /// Innermost first, and whether there are more.
    Stack(&'a [SampledFrame], bool),
    Nested(Fields<'a>),
}

pub type Fields<'a> = &'a [(&'a str, Value<'a>)];

/// `fields![gcId: 1, name: "x"]`
macro_rules! fields {
    ($($name:tt: $value:expr),* $(,)?) => {
        &[$((stringify!($name), $crate::recorder::constants::Value::from($value))),*]
    };
}

macro_rules! values {
    ($($($type:ty),* => |$value:ident| $make:expr;)*) => {$($(
        impl<'a> From<$type> for Value<'a> {
            fn from($value: $type) -> Self {
                $make
            }
        }
    )*)*};
}

values! {
    bool, u16, i32, u32 => |value| Self::Integer(value.into());
    i64 => |value| Self::Integer(value);
    u64, usize, u128 => |value| Self::Integer(value as i64);
    f64 => |value| Self::Real(value);
    &'a str, &'a String => |value| Self::Text(value);
    ClassRef => |value| Self::Class(value);
    &'static Loader => |value| Self::Loader(value);
    MethodRef => |value| Self::Method(value);
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

/// It is also the id of an event class's type.
pub fn class_key(class: ClassRef) -> u64 {
    FIRST_CLASS_KEY + u64::from(class.id)
}

fn method_key(method: MethodRef) -> u64 {
    class_key(method.holder()) << 17 | method.index() as u64 & 0x1FFFF
}

/// The number of constants of each type that have not been written, and their bytes.
pub type Pools = BTreeMap<u64, (u64, Vec<u8>)>;

#[derive(Default)]
pub struct Constants {
    pub unwritten: Pools,
    /// The live platform threads by the kernel's ids, and the loaders by their keys.
    pub threads: FxHashMap<u32, ThreadInfo>,
    pub loaders: FxHashMap<u64, LoaderInfo>,
    last_key: u64,
    chunk: Known,
}

/// What a chunk has.
#[derive(Default)]
struct Known {
    /// Constants whose keys follow from what they are, with their types.
    keyed: FxHashSet<(&'static str, u64)>,
    /// By the type's id and by the key of what the name is within.
    named: FxHashMap<(u64, u64), FxHashMap<Box<str>, u64>>,
    stacks: FxHashMap<Box<[(u64, u32)]>, u64>,
}

impl Constants {
    pub fn begin_chunk(&mut self) {
        (self.chunk, self.unwritten) = Default::default();
    }

    pub fn write<'a>(&mut self, out: &mut Vec<u8>, of: &Type, value_of: impl Fn(&str) -> Value<'a>) {
        of.fields.iter().for_each(|field| self.write_value(out, &field.form, value_of(&field.name)));
    }

    fn write_value(&mut self, out: &mut Vec<u8>, form: &Form, value: Value) {
        let integer = if let Value::Integer(integer) = value { integer } else { 0 };
        let real = if let Value::Real(real) = value { real } else { 0.0 };
        match (form, value) {
            (Form::Byte, _) => out.push(integer as u8),
            (Form::Integer | Form::Array, _) => encoding::number(out, integer as u64),
            (Form::Float, _) => out.extend((real as f32).to_be_bytes()),
            (Form::Double, _) => out.extend(real.to_be_bytes()),
            (Form::Text, Value::Text(text)) => encoding::text(out, Some(text)),
            (Form::Text, _) => encoding::text(out, None),
            (Form::Constant(of), _) => encoding::number(out, self.key(of, value)),
            (Form::Nested(of), Value::Nested(fields)) => self.write_fields(out, of, fields),
            (Form::Nested(of), _) => self.write_fields(out, of, &[]),
        }
    }

    fn write_fields(&mut self, out: &mut Vec<u8>, of: &str, fields: Fields) {
        for field in schema::named(of).into_iter().flat_map(|of| &of.fields) {
            self.write_value(out, &field.form, find(fields, &field.name).unwrap_or(Value::Absent));
        }
    }

    /// Zero stands for null.
    pub fn key(&mut self, of: &str, value: Value) -> u64 {
        match value {
            Value::Integer(key) => key as u64,
            Value::Text(name) => self.named(of, 0, name, |_, out| encoding::text(out, Some(name))),
            Value::Class(class) => self.class(class),
            Value::Loader(loader) => self.loader(loader),
            Value::Method(method) => self.method(method),
            Value::Thread(object) if self.chunk.keyed.contains(&(THREAD, java_thread::id(object) as u64)) => {
                java_thread::id(object) as u64
            }
            Value::Thread(object) => self.thread(&ThreadInfo::of(object)),
            Value::OsThread(os_id) => {
                let of_vm = || ThreadInfo { os_id, name: process::thread_name(os_id), ..ThreadInfo::default() };
                self.thread(&self.threads.get(&os_id).cloned().unwrap_or_else(of_vm))
            }
            Value::Stack(frames, is_truncated) => self.stack(frames, is_truncated),
            Value::Absent | Value::Real(_) | Value::Nested(_) => 0,
        }
    }

    pub fn add(&mut self, of: &str, key: u64, write: impl FnOnce(&mut Self, &mut Vec<u8>)) {
        let mut bytes = Vec::new();
        encoding::number(&mut bytes, key);
        write(self, &mut bytes);
        if let Some(of) = schema::named(of) {
            let (count, pool) = self.unwritten.entry(of.id).or_default();
            *count += 1;
            pool.extend(bytes);
        }
    }

    fn keyed(&mut self, of: &'static str, key: u64, write: impl FnOnce(&mut Self, &mut Vec<u8>, &str)) -> u64 {
        if self.chunk.keyed.insert((of, key)) {
            self.add(of, key, |this, out| write(this, out, of));
        }
        key
    }

    fn named(&mut self, of: &str, within: u64, name: &str, write: impl FnOnce(&mut Self, &mut Vec<u8>)) -> u64 {
        let known = self.chunk.named.entry((schema::named(of).map_or(0, |of| of.id), within)).or_default();
        if let Some(&key) = known.get(name) {
            return key;
        }
        self.last_key += 1;
        let key = self.last_key;
        known.insert(name.into(), key);
        self.add(of, key, write);
        key
    }

    fn class(&mut self, class: ClassRef) -> u64 {
        self.keyed("java.lang.Class", class_key(class), |this, out, of| {
            let (name, package) = (class.name.to_str_lossy(), this.package(class.element_class()));
            let fields = fields![
                classLoader: class.loader(), name: &*name, package: package, modifiers: class.access, hidden: class.is_hidden,
            ];
            this.write_fields(out, of, fields);
        })
    }

    fn package(&mut self, class: ClassRef) -> u64 {
        const OF: &str = "jdk.types.Package";
        if class.is_primitive() || class.package.name.0.is_empty() {
            return 0;
        }
        let (name, module) =
            (String::from_utf8_lossy(&class.package.name.0), self.module(class.module(), class.loader()));
        self.named(OF, module, &name, |this, out| {
            let is_exported = class.package.is_exported_to(Loader::boot().unnamed_module());
            this.write_fields(out, OF, fields![name: &*name, module: module, exported: is_exported]);
        })
    }

    fn module(&mut self, module: &Module, loader: &'static Loader) -> u64 {
        self.keyed("jdk.types.Module", u64::from(module.id) + 1, |this, out, of| {
            let (version, location) = (module.version.lock().clone(), module.location.lock().clone());
            let (name, version, location) = (module.name.as_ref(), version.as_ref(), location.as_ref());
            this.write_fields(out, of, fields![name: name, version: version, location: location, classLoader: loader]);
        })
    }

    fn loader(&mut self, loader: &Loader) -> u64 {
        let key = LoaderInfo::key(loader);
        self.keyed("jdk.types.ClassLoader", key, |this, out, of| {
            let LoaderInfo { class, name } =
                this.loaders.get(&key).cloned().unwrap_or(LoaderInfo { class: None, name: None });
            this.write_fields(out, of, fields![type: class, name: name.as_ref()]);
        })
    }

    fn method(&mut self, method: MethodRef) -> u64 {
        self.keyed("jdk.types.Method", method_key(method), |this, out, of| {
            let (name, descriptor) = (method.name().to_str_lossy(), method.member.descriptor.to_str_lossy());
            let (access, is_hidden) = (method.member.access, method.has(Annotations::HIDDEN));
            let fields =
                fields![type: method.holder(), name: &*name, descriptor: &*descriptor, modifiers: access, hidden: is_hidden];
            this.write_fields(out, of, fields);
        })
    }

    pub fn thread(&mut self, thread: &ThreadInfo) -> u64 {
        self.keyed(THREAD, thread.key(), |this, out, of| {
            const GROUP: &str = "jdk.types.ThreadGroup";
            let group = thread.groups.iter().fold(0, |parent, name| {
                this.named(GROUP, parent, name, |this, out| {
                    this.write_fields(out, GROUP, fields![parent: parent, name: name])
                })
            });
            let fields = fields![
                osName: (!thread.is_virtual).then_some(&thread.name),
                osThreadId: thread.os_id,
                javaName: (thread.java_id != 0).then_some(&thread.name),
                javaThreadId: thread.java_id,
                group: group,
                virtual: thread.is_virtual,
            ];
            this.write_fields(out, of, fields);
        })
    }

    fn stack(&mut self, frames: &[SampledFrame], is_truncated: bool) -> u64 {
        const KINDS: [&str; 4] = ["Interpreted", "JIT compiled", "Inlined", "Native"];
        let kind = |frame: &SampledFrame| match frame.code {
            _ if frame.frame.at.is_none() => 3,
            Some(_) => 1 + usize::from(frame.is_inlined),
            None => 0,
        };
        let bci = |frame: &SampledFrame| frame.frame.original_bci().unwrap_or(0);
        // The lines of a method that has been redefined may differ.
        let version =
            |frame: &SampledFrame| frame.frame.at.filter(|at| !at.0.pool.is_first()).map_or(0, |at| at.0.pool.number);
        let word = |it: &SampledFrame| {
            (method_key(it.frame.method), u32::from(bci(it)) << 2 | kind(it) as u32 | (version(it) as u32) << 18)
        };
        let outline: smallvec::SmallVec<[_; 66]> =
            frames.iter().map(word).chain(is_truncated.then_some((0, 0))).collect();
        if let Some(&key) = self.chunk.stacks.get(&*outline).or(frames.is_empty().then_some(&0)) {
            return key;
        }
        self.last_key += 1;
        let key = self.last_key;
        self.chunk.stacks.insert((*outline).into(), key);
        self.add("jdk.types.StackTrace", key, |this, out| {
            encoding::numbers(out, [is_truncated.into(), frames.len() as u64]);
            for it in frames {
                let (method, line) = (it.frame.method, it.frame.line_number().map_or(-1, i32::from));
                let fields = fields![method: method, lineNumber: line, bytecodeIndex: bci(it), type: KINDS[kind(it)]];
                this.write_fields(out, "jdk.types.StackFrame", fields);
            }
        });
        key
    }
}

const THREAD: &str = "java.lang.Thread";

pub fn find<'a>(fields: Fields<'a>, name: &str) -> Option<Value<'a>> {
    fields.iter().find(|field| field.0 == name).map(|field| field.1)
}
