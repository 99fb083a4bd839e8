//! The fast paths: allocation, locks, polls, subtype tests and reads of the VM's own data.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    InstBuilder, {self as clif},
};
use peaberry_ir::{ARRAY_BASE_OFFSET, BasicType, ClassId, Constant, Node, Op, Query, ThreadSlot, Value};
use peaberry_layout::mark;
use peaberry_runtime::abi;
use smallvec::smallvec;

use super::calls::SlowPath;
use super::{Lowering, TRUSTED};
use crate::{Helper, Supertype, Symbol};

impl Lowering<'_> {
    pub(super) fn query(&mut self, query: Query, node: &Node) -> clif::Value {
        match query {
            Query::ClassOf | Query::ArrayLength => {
                let ([object], flags) = (self.inputs(node), self.access_flags());
                let offset = if query == Query::ClassOf { abi::OBJECT_CLASS } else { abi::ARRAY_LENGTH };
                self.cursor.ins().load(I32, flags, object, offset)
            }
            Query::ElementClass | Query::ArrayClass => {
                let class = self.pointer(node.inputs[0]);
                let offset = if query == Query::ElementClass { abi::CLASS_ELEMENT } else { abi::CLASS_ARRAY };
                self.cursor.ins().load(I32, TRUSTED, class, offset)
            }
            Query::HasFinalizer => {
                let class = self.pointer(node.inputs[0]);
                self.cursor.ins().uload8(I32, TRUSTED, class, abi::CLASS_HAS_FINALIZER)
            }
            Query::Mirror => {
                let class = self.pointer(node.inputs[0]);
                let root = self.cursor.ins().load(I64, TRUSTED, class, abi::CLASS_MIRROR_ROOT);
                self.cursor.ins().load(I64, TRUSTED, root, 0)
            }
            Query::Thread(slot) => self.load_thread(I64, offset_of(slot)),
            Query::IdentityHash => {
                let [object] = self.inputs(node);
                let mark = self.cursor.ins().load(I32, TRUSTED, object, abi::OBJECT_MARK);
                let lock = self.cursor.ins().band_imm_u(mark, i64::from(mark::TAG_MASK));
                let (hash, none) = (self.cursor.ins().ushr_imm_u(mark, i64::from(mark::TAG_BITS)), self.int(0));
                self.cursor.ins().select(lock, none, hash)
            }
        }
    }

    /// The address of a class or method.
    pub(super) fn pointer(&mut self, narrow: Value) -> clif::Value {
        if let Some(Constant::Class(class)) = self.graph.as_constant(narrow) {
            return self.symbol(Symbol::Class(class));
        }
        let narrow = self.value(narrow);
        self.cursor.ins().uextend(I64, narrow)
    }

    pub(super) fn new_instance(&mut self, id: Value, class: ClassId) -> clif::Value {
        let object = if !self.graph[self.block].is_cold() {
            let (slow, size) = (self.slow_path(id), self.word(self.linker.instance_size(class).into()));
            let object = self.bump(size, &slow);
            let header = self.class(class);
            self.cursor.ins().store(TRUSTED, header, object, abi::OBJECT_CLASS);
            self.memory.publish_header(&mut self.cursor);
            self.rejoin(slow, Some(object), Helper::NewInstance, |this| smallvec![this.class(class)])
        } else {
            let class = self.class(class);
            self.exit(id, Helper::NewInstance, &[class])
        };
        self.fresh = Some(id);
        object.expect("an allocation has a result")
    }

    pub(super) fn new_array(&mut self, id: Value, kind: BasicType) -> clif::Value {
        let node = &self.graph[id];
        let [class, length] = self.inputs(node);
        let array = if self.graph[self.block].is_cold() {
            self.exit(id, Helper::NewArray, &[class, length])
        } else {
            let alignment = abi::object_alignment() as u32;
            let size = match self.graph.as_integer(node.inputs[1]) {
                Some(length) => {
                    let bytes = u64::from(length as u32) * kind.size() as u64 + u64::from(ARRAY_BASE_OFFSET);
                    self.word(bytes.next_multiple_of(alignment.into()))
                }
                None => {
                    let bytes = self.scaled(kind, node.inputs[1]);
                    let padded = self.cursor.ins().iadd_imm_u(bytes, i64::from(ARRAY_BASE_OFFSET + alignment - 1));
                    self.cursor.ins().band_imm_s(padded, -i64::from(alignment))
                }
            };
            let slow = self.slow_path(id);
            let array = self.bump(size, &slow);
            self.cursor.ins().store(TRUSTED, class, array, abi::OBJECT_CLASS);
            self.cursor.ins().store(TRUSTED, length, array, abi::ARRAY_LENGTH);
            self.memory.publish_header(&mut self.cursor);
            self.rejoin(slow, Some(array), Helper::NewArray, |_| smallvec![class, length])
        };
        array.expect("an allocation has a result")
    }

    pub(super) fn new_multi_array(&mut self, id: Value, class: ClassId) -> Option<clif::Value> {
        let lengths = &self.graph[id].inputs;
        self.pass_in_thread(lengths, 0);
        let arguments = [self.class(class), self.int(lengths.len() as u32)];
        self.exit(id, Helper::NewMultiArray, &arguments)
    }

    /// Takes zeroed memory from the thread's allocation buffer.
    pub(super) fn bump(&mut self, size: clif::Value, slow: &SlowPath) -> clif::Value {
        let thread = self.cursor.ins().get_pinned_reg(I64);
        let object = self.cursor.ins().load(I64, TRUSTED, thread, abi::THREAD_TLAB_TOP);
        let top = self.cursor.ins().iadd(object, size);
        let end = self.cursor.ins().load(I64, TRUSTED, thread, abi::THREAD_TLAB_END);
        let is_full = self.cursor.ins().icmp(IntCC::UnsignedGreaterThan, top, end);
        self.branch_away(is_full, slow.block);
        self.cursor.ins().store(TRUSTED, top, thread, abi::THREAD_TLAB_TOP);
        object
    }

    pub(super) fn monitor(&mut self, id: Value) {
        let node = &self.graph[id];
        let ([object], enters) = (self.inputs(node), node.op == Op::MonitorEnter);
        self.record_monitor(id);
        let helper = if enters { Helper::MonitorEnter } else { Helper::MonitorExit };
        if self.graph[self.block].is_cold() {
            self.exit(id, helper, &[object]);
            return;
        }
        let slow = self.slow_path(id);
        let mark = self.cursor.ins().iadd_imm_s(object, i64::from(abi::OBJECT_MARK));
        let (unlocked, locked) = (self.int(0), self.load_thread(I32, abi::THREAD_LOCK_WORD));
        let (from, to) = if enters { (unlocked, locked) } else { (locked, unlocked) };
        let (again, done) = (self.new_block(true), self.new_block(false));
        self.listed_lock(object, enters, slow.block, done);
        let found = self.memory.compare_exchange(&mut self.cursor, mark, from, to);
        let failed = self.cursor.ins().icmp(IntCC::NotEqual, found, from);
        self.cursor.ins().brif(failed, again, &[], done, &[]);

        // A thin lock that this thread holds already. Entering leaves the upper half of the count to the VM.
        self.cursor.goto_bottom(again);
        let counted = if enters { mark::REENTRIES >> 1 & mark::REENTRIES } else { mark::REENTRIES };
        let reentries = self.cursor.ins().band_imm_u(found, i64::from(counted));
        let held = self.cursor.ins().bor(locked, reentries);
        let (exchange, is_other) = (self.new_block(true), self.cursor.ins().icmp(IntCC::NotEqual, found, held));
        self.cursor.ins().brif(is_other, slow.block, &[], exchange, &[]);
        self.cursor.goto_bottom(exchange);
        let step = i64::from(mark::ONE_REENTRY);
        let next = self.cursor.ins().iadd_imm_s(held, if enters { step } else { -step });
        let found = self.memory.compare_exchange(&mut self.cursor, mark, held, next);
        let failed = self.cursor.ins().icmp(IntCC::NotEqual, found, held);
        self.cursor.ins().brif(failed, slow.block, &[], done, &[]);
        self.cursor.goto_bottom(done);
        self.rejoin(slow, None, helper, |_| smallvec![object]);
    }

    /// Locks or unlocks an object that has a hash, through the one entry of the thread's list that is at a known place.
    /// Goes on for any other object.
    fn listed_lock(&mut self, object: clif::Value, enters: bool, slow: clif::Block, done: clif::Block) {
        let (listed, other) = (self.new_block(true), self.new_block(false));
        let load_mark = |this: &mut Self| this.cursor.ins().load(I32, TRUSTED, object, abi::OBJECT_MARK);
        let (found, is_not_listed) = if enters {
            let found = load_mark(self);
            let (marked, tag) = (self.new_block(true), i64::from(mark::TAG_MASK));
            self.cursor.ins().brif(found, marked, &[], other, &[]);
            self.cursor.goto_bottom(marked);
            (Some(found), self.cursor.ins().band_imm_u(found, tag))
        } else {
            let newest = self.load_thread(I64, abi::THREAD_NEWEST_LISTED_LOCK);
            (None, self.cursor.ins().icmp(IntCC::NotEqual, newest, object))
        };
        self.cursor.ins().brif(is_not_listed, other, &[], listed, &[]);

        self.cursor.goto_bottom(listed);
        if enters {
            let is_taken = self.load_thread(I64, abi::THREAD_NEWEST_LISTED_LOCK);
            self.branch_away(is_taken, slow);
        }
        let found = found.unwrap_or_else(|| load_mark(self));
        // Made from the mark, so the exchange fails if the lock has been inflated.
        let locked = self.cursor.ins().bor_imm_u(found, i64::from(mark::LISTED));
        let (from, to, newest) = match enters {
            true => (found, locked, object),
            false => (locked, self.cursor.ins().bxor_imm_u(locked, i64::from(mark::LISTED)), self.word(0)),
        };
        let word = self.cursor.ins().iadd_imm_s(object, i64::from(abi::OBJECT_MARK));
        let found = self.memory.compare_exchange(&mut self.cursor, word, from, to);
        let (failed, exchanged) = (self.cursor.ins().icmp(IntCC::NotEqual, found, from), self.new_block(true));
        self.cursor.ins().brif(failed, slow, &[], exchanged, &[]);
        self.cursor.goto_bottom(exchanged);
        self.store_thread(newest, abi::THREAD_NEWEST_LISTED_LOCK);
        self.cursor.ins().jump(done, &[]);
        self.cursor.goto_bottom(other);
    }

    pub(super) fn poll(&mut self, id: Value) {
        let slow = self.slow_path(id);
        let thread = self.cursor.ins().get_pinned_reg(I64);
        let limit = self.cursor.ins().iadd_imm_s(thread, i64::from(abi::THREAD_STACK_LIMIT));
        // A plain load could be merged with an earlier one.
        let limit = self.cursor.ins().atomic_load(I64, TRUSTED, limit);
        let must_stop = self.cursor.ins().icmp_imm_s(IntCC::SignedLessThan, limit, 0);
        self.branch_away(must_stop, slow.block);
        self.rejoin(slow, None, Helper::Poll, |_| smallvec![]);
    }

    /// Whether `class` is a subtype of `of`, or, if `expected` is false, whether it is not.
    pub(super) fn subtype_test(&mut self, class: Value, of: Value, expected: bool) -> clif::Value {
        let (pointer, wanted) = (self.pointer(class), self.value(of));
        let found = match self.graph.as_constant(of) {
            Some(Constant::Class(of)) => match self.linker.supertype(of) {
                Supertype::Primary { depth } => {
                    self.cursor.ins().load(I32, TRUSTED, pointer, abi::CLASS_DISPLAY + depth as i32 * 4)
                }
                Supertype::Secondary { key, is_interface } => {
                    let found = self.probe(pointer, key, wanted);
                    if is_interface && self.graph[class].op == Op::Query(Query::ClassOf) {
                        found
                    } else {
                        let class = self.value(class);
                        self.cursor.ins().select(found, found, class)
                    }
                }
                Supertype::Covariant => self.find_supertype(pointer, wanted),
            },
            _ => self.find_supertype(pointer, wanted),
        };
        self.cursor.ins().icmp(if expected { IntCC::Equal } else { IntCC::NotEqual }, found, wanted)
    }

    /// Searches a class's table of supertypes, and gives `wanted` or 0.
    fn probe(&mut self, class: clif::Value, key: u32, wanted: clif::Value) -> clif::Value {
        let (again, collided) = (self.new_block(false), self.new_block(true));
        let key = self.narrow_symbol(Symbol::Narrow(key));
        let first = first_probe(&mut self.cursor, class, key);
        self.jump(again, &[first]);
        self.cursor.goto_bottom(again);
        let probe = self.cursor.func.dfg.append_block_param(again, I32);
        let entry = supertype_entry(&mut self.cursor, class, probe);
        let found = self.cursor.ins().load(I32, TRUSTED, entry, abi::SUPERTYPE_CLASS);
        let difference = self.cursor.ins().bxor(found, wanted);
        let is_another = self.cursor.ins().umin(found, difference);
        self.branch_away(is_another, collided);
        let done = self.open_block();
        self.cursor.goto_bottom(collided);
        let next = self.cursor.ins().iadd_imm_u(probe, 1);
        self.jump(again, &[next]);
        self.cursor.goto_bottom(done);
        found
    }

    /// Gives `wanted` if it is a supertype of the class, and else something different.
    fn find_supertype(&mut self, class: clif::Value, wanted: clif::Value) -> clif::Value {
        let (slow, done) = (self.new_block(true), self.new_block(false));
        let of = self.cursor.ins().uextend(I64, wanted);
        let depth = self.cursor.ins().uload8(I64, TRUSTED, of, abi::CLASS_DEPTH);
        // Only a primary supertype is in the display, so for any other it does not matter where this looks.
        let depth = self.cursor.ins().band_imm_u(depth, abi::DISPLAY_SIZE as i64 - 1);
        let offset = self.cursor.ins().ishl_imm_u(depth, 2);
        let entry = self.cursor.ins().iadd(class, offset);
        let found = self.cursor.ins().load(I32, TRUSTED, entry, abi::CLASS_DISPLAY);
        let differs = self.cursor.ins().icmp(IntCC::NotEqual, found, wanted);
        self.cursor.ins().brif(differs, slow, &[], done, &[found.into()]);

        self.cursor.goto_bottom(slow);
        let class = self.cursor.ins().ireduce(I32, class);
        self.leaf(Helper::FindSupertype, &[class, wanted]);
        let found = self.load_thread(I32, abi::THREAD_RESULT);
        self.jump(done, &[found]);
        self.cursor.goto_bottom(done);
        self.cursor.func.dfg.append_block_param(done, I32)
    }
}

