//! With this name, the JDK's libraries bind to the library from wherever it was loaded.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libjvm.so");
    println!("cargo::rustc-cfg={}", std::env::var("DEP_PEABERRY_INTERPRETER_FLAGS").expect("see vm/core/build.rs"));
    println!("cargo::rerun-if-changed=build.rs");
}
