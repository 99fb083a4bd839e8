//! The value of a setting, as `-XX:+PrintFlagsFinal` shows it.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum FlagValue {
    Switch(bool),
    Number(i64),
    Size(usize),
    Text(String),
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
