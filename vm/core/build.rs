//! Lets LLVM end each of the interpreter's handlers with its own indirect jump, which the processor predicts far better than
//! one shared jump. Only speed depends on it.
//!
//! That takes flags for `rustc`, and `cargo install --git` reads no `.cargo/config.toml`. So they are in an argument file,
//! whose first line is the value of a `--cfg`. The crates that link the VM name it too, because LTO makes the code there.

fn main() {
    let file = std::path::absolute("dispatch.args").expect("a build script runs in its package");
    println!("cargo::rustc-cfg=@{}", file.display());
    println!("cargo::metadata=flags=@{}", file.display());
    println!("cargo::rerun-if-changed=dispatch.args");
}
