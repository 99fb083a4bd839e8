//! The prologue, calls of Java methods, and calls into the VM.

use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    BlockArg, ExceptionTableData, ExceptionTableItem, ExtFuncData, InstBuilder, MemFlagsData, {self as clif},
};
use cranelift_codegen::isa::CallConv;
use peaberry_ir::{Callee, Node, Op, Site, Type, Value};
use peaberry_runtime::abi::{
    REGISTER_ARGUMENTS, {self},
};
use smallvec::{SmallVec, smallvec};

use super::{Lowering, TRUSTED, machine_type};
use crate::helper::{Convention, signature};
use crate::{CALL_COST, Dispatch, Helper, Symbol, Table};

/// An itable lookup in line takes three blocks, so calls that run less often than this go through the stub.
const INLINE_ITABLE_FREQUENCY: f32 = 0.4;

/// As many as x86-64 has, but for one in which to reach the frame.
const PRESERVED_REGISTERS: usize = 3;
/// How often a call must run for each entry to the method before that is worth saving them.
const PRESERVING_FREQUENCY: f32 = 4.0;

type Registers = SmallVec<[clif::Value; 8]>;

#[derive(Clone, Copy)]
enum Destination {
    Helper(clif::FuncRef),
    Address(clif::SigRef, clif::Value),
}

/// A rarely taken call into the VM, beside a fast path.
pub struct SlowPath {
    pub block: clif::Block,
    node: Value,
}

/// The type in which a value is passed and returned.
fn passed_type(ty: Type) -> clif::Type {
    machine_type(ty).as_int()
}

