//! Bytecode to SSA form, by abstract interpretation of each method's blocks in reverse postorder.
//!
//! Calls are inlined as they are met, on a stack of [`Activation`]s, so that a callee is parsed knowing its arguments.

mod arrays;
mod blocks;
mod exceptions;
mod flow;
mod frame;
mod inlining;
mod instructions;
mod intrinsics;
mod invoke;
mod liveness;
mod nested_arrays;
mod objects;
mod observed;
mod plan;
mod receivers;
mod validity;

use std::rc::Rc;

use blocks::Arrivals;
use flow::Flow;
use frame::{Checkpoint, Frame};
use liveness::Liveness;
use peaberry_classfile::{self as classfile, BasicType, MethodDescriptor, Mutf8, descriptor};
use rustc_hash::FxHashMap;

use crate::assembler::{Assembler, Edge, Ended, Reachable, Wide};
use crate::*;

/// What is worked out once for each method.
struct Body<'e> {
    method: MethodId,
    info: MethodInfo<'e>,
    flow: Flow<'e>,
    liveness: Liveness,
    /// With the hidden one of a synchronized method.
    locals: usize,
}

/// One way out of a call or a test, with its result.
struct Outcome {
    edge: Edge,
    value: Option<Value>,
    checkpoint: Option<Checkpoint>,
    /// Whether the path has passed [`Builder::count_call`].
    is_counted: bool,
}

/// A method being parsed.
struct Activation<'e> {
    body: Rc<Body<'e>>,
    scope: ScopeId,
    frame: Frame,
    /// The slots that the current instruction has popped, topmost first.
    popped: Vec<Option<Value>>,
    block: usize,
    instruction: usize,
    arrivals: Vec<Arrivals>,
    returns: Vec<Outcome>,
    /// This frame as the caller of the one above it.
    suspended: Option<StateId>,
    /// Whether it has set a final field, which other threads must see as soon as they see the object.
    freezes: bool,
    receiver: Option<Value>,
}

struct Builder<'e> {
    asm: Assembler<'e>,
    env: &'e dyn Environment,
    options: &'e Options,
    /// The activation being parsed, and those that it is inlined into, outermost first.
    top: Activation<'e>,
    callers: Vec<Activation<'e>>,
    checkpoint: Option<Checkpoint>,
    bodies: FxHashMap<MethodId, Option<Rc<Body<'e>>>>,
    /// Fields of constant objects that have been read, so that each has one constant.
    folded: FxHashMap<(ObjectId, u32), Constant>,
    /// For arrays reached through `@Stable` fields, how many dimensions are stable.
    stable_arrays: FxHashMap<ObjectId, u8>,
    /// What each box of the Vector API was made from.
    boxes: FxHashMap<Value, Wide>,
    plan: plan::Plan,
    reliances: Vec<validity::Reliance>,
    /// The start of each natural loop's header.
    iterations: Vec<validity::Reliance>,
}

pub(crate) fn build(
    env: &dyn Environment,
    method: MethodId,
    osr_bci: Option<u32>,
    options: &Options,
) -> Result<Graph, Refusal> {
    let body = Rc::new(Body::new(env, method, osr_bci, options)?);
    let mut graph = Graph::new(method);
    graph.osr_bci = osr_bci;
    let mut builder = Builder {
        asm: Assembler::new(graph, env),
        env,
        options,
        top: Activation::new(body, ScopeId(0)),
        callers: Vec::new(),
        checkpoint: None,
        bodies: FxHashMap::default(),
        folded: FxHashMap::default(),
        stable_arrays: FxHashMap::default(),
        boxes: FxHashMap::default(),
        plan: plan::Plan::default(),
        reliances: Vec::new(),
        iterations: Vec::new(),
    };
    builder.plan_inlining();
    if osr_bci.is_some() {
        builder.take_osr_locals();
        // The interpreter may have written a final field already.
        builder.top.freezes = builder.top.body.info.name == b"<init>";
    } else {
        let parameters = builder.parameters();
        builder.enter(&parameters);
    }
    builder.parse_blocks();
    Ok(builder.place_checks())
}

impl<'e> Body<'e> {
    fn new(
        env: &'e dyn Environment,
        method: MethodId,
        osr_bci: Option<u32>,
        options: &Options,
    ) -> Result<Body<'e>, Refusal> {
        let info = env.method(method);
        let bytecode = env.bytecode(method).ok_or_else(|| Refusal("it has no bytecode".into()))?;
        let flow = Flow::new(env, method, &bytecode, osr_bci, options.is_enabled("rotate"));
        let lock = info.is_synchronized.then_some(usize::from(bytecode.max_locals));
        let locals = usize::from(bytecode.max_locals) + usize::from(info.is_synchronized);
        let receiver = (!info.is_static).then_some(BasicType::Reference);
        let arguments =
            || receiver.into_iter().chain(signature(&info).parameter_types()).filter_map(BasicType::kind).collect();
        let liveness = Liveness::new(&flow, locals, lock, options.is_debugged.then(arguments))
            .ok_or_else(|| Refusal(format!("{locals} locals are too many for {} instructions", flow.code.len())))?;
        Ok(Body { method, info, flow, liveness, locals })
    }
}

