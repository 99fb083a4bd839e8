//! The flame graph of a time profile.

use std::collections::HashMap;

use peaberry_formats::time::{Activity, Tier, TimeProfile};

use crate::report::{Flame, FlameBox};

/// Narrower boxes than the widest so many are left to their callers.
const MOST_BOXES: usize = 40_000;

#[derive(Default)]
struct Builder<'a> {
    flame: Flame,
    names: HashMap<&'a str, u32>,
    boxes: HashMap<(u32, u32, &'static str), u32>,
}

impl<'a> Builder<'a> {
    fn child(&mut self, parent: u32, name: &'a str, kind: &'static str) -> u32 {
        let Flame { names, boxes } = &mut self.flame;
        let name = *self.names.entry(name).or_insert_with(|| (names.push(name.into()), names.len() as u32 - 1).1);
        let add = || (boxes.push(FlameBox(parent, name, kind, 0.0)), boxes.len() as u32 - 1).1;
        *self.boxes.entry((parent, name, kind)).or_insert_with(add)
    }
}

pub fn of(profile: &TimeProfile) -> Flame {
    let mut builder = Builder::default();
    let (root, mut boxes) = (builder.child(0, "all", "all"), Vec::new());
    for &(parent, frame) in &profile.nodes {
        let frame = &profile.frames[frame as usize];
        let kind = match (frame.tier, frame.inlined) {
            (Tier::Optimised, false) => "optimised",
            (Tier::Optimised, true) => "optimised, inlined",
            (Tier::Quick, false) => "quick",
            (Tier::Quick, true) => "quick, inlined",
            (Tier::Interpreted, _) => "interpreted",
            (Tier::Native, _) => "native",
        };
        let parent = parent.map_or(root, |parent| boxes[parent as usize]);
        boxes.push(builder.child(parent, &profile.methods[frame.method as usize].name, kind));
    }
    let own = |activity| match activity {
        Activity::Bytecode | Activity::Linkage => None,
        Activity::Dispatch => Some(("[dispatch stub]", "VM")),
        Activity::Counting => Some(("[counting]", "VM")),
        Activity::Vm => Some(("[VM]", "VM")),
        Activity::Collector => Some(("[pause]", "collector")),
        Activity::Native => Some(("[C code]", "native")),
        Activity::Unknown => Some(("[unknown]", "all")),
    };
    let sampled = profile
        .leaves
        .iter()
        .map(|leaf| (leaf.node.map_or(root, |it| boxes[it as usize]), own(leaf.activity), leaf.ms));
    let threads =
        [(("[compiler]", "compiler"), profile.compiler_ms), (("[collector]", "collector"), profile.collector_ms)];
    for (parent, own, ms) in sampled.chain(threads.map(|(own, ms)| (root, Some(own), ms))) {
        let nth = own.map_or(parent, |(name, kind)| builder.child(parent, name, kind));
        builder.flame.boxes[nth as usize].3 += ms;
    }
    let Flame { names, mut boxes } = builder.flame;
    for nth in (1..boxes.len()).rev() {
        let FlameBox(parent, .., ms) = boxes[nth];
        boxes[parent as usize].3 += ms;
    }
    let mut widths = Vec::from_iter(boxes.iter().map(|it| it.3));
    widths.sort_by(|a, b| b.total_cmp(a));
    let (least, mut kept, mut numbers) = (widths.get(MOST_BOXES).copied().unwrap_or(0.0), Vec::new(), Vec::new());
    for FlameBox(parent, name, kind, ms) in boxes {
        numbers.push(kept.len() as u32);
        if ms > least || kept.is_empty() {
            kept.push(FlameBox(numbers[parent as usize], name, kind, (ms * 1e3).round() / 1e3));
        }
    }
    Flame { names, boxes: kept }
}
