//! Which calls to inline, and inlining them.
//!
//! Making machine code is the larger part of compiling, and its cost follows the size of the graph. So a callee has to
//! earn its size by how often it is called, and the price rises as the graph grows.

use std::rc::Rc;

use peaberry_classfile::descriptor;

use super::intrinsics::is_vector_class;
use super::{Activation, Body, Builder, Outcome, signature};
use crate::*;

/// In instructions that have run. A callee this small is no more code than a call to it.
const TRIVIAL_SIZE: usize = 9;
const LARGEST_SIZE: usize = 220;
/// In bytes, so that larger methods are not even analysed.
const LARGEST_BYTECODE: usize = 1000;
/// The same two for a quick compilation.
const QUICK_SIZE: usize = 20;
const QUICK_BYTECODE: usize = 48;
/// How many instructions are inlined for a call that runs as often as the hot part of the compiled method.
const SIZE_PER_CALL: f32 = 120.0;
/// The graph size, in nodes, at which that has halved.
const COMFORTABLE_NODES: f32 = 900.0;
/// A callee with this many bytes of machine code has inlined a lot itself, and would do so again.
const LARGE_CODE: u32 = 2500;
pub(super) const NODE_LIMIT: usize = 6000;
pub(super) const DEPTH_LIMIT: usize = 14;
/// Method handles nest deeply, and melt away.
const FORCED_NODE_LIMIT: usize = 30_000;
const FORCED_DEPTH_LIMIT: usize = 60;

const CALLER_TOO_LARGE: &str = "the caller has grown too large";
const NOT_HOT: &str = "the caller was not hot enough to be optimised";
const TOO_DEEP: &str = "inlining has gone too deep";
const RECURSIVE: &str = "the call is recursive";
pub(super) const TOO_RARE: &str = "the call is too rare for the callee's size";

