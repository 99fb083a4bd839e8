//! The types of the VM's events and constants, with their settings.
//!
//! The class library describes them to readers, from a file in the JDK's image. The VM reads the same file and writes
//! fields by name, so it follows each release: a field that it does not know is left empty, and one that a release
//! lacks is dropped.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use peaberry_classfile::Reader;
use peaberry_vm::vm;

static TYPES: OnceLock<Vec<Type>> = OnceLock::new();

#[derive(Default)]
pub struct Type {
    pub id: u64,
    pub name: String,
    pub fields: Vec<Field>,
    pub is_enabled: AtomicBool,
    pub wants_stack: AtomicBool,
    /// In nanoseconds.
    pub threshold: AtomicU64,
}

pub struct Field {
    pub name: String,
    pub form: Form,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    Byte,
    Integer,
    Float,
    Double,
    Text,
    /// The key of a constant of that type.
    Constant(String),
    /// The fields of that type, in line.
    Nested(String),
    /// No event of the VM's has one.
    Array,
}

impl Field {
    pub fn new(name: &str, form: Form) -> Self {
        Self { name: name.into(), form }
    }

    /// What an event has before its own fields.
    pub fn implicit(has_duration: bool, has_thread: bool, has_stack: bool) -> impl Iterator<Item = Self> {
        let all = [
            (true, "startTime", Form::Integer),
            (has_duration, "duration", Form::Integer),
            (has_thread, "eventThread", Form::Constant("java.lang.Thread".into())),
            (has_stack, "stackTrace", Form::Constant("jdk.types.StackTrace".into())),
        ];
        all.into_iter().filter(|field| field.0).map(|(_, name, form)| Self::new(name, form))
    }
}

/// The type with that name, if it is enabled. The lookup is made once.
macro_rules! enabled {
    ($name:literal) => {{
        static TYPE: std::sync::OnceLock<Option<&$crate::recorder::schema::Type>> = std::sync::OnceLock::new();
        TYPE.get_or_init(|| $crate::recorder::schema::named(concat!("jdk.", $name))).filter(|it| it.is_on())
    }};
}

impl Type {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_enabled.load(Relaxed)
    }
}

/// Reads the types, the first time. False if the JDK has none that the VM understands.
pub fn load() -> bool {
    let read = || parse(&vm().image.find("jdk.jfr", "jdk/jfr/internal/types/metadata.bin")?);
    !TYPES.get_or_init(|| read().unwrap_or_default()).is_empty()
}

fn all() -> &'static [Type] {
    TYPES.get().map_or(&[], |types| types)
}

pub fn named(name: &str) -> Option<&'static Type> {
    all().binary_search_by(|each| (*each.name).cmp(name)).ok().map(|nth| &all()[nth])
}

pub fn numbered(id: i64) -> Option<&'static Type> {
    all().iter().find(|each| each.id == id as u64)
}

fn text<'a>(reader: &mut Reader<'a>) -> Option<&'a str> {
    let length = reader.u2()?;
    str::from_utf8(reader.bytes(length.into())?).ok()
}

fn texts<'a, const N: usize>(reader: &mut Reader<'a>) -> Option<[&'a str; N]> {
    (0..N).map(|_| text(reader)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn flags<const N: usize>(reader: &mut Reader) -> Option<[bool; N]> {
    Some(reader.array()?.map(|byte| byte != 0))
}

fn parse(bytes: &[u8]) -> Option<Vec<Type>> {
    let reader = &mut Reader::new(bytes);
    let mut types = (0..reader.u4()?).map(|_| parse_type(reader)).collect::<Option<Vec<_>>>()?;
    types.sort_by(|a, b| a.name.cmp(&b.name));
    reader.rest().is_empty().then_some(types)
}

fn parse_type(reader: &mut Reader) -> Option<Type> {
    let release = vm().jdk.release;
    let own = (0..reader.u4()?).map(|_| parse_field(reader)).collect::<Option<Vec<_>>>()?;
    let ([name, ..], [has_thread, has_stack, is_timed]) = (texts::<4>(reader)?, flags(reader)?);
    let (is_periodic, [has_cutoff, _has_throttle]) = (!text(reader)?.is_empty(), flags(reader)?);
    if release.event_types_have_levels {
        text(reader)?;
    }
    reader.bytes(1 + usize::from(release.event_types_may_be_internal))?;
    let (id, [is_event, _is_relation]) = (u64::from_be_bytes(reader.array()?), flags(reader)?);
    let implicit = Field::implicit(is_timed && !is_periodic || has_cutoff, has_thread, has_stack && !is_periodic);
    let fields = implicit.filter(|_| is_event).chain(own).collect();
    Some(Type { id, name: name.into(), fields, ..Type::default() })
}

fn parse_field(reader: &mut Reader) -> Option<Field> {
    let ([name, of, ..], [is_constant, is_array, _is_unsigned]) = (texts::<4>(reader)?, flags(reader)?);
    let _presentation = (texts::<3>(reader)?, reader.u1()?);
    let form = match of {
        _ if is_array => Form::Array,
        _ if is_constant => Form::Constant(of.into()),
        "boolean" | "byte" => Form::Byte,
        "char" | "short" | "int" | "long" => Form::Integer,
        "float" => Form::Float,
        "double" => Form::Double,
        "java.lang.String" => Form::Text,
        _ => Form::Nested(of.into()),
    };
    Some(Field::new(name, form))
}
