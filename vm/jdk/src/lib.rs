//! Finding a JDK and reading its module image.
//!
//! Everything here is read from files: the JDK's own `java` is never started.

mod compression;
mod home;
mod image;

pub use home::{Jdk, JdkError};
pub use image::ModuleImage;
pub use peaberry_release::{MainMethods, Release};
