//! String operations on arguments that need not be UTF-8.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

pub(crate) trait Text {
    fn after(&self, prefix: &str) -> Option<&OsStr>;
    fn before(&self, suffix: &str) -> Option<&OsStr>;
    /// The parts before and after the first `separator`.
    fn cut(&self, separator: u8) -> (&OsStr, Option<&OsStr>);
    fn fields(&self, separator: u8) -> impl Iterator<Item = &OsStr>;
}

impl Text for OsStr {
    fn after(&self, prefix: &str) -> Option<&OsStr> {
        self.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
    }

    fn before(&self, suffix: &str) -> Option<&OsStr> {
        self.as_bytes().strip_suffix(suffix.as_bytes()).map(OsStr::from_bytes)
    }

    fn cut(&self, separator: u8) -> (&OsStr, Option<&OsStr>) {
        let mut parts = self.as_bytes().splitn(2, |&byte| byte == separator).map(OsStr::from_bytes);
        (parts.next().unwrap_or_default(), parts.next())
    }

    fn fields(&self, separator: u8) -> impl Iterator<Item = &OsStr> {
        self.as_bytes().split(move |&byte| byte == separator).map(OsStr::from_bytes)
    }
}

pub(crate) fn concat(prefix: &str, rest: impl AsRef<OsStr>) -> OsString {
    OsString::from_iter([OsStr::new(prefix), rest.as_ref()])
}

/// A decimal or hexadecimal number of bytes, with an optional `k`, `m`, `g` or `t` in either case.
pub fn parse_size(text: &str) -> Option<usize> {
    let unit = text.chars().next_back().and_then(|last| "kmgt".find(last.to_ascii_lowercase()));
    let digits = if unit.is_some() { &text[..text.len() - 1] } else { text };
    let (digits, radix) = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).map_or((digits, 10), |hex| (hex, 16));
    let number = usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    number.checked_mul(unit.map_or(1, |unit| 1024 << (10 * unit)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes() {
        for (text, size) in [("0", 0), ("512k", 512 << 10), ("96M", 96 << 20), ("1T", 1 << 40), ("0x10m", 16 << 20)] {
            assert_eq!(super::parse_size(text), Some(size), "{text}");
        }
        for text in ["", "m", "2GB", "1.5g", "-1", "+1", " 1", "1é", "99999999999t"] {
            assert_eq!(super::parse_size(text), None, "{text}");
        }
    }
}
