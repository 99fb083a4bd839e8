//! The machine to compile for.

mod aarch64;
mod x86_64;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use cranelift_codegen::isa::{
    OwnedTargetIsa, {self},
};
use cranelift_codegen::settings::{
    Configurable, {self},
};
use peaberry_ir::Fence;
use target_lexicon::{Architecture, Triple};

use crate::Form;

/// What each architecture does in its own way: mostly its part of the Java memory model.
pub(crate) trait MemoryModel: Sync {
    fn fence(&self, cursor: &mut FuncCursor, fence: Fence);
    fn store_release(&self, cursor: &mut FuncCursor, flags: MemFlagsData, value: Value, address: Value);
    fn store_volatile(&self, cursor: &mut FuncCursor, flags: MemFlagsData, value: Value, address: Value);
    /// Stores `new` if the place holds `old`, and gives what it held.
    fn compare_exchange(&self, cursor: &mut FuncCursor, address: Value, old: Value, new: Value) -> Value {
        cursor.ins().atomic_cas(MemFlagsData::trusted(), address, old, new)
    }
    /// Keeps a new object's header ahead of any store that publishes the object.
    fn publish_header(&self, cursor: &mut FuncCursor);

    fn can_reverse_bits(&self) -> bool;
}

/// Cranelift's only short form of a symbol is relative to the code. This makes an immediate of it.
pub(crate) fn make_absolute(code: &mut [u8], offset: usize, kind: Reloc, addend: i64) -> Option<Form> {
    match (kind, addend) {
        (Reloc::Abs8, 0) => Some(Form::EightBytes),
        (Reloc::X86CallPCRel4 | Reloc::X86PCRel4, -4) => x86_64::make_absolute(code, offset),
        (Reloc::Aarch64AdrPrelPgHi21, 0) => aarch64::make_absolute(&mut code[offset..], true),
        (Reloc::Aarch64AddAbsLo12Nc, 0) => aarch64::make_absolute(&mut code[offset..], false),
        _ => None,
    }
}

#[derive(Clone)]
pub struct Target {
    pub(crate) isa: OwnedTargetIsa,
    pub(crate) memory: &'static dyn MemoryModel,
}

impl Target {
    /// This machine, with every feature of its processor but those named, as in `avx2`.
    pub fn host(verify: bool, avoided: &[&str]) -> Result<Target, String> {
        let mut builder = cranelift_native::builder()?;
        for feature in avoided {
            // It is no error to avoid what only another architecture has.
            let _ = builder.set(&format!("has_{feature}"), "false");
        }
        Target::configure(builder, verify)
    }

    /// The baseline processor of a target such as `aarch64-unknown-linux-gnu`.
    pub fn named(triple: &str, verify: bool) -> Result<Target, String> {
        let triple: Triple = triple.parse().map_err(|error| format!("{error}"))?;
        Target::configure(isa::lookup(triple).map_err(|error| error.to_string())?, verify)
    }

    /// Code runs on every processor that has the same description.
    pub fn description(&self) -> String {
        let features = self.isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
        features.fold(self.isa.name().into(), |text: String, flag| text + " " + flag.name.trim_start_matches("has_"))
    }

    /// Gives the code that starts at a trap the cheapest way to fault.
    pub(crate) fn tune_trap(&self, code: &mut [u8]) {
        if self.isa.triple().architecture == Architecture::X86_64 {
            x86_64::tune_trap(code);
        }
    }

    fn configure(builder: isa::Builder, verify: bool) -> Result<Target, String> {
        let memory: &dyn MemoryModel = match builder.triple().architecture {
            Architecture::X86_64 => &x86_64::TotalStoreOrder,
            Architecture::Aarch64(_) => &aarch64::WeakOrder,
            other => return Err(format!("there is no compiler for {other}")),
        };
        let mut flags = settings::builder();
        for (name, value) in [
            // The graph is optimised already, and the e-graph pass would sink code past the tests that end loops.
            ("opt_level", "none"),
            ("preserve_frame_pointers", "true"),
            ("enable_pinned_reg", "true"),
            // Says where the prologue saves registers, which deoptimisation restores.
            ("unwind_info", "true"),
            ("enable_verifier", if verify { "true" } else { "false" }),
        ] {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        let isa = builder.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())?;
        Ok(Target { isa, memory })
    }
}
