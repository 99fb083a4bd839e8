//! What is kept between runs, other than [code](crate::compiled::cache). `docs/cache.md` is its manual.

pub mod checks;
pub mod file;
