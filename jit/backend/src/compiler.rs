//! Drives Cranelift over one method, and joins the lowering's records to the addresses that come out.

use serde::{Deserialize, Serialize};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CompiledCode, Context, FinalizedMachExceptionHandler, FinalizedRelocTarget, RegClass};
use peaberry_ir::{ClassId, Graph, MethodId, ObjectId, Op, Refusal};
use peaberry_runtime::code::{CodeMap, Place, Places, ReturnSite, Role, SavedRegister, Scope};

use crate::loops::Loops;
use crate::lower::{Label, Lowered, TRAP_CODES, lower, position};
use crate::{Action, Helper, Linker, Names, Relocation, Symbol, Target, Trap, Traps, arch};

/// With the values' slots, leaves the VM half of the room below the stack limit.
const MAX_FRAME_SIZE: u32 = 32 << 10;

/// A compiled method. It runs at any address that is a multiple of 64, once it is linked.
#[derive(Serialize, Deserialize)]
pub struct MachineCode {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub map: CodeMap,
    pub traps: Traps,
    pub names: Names,
}

impl MachineCode {
    /// Puts the value of each symbol in its place, in the code and in all that describes it.
    pub fn link(&mut self, mut value_of: impl FnMut(Symbol) -> u64) {
        for relocation in &self.relocations {
            relocation.apply(&mut self.bytes, value_of(relocation.symbol));
        }
        for (nth, symbol) in std::mem::take(&mut self.traps.symbols) {
            self.traps.constants[usize::from(nth)] = value_of(symbol);
        }
        for scope in &mut self.map.scopes {
            scope.method = value_of(Symbol::Method(MethodId(scope.method))) as u32;
        }
        for object in &mut self.traps.objects {
            object.class.0 = value_of(Symbol::Class(object.class)) as u32;
        }
        let Names { classes, methods, objects } = &mut self.names;
        *classes = classes.iter().map(|&class| ClassId(value_of(Symbol::Class(class)) as u32)).collect();
        *methods = methods.iter().map(|&method| MethodId(value_of(Symbol::Method(method)) as u32)).collect();
        *objects = objects.iter().map(|&object| ObjectId(value_of(Symbol::Object(object)))).collect();
    }
}

/// Compiles one method after another, reusing its memory.
pub struct Compiler {
    target: Target,
    context: Context,
}

impl Compiler {
    pub fn new(target: Target) -> Compiler {
        Compiler { target, context: Context::new() }
    }

    pub fn compile(&mut self, graph: &Graph, linker: &dyn Linker) -> Result<MachineCode, Refusal> {
        let (context, isa, control) = (&mut self.context, &*self.target.isa, &mut ControlPlane::default());
        context.clear();
        let lowered = lower(graph, linker, self.target.memory, &mut context.func)?;
        context.compile(isa, control).map_err(|error| Refusal(format!("Cranelift failed: {:?}", error.inner)))?;
        let code = context.compiled_code().expect("it has just been compiled");
        let mut bytes = code.code_buffer().to_vec();
        let relocations = code.buffer.relocs().iter().map(|relocation| {
            let symbol = match &relocation.target {
                FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
                    lowered.symbols.get(context.func.params.user_named_funcs()[*name].index as usize).copied()
                }
                FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call)) => {
                    Helper::for_library_call(*call).map(Symbol::Helper)
                }
                _ => None,
            };
            let form = arch::make_absolute(&mut bytes, relocation.offset as usize, relocation.kind, relocation.addend);
            let unknown = || Refusal(format!("Cranelift asked for the relocation {relocation:?}"));
            let (symbol, form) = symbol.zip(form).ok_or_else(unknown)?;
            Ok(Relocation { offset: relocation.offset, symbol, form })
        });
        let relocations: Vec<_> = relocations.collect::<Result<_, _>>()?;
        let (map, traps) = describe(graph, code, lowered)?;
        traps.traps.iter().for_each(|trap| self.target.tune_trap(&mut bytes[trap.offset as usize..]));
        Ok(MachineCode { bytes, names: Names::of(graph, &traps, &relocations), relocations, map, traps })
    }

    /// Cranelift's IR for the method that was compiled last.
    pub fn listing(&self) -> String {
        self.context.func.display().to_string()
    }
}

fn label_at(code: &CompiledCode, labels: &[Label], offset: u32) -> Option<Label> {
    let ranges = code.buffer.get_srclocs_sorted();
    let range = ranges.get(ranges.partition_point(|range| range.end <= offset))?;
    labels.get(range.loc.bits() as usize).copied().filter(|_| range.start <= offset)
}