fn refuse_if(condition: bool, why: &'static str) -> Result<(), &'static str> {
    if condition { Err(why) } else { Ok(()) }
}

impl<'e> Builder<'e> {
    /// `None` if the method cannot be inlined anywhere.
    pub(super) fn body_of(&mut self, method: MethodId) -> Option<Rc<Body<'e>>> {
        let (env, largest) = (self.env, if self.options.quick { QUICK_BYTECODE } else { LARGEST_BYTECODE });
        let analyse = || {
            env.bytecode(method).filter(|code| env.method(method).force_inline || code.bytes.len() <= largest)?;
            Body::new(env, method, None, self.options).ok().filter(|body| body.flow.is_reducible).map(Rc::new)
        };
        self.bodies.entry(method).or_insert_with(analyse).clone()
    }

    /// The frequency of the hot part of the compiled method: in one that loops, what matters is how a call compares
    /// with the loop.
    pub(super) fn hot_frequency(&self) -> f32 {
        (self.callers.first().unwrap_or(&self.top).body.flow.peak / 8.0).max(1.0)
    }

    /// Whether a callee earns its size in a graph of so many nodes. `is_fresh` if it is given a new object, which may
    /// not need allocating if the callee is seen whole.
    pub(super) fn earns_its_size(&self, body: &Body<'_>, frequency: f32, nodes: usize, is_fresh: bool) -> bool {
        let (size, heat) = (body.flow.size, frequency / self.hot_frequency());
        let mut allowance = SIZE_PER_CALL * heat.min(8.0) / (1.0 + (nodes as f32 / COMFORTABLE_NODES).powi(2));
        if is_fresh {
            allowance *= 2.0;
        } else if self.env.compiled_size(body.method).is_some_and(|bytes| bytes > LARGE_CODE) {
            allowance /= 8.0;
        }
        // The call is a small part of a callee that loops for long.
        allowance /= (body.flow.peak / 8.0).clamp(1.0, 4.0);
        (size <= TRIVIAL_SIZE && heat >= 0.002)
            || (size <= LARGEST_SIZE && size.saturating_sub(TRIVIAL_SIZE) as f32 + 1.0 <= allowance)
    }

    /// The callee's body, if a call that runs with this frequency should be inlined, or else why not.
    pub(super) fn inlinable(
        &mut self,
        method: MethodId,
        arguments: &[Value],
        frequency: f32,
    ) -> Result<Rc<Body<'e>>, &'static str> {
        let (info, nodes) = (self.env.method(method), self.asm.graph.nodes.len());
        refuse_if(info.dont_inline, "the callee must keep its own frame")?;
        refuse_if(!self.options.is_enabled("inline"), "inlining is switched off")?;
        refuse_if(self.callers.len() >= FORCED_DEPTH_LIMIT, TOO_DEEP)?;
        refuse_if(nodes >= FORCED_NODE_LIMIT, CALLER_TOO_LARGE)?;
        let unknown =
            if self.options.quick { NOT_HOT } else { "the callee is native, or too large or tangled to analyse" };
        let body = self.body_of(method).ok_or(unknown)?;
        let (size, heat) = (body.flow.size, frequency / self.hot_frequency());
        let activations = || self.callers.iter().chain([&self.top]);
        let recursion = activations().filter(|activation| activation.body.method == method).count();
        // A vector that crosses a call has to be an object.
        let mut types = signature(&info).parameters().chain([signature(&info).return_descriptor()]);
        let passes_vectors = types
            .any(|passed| descriptor::class_name(passed).is_some_and(|name| is_vector_class(name)))
            || is_vector_class(self.env.class(info.holder).name);
        if info.force_inline {
            let is_on_handle = arguments.first().is_some_and(|&first| self.asm.as_object(first).is_some());
            refuse_if(recursion > if passes_vectors { 2 } else { 0 } && !is_on_handle, RECURSIVE)?;
            return (heat >= 0.002 || size <= 3 * TRIVIAL_SIZE).then_some(body).ok_or(TOO_RARE);
        }
        refuse_if(recursion > 1, RECURSIVE)?;
        // A method that never ran has not linked its instructions, and would only deoptimise.
        refuse_if(self.env.invocations(method) == 0 && size > 1, "the callee had never run")?;
        let is_brief_vector_method =
            passes_vectors && !self.options.quick && size <= LARGEST_SIZE && body.flow.peak < 2.0;
        if heat >= 0.002 && (size <= TRIVIAL_SIZE || is_brief_vector_method) {
            return Ok(body);
        }
        refuse_if(nodes >= NODE_LIMIT, CALLER_TOO_LARGE)?;
        refuse_if(self.options.quick && size > QUICK_SIZE, NOT_HOT)?;
        refuse_if(size > LARGEST_SIZE, "the callee is too large")?;
        refuse_if(activations().filter(|caller| !caller.body.info.force_inline).count() > DEPTH_LIMIT, TOO_DEEP)?;
        let is_fresh = arguments.iter().any(|&argument| matches!(self.asm.graph[argument].op, Op::New(_)));
        let nodes = self.plan.nodes_before(self.context(), method).unwrap_or(nodes);
        self.earns_its_size(&body, frequency, nodes, is_fresh).then_some(body).ok_or(TOO_RARE)
    }

    pub(super) fn inline(&mut self, body: Rc<Body<'e>>, arguments: &[Value]) -> Vec<Outcome> {
        // Until its first side effect, the callee's guards resume before the call and need no frame of their own.
        self.state();
        if self.env.is_redefinable(body.method) {
            self.rely_on_validity();
        }
        self.count_call();
        let position = self.asm.position;
        self.asm.graph.scopes.push(Scope { method: body.method, caller: Some(position) });
        let scope = ScopeId(self.asm.graph.scopes.len() as u32 - 1);
        let mut caller = std::mem::replace(&mut self.top, Activation::new(body, scope));
        caller.suspended = None;
        self.callers.push(caller);
        self.enter(arguments);
        self.parse_blocks();
        let mut callee = std::mem::replace(&mut self.top, self.callers.pop().expect("the caller was pushed"));
        self.asm.position = position;
        callee.returns.iter_mut().for_each(|outcome| outcome.is_counted = true);
        callee.returns
    }
}
