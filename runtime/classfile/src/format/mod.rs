//! Format checking (JVMS 4.8).
//!
//! The checker reads the file once from front to back, so of several faults it reports the one that
//! HotSpot reports, in the same words. It is apart from parsing because the JDK's own classes skip
//! it. Once it has passed, every index that a reader follows names a constant of the right kind,
//! except in annotations, `MethodParameters` and bytecode.

mod class_attributes;
mod code;
mod constants;
mod members;
mod names;

use std::fmt::Display;

use rustc_hash::FxHashSet;

use crate::class::{MAGIC, class_access};
use crate::pool::tag;
use crate::{ClassFile, ConstantPool, FormatError, FormatErrorKind, Mutf8, Reader, access};

#[derive(Clone, Copy, Debug)]
pub struct FormatOptions<'a> {
    /// The name that the class must have, in internal form, if the caller asked for one.
    pub class_name: Option<&'a Mutf8>,
    pub release: &'static peaberry_release::Release,
    /// Whether preview features are enabled.
    pub preview: bool,
}

impl<'a> ClassFile<'a> {
    /// Format-checks and parses a class file.
    pub fn parse_checked(bytes: &'a [u8], options: &FormatOptions<'_>) -> Result<Self, FormatError> {
        Checker::new(bytes, options).class_file()?;
        Self::parse(bytes)
    }
}

type Checked<T = ()> = Result<T, FormatError>;

/// Fails with "<message> in class file <name>" unless the condition holds.
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($checker.error(format_args!($($message)+)));
        }
    };
}
use require;

struct Checker<'a> {
    reader: Reader<'a>,
    options: FormatOptions<'a>,
    /// What messages call the class.
    name: &'a Mutf8,
    version: u16,
    pool: ConstantPool<'a>,
    access: u16,
    /// How many bootstrap methods the constant pool needs.
    bootstrap_methods: u32,
}

impl<'a> Checker<'a> {
    fn new(bytes: &'a [u8], options: &FormatOptions<'a>) -> Self {
        Self {
            reader: Reader::new(bytes),
            options: *options,
            name: options.class_name.unwrap_or(Mutf8::new(b"<Unknown>")),
            version: 0,
            pool: ConstantPool::default(),
            access: 0,
            bootstrap_methods: 0,
        }
    }

    #[cold]
    fn error(&self, message: impl Display) -> FormatError {
        FormatError::new(format!("{message} in class file {}", self.name))
    }

    /// Reports truncation ahead of any fault in the next `length` bytes.
    fn expect(&self, length: usize) -> Checked {
        if self.reader.rest().len() < length { Err(FormatError::truncated()) } else { Ok(()) }
    }