impl Lowering<'_> {
    pub(super) fn prologue(&mut self, entry: clif::Block) {
        let graph = self.graph;
        let blocks = || graph.order.iter().map(|&block| &graph[block]);
        let returned = blocks().map(|block| &graph[block.terminator]).find(|end| end.op == Op::Return);
        let result = returned.and_then(|end| end.inputs.first()).map(|&result| passed_type(graph[result].ty));
        // On-stack replacement passes one argument: the interpreter's locals.
        let count = if graph.osr_bci.is_some() { 1 } else { self.linker.arity(graph.method()).min(REGISTER_ARGUMENTS) };
        let types = &[I64; REGISTER_ARGUMENTS + 1][..=count];
        self.cursor.func.signature = signature(CallConv::Tail, types, result.as_slice());
        let parameters: Registers =
            types.iter().map(|&ty| self.cursor.func.dfg.append_block_param(entry, ty)).collect();
        self.arguments = parameters[1..].to_vec();

        // A method that calls none cannot recurse, and its frame fits in the room below the limit.
        // Without calls and loops, a better compilation would gain little.
        let is_checked = |op| matches!(op, Op::Call(_) | Op::CountIteration);
        if blocks().flat_map(|block| &block.nodes).any(|&node| is_checked(graph[node].op)) && graph.osr_bci.is_none() {
            let (pointer, slow) = (self.cursor.ins().get_stack_pointer(I64), self.new_block(true));
            let limit = self.load_thread(I64, abi::THREAD_STACK_LIMIT);
            let limit = match self.linker.countdown() {
                Some(countdown) => {
                    let countdown = self.low_address(countdown);
                    let left = self.count_down(countdown, CALL_COST);
                    let left = self.cursor.ins().sextend(I64, left);
                    // A negative count is as high a limit as a request to stop, so one branch serves for all.
                    let sign = self.cursor.ins().sshr_imm_u(left, 63);
                    self.cursor.ins().bor(limit, sign)
                }
                None => limit,
            };
            let must_stop = self.cursor.ins().icmp(IntCC::UnsignedLessThan, pointer, limit);
            self.branch_away(must_stop, slow);
            let body = self.open_block();
            // The VM throws or stops with this frame gone, so there is nothing to describe to the collector.
            self.cursor.goto_bottom(slow);
            let interpret = self.import(Helper::Interpret, self.cursor.func.signature.clone());
            self.cursor.ins().return_call(interpret, &parameters);
            self.cursor.goto_bottom(body);
        }
    }

    pub(super) fn parameter(&mut self, nth: usize, ty: Type) -> clif::Value {
        let Some(&word) = self.arguments.get(nth) else {
            return self.load_thread(machine_type(ty), argument_offset(nth));
        };
        let bits = if passed_type(ty) == I32 { self.cursor.ins().ireduce(I32, word) } else { word };
        self.typed(bits, ty)
    }

    /// A value in an integer register.
    pub(super) fn bits(&mut self, value: Value) -> clif::Value {
        let (register, ty) = (self.value(value), machine_type(self.graph[value].ty));
        if ty.is_float() { self.cursor.ins().bitcast(ty.as_int(), MemFlagsData::new(), register) } else { register }
    }

    fn typed(&mut self, bits: clif::Value, ty: Type) -> clif::Value {
        let ty = machine_type(ty);
        if ty.is_float() { self.cursor.ins().bitcast(ty, MemFlagsData::new(), bits) } else { bits }
    }

    /// Puts arguments in the thread, starting from this one.
    pub(super) fn pass_in_thread(&mut self, arguments: &[Value], first: usize) {
        for (nth, &argument) in arguments.iter().enumerate().skip(first) {
            let register = self.value(argument);
            self.store_thread(register, argument_offset(nth));
        }
    }

    pub(super) fn call(&mut self, id: Value, callee: Callee) -> Option<clif::Value> {
        let node = &self.graph[id];
        let inputs = &node.inputs[usize::from(callee == Callee::Computed)..];
        let kept = self.kept_in_registers(id);
        let evicted = self.liveness.across(id).iter().filter(|value| !kept.contains(value));
        evicted.clone().for_each(|&value| self.save(value));
        self.pass_in_thread(inputs, REGISTER_ARGUMENTS);
        let (first, entry) = match callee {
            Callee::Direct(method) => {
                let method = self.symbol(Symbol::Method(method));
                self.with_entry(method)
            }
            Callee::Foreign { .. } => unreachable!("a foreign function is no method"),
            Callee::Computed => {
                let method = self.pointer(node.inputs[0]);
                self.with_entry(method)
            }
            Callee::Virtual(_) | Callee::Interface { .. } => {
                let site = Site { method: self.graph[node.position.scope].method, bci: node.position.bci };
                let receiver = self.value(inputs[0]);
                self.select(self.linker.dispatch(callee, site), receiver)
            }
        };
        let mut arguments: Registers = smallvec![first];
        arguments.extend(inputs.iter().take(REGISTER_ARGUMENTS).map(|&input| self.bits(input)));
        let signature = self.java_signature(&arguments, (node.ty != Type::Void).then(|| passed_type(node.ty)));
        evicted.for_each(|&value| self.evict(value));
        let result = self.safepoint(id, Destination::Address(signature, entry), &arguments)?;
        Some(self.typed(result, node.ty))
    }

    /// The integers that wait for a call in the registers that its callee preserves. An exception restores none.
    fn kept_in_registers(&self, call: Value) -> SmallVec<[Value; PRESERVED_REGISTERS]> {
        let block = &self.graph[self.block];
        if self.linker.countdown().is_some()
            || block.frequency < PRESERVING_FREQUENCY
            || self.is_caught(call)
            || self.graph[call].state.is_some()
        {
            return SmallVec::new();
        }
        let is_worthwhile = |value: &&Value| {
            matches!(self.graph[**value].ty, Type::Int | Type::Long) && self.unsaved(**value).is_some()
        };
        self.liveness.across(call).iter().filter(is_worthwhile).copied().take(PRESERVED_REGISTERS).collect()
    }

    fn is_caught(&self, node: Value) -> bool {
        let block = &self.graph[self.block];
        self.graph[block.terminator].op == Op::Catch && block.nodes.last() == Some(&node)
    }

    pub(super) fn call_foreign(&mut self, id: Value, is_critical: bool) -> Option<clif::Value> {
        let node = &self.graph[id];
        let inputs: Registers = node.inputs.iter().map(|&input| self.value(input)).collect();
        self.store_thread(inputs[0], abi::THREAD_RESULT);
        let types: SmallVec<[_; 8]> =
            node.inputs[1..].iter().map(|&input| machine_type(self.graph[input].ty)).collect();
        let result = (node.ty != Type::Void).then(|| machine_type(node.ty));
        let helper = if is_critical { Helper::CallCritical } else { Helper::CallForeign };
        let stub = self.import(helper, signature(CallConv::SystemV, &types, result.as_slice()));
        self.liveness.across(id).iter().for_each(|&value| self.evict(value));
        self.safepoint(id, Destination::Helper(stub), &inputs[1..])
    }

    fn with_entry(&mut self, method: clif::Value) -> (clif::Value, clif::Value) {
        (method, self.cursor.ins().load(I64, TRUSTED, method, abi::METHOD_ENTRY))
    }

    /// The first argument and the address of a virtual or interface call: a method and its entry, or an inline cache
    /// and the stub for its state.
    fn select(&mut self, dispatch: Dispatch, receiver: clif::Value) -> (clif::Value, clif::Value) {
        let through_cache = |this: &mut Self| {
            let cache = this.low_address(dispatch.cache);
            (cache, this.cursor.ins().load(I64, TRUSTED, cache, abi::CACHE_ENTRY))
        };
        let flags = self.access_flags();
        let class = self.cursor.ins().uload32(flags, receiver, abi::OBJECT_CLASS);
        match dispatch.megamorphic {
            Some(Table::Vtable { index }) => {
                let method = self.cursor.ins().uload32(TRUSTED, class, abi::CLASS_VTABLE + index as i32 * 4);
                self.with_entry(method)
            }
            Some(Table::Itable { interface, key, index })
                if self.graph[self.block].frequency >= INLINE_ITABLE_FREQUENCY =>
            {
                let (missed, done) = (self.new_block(true), self.new_block(false));
                let key = self.narrow_symbol(Symbol::Narrow(key));
                let probe = super::first_probe(&mut self.cursor, class, key);
                let entry = super::supertype_entry(&mut self.cursor, class, probe);
                let found = self.cursor.ins().load(I32, TRUSTED, entry, abi::SUPERTYPE_CLASS);
                let interface = self.class(interface);
                let differs = self.cursor.ins().icmp(IntCC::NotEqual, found, interface);
                self.branch_away(differs, missed);
                let methods = self.cursor.ins().uload32(TRUSTED, entry, abi::SUPERTYPE_METHODS);
                let method = self.cursor.ins().uload32(TRUSTED, methods, index as i32 * 4);
                let hit = self.with_entry(method);
                self.jump(done, &[hit.0, hit.1]);
                self.cursor.goto_bottom(missed);
                let miss = through_cache(self);
                self.jump(done, &[miss.0, miss.1]);
                self.cursor.goto_bottom(done);
                let dfg = &mut self.cursor.func.dfg;
                (dfg.append_block_param(done, I64), dfg.append_block_param(done, I64))
            }
            None if !self.graph[self.block].is_cold() => {
                // A method and a cache keep their entries in the same place, so a hit needs no stub and no branch.
                const _: () = assert!(abi::METHOD_ENTRY == abi::CACHE_ENTRY);
                let cache = self.low_address(dispatch.cache);
                let pair = self.cursor.ins().load(I64, TRUSTED, cache, abi::CACHE_STATE);
                let [expected, class] = [pair, class].map(|wide| self.cursor.ins().ireduce(I32, wide));
                let method = self.cursor.ins().ushr_imm_u(pair, 32);
                let hits = self.cursor.ins().icmp(IntCC::Equal, class, expected);
                let first = self.cursor.ins().select(hits, method, cache);
                self.with_entry(first)
            }
            _ => through_cache(self),
        }
    }

    fn java_signature(&mut self, arguments: &[clif::Value], result: Option<clif::Type>) -> clif::SigRef {
        let dfg = &self.cursor.func.dfg;
        let types: SmallVec<[clif::Type; 8]> = arguments.iter().map(|&argument| dfg.value_type(argument)).collect();
        let fits = |list: &[clif::AbiParam], types: &[clif::Type]| list.iter().map(|each| &each.value_type).eq(types);
        let known = self.signatures.iter().find(|&&known| {
            fits(&dfg.signatures[known].params, &types) && fits(&dfg.signatures[known].returns, result.as_slice())
        });
        known.copied().unwrap_or_else(|| {
            let new = self.cursor.func.import_signature(signature(CallConv::Tail, &types, result.as_slice()));
            self.signatures.push(new);
            new
        })
    }

    fn import(&mut self, helper: Helper, signature: clif::Signature) -> clif::FuncRef {
        let name = self.name_of(Symbol::Helper(helper));
        let function = &mut *self.cursor.func;
        let signature = function.import_signature(signature);
        function.import_function(ExtFuncData { name, signature, colocated: false, patchable: false })
    }

    fn helper(&mut self, helper: Helper) -> clif::FuncRef {
        let function = self.helpers[helper as usize].unwrap_or_else(|| self.import(helper, helper.signature()));
        *self.helpers[helper as usize].insert(function)
    }

    pub(super) fn leaf(&mut self, helper: Helper, arguments: &[clif::Value]) -> Option<clif::Value> {
        let function = self.helper(helper);
        let call = self.cursor.ins().call(function, arguments);
        self.cursor.func.dfg.inst_results(call).first().copied()
    }

    pub(super) fn routine(&mut self, address: u64, node: &Node) -> clif::Value {
        let arguments: Registers = node.inputs.iter().map(|&input| self.bits(input)).collect();
        let types: SmallVec<[_; 8]> = node.inputs.iter().map(|&input| passed_type(self.graph[input].ty)).collect();
        let signature = self.cursor.func.import_signature(signature(CallConv::SystemV, &types, &[I64]));
        let address = self.symbol(Symbol::Wide(address));
        let call = self.cursor.ins().call_indirect(signature, address, &arguments);
        self.cursor.func.dfg.first_result(call)
    }

    /// Calls into the VM on the main path.
    pub(super) fn exit(&mut self, id: Value, helper: Helper, arguments: &[clif::Value]) -> Option<clif::Value> {
        for &value in self.liveness.across(id) {
            if helper.convention() == Convention::Exit || self.is_reference(value) {
                self.evict(value);
            }
        }
        self.save_aside(id);
        let function = self.helper(helper);
        let result = self.safepoint(id, Destination::Helper(function), arguments);
        if helper == Helper::Poll && self.graph[id].state.is_some() {
            self.trap_if_invalid(id, true);
        }
        let is_in_thread = helper.convention() == Convention::Preserving && !helper.results().is_empty();
        if is_in_thread { Some(self.load_thread(I64, abi::THREAD_RESULT)) } else { result }
    }

    /// To be called before the fast path branches.
    pub(super) fn slow_path(&mut self, node: Value) -> SlowPath {
        if !self.is_tight() {
            // One store now is cheaper to compile than a store, a load and a block parameter for each slow path.
            for &value in self.liveness.across(node) {
                if self.is_reference(value) {
                    self.evict(value);
                }
            }
        }
        SlowPath { block: self.new_block(true), node }
    }

    /// Ends the fast path, which gave `fast`, and joins the slow one to it.
    pub(super) fn rejoin(
        &mut self,
        path: SlowPath,
        fast: Option<clif::Value>,
        helper: Helper,
        arguments: impl FnOnce(&mut Self) -> Registers,
    ) -> Option<clif::Value> {
        let live = self.liveness.across(path.node).iter().filter(|&&value| self.is_reference(value));
        let held: SmallVec<[_; 8]> =
            live.map(|&value| (value, self.locations[value.index()])).filter(|(_, at)| at.register.is_some()).collect();
        let done = self.new_block(false);
        let results: Registers = fast.into_iter().chain(held.iter().filter_map(|(_, at)| at.register)).collect();
        self.jump(done, &results);

        self.cursor.goto_bottom(path.block);
        let arguments = arguments(self);
        let mut results: Registers = self.exit(path.node, helper, &arguments).into_iter().collect();
        results.extend(held.iter().map(|&(value, _)| self.read_slot(value)));
        self.jump(done, &results);

        self.cursor.goto_bottom(done);
        let result = fast.map(|_| self.cursor.func.dfg.append_block_param(done, I64));
        for (value, mut location) in held {
            location.register = Some(self.cursor.func.dfg.append_block_param(done, I64));
            self.locations[value.index()] = location;
        }
        result
    }

    /// Emits a call that may collect or throw. Live references are in their slots and nowhere else.
    fn safepoint(&mut self, id: Value, destination: Destination, arguments: &[clif::Value]) -> Option<clif::Value> {
        self.fresh = None;
        let block = &self.graph[self.block];
        let is_caught = self.is_caught(id);
        let label = self.record_call(id);
        if !is_caught {
            let call = match destination {
                Destination::Helper(function) => self.cursor.ins().call(function, arguments),
                Destination::Address(signature, address) => {
                    self.cursor.ins().call_indirect(signature, address, arguments)
                }
            };
            self.cursor.func.set_srcloc(call, label);
            return self.cursor.func.dfg.inst_results(call).first().copied();
        }
        let (next, landing) = (self.new_block(false), self.new_block(true));
        let dfg = &mut self.cursor.func.dfg;
        let signature = match destination {
            Destination::Helper(function) => dfg.ext_funcs[function].signature,
            Destination::Address(signature, _) => signature,
        };
        let result = dfg.signatures[signature].returns.first().map(|result| result.value_type);
        let result = result.map(|ty| dfg.append_block_param(next, ty));
        let normal = dfg.block_call(next, result.map(|_| BlockArg::TryCallRet(0)).as_slice());
        let handler = ExceptionTableItem::Default(dfg.block_call(landing, &[]));
        let table = dfg.exception_tables.push(ExceptionTableData::new(signature, normal, [handler]));
        if self.cursor.func.layout.is_cold(self.open_block()) {
            self.cursor.func.layout.set_cold(next);
        }
        let call = match destination {
            Destination::Helper(function) => self.cursor.ins().try_call(function, arguments, table),
            Destination::Address(_, address) => self.cursor.ins().try_call_indirect(address, arguments, table),
        };
        self.cursor.func.set_srcloc(call, label);
        self.leave(landing, block.successors[1], block.frequency * 0.01);
        self.cursor.goto_bottom(next);
        result
    }
}

fn argument_offset(nth: usize) -> i32 {
    abi::THREAD_ARGS + nth as i32 * 8
}
