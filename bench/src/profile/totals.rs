//! What a time profile adds up to. Times are milliseconds.

use std::collections::{BTreeMap, HashMap};

use peaberry_formats::time::*;

/// The parts of a process's time, in the order in which they are shown.
pub const PARTS: [&str; 9] = [
    "optimised code",
    "quick code",
    "interpreter",
    "dispatch stubs",
    "VM",
    "native code",
    "collector",
    "compiler",
    "not sampled",
];

#[derive(Clone, Default)]
pub struct MethodTotal {
    /// In it, or in the VM or C code for it.
    pub own: f64,
    /// With its callees.
    pub total: f64,
    /// Its own time in optimised code, in quick code, in the interpreter and elsewhere.
    pub parts: [f64; 4],
    pub inlined: f64,
    pub is_compiled: bool,
    pub lines: BTreeMap<Option<u16>, f64>,
}

/// A call that compiled code really makes.
#[derive(Default)]
pub struct CallTotal {
    /// In choosing the target, making the call, and entering and leaving the callee.
    pub overhead: f64,
    pub callees: HashMap<u32, f64>,
}

pub struct Totals<'a> {
    pub parts: [f64; PARTS.len()],
    pub methods: Vec<MethodTotal>,
    /// By method, line and reason.
    pub calls: HashMap<(u32, Option<u16>, &'a str), CallTotal>,
}

fn part_of(activity: Activity, tier: Option<Tier>) -> usize {
    match (activity, tier) {
        (Activity::Bytecode | Activity::Linkage, Some(Tier::Optimised)) => 0,
        (Activity::Bytecode | Activity::Linkage, Some(Tier::Quick)) => 1,
        (Activity::Bytecode, Some(Tier::Interpreted)) => 2,
        (Activity::Dispatch, _) => 3,
        (Activity::Native, _) => 5,
        (Activity::Collector, _) => 6,
        (Activity::Unknown, _) => 8,
        _ => 4,
    }
}

impl<'a> Totals<'a> {
    pub fn of(profile: &'a TimeProfile) -> Self {
        let mut totals = Self {
            parts: Default::default(),
            methods: vec![MethodTotal::default(); profile.methods.len()],
            calls: HashMap::new(),
        };
        let frame_at = |node: u32| &profile.frames[profile.nodes[node as usize].1 as usize];
        let mut below = vec![0.0; profile.nodes.len()];
        for leaf in &profile.leaves {
            let part = part_of(leaf.activity, leaf.node.map(|node| frame_at(node).tier));
            totals.parts[part] += leaf.ms;
            // A pause is not the fault of the method that happened to fill the heap.
            let Some(node) = leaf.node.filter(|_| leaf.activity != Activity::Collector) else { continue };
            let (frame, caller) = (frame_at(node), profile.nodes[node as usize].0);
            let method = &mut totals.methods[frame.method as usize];
            below[node as usize] += leaf.ms;
            method.own += leaf.ms;
            method.parts[part.min(3)] += leaf.ms;
            method.inlined += if frame.inlined { leaf.ms } else { 0.0 };
            *method.lines.entry(frame.line).or_default() += leaf.ms;
            let calling = match leaf.activity {
                Activity::Linkage => caller,
                Activity::Bytecode | Activity::Dispatch => Some(node),
                _ => None,
            };
            calling.and_then(|node| totals.call(frame_at(node))).into_iter().for_each(|call| call.overhead += leaf.ms);
        }
        let mut children = vec![Vec::new(); profile.nodes.len()];
        let mut unvisited = Vec::new();
        for (node, &(parent, _)) in profile.nodes.iter().enumerate().rev() {
            let Some(parent) = parent else {
                unvisited.push((node, true));
                continue;
            };
            below[parent as usize] += below[node];
            children[parent as usize].push(node);
            let callee = frame_at(node as u32);
            if let Some(call) = totals.call(frame_at(parent)).filter(|_| !callee.inlined) {
                *call.callees.entry(callee.method).or_default() += below[node];
            }
        }
        // A recursive method's time counts once, at its outermost frame.
        let mut depths = vec![0u32; profile.methods.len()];
        while let Some((node, is_entered)) = unvisited.pop() {
            let frame = frame_at(node as u32);
            let (method, depth) = (&mut totals.methods[frame.method as usize], &mut depths[frame.method as usize]);
            if is_entered {
                method.total += if *depth == 0 { below[node] } else { 0.0 };
                method.is_compiled |= matches!(frame.tier, Tier::Quick | Tier::Optimised);
                unvisited.extend([(node, false)].into_iter().chain(children[node].iter().map(|&child| (child, true))));
            }
            *depth = if is_entered { *depth + 1 } else { *depth - 1 };
        }
        totals.parts[6] += profile.collector_ms;
        totals.parts[7] += profile.compiler_ms;
        totals.parts[8] += (profile.process_ms - totals.whole()).max(0.0);
        totals
    }

    fn call(&mut self, frame: &'a Frame) -> Option<&mut CallTotal> {
        Some(self.calls.entry((frame.method, frame.line, frame.not_inlined.as_deref()?)).or_default())
    }

    pub fn whole(&self) -> f64 {
        self.parts.iter().sum()
    }
}