/// Where the search for a key starts in a class's table of supertypes. Each later probe is one more.
pub(crate) fn first_probe(cursor: &mut FuncCursor, class: clif::Value, key: clif::Value) -> clif::Value {
    let shift = cursor.ins().load(I32, TRUSTED, class, abi::CLASS_SUPERTYPES_SHIFT);
    cursor.ins().ushr(key, shift)
}

/// The address of the entry at which that table is probed.
pub(crate) fn supertype_entry(cursor: &mut FuncCursor, class: clif::Value, probe: clif::Value) -> clif::Value {
    let table = cursor.ins().uload32(TRUSTED, class, abi::CLASS_SUPERTYPES);
    let mask = cursor.ins().load(I32, TRUSTED, class, abi::CLASS_SUPERTYPES_MASK);
    let index = cursor.ins().band(mask, probe);
    let index = cursor.ins().uextend(I64, index);
    let offset = cursor.ins().ishl_imm_u(index, i64::from(abi::SUPERTYPE_SIZE.ilog2()));
    cursor.ins().iadd(table, offset)
}

pub(super) fn offset_of(slot: ThreadSlot) -> i32 {
    match slot {
        ThreadSlot::Current => abi::THREAD_OBJECT,
        ThreadSlot::Carrier => abi::THREAD_CARRIER,
        ThreadSlot::ScopedValueCache => abi::THREAD_SCOPED_VALUE_CACHE,
    }
}
