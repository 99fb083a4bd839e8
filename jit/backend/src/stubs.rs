//! The code between compiled methods and the VM, and the states of an inline cache. It lives as long as the process.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I8, I32, I64};
use cranelift_codegen::ir::{BlockArg, ExceptionTableData, ExceptionTableItem, InstBuilder, Signature, Type, Value};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::{Context, FinalizedMachExceptionHandler};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleError, default_libcall_names};
use peaberry_runtime::abi::{
    REGISTER_ARGUMENTS, {self},
};

use crate::helper::signature;
use crate::lower::{TRUSTED, UNREACHABLE, count, first_probe, supertype_entry};
use crate::{Convention, Helper, Target};

/// The addresses of the stubs.
pub struct Stubs {
    /// `extern "C" fn(&Thread, method, code) -> u64`. Calls the code with the thread's arguments, and returns when it
    /// returns or throws.
    pub entry: usize,
    /// Where an exception that no compiled frame catches lands in `entry`, and the size of its frame there.
    pub entry_handler: usize,
    pub entry_frame_size: usize,
    /// This and the next seven are called like a method, with an inline cache in the method's place.
    pub unlinked: usize,
    pub monomorphic: usize,
    pub polymorphic: usize,
    pub vtable: usize,
    pub itable: usize,
    /// For an itable whose entries lie in order: a plain loop, so that a scan is measured at its best.
    pub scanned_itable: usize,
    /// For a method that the instruction's interface only inherits, so that the receiver needs both.
    pub inherited_itable: usize,
    /// For a method of `Object` that is called through an interface.
    pub interface_vtable: usize,
    /// The name, address and size of each stub.
    pub symbols: Vec<(String, usize, usize)>,
    helpers: Vec<usize>,
}

type Result<T> = std::result::Result<T, Box<ModuleError>>;

impl Stubs {
    /// `function` gives the VM's function for a helper. `unwind` is an `extern "C" fn(&Thread) -> !` that delivers the
    /// pending exception to the callers of the thread's exit frame.
    pub fn generate(target: &Target, function: fn(Helper) -> usize, unwind: usize) -> Result<Stubs> {
        let module = JITModule::new(JITBuilder::with_isa(target.isa.clone(), default_libcall_names()));
        let mut maker =
            Maker { module, context: Context::new(), builder: FunctionBuilderContext::new(), made: Vec::new() };
        let mut exits: Vec<Option<FuncId>> = Vec::new();
        for &helper in Helper::ALL {
            let name = format!("{helper:?}");
            exits.push(match helper.convention() {
                Convention::Leaf => None,
                Convention::Foreign => Some(maker.define(&name, helper.signature(), |stub, arguments| {
                    stub.foreign(helper, arguments, target, [helper, Helper::CallForeignSlowly].map(function));
                })?),
                Convention::Stub if helper == Helper::CountReceiver => {
                    let new = exits[Helper::CountNewReceiver as usize].expect("it has a stub");
                    Some(maker.define(&name, helper.signature(), |stub, all| stub.count_receiver(all, new))?)
                }
                Convention::Stub => {
                    Some(maker.define(&name, helper.signature(), |stub, all| stub.find_supertype(all))?)
                }
                _ if helper == Helper::Interpret => {
                    Some(maker.define(&name, method_signature(), |stub, arguments| {
                        stub.interpret(arguments, function(helper), unwind);
                    })?)
                }
                _ => Some(maker.define(&name, helper.signature(), |stub, arguments| {
                    stub.exit(helper, arguments, function(helper), unwind);
                })?),
            });
        }
        let refuse = exits[Helper::IncompatibleReceiver as usize].expect("it has a stub");
        let unlinked = maker.define("unlinked", method_signature(), |stub, arguments| {
            stub.unlinked(arguments, function(Helper::CacheMiss), refuse);
        })?;
        let monomorphic =
            maker.define("monomorphic", method_signature(), |stub, all| stub.monomorphic(all, unlinked))?;
        let polymorphic =
            maker.define("polymorphic", method_signature(), |stub, all| stub.polymorphic(all, unlinked))?;
        let interface_vtable = maker.define("interface vtable", method_signature(), |stub, arguments| {
            stub.interface_vtable(arguments, refuse, unlinked);
        })?;
        let vtable = maker.define("vtable", method_signature(), |stub, all| stub.vtable(all))?;
        let itable = maker.define("itable", method_signature(), |stub, arguments| stub.itable(arguments, refuse))?;
        let scanned_itable =
            maker.define("scanned itable", method_signature(), |stub, all| stub.scanned_itable(all, refuse))?;
        let inherited_itable =
            maker.define("inherited itable", method_signature(), |stub, all| stub.inherited_itable(all, refuse))?;
        let entry =
            maker.define("entry", signature(CallConv::SystemV, &[I64; 3], &[I64]), |stub, all| stub.entry(all))?;
        let code = maker.context.compiled_code().expect("the entry stub has just been compiled");
        let landing = code.buffer.call_sites().find_map(|call| match call.exception_handlers {
            [FinalizedMachExceptionHandler::Default(offset)] => Some((*offset as usize, call.frame_offset? as usize)),
            _ => None,
        });
        let (handler, entry_frame_size) = landing.expect("the entry stub catches everything");

        maker.module.finalize_definitions()?;
        let address = |id| maker.module.get_finalized_function(id) as usize;
        Ok(Stubs {
            entry: address(entry),
            entry_handler: address(entry) + handler,
            entry_frame_size,
            unlinked: address(unlinked),
            monomorphic: address(monomorphic),
            polymorphic: address(polymorphic),
            vtable: address(vtable),
            interface_vtable: address(interface_vtable),
            itable: address(itable),
            scanned_itable: address(scanned_itable),
            inherited_itable: address(inherited_itable),
            symbols: maker.made.iter().map(|(name, id, size)| (name.clone(), address(*id), *size)).collect(),
            helpers: Helper::ALL
                .iter()
                .zip(exits)
                .map(|(&each, id)| id.map_or_else(|| function(each), address))
                .collect(),
        })
    }