    fn bytes(&mut self, length: usize) -> Checked<&'a [u8]> {
        self.reader.bytes(length).ok_or_else(FormatError::truncated)
    }

    fn u2(&mut self) -> Checked<u16> {
        self.reader.u2().ok_or_else(FormatError::truncated)
    }

    fn u2s<const N: usize>(&mut self) -> Checked<[u16; N]> {
        let items = self.bytes(2 * N)?.as_chunks().0;
        Ok(std::array::from_fn(|position| u16::from_be_bytes(items[position])))
    }

    fn u4(&mut self) -> Checked<u32> {
        self.reader.u4().ok_or_else(FormatError::truncated)
    }

    /// How many bytes have been read since `start` was the rest of the file.
    fn read_since(&self, start: &[u8]) -> usize {
        start.len() - self.reader.rest().len()
    }

    fn is(&self, index: u16, expected: u8) -> bool {
        self.pool.tag(index) == Some(expected)
    }

    /// An attribute's name and length. `fault` starts the message for a bad name.
    fn attribute_header(&mut self, fault: impl Fn(u16) -> String) -> Checked<(&'a [u8], usize)> {
        let (index, length) = (self.u2()?, self.u4()?);
        let name = self.pool.utf8(index).ok_or_else(|| self.error(fault(index)))?;
        Ok((name, length as usize))
    }

    fn class_file(&mut self) -> Checked {
        self.expect(8)?;
        let magic = self.u4()?;
        require!(self, magic == MAGIC, "Incompatible magic value {magic}");
        let [minor, major] = self.u2s()?;
        self.class_version(major, minor)?;
        let module_tag = self.constant_pool()?;

        self.expect(8)?;
        let [flags, this_class, super_class, interfaces] = self.u2s()?;
        self.access = class_access(flags, major);
        self.class_flags(self.access | flags & access::MODULE)?;
        if let Some(tag) = module_tag {
            return Err(self.error(format_args!("Unknown constant tag {tag}")));
        }
        self.this_class(this_class)?;
        self.supertypes(super_class, interfaces)?;
        self.fields()?;
        self.methods()?;
        self.class_attributes()?;
        if !self.reader.rest().is_empty() {
            return Err(FormatError::new(format!("Extra bytes at the end of class file {}", self.name)));
        }
        if self.is_interface() && self.pool.class_name(super_class).is_some_and(|name| name != "java/lang/Object") {
            return Err(self.error("Interfaces must have java.lang.Object as superclass"));
        }
        Ok(())
    }

    fn is_interface(&self) -> bool {
        self.access & access::INTERFACE != 0
    }

    fn class_version(&mut self, major: u16, minor: u16) -> Checked {
        self.version = major;
        let (name, newest) = (self.name, self.options.release.class_file_version());
        let version = format_args!("(class file version {major}.{minor})");
        let message = match minor {
            _ if major < 45 => format!("{name} {version} was compiled with an invalid major version"),
            _ if major > newest => format!(
                "{name} has been compiled by a more recent version of the Java Runtime {version}, this version of \
                 the Java Runtime only recognizes class file versions up to {newest}.0"
            ),
            _ if major < 56 || minor == 0 => return Ok(()),
            u16::MAX if major != newest => format!(
                "{name} {version} was compiled with preview features that are unsupported. This version of the \
                 Java Runtime only recognizes preview features for class file version {newest}.{minor}"
            ),
            u16::MAX if self.options.preview => return Ok(()),
            u16::MAX => {
                format!("Preview features are not enabled for {name} {version}. Try running with '--enable-preview'")
            }
            _ => format!("{name} {version} was compiled with an invalid non-zero minor version"),
        };
        Err(FormatError { kind: FormatErrorKind::UnsupportedClassVersion, message })
    }

    fn class_flags(&self, flags: u16) -> Checked {
        let has = |flag| flags & flag != 0;
        if has(access::MODULE) && self.version >= 53 {
            let message = format!("{} is not a class because access_flag ACC_MODULE is set", self.name);
            return Err(FormatError { kind: FormatErrorKind::NoClassDefFound, message });
        }
        let misplaced = if has(access::INTERFACE) { access::SUPER | access::ENUM } else { access::ANNOTATION };
        if has(access::ABSTRACT) && has(access::FINAL)
            || has(access::INTERFACE) && !has(access::ABSTRACT)
            || has(misplaced) && self.version >= 49
        {
            let flags = flags & !access::MODULE;
            return Err(FormatError::new(format!("Illegal class modifiers in class {}: 0x{flags:X}", self.name)));
        }
        Ok(())
    }

    fn this_class(&mut self, index: u16) -> Checked {
        let Some(name) = self.pool.class_name(index) else {
            return Err(self.error(format_args!("Invalid this class index {index} in constant pool")));
        };
        require!(self, !name.starts_with(b"["), "Bad class name");
        if let Some(wanted) = self.options.class_name.filter(|&wanted| wanted != name) {
            let message = format!("{wanted} (wrong name: {name})");
            return Err(FormatError { kind: FormatErrorKind::NoClassDefFound, message });
        }
        self.name = name;
        Ok(())
    }

    fn supertypes(&mut self, super_class: u16, interfaces: u16) -> Checked {
        let is_root = self.name == "java/lang/Object";
        match self.pool.class_name(super_class) {
            Some(name) => require!(self, !name.starts_with(b"["), "Bad superclass name"),
            None => require!(self, is_root && super_class == 0, "Invalid superclass index {super_class}"),
        }
        let (mut seen, mut duplicate) = (FxHashSet::default(), None);
        for _ in 0..interfaces {
            let index = self.u2()?;
            require!(self, self.is(index, tag::CLASS), "Interface name has bad constant pool index {index}");
            let name = self.pool.class_name(index);
            require!(self, !name.is_some_and(|name| name.starts_with(b"[")), "Bad interface name");
            duplicate = duplicate.or(name.filter(|&name| !seen.insert(name)));
        }
        require!(self, !is_root || interfaces == 0, "java.lang.Object cannot implement an interface");
        duplicate.map_or(Ok(()), |name| Err(self.error(format_args!("Duplicate interface name \"{name}\""))))
    }
}

/// The attributes met so far among those that one structure may have only once.
#[derive(Default)]
struct Seen<'a>(Vec<&'a [u8]>);

impl<'a> Seen<'a> {
    fn contains(&self, name: &[u8]) -> bool {
        self.0.contains(&name)
    }

    /// `place` is empty, or like " for field".
    fn once(&mut self, checker: &Checker<'_>, name: &'a [u8], place: &str) -> Checked {
        require!(checker, !self.contains(name), "Multiple {} attributes{place}", Mutf8::new(name));
        self.0.push(name);
        Ok(())
    }
}

fn is_annotations(name: &[u8]) -> bool {
    matches!(
        name,
        b"RuntimeVisibleAnnotations"
            | b"RuntimeInvisibleAnnotations"
            | b"RuntimeVisibleTypeAnnotations"
            | b"RuntimeInvisibleTypeAnnotations"
    )
}
