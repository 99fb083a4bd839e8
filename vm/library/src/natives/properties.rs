//! The system properties that come from the VM and its options. Those of the platform come from `libjava`.

use std::ffi::OsString;
use std::sync::LazyLock;

use parking_lot::Mutex;

use peaberry_runtime::{Handle, Mutator, Throws};
use peaberry_vm::known::STRING;
use peaberry_vm::{objects, vm};

use crate::jni::platform_string;

/// Those of the options, which agents may change before the class library starts.
pub static PROPERTIES: LazyLock<Mutex<Vec<(OsString, OsString)>>> =
    LazyLock::new(|| Mutex::new(vm().options.properties.clone()));

builtins! {
    "jdk/internal/util/SystemProps$Raw" { "vmProperties" => keys_and_values }
}

fn keys_and_values<'s>(thread: &mut Mutator<'s>) -> Throws<Handle<'s>> {
    let texts: Vec<OsString> = PROPERTIES.lock().iter().cloned().flat_map(<[OsString; 2]>::from).collect();
    objects::collect_array(thread, STRING.get(), &texts, |thread, text| platform_string(thread, text))
}
