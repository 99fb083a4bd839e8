//! Methods of the class library that are done faster in Rust: the loops over strings, arrays and big numbers that it
//! leans on, and small natives.

mod arrays;
mod authenticators;
mod base64;
mod big_numbers;
mod ciphers;
mod digests;
mod strings;
mod system;

pub(crate) const TABLES: &[&[peaberry_vm::tables::ClassBuiltins]] = &[
    arrays::BUILTINS,
    authenticators::BUILTINS,
    base64::BUILTINS,
    big_numbers::BUILTINS,
    ciphers::BUILTINS,
    digests::BUILTINS,
    strings::BUILTINS,
    system::BUILTINS,
];