    /// Whether that is the address of a state of an inline cache.
    pub fn dispatches(&self, stub: usize) -> bool {
        let Self { unlinked, monomorphic, polymorphic, vtable, itable, .. } = *self;
        let rare = [self.scanned_itable, self.inherited_itable, self.interface_vtable];
        [unlinked, monomorphic, polymorphic, vtable, itable].contains(&stub) || rare.contains(&stub)
    }

    /// What compiled code calls for a helper.
    pub fn helper(&self, helper: Helper) -> usize {
        self.helpers[helper as usize]
    }
}

/// The longest form of a method's signature. Every shorter or narrower one uses the same registers.
fn method_signature() -> Signature {
    signature(CallConv::Tail, &[I64; REGISTER_ARGUMENTS + 1], &[I64])
}

struct Maker {
    module: JITModule,
    context: Context,
    builder: FunctionBuilderContext,
    made: Vec<(String, FuncId, usize)>,
}

impl Maker {
    fn define(&mut self, name: &str, signature: Signature, body: impl FnOnce(&mut Stub, &[Value])) -> Result<FuncId> {
        let id = self.module.declare_anonymous_function(&signature)?;
        self.context.clear();
        self.context.func.signature = signature;
        let config = self.module.target_config();
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        let start = builder.create_block();
        builder.append_block_params_for_function_params(start);
        builder.switch_to_block(start);
        let arguments = builder.block_params(start).to_vec();
        let mut stub = Stub { builder, module: &mut self.module };
        body(&mut stub, &arguments);
        stub.builder.seal_all_blocks();
        stub.builder.finalize(config);
        self.module.define_function(id, &mut self.context)?;
        let size = self.context.compiled_code().map_or(0, |code| code.code_buffer().len());
        self.made.push((format!("{name} stub"), id, size));
        Ok(id)
    }
}

struct Stub<'a> {
    builder: FunctionBuilder<'a>,
    module: &'a mut JITModule,
}

