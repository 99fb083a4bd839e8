//! Makes the executable pass for `libjvm.so`, so that the JDK's libraries bind to it and HotSpot is never loaded.

fn main() {
    let exports = std::path::absolute("vm/launcher/exports.map").expect("a build script runs in its package");
    for argument in ["-soname=libjvm.so", "--export-dynamic", &format!("--version-script={}", exports.display())] {
        println!("cargo::rustc-link-arg-bin=peaberry=-Xlinker");
        println!("cargo::rustc-link-arg-bin=peaberry={argument}");
    }
    println!("cargo::rustc-cfg={}", std::env::var("DEP_PEABERRY_INTERPRETER_FLAGS").expect("see vm/core/build.rs"));
    println!("cargo::rerun-if-changed=vm/launcher/exports.map");
}
