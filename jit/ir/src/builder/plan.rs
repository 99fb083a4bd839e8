//! Plans inlining before parsing, best call first, from the profile alone.
//!
//! The parser meets calls in the order of the code, so by itself it would let an early, lukewarm call raise the price
//! for a later, hot one. The plan says at what size of the graph each call's turn comes. The parser still decides, since
//! only it sees constants, new objects and the calls that follow from them.

use std::collections::BinaryHeap;
use std::rc::Rc;

use peaberry_classfile::Instruction;
use rustc_hash::FxHashMap;

use super::inlining::{DEPTH_LIMIT, NODE_LIMIT};
use super::{Body, Builder};
use crate::*;

/// What an instruction that has run comes to, on average.
const NODES_PER_INSTRUCTION: f32 = 0.8;
/// Rarer calls only ever inline what is too small to plan for.
const LEAST_HEAT: f32 = 0.02;

#[derive(Default)]
pub(super) struct Plan(FxHashMap<(Context, MethodId), usize>);

impl Plan {
    pub fn nodes_before(&self, call: Context, target: MethodId) -> Option<usize> {
        self.0.get(&(call, target)).copied()
    }
}

struct Candidate<'e> {
    call: Context,
    body: Rc<Body<'e>>,
    frequency: f32,
    depth: usize,
}

impl<'e> Builder<'e> {
    pub(super) fn plan_inlining(&mut self) {
        if !self.options.is_enabled("plan") || !self.options.is_enabled("inline") {
            return;
        }
        let root = Candidate { call: Context::default(), body: self.top.body.clone(), frequency: 1.0, depth: 0 };
        // The bits of a positive float are in its order.
        let (mut candidates, mut best, mut size) = (vec![root], BinaryHeap::from([(0, 0)]), 0);
        while let Some((_, next)) = best.pop() {
            let Candidate { call, ref body, frequency, depth } = candidates[next];
            let nodes = (size as f32 * NODES_PER_INSTRUCTION) as usize;
            if depth > 0 {
                self.plan.0.insert((call, body.method), nodes);
                if nodes >= NODE_LIMIT || depth > DEPTH_LIMIT || !self.earns_its_size(body, frequency, nodes, false) {
                    continue;
                }
            }
            size += body.flow.size;
            for callee in self.callees(&candidates[next]) {
                best.push(((callee.frequency / callee.body.flow.size as f32).to_bits(), candidates.len()));
                candidates.push(callee);
            }
        }
    }

    fn callees(&mut self, caller: &Candidate<'e>) -> Vec<Candidate<'e>> {
        let (flow, least, mut found) = (&caller.body.flow, LEAST_HEAT * self.hot_frequency(), Vec::new());
        for block in flow.blocks.iter().filter(|block| block.frequency * caller.frequency >= least) {
            for &(bci, instruction) in &flow.code[block.code.clone()] {
                let Instruction::Invoke(_, index) = instruction else { continue };
                let site = Site { method: caller.body.method, bci: bci.into() };
                let call = self.env.within(caller.call, site);
                for (target, share) in self.likely_targets(site, index, call) {
                    let info = self.env.method(target);
                    // What is forced mostly melts away, and recursion is left to the parser.
                    if !info.dont_inline && !info.force_inline && target != site.method && !self.is_intrinsic(target) {
                        let (frequency, depth) = (block.frequency * caller.frequency * share, caller.depth + 1);
                        found.extend(self.body_of(target).map(|body| Candidate { call, body, frequency, depth }));
                    }
                }
            }
        }
        found
    }

    /// Each with its share of the calls.
    fn likely_targets(&self, site: Site, index: u16, call: Context) -> Vec<(MethodId, f32)> {
        let resolved = match self.env.linkage(site, index) {
            Some(Linkage::Direct(method) | Linkage::Checked { method, .. }) => return vec![(method, 1.0)],
            Some(Linkage::Virtual(resolved) | Linkage::Interface { resolved, .. }) => resolved,
            _ => return Vec::new(),
        };
        let profile = self.env.probed(call).map_or_else(|| self.env.type_profile(site), |probed| probed.receivers);
        let total = profile.classes.iter().map(|seen| seen.1 as f32).sum::<f32>() + profile.others as f32;
        let holder = self.env.method(resolved).holder;
        let fitting = profile.classes.iter().filter(|seen| self.env.is_subtype(seen.0, holder));
        fitting
            .filter_map(|&(class, count)| Some((self.env.select(class, resolved)?, count as f32 / total.max(1.0))))
            .collect()
    }
}
