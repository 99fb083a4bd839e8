//! The flame graph of a time profile.

use std::collections::HashMap;

use peaberry_formats::time::{Activity, Frame, Tier, TimeProfile};

use crate::report::{Flame, FlameBox};

/// Narrower boxes than the widest so many are left to their callers.
const MOST_BOXES: usize = 40_000;

#[derive(Default)]
struct Builder<'a> {
    flame: Flame,
    names: HashMap<&'a str, u32>,
    boxes: HashMap<(u32, u32), u32>,
}

impl<'a> Builder<'a> {
    /// Adds time to the box with that parent and name.
    fn add(&mut self, parent: u32, name: &'a str, kind: &'static str, ms: f64) -> u32 {
        let Flame { names, boxes } = &mut self.flame;
        let name = *self.names.entry(name).or_insert_with(|| (names.push(name.into()), names.len() as u32 - 1).1);
        let new = || (boxes.push(FlameBox(parent, name, Default::default())), boxes.len() as u32 - 1).1;
        let nth = *self.boxes.entry((parent, name)).or_insert_with(new);
        *boxes[nth as usize].2.entry(kind).or_default() += ms;
        nth
    }
}

fn kind(frame: &Frame) -> &'static str {
    match (frame.tier, frame.inlined) {
        (Tier::Optimised, false) => "optimised",
        (Tier::Optimised, true) => "optimised, inlined",
        (Tier::Quick, false) => "quick",
        (Tier::Quick, true) => "quick, inlined",
        (Tier::Interpreted, _) => "interpreted",
        (Tier::Native, _) => "native",
    }
}

/// The name and kind of the box that stands below the innermost frame.
fn own_box(activity: Activity) -> Option<(&'static str, &'static str)> {
    match activity {
        Activity::Bytecode | Activity::Linkage => None,
        Activity::Dispatch => Some(("[dispatch stub]", "VM")),
        Activity::Counting => Some(("[counting]", "VM")),
        Activity::Vm => Some(("[VM]", "VM")),
        Activity::Collector => Some(("[pause]", "collector")),
        Activity::Native => Some(("[C code]", "native")),
        Activity::Unknown => Some(("[unknown]", "all")),
    }
}

pub fn of(profile: &TimeProfile) -> Flame {
    let (mut builder, mut times, mut boxes) = (Builder::default(), vec![0.0; profile.nodes.len()], Vec::new());
    profile.leaves.iter().for_each(|leaf| leaf.node.into_iter().for_each(|node| times[node as usize] += leaf.ms));
    for (node, &(parent, _)) in profile.nodes.iter().enumerate().rev() {
        parent.into_iter().for_each(|parent| times[parent as usize] += times[node]);
    }
    let whole = profile.leaves.iter().map(|leaf| leaf.ms).sum::<f64>() + profile.compiler_ms + profile.collector_ms;
    let root = builder.add(0, "all", "all", whole);
    for (&(parent, frame), ms) in profile.nodes.iter().zip(times) {
        let (parent, frame) = (parent.map_or(root, |parent| boxes[parent as usize]), &profile.frames[frame as usize]);
        boxes.push(builder.add(parent, &profile.methods[frame.method as usize].name, kind(frame), ms));
    }
    for (leaf, (name, kind)) in profile.leaves.iter().filter_map(|leaf| Some((leaf, own_box(leaf.activity)?))) {
        builder.add(leaf.node.map_or(root, |node| boxes[node as usize]), name, kind, leaf.ms);
    }
    builder.add(root, "[compiler]", "compiler", profile.compiler_ms);
    builder.add(root, "[collector]", "collector", profile.collector_ms);
    let (Flame { names, boxes }, width) = (builder.flame, |it: &FlameBox| it.2.values().sum::<f64>());
    let mut widths = Vec::from_iter(boxes.iter().map(width));
    widths.sort_by(|a, b| b.total_cmp(a));
    let (least, mut kept, mut numbers) = (widths.get(MOST_BOXES).copied().unwrap_or(0.0), Vec::new(), Vec::new());
    for mut it in boxes {
        let parent = numbers.get(it.0 as usize).copied().unwrap_or(Some(root));
        let parent = parent.filter(|_| width(&it) > least || kept.is_empty());
        numbers.push(parent.map(|_| kept.len() as u32));
        it.2.values_mut().for_each(|ms| *ms = (*ms * 1e3).round() / 1e3);
        kept.extend(parent.map(|parent| FlameBox(parent, it.1, it.2)));
    }
    Flame { names, boxes: kept }
}