impl<'e> Activation<'e> {
    fn new(body: Rc<Body<'e>>, scope: ScopeId) -> Self {
        Activation {
            scope,
            frame: Frame { locals: vec![None; body.locals], ..Frame::default() },
            popped: Vec::new(),
            block: body.flow.order[0],
            instruction: 0,
            arrivals: body.flow.blocks.iter().map(|_| Arrivals::default()).collect(),
            returns: Vec::new(),
            suspended: None,
            freezes: false,
            receiver: None,
            body,
        }
    }
}

fn signature<'a>(info: &MethodInfo<'a>) -> MethodDescriptor<'a> {
    MethodDescriptor::new(Mutf8::new(info.descriptor))
}

fn unless_void(basic_type: BasicType) -> Option<BasicType> {
    Some(basic_type).filter(|&it| it != BasicType::Void)
}

fn type_of_slot(kind: classfile::Kind) -> Type {
    Type::of(kind.basic_type())
}

impl<'e> Builder<'e> {
    fn site(&self) -> Site {
        Site { method: self.top.body.method, bci: self.asm.position.bci }
    }

    /// Whether a guess that would deoptimise for this reason may be made at the current instruction.
    fn may_guess(&self, reason: Reason) -> bool {
        !self.options.cautious && !self.env.has_deoptimised(self.site(), reason)
    }

    /// What the descriptor of a parameter or result says about a reference.
    fn declared(&self, holder: ClassId, descriptor: &Mutf8) -> Stamp {
        match descriptor::class_name(descriptor) {
            Some(name) => Stamp::declared(self.env, self.env.loaded_class(holder, name)),
            None => Stamp::any(Type::of(BasicType::of(descriptor))),
        }
    }

    fn parameters(&mut self) -> Vec<Value> {
        let info = self.top.body.info;
        let receiver = Stamp { non_null: true, ..Stamp::declared(self.env, Some(info.holder)) };
        let mut types = Vec::from_iter((!info.is_static).then_some((Type::Reference, receiver)));
        let declared = |parameter| (Type::of(BasicType::of(parameter)), self.declared(info.holder, parameter));
        types.extend(signature(&info).parameters().map(declared));
        let parameters = types.into_iter().zip(0..);
        parameters.map(|((ty, stamp), index)| self.asm.append_stamped(Op::Parameter(index), ty, &[], stamp)).collect()
    }

    fn take_osr_locals(&mut self) {
        let body = self.top.body.clone();
        let live = body.liveness.at_block(body.flow.order[0]);
        for local in (0..body.locals).filter(|&local| live.contains(local)) {
            let ty = type_of_slot(body.liveness.kind_on_entry(&body.flow, local as u16));
            self.top.frame.locals[local] = Some(self.asm.append(Op::OsrLocal(local as u16), ty, &[]));
        }
    }

    /// Starts the top activation.
    fn enter(&mut self, arguments: &[Value]) {
        let mut local = 0;
        for &argument in arguments {
            self.top.frame.locals[local] = Some(argument);
            local += frame::slots(self.asm.ty(argument));
        }
        self.asm.position = Position { scope: self.top.scope, bci: 0 };
        let info = self.top.body.info;
        self.top.receiver = arguments.first().copied().filter(|_| !info.is_static);
        if info.is_synchronized {
            let lock = if info.is_static {
                self.asm.constant(Constant::Object(self.env.mirror(info.holder)))
            } else {
                arguments[0]
            };
            self.top.frame.locals[self.top.body.locals - 1] = Some(lock);
            self.effect(Op::MonitorEnter, Type::Void, &[lock]);
        }
    }

    /// Releases the monitor of a synchronized method.
    fn leave(&mut self) {
        if self.top.body.info.is_synchronized {
            let lock = self.local(self.top.body.locals - 1);
            self.effect(Op::MonitorExit, Type::Void, &[lock]);
        }
    }

    fn outcome(&mut self, value: Option<Value>) -> Outcome {
        Outcome { edge: self.asm.suspend(), value, checkpoint: self.checkpoint, is_counted: false }
    }

    /// Goes on from all the ways that the current instruction can complete.
    fn complete(&mut self, outcomes: Vec<Outcome>) -> Reachable {
        let block = &self.top.body.flow.blocks[self.top.block];
        if outcomes.len() > 1 && self.top.instruction + 1 == block.code.end {
            let (next, depth) = (block.successors[0].block, self.top.frame.stack.len());
            for outcome in outcomes {
                self.asm.resume(outcome.edge);
                self.checkpoint = outcome.checkpoint;
                self.top.frame.stack.truncate(depth);
                outcome.value.into_iter().for_each(|value| self.push(value));
                self.jump(next);
            }
            return Err(Ended);
        }
        self.checkpoint = Checkpoint::common(outcomes.iter().map(|outcome| outcome.checkpoint));
        let values: Inputs = outcomes.iter().filter_map(|outcome| outcome.value).collect();
        self.asm.merge(outcomes.into_iter().map(|outcome| outcome.edge))?;
        if !values.is_empty() {
            let value = self.asm.phi(&values);
            self.push(value);
        }
        Ok(())
    }
}
