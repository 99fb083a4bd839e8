//! The system properties that come from the VM and its options. Those of the platform come from `libjava`.

use std::ffi::OsStr;

use peaberry_runtime::{Handle, Mutator, Throws};
use peaberry_vm::known::STRING;
use peaberry_vm::{objects, vm};

use crate::jni::platform_string;

builtins! {
    "jdk/internal/util/SystemProps$Raw" { "vmProperties" => keys_and_values }
}

fn keys_and_values<'s>(thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
    let texts: Vec<&OsStr> = vm().options.properties.iter().flat_map(|(key, value)| [&**key, &**value]).collect();
    objects::collect_array(thread, STRING.get(), texts, platform_string)
}
