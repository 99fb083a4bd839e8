//! Finding a program's main method and calling it.

use std::fs::File;
use std::os::unix::fs::FileExt;

use peaberry_jdk::MainMethods;
use peaberry_library::jni::{
    platform_string, {self},
};
use peaberry_options::{Launch, LaunchMode};
use peaberry_runtime::class::Signature;
use peaberry_runtime::{Handle, Mutator, Throws};
use peaberry_vm::known::{KnownField, KnownMethod, STRING};
use peaberry_vm::value::Value;
use peaberry_vm::{call, exception, objects, vm};

use crate::helper::HELPER;

/// Exits with a message if there is no main class, or no main method in it.
static LOAD_MAIN: KnownMethod = HELPER.method("checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
/// What kind of main method it found: on JDK 21 as two bits, and later as two fields.
static MAIN_TYPE: KnownField<i32> = HELPER.field("mainType");
static IS_STATIC: KnownField<u8> = HELPER.field("isStaticMain");
static TAKES_NO_ARGUMENTS: KnownField<u8> = HELPER.field("noArgMain");

/// The class library reports a missing or truncated jar only as an unexpected error.
pub fn check_jar(launch: &Launch) -> crate::Result<()> {
    /// The record that ends a zip file, and the longest comment after it.
    const LONGEST_END: u64 = 22 + u16::MAX as u64;
    if launch.mode != LaunchMode::Jar {
        return Ok(());
    }
    let name = launch.what.display();
    let file = File::open(&launch.what).map_err(|_| format!("Unable to access jarfile {name}"))?;
    let length = file.metadata()?.len();
    let mut end = vec![0; length.min(LONGEST_END) as usize];
    let is_read = file.read_exact_at(&mut end, length.saturating_sub(LONGEST_END)).is_ok();
    if is_read && end.windows(4).rev().any(|bytes| bytes == b"PK\x05\x06") {
        Ok(())
    } else {
        Err(format!("Invalid or corrupt jarfile {name}").into())
    }
}

/// Whether the main method is static, and whether it takes the arguments.
fn kind_of_main(thread: &Mutator) -> (bool, bool) {
    let helper = HELPER.get().mirror(thread);
    match vm().jdk.release.main_methods {
        MainMethods::Classic => (true, true),
        MainMethods::InBits => (MAIN_TYPE.get(helper) & 2 == 0, MAIN_TYPE.get(helper) & 1 == 0),
        MainMethods::InFields => (IS_STATIC.get(helper) != 0, TAKES_NO_ARGUMENTS.get(helper) == 0),
    }
}

pub fn run(thread: &mut Mutator, launch: &Launch, dry_run: bool) -> Throws<()> {
    let what = platform_string(thread, &launch.what)?;
    let mirror: Option<Handle> = LOAD_MAIN.call(thread, &[true.into(), (launch.mode as i32).into(), what.into()])?;
    let class = mirror.ok_or_else(|| exception::null_pointer(thread))?.mirrored_class();
    if dry_run {
        return Ok(());
    }
    let (is_static, takes_arguments) = kind_of_main(thread);
    let descriptor = if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" };
    let main = jni::find_method(thread, class, Signature::of("main", descriptor), is_static)?;
    let mut arguments = Vec::<Value>::new();
    if !is_static {
        arguments.push(call::construct(thread, class, "()V", &[])?.into());
    }
    if takes_arguments {
        let strings = objects::collect_array(thread, STRING.get(), &launch.arguments, |thread, text| {
            platform_string(thread, text)
        });
        arguments.push(strings?.into());
    }
    call::virtually(thread, main, &arguments)
}