/// A thread is interrupted after the instruction that took the time, so each place starts one byte late. But the code
/// above a block need not be what has just run: a branch that was mispredicted shows at the start of the block that it
/// leads to, and a loop's header is mostly reached from below. The register allocator's moves have no label, and belong to
/// the instruction that they prepare for.
fn places(graph: &Graph, loops: &Loops, code: &CompiledCode, labels: &[Label]) -> Places {
    let (mut runs, mut is_begun, mut last_end) = (Vec::new(), vec![false; graph.blocks.len()], None);
    for range in code.buffer.get_srclocs_sorted() {
        let Some(label) = labels.get(range.loc.bits() as usize) else { continue };
        let start = last_end.replace(range.end).unwrap_or(range.start);
        if !std::mem::replace(&mut is_begun[label.block.index()], true) {
            if loops.headed_by(label.block).is_some() {
                runs.push((start, label.place));
            } else if let [before] = graph[label.block].predecessors[..]
                && let branch = &graph[graph[before].terminator]
                && matches!(branch.op, Op::If(_) | Op::Switch(_))
            {
                runs.push((start, Place { position: position(branch.position), role: Role::Body }));
            }
        }
        runs.push((start + 1, label.place));
    }
    Places::new(runs)
}

fn describe(graph: &Graph, code: &CompiledCode, lowered: Lowered) -> Result<(CodeMap, Traps), Refusal> {
    let Lowered { records, area, loops, .. } = lowered;
    let frame = code.buffer.frame_layout().expect("Cranelift describes every frame");
    if frame.frame_to_fp_offset > MAX_FRAME_SIZE {
        return Err(Refusal(format!("its frame would take {} bytes", frame.frame_to_fp_offset)));
    }
    let mut sites = Vec::with_capacity(records.calls.len());
    for call in code.buffer.call_sites() {
        let Some(nth) = label_at(code, &records.labels, call.ret_addr - 1).and_then(|label| label.call) else {
            continue;
        };
        let (position, roots, locals) = records.calls[nth as usize].clone();
        let handler = match call.exception_handlers {
            [FinalizedMachExceptionHandler::Default(offset)] => std::num::NonZeroU32::new(*offset),
            _ => None,
        };
        sites.push(ReturnSite { offset: call.ret_addr, position, roots, handler, locals });
    }
    let mut traps = records.traps;
    for trap in code.buffer.traps() {
        let residue = usize::from(trap.code.as_raw().get()) - 1;
        let nth = match label_at(code, &records.labels, trap.offset).map(|label| label.latest_trap as usize) {
            _ if residue >= TRAP_CODES => continue,
            _ if records.actions.len() <= TRAP_CODES => residue,
            Some(latest) => latest - (latest - residue) % TRAP_CODES,
            _ => return Err(Refusal("Cranelift lost the label of a trap".into())),
        };
        let (position, action) = records.actions[nth].clone();
        if matches!(action, Action::Throw(..)) {
            sites.push(ReturnSite {
                offset: ReturnSite::after_trap(trap.offset),
                position,
                roots: 0..0,
                handler: None,
                locals: None,
            });
        }
        traps.traps.push(Trap { offset: trap.offset, position, action });
    }
    traps.traps.sort_unstable_by_key(|trap| trap.offset);
    traps.shrink_to_fit();
    sites.sort_unstable_by_key(|site| site.offset);
    let scope = |scope: &peaberry_ir::Scope| Scope { method: scope.method.0, caller: scope.caller.map(position) };
    let map = CodeMap {
        scopes: graph.scopes.iter().map(scope).collect(),
        sites: sites.into(),
        roots: records.roots.into(),
        frame_size: frame.frame_to_fp_offset,
        slots_below_frame_pointer: frame.frame_to_fp_offset - frame.stackslots[area].offset,
        saved_registers: saved_registers(code),
        places: places(graph, &loops, code, &records.labels),
    };
    Ok((map, traps))
}

fn saved_registers(code: &CompiledCode) -> Box<[SavedRegister]> {
    let (mut saved, mut area) = (Vec::new(), 0);
    for (_, step) in &code.buffer.unwind_info {
        match *step {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => area = offset_downward_to_clobbers,
            UnwindInst::SaveReg { clobber_offset, reg } => saved.push(SavedRegister {
                number: reg.hw_enc(),
                is_float: reg.class() != RegClass::Int,
                below_frame_pointer: (area - clobber_offset) as u16,
            }),
            _ => {}
        }
    }
    saved.into()
}