impl Stub<'_> {
    fn entry(&mut self, arguments: &[Value]) {
        let (thread, method, code) = (arguments[0], arguments[1], arguments[2]);
        let (returned, caught) = (self.builder.create_block(), self.builder.create_block());
        // To C the pinned register is callee-saved, but Cranelift never saves it.
        let pinned = self.builder.ins().get_pinned_reg(I64);
        self.builder.ins().set_pinned_reg(thread);
        let mut passed = vec![method];
        for nth in 0..REGISTER_ARGUMENTS as i32 {
            passed.push(self.builder.ins().load(I64, TRUSTED, thread, abi::THREAD_ARGS + nth * 8));
        }
        let signature = self.builder.import_signature(method_signature());
        let result = self.builder.append_block_param(returned, I64);
        let dfg = &mut self.builder.func.dfg;
        let normal = dfg.block_call(returned, &[BlockArg::TryCallRet(0)]);
        let handler = ExceptionTableItem::Default(dfg.block_call(caught, &[]));
        let table = dfg.exception_tables.push(ExceptionTableData::new(signature, normal, [handler]));
        self.builder.ins().try_call_indirect(code, &passed, table);

        self.builder.switch_to_block(returned);
        self.builder.ins().set_pinned_reg(pinned);
        self.builder.ins().return_(&[result]);
        self.builder.switch_to_block(caught);
        self.builder.ins().set_pinned_reg(pinned);
        let nothing = self.builder.ins().iconst(I64, 0);
        self.builder.ins().return_(&[nothing]);
    }

    fn interpret(&mut self, arguments: &[Value], function: usize, unwind: usize) {
        let thread = self.builder.ins().get_pinned_reg(I64);
        for (nth, &argument) in (0..).zip(&arguments[1..]) {
            self.builder.ins().store(TRUSTED, argument, thread, abi::THREAD_ARGS + nth * 8);
        }
        self.exit(Helper::Interpret, &arguments[..1], function, unwind);
    }

    fn exit(&mut self, helper: Helper, arguments: &[Value], function: usize, unwind: usize) {
        let (thread, frame) = (self.builder.ins().get_pinned_reg(I64), self.builder.ins().get_frame_pointer(I64));
        self.builder.ins().store(TRUSTED, frame, thread, abi::THREAD_EXIT_FP);
        let result = self.call_c(function, &[&[thread], arguments].concat(), helper.results());
        if helper.may_throw() {
            let thread = self.builder.ins().get_pinned_reg(I64);
            let exception = self.builder.ins().load(I64, TRUSTED, thread, abi::THREAD_PENDING_EXCEPTION);
            self.unless(exception, |stub| {
                stub.call_c(unwind, &[thread], &[]);
                stub.builder.ins().trap(UNREACHABLE);
            });
        }
        self.forget_exit();
        match result {
            Some(result) if helper.convention() == Convention::Preserving => self.return_in_thread(result),
            _ => _ = self.builder.ins().return_(result.as_slice()),
        }
    }

    fn forget_exit(&mut self) {
        let (thread, zero) = (self.builder.ins().get_pinned_reg(I64), self.builder.ins().iconst(I64, 0));
        self.builder.ins().store(TRUSTED, zero, thread, abi::THREAD_EXIT_FP);
    }

    fn foreign(&mut self, helper: Helper, arguments: &[Value], target: &Target, [after, slowly]: [usize; 2]) {
        let (thread, frame) = (self.builder.ins().get_pinned_reg(I64), self.builder.ins().get_frame_pointer(I64));
        self.builder.ins().store(TRUSTED, frame, thread, abi::THREAD_EXIT_FP);
        let parent = self.builder.ins().load(I64, TRUSTED, thread, abi::THREAD_PARENT);
        let mode = self.builder.ins().uload32(TRUSTED, thread, abi::THREAD_C_FLOAT_MODE);
        let other_mode = self.builder.ins().bxor_imm_u(mode, i64::from(abi::JAVA_FLOAT_MODE));
        let is_unusual = self.builder.ins().bor(parent, other_mode);
        self.unless(is_unusual, |stub| {
            let place = |nth: usize| abi::THREAD_ARGS + nth as i32 * 8;
            arguments
                .iter()
                .enumerate()
                .for_each(|(nth, &word)| _ = stub.builder.ins().store(TRUSTED, word, thread, place(nth)));
            let is_critical = stub.builder.ins().iconst(I32, i64::from(helper == Helper::CallCritical));
            stub.call_c(slowly, &[thread, is_critical], &[]);
            let results =
                [(I64, 0), (F64, 1)].map(|(ty, nth)| stub.builder.ins().load(ty, TRUSTED, thread, place(nth)));
            stub.forget_exit();
            stub.builder.ins().return_(&results);
        });
        let function = self.builder.ins().load(I64, TRUSTED, thread, abi::THREAD_RESULT);
        if helper != Helper::CallCritical {
            let (no, running) = (
                self.builder.ins().iconst(I8, 0),
                self.builder.ins().iadd_imm_s(thread, i64::from(abi::THREAD_RUNNING)),
            );
            target.memory.store_release(&mut self.builder.cursor(), TRUSTED, no, running);
        }
        let signature = self.builder.import_signature(helper.signature());
        let call = self.builder.ins().call_indirect(signature, function, arguments);
        let (results, thread) = (self.builder.inst_results(call).to_vec(), self.builder.ins().get_pinned_reg(I64));
        self.call_c(after, &[thread], &[]);
        self.forget_exit();
        self.builder.ins().return_(&results);
    }

    fn unlinked(&mut self, arguments: &[Value], miss: usize, refuse: FuncId) {
        let class = self.builder.ins().load(I32, TRUSTED, arguments[1], abi::OBJECT_CLASS);
        let method = self.call_c(miss, &[arguments[0], class], &[I64]).expect("it has a result");
        let has_none = self.builder.ins().icmp_imm_u(IntCC::Equal, method, 0);
        self.unless(has_none, |stub| stub.continue_in(refuse, &[arguments[0], class]));
        self.continue_in_method(method, arguments);
    }

    fn monomorphic(&mut self, arguments: &[Value], unlinked: FuncId) {
        // One load gives the class and its target together, whatever other threads do.
        let pair = self.builder.ins().load(I64, TRUSTED, arguments[0], abi::CACHE_STATE);
        let expected = self.builder.ins().ireduce(I32, pair);
        let class = self.builder.ins().load(I32, TRUSTED, arguments[1], abi::OBJECT_CLASS);
        let differs = self.builder.ins().icmp(IntCC::NotEqual, class, expected);
        self.unless(differs, |stub| stub.continue_in(unlinked, arguments));
        let method = self.builder.ins().ushr_imm_u(pair, 32);
        self.continue_in_method(method, arguments);
    }

    fn polymorphic(&mut self, arguments: &[Value], unlinked: FuncId) {
        let word = self.builder.ins().load(I64, TRUSTED, arguments[0], abi::CACHE_STATE);
        let state = self.builder.ins().ireduce(I32, word);
        let has_moved_on = self.builder.ins().icmp_imm_u(IntCC::NotEqual, state, i64::from(abi::POLYMORPHIC));
        self.unless(has_moved_on, |stub| stub.continue_in(unlinked, arguments));
        let table = self.builder.ins().ushr_imm_u(word, 32);
        let class = self.builder.ins().load(I32, TRUSTED, arguments[1], abi::OBJECT_CLASS);
        for nth in 0..abi::POLYMORPHIC_CLASSES as i32 {
            let pair = self.builder.ins().load(I64, TRUSTED, table, nth * 8);
            let expected = self.builder.ins().ireduce(I32, pair);
            let matches = self.builder.ins().icmp(IntCC::Equal, class, expected);
            self.unless(matches, |stub| {
                let method = stub.builder.ins().ushr_imm_u(pair, 32);
                stub.continue_in_method(method, arguments);
            });
        }
        self.continue_in(unlinked, arguments);
    }

    /// The receiver must implement the interface, and the method must be public. The VM makes the error for the latter.
    fn interface_vtable(&mut self, arguments: &[Value], refuse: FuncId, unlinked: FuncId) {
        self.find_interface(arguments, [abi::CACHE_NAMED, abi::CACHE_NAMED_KEY], refuse);
        let class = self.builder.ins().uload32(TRUSTED, arguments[1], abi::OBJECT_CLASS);
        let method = self.method_in_slot(class, abi::CLASS_VTABLE, arguments[0]);
        let flags = self.builder.ins().uload16(I32, TRUSTED, method, abi::METHOD_ACCESS);
        let public = self.builder.ins().band_imm_u(flags, i64::from(abi::PUBLIC));
        let is_hidden = self.builder.ins().icmp_imm_u(IntCC::Equal, public, 0);
        self.unless(is_hidden, |stub| stub.continue_in(unlinked, arguments));
        self.continue_in_method(method, arguments);
    }

    fn vtable(&mut self, arguments: &[Value]) {
        let class = self.builder.ins().uload32(TRUSTED, arguments[1], abi::OBJECT_CLASS);
        self.continue_in_slot(class, abi::CLASS_VTABLE, arguments);
    }

    fn itable(&mut self, arguments: &[Value], refuse: FuncId) {
        let entry = self.find_interface(arguments, [abi::CACHE_DECLARER, abi::CACHE_DECLARER_KEY], refuse);
        let methods = self.builder.ins().uload32(TRUSTED, entry, abi::SUPERTYPE_METHODS);
        self.continue_in_slot(methods, 0, arguments);
    }

    fn scanned_itable(&mut self, arguments: &[Value], refuse: FuncId) {
        let (cache, receiver) = (arguments[0], arguments[1]);
        let [again, other, found] = [0; 3].map(|_| self.builder.create_block());
        let class = self.builder.ins().uload32(TRUSTED, receiver, abi::OBJECT_CLASS);
        let first = self.builder.ins().uload32(TRUSTED, class, abi::CLASS_SUPERTYPES);
        let wanted = self.builder.ins().load(I32, TRUSTED, cache, abi::CACHE_DECLARER);
        self.builder.ins().jump(again, &[first.into()]);
        let entry = self.builder.append_block_param(again, I64);
        self.builder.switch_to_block(again);
        let interface = self.builder.ins().load(I32, TRUSTED, entry, abi::SUPERTYPE_CLASS);
        let differs = self.builder.ins().icmp(IntCC::NotEqual, interface, wanted);
        self.builder.ins().brif(differs, other, &[], found, &[]);
        self.builder.switch_to_block(other);
        let is_end = self.builder.ins().icmp_imm_u(IntCC::Equal, interface, 0);
        self.unless(is_end, |stub| {
            let class = stub.builder.ins().load(I32, TRUSTED, receiver, abi::OBJECT_CLASS);
            stub.continue_in(refuse, &[cache, class]);
        });
        let next = self.builder.ins().iadd_imm_u(entry, abi::SUPERTYPE_SIZE as i64);
        self.builder.ins().jump(again, &[next.into()]);
        self.builder.switch_to_block(found);
        let methods = self.builder.ins().uload32(TRUSTED, entry, abi::SUPERTYPE_METHODS);
        self.continue_in_slot(methods, 0, arguments);
    }

    fn inherited_itable(&mut self, arguments: &[Value], refuse: FuncId) {
        self.find_interface(arguments, [abi::CACHE_NAMED, abi::CACHE_NAMED_KEY], refuse);
        self.itable(arguments, refuse);
    }

    /// The receiver's entry for the interface whose address and key are at these offsets of the inline cache.
    fn find_interface(&mut self, arguments: &[Value], [interface, key]: [i32; 2], refuse: FuncId) -> Value {
        let (cache, receiver) = (arguments[0], arguments[1]);
        let key = self.builder.ins().load(I32, TRUSTED, cache, key);
        let class = |stub: &mut Stub| stub.builder.ins().uload32(TRUSTED, receiver, abi::OBJECT_CLASS);
        let interface = |stub: &mut Stub| stub.builder.ins().load(I32, TRUSTED, cache, interface);
        self.probe(class, interface, key, |stub| {
            let class = stub.builder.ins().load(I32, TRUSTED, receiver, abi::OBJECT_CLASS);
            stub.continue_in(refuse, &[cache, class]);
        })
    }

    /// Goes down the dimensions of arrays until a display or an itable has the answer.
    fn find_supertype(&mut self, arguments: &[Value]) {
        let found = |stub: &mut Stub| stub.return_in_thread(arguments[1]);
        let absent = |stub: &mut Stub| {
            let zero = stub.builder.ins().iconst(I32, 0);
            stub.return_in_thread(zero);
        };
        let again = self.builder.create_block();
        self.builder.ins().jump(again, &[arguments[0].into(), arguments[1].into()]);
        let [class, wanted] = [0; 2].map(|_| self.builder.append_block_param(again, I32));
        self.builder.switch_to_block(again);
        let is_same = self.builder.ins().icmp(IntCC::Equal, class, wanted);
        self.unless(is_same, found);
        let [class, of] = [class, wanted].map(|narrow| self.builder.ins().uextend(I64, narrow));
        let depth = self.builder.ins().uload8(I64, TRUSTED, of, abi::CLASS_DEPTH);
        let is_primary = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, depth, abi::DISPLAY_SIZE as i64);
        self.unless(is_primary, |stub| {
            let offset = stub.builder.ins().ishl_imm_u(depth, 2);
            let entry = stub.builder.ins().iadd(class, offset);
            let ancestor = stub.builder.ins().load(I32, TRUSTED, entry, abi::CLASS_DISPLAY);
            let differs = stub.builder.ins().icmp(IntCC::NotEqual, ancestor, wanted);
            stub.unless(differs, absent);
            found(stub);
        });
        let wanted_element = self.builder.ins().load(I32, TRUSTED, of, abi::CLASS_ELEMENT);
        self.unless(wanted_element, |stub| {
            let element = stub.builder.ins().load(I32, TRUSTED, class, abi::CLASS_ELEMENT);
            let is_no_array = stub.builder.ins().icmp_imm_u(IntCC::Equal, element, 0);
            stub.unless(is_no_array, absent);
            stub.builder.ins().jump(again, &[element.into(), wanted_element.into()]);
        });
        let key = self.builder.ins().load(I32, TRUSTED, of, abi::CLASS_KEY);
        self.probe(|_| class, |_| wanted, key, absent);
        found(self);
    }

    /// Searches a site's table as `ReceiverCounters` does.
    fn count_receiver(&mut self, arguments: &[Value], new: FuncId) {
        let (class, again) = (arguments[1], self.builder.create_block());
        let word = self.builder.ins().load(I64, TRUSTED, arguments[0], 0);
        let mask = self.builder.ins().ushr_imm_u(word, i64::from(abi::COUNTER_MASK_SHIFT));
        let table = self.builder.ins().band_imm_u(word, (1 << abi::COUNTER_MASK_SHIFT) - 1);
        let product = self.builder.ins().imul_imm_s(class, i64::from(abi::COUNTER_HASH_FACTOR as i32));
        let first = self.builder.ins().ushr_imm_u(product, 16);
        let first = self.builder.ins().uextend(I64, first);
        self.builder.ins().jump(again, &[first.into()]);
        let nth = self.builder.append_block_param(again, I64);
        self.builder.switch_to_block(again);
        let index = self.builder.ins().band(nth, mask);
        let offset = self.builder.ins().ishl_imm_u(index, 3);
        let address = self.builder.ins().iadd(table, offset);
        let entry = self.builder.ins().load(I64, TRUSTED, address, 0);
        let found = self.builder.ins().ireduce(I32, entry);
        let differs = self.builder.ins().icmp(IntCC::NotEqual, found, class);
        self.unless(differs, |stub| {
            let is_empty = stub.builder.ins().icmp_imm_u(IntCC::Equal, found, 0);
            stub.unless(is_empty, |stub| {
                let new = stub.module.declare_func_in_func(new, stub.builder.func);
                stub.builder.ins().call(new, arguments);
                stub.builder.ins().return_(&[]);
            });
            let next = stub.builder.ins().iadd_imm_u(nth, 1);
            stub.builder.ins().jump(again, &[next.into()]);
        });
        let counter = self.builder.ins().ushr_imm_u(entry, 32);
        let offset = self.builder.ins().ishl_imm_u(counter, 3);
        // Compiled code has the second of the pair.
        count(&mut self.builder.cursor(), Some(offset), 8);
        self.builder.ins().return_(&[]);
    }

    /// Searches a class's supertypes and gives the entry. The operands are loaded where they are used, because a
    /// dispatch stub has only three registers that it need not save.
    fn probe(
        &mut self,
        class: impl Fn(&mut Self) -> Value,
        wanted: impl FnOnce(&mut Self) -> Value,
        key: Value,
        absent: impl FnOnce(&mut Self),
    ) -> Value {
        let again = self.builder.create_block();
        let searched = class(self);
        let first = first_probe(&mut self.builder.cursor(), searched, key);
        self.builder.ins().jump(again, &[first.into()]);
        let probe = self.builder.append_block_param(again, I32);
        self.builder.switch_to_block(again);
        let class = class(self);
        let entry = supertype_entry(&mut self.builder.cursor(), class, probe);
        let found = self.builder.ins().load(I32, TRUSTED, entry, abi::SUPERTYPE_CLASS);
        let wanted = wanted(self);
        let differs = self.builder.ins().icmp(IntCC::NotEqual, found, wanted);
        self.unless(differs, |stub| {
            let is_empty = stub.builder.ins().icmp_imm_u(IntCC::Equal, found, 0);
            stub.unless(is_empty, absent);
            let next = stub.builder.ins().iadd_imm_u(probe, 1);
            stub.builder.ins().jump(again, &[next.into()]);
        });
        entry
    }

    /// Goes on unless the test holds, in which case `otherwise` ends the path.
    fn unless(&mut self, test: Value, otherwise: impl FnOnce(&mut Self)) {
        let (cold, next) = (self.builder.create_block(), self.builder.create_block());
        self.builder.set_cold_block(cold);
        self.builder.ins().brif(test, cold, &[], next, &[]);
        self.builder.switch_to_block(cold);
        otherwise(self);
        self.builder.switch_to_block(next);
    }

    fn call_c(&mut self, function: usize, arguments: &[Value], results: &[Type]) -> Option<Value> {
        let types: Vec<Type> = arguments.iter().map(|&argument| self.builder.func.dfg.value_type(argument)).collect();
        let signature = self.builder.import_signature(signature(CallConv::SystemV, &types, results));
        let address = self.builder.ins().iconst(I64, function as i64);
        let call = self.builder.ins().call_indirect(signature, address, arguments);
        self.builder.inst_results(call).first().copied()
    }

    fn return_in_thread(&mut self, result: Value) {
        let thread = self.builder.ins().get_pinned_reg(I64);
        self.builder.ins().store(TRUSTED, result, thread, abi::THREAD_RESULT);
        self.builder.ins().return_(&[]);
    }

    fn continue_in(&mut self, stub: FuncId, arguments: &[Value]) {
        let stub = self.module.declare_func_in_func(stub, self.builder.func);
        self.builder.ins().return_call(stub, arguments);
    }

    /// The method at the cache's index in the table at `base + offset`.
    fn method_in_slot(&mut self, base: Value, offset: i32, cache: Value) -> Value {
        let index = self.builder.ins().uload32(TRUSTED, cache, abi::CACHE_INDEX);
        let scaled = self.builder.ins().ishl_imm_u(index, 2);
        let slot = self.builder.ins().iadd(base, scaled);
        self.builder.ins().uload32(TRUSTED, slot, offset)
    }

    fn continue_in_slot(&mut self, base: Value, offset: i32, arguments: &[Value]) {
        let method = self.method_in_slot(base, offset, arguments[0]);
        self.continue_in_method(method, arguments);
    }

    fn continue_in_method(&mut self, method: Value, arguments: &[Value]) {
        let entry = self.builder.ins().load(I64, TRUSTED, method, abi::METHOD_ENTRY);
        let signature = self.builder.import_signature(method_signature());
        self.builder.ins().return_call_indirect(signature, entry, &[&[method], &arguments[1..]].concat());
    }
}
