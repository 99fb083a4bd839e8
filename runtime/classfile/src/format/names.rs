//! Names and descriptors (JVMS 4.2, 4.3).

use super::{Checked, Checker, require};
use crate::{BasicType, FormatError, Mutf8};

#[derive(Clone, Copy, PartialEq)]
enum Name {
    Class,
    Field,
    Method,
}

/// Before version 49 a name is a Java identifier. Outside ASCII this rejects only controls and
/// spaces, which spares the JDK's character tables.
fn is_identifier(name: &[u8], kind: Name) -> bool {
    let is_part = |c: char| match c {
        '/' => kind == Name::Class,
        '_' | '$' | '\0' | '\u{80}'..='\u{9f}' => true,
        _ if c.is_ascii() => c.is_ascii_alphanumeric(),
        _ => !c.is_whitespace(),
    };
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && !name.windows(2).any(|pair| pair == b"//")
        && Mutf8::new(name).chars().all(is_part)
}

fn is_unqualified(name: &[u8], kind: Name) -> bool {
    // A slash is wrong at the start, at the end and after another.
    let mut previous = b'/';
    for &byte in name {
        match byte {
            b'.' | b';' | b'[' => return false,
            b'/' if kind != Name::Class || previous == b'/' => return false,
            b'<' | b'>' if kind == Name::Method => return false,
            _ => previous = byte,
        }
    }
    previous != b'/'
}

impl Checker<'_> {
    fn is_name(&self, name: &[u8], kind: Name) -> bool {
        if self.version >= 49 {
            return is_unqualified(name, kind);
        }
        is_identifier(name, kind) && (self.options.release.class_names_may_end_with_slash || !name.ends_with(b"/"))
    }

    /// What follows the field descriptor at the start of `bytes`; `None` if there is none.
    fn skip_type<'b>(&self, bytes: &'b [u8]) -> Checked<Option<&'b [u8]>> {
        let (dimensions, element) = crate::descriptor::split_array(Mutf8::new(bytes));
        require!(self, dimensions <= 255, "Array type descriptor has more than 255 dimensions");
        Ok(match element.as_bytes() {
            [b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z', rest @ ..] => Some(rest),
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                let legal = self.is_name(&rest[..end], Name::Class);
                require!(
                    self,
                    legal || self.version < 49,
                    "Class name is empty or contains illegal character in descriptor"
                );
                legal.then_some(&rest[end + 1..])
            }
            _ => None,
        })
    }

    pub(super) fn class_name(&self, name: &Mutf8) -> Checked {
        let legal =
            if name.starts_with(b"[") { self.skip_type(name)? == Some(&[]) } else { self.is_name(name, Name::Class) };
        require!(self, legal, "Illegal class name \"{name}\"");
        Ok(())
    }

    pub(super) fn field_name(&self, name: &Mutf8) -> Checked {
        if self.is_name(name, Name::Field) {
            return Ok(());
        }
        Err(FormatError::new(format!("Illegal field name \"{name}\" in class {}", self.name)))
    }

    pub(super) fn method_name(&self, name: &Mutf8) -> Checked {
        if name == "<init>" || name == "<clinit>" || self.is_name(name, Name::Method) {
            return Ok(());
        }
        Err(FormatError::new(format!("Illegal method name \"{name}\" in class {}", self.name)))
    }

    #[cold]
    pub(super) fn illegal_descriptor(&self, what: &str, name: &Mutf8, descriptor: &Mutf8) -> FormatError {
        FormatError::new(format!("{what} \"{name}\" in class {} has illegal signature \"{descriptor}\"", self.name))
    }

    pub(super) fn field_descriptor(&self, name: &Mutf8, descriptor: &Mutf8) -> Checked {
        match self.skip_type(descriptor)? {
            Some([]) => Ok(()),
            _ => Err(self.illegal_descriptor("Field", name, descriptor)),
        }
    }

    /// Gives the number of slots that the parameters fill.
    pub(super) fn method_descriptor(&self, name: &Mutf8, descriptor: &Mutf8) -> Checked<usize> {
        let illegal = || self.illegal_descriptor("Method", name, descriptor);
        let mut rest = descriptor.strip_prefix(b"(").ok_or_else(illegal)?;
        let mut slots = 0;
        while let Some(next) = self.skip_type(rest)? {
            slots += usize::from(BasicType::of(Mutf8::new(rest)).slots());
            rest = next;
        }
        let result = rest.strip_prefix(b")").ok_or_else(illegal)?;
        if result == b"V" || self.skip_type(result)? == Some(&[]) { Ok(slots) } else { Err(illegal()) }
    }

    /// Initialisation methods return nothing, and from version 51 a class's takes nothing.
    pub(super) fn special_method_descriptor(&self, name: &Mutf8, descriptor: &Mutf8) -> Checked {
        if name.starts_with(b"<") && !descriptor.ends_with(b"V")
            || name == "<clinit>" && descriptor != "()V" && self.version >= 51
        {
            return Err(self.illegal_descriptor("Method", name, descriptor));
        }
        Ok(())
    }
}
