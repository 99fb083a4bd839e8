//! Whatever a program links and drops, the heap holds the graph that a model holds.

use std::collections::{BTreeMap, BTreeSet};

use peaberry_runtime::class::Reference;
use peaberry_runtime::collection::{Cause, Kind};
use peaberry_runtime::heap::Config;
use peaberry_runtime::root::{Global, Strength};
use peaberry_runtime::{Handle, Mutator, Obj};

use crate::machine::{CLASSES, Machine, field, run};

/// A node's `left` is its first edge. Its `right` is an array of the others.
struct Node {
    edges: Vec<Option<usize>>,
    hash: Option<i32>,
    weak: Global,
}

#[derive(Default)]
struct Model {
    nodes: Vec<Node>,
    roots: Vec<(usize, Global)>,
}

fn id(object: Obj) -> usize {
    field::<i32>("id").get(object) as usize
}

fn edges(object: Obj<'_>) -> Vec<Option<Obj<'_>>> {
    let rest = field::<Reference>("right").get(object).unwrap();
    [field::<Reference>("left").get(object)].into_iter().chain((0..rest.length()).map(|at| rest.element(at))).collect()
}

impl Model {
    fn add(&mut self, machine: &Machine, thread: &mut Mutator, more_edges: usize) {
        let node = machine.heap.allocate_instance(thread, CLASSES.node).unwrap();
        let rest = machine.heap.allocate_array(thread, CLASSES.objects, more_edges).unwrap();
        field::<i32>("id").set(node, self.nodes.len() as i32);
        field::<Reference>("right").set(node, Some(rest));
        let root = |strength| Global::new(strength, Some(node.obj(thread)));
        self.roots.push((self.nodes.len(), root(Strength::Strong)));
        self.nodes.push(Node { edges: vec![None; 1 + more_edges], hash: None, weak: root(Strength::Weak) });
    }

    /// Some way into the graph from a root, so that old objects are written to as well.
    fn pick<'s>(&self, thread: &Mutator<'s>, random: &mut fastrand::Rng) -> Handle<'s> {
        let mut object = self.roots[random.usize(..self.roots.len())].1.get(thread).unwrap();
        while let Some(next) = field::<Reference>("left").get(object).filter(|_| random.bool()) {
            object = next;
        }
        thread.handle(object)
    }

    fn link(&mut self, thread: &Mutator, random: &mut fastrand::Rng) {
        let (from, to) = (self.pick(thread, random).obj(thread), self.pick(thread, random).obj(thread));
        let (edges, to) = (&mut self.nodes[id(from)].edges, (random.u8(..4) != 0).then_some(to));
        let edge = if random.bool() { 0 } else { random.usize(..edges.len()) };
        edges[edge] = to.map(id);
        match edge {
            0 => field::<Reference>("left").set(from, to),
            _ => field::<Reference>("right").get(from).unwrap().set_element(edge - 1, to),
        }
    }

    /// Walks both graphs in step, and gives the nodes that can be reached.
    fn compare(&self, machine: &Machine, thread: &Mutator) -> BTreeSet<usize> {
        let mut pending: Vec<_> = self.roots.iter().map(|(node, root)| (*node, root.get(thread).unwrap())).collect();
        let mut seen = BTreeMap::new();
        while let Some((expected, object)) = pending.pop() {
            assert_eq!(id(object), expected);
            if let Some(earlier) = seen.insert(expected, object) {
                assert_eq!(earlier, object, "node {expected} has been copied twice");
                continue;
            }
            let (node, found) = (&self.nodes[expected], edges(object));
            assert_eq!(Vec::from_iter(found.iter().map(|edge| edge.map(id))), node.edges);
            assert_eq!(node.weak.get(thread), Some(object));
            assert!(node.hash.is_none_or(|hash| hash == machine.monitors.identity_hash(thread, object)));
            pending.extend(found.into_iter().flatten().map(|next| (id(next), next)));
        }
        seen.into_keys().collect()
    }

    fn step(&mut self, machine: &Machine, thread: &mut Mutator, random: &mut fastrand::Rng) {
        match random.u8(..100) {
            _ if self.roots.is_empty() => self.add(machine, thread, 0),
            // This one is too large for the nursery.
            0 => self.add(machine, thread, 20_000),
            1..25 => self.add(machine, thread, random.usize(..200)),
            25..60 => self.link(thread, random),
            60..83 => drop(self.roots.swap_remove(random.usize(..self.roots.len()))),
            83..88 => {
                let object = self.pick(thread, random).obj(thread);
                self.nodes[id(object)].hash.get_or_insert(machine.monitors.identity_hash(thread, object));
            }
            88..90 => _ = machine.heap.advance_cycle(thread),
            90..91 => machine.heap.begin_cycle(thread, Cause::Requested),
            91..96 => _ = machine.heap.allocate_array(thread, CLASSES.ints, random.usize(..20_000)).unwrap(),
            96..99 => {
                machine.heap.collect(thread, Cause::Eden);
                self.compare(machine, thread);
            }
            _ if random.bool() => self.collect_fully(machine, thread),
            _ => self.collect_concurrently(machine, thread),
        }
    }

    /// Nothing else survives a full collection.
    fn collect_fully(&self, machine: &Machine, thread: &mut Mutator) {
        let survivors = machine.heap.inspect(thread, |_, objects| objects.iter().count());
        let reachable = self.compare(machine, thread);
        assert_eq!(survivors, 2 * reachable.len());
        self.compare_weak_roots(thread, reachable);
    }

    /// Nor a cycle during which nothing changes.
    fn collect_concurrently(&self, machine: &Machine, thread: &mut Mutator) {
        machine.heap.collect_concurrently(thread, Cause::Requested);
        machine.heap.collect_concurrently(thread, Cause::Requested);
        self.compare_weak_roots(thread, self.compare(machine, thread));
    }

    fn compare_weak_roots(&self, thread: &Mutator, reachable: BTreeSet<usize>) {
        let kept = (0..).zip(&self.nodes).filter(|(_, node)| node.weak.get(thread).is_some());
        assert_eq!(BTreeSet::from_iter(kept.map(|(id, _)| id)), reachable);
    }
}

fn check_against_model(seeds: std::ops::Range<u64>, config: Config) {
    for seed in seeds {
        let (machine, mut random) = (Machine::with(config.clone()), fastrand::Rng::with_seed(seed));
        run(machine.thread(), |thread| {
            let mut model = Model::default();
            (0..1500).for_each(|_| thread.scope(|thread| model.step(&machine, thread, &mut random)));
            model.collect_fully(&machine, thread);
        });
        let counts = [Kind::Young, Kind::Remark, Kind::Full].map(|kind| machine.heap.statistics().of(kind).count);
        assert!(counts[0] > 20 && counts[1] > 5 && counts[2] > 1, "seed {seed}: {counts:?}");
    }
}

#[test]
fn the_heap_keeps_exactly_what_can_be_reached() {
    check_against_model(0..4, Config::default());
}

#[test]
fn so_it_does_while_it_marks_and_evacuates_all_the_time() {
    check_against_model(4..6, Config { is_continuous: true, ..Config::default() });
    check_against_model(6..8, Config { is_continuous: true, workers: 4, concurrent_workers: 2, ..Config::default() });
}

#[test]
fn so_it_does_with_large_arrays_in_the_old_generation() {
    check_against_model(8..10, Config { is_continuous: true, spares_addresses: true, ..Config::default() });
}

/// Moves the only reference to an object from where marking has not been to where it has.
fn hide_from_marking(uses_barrier: bool) {
    let machine = Machine::new();
    run(machine.thread(), |thread| {
        let (left, heap) = (field::<Reference>("left"), &machine.heap);
        let head = heap.allocate_instance(thread, CLASSES.node).unwrap();
        for _ in 0..30_000 {
            thread.scope(|thread| {
                let node = heap.allocate_instance(thread, CLASSES.node).unwrap();
                left.set(node, left.get(head.obj(thread)).map(|next| thread.handle(next)));
                left.set(head, Some(node));
            });
        }
        heap.begin_cycle(thread, Cause::Requested);
        heap.advance_cycle(thread);
        let holder = std::iter::successors(Some(head.obj(thread)), |&node| left.get(node)).nth(25_000).unwrap();
        let (hidden, right) = (left.get(holder), CLASSES.node.field_named("right").unwrap().offset());
        // SAFETY: that is a field of the class. Without the barrier, the heap's check ends the test.
        unsafe {
            match uses_barrier {
                true => head.obj(thread).write_ref(right, hidden),
                false => head
                    .obj(thread)
                    .write(right, holder.read::<u32>(CLASSES.node.field_named("left").unwrap().offset())),
            }
        }
        left.set(holder, None::<Obj>);
        while heap.advance_cycle(thread) {}
        let hidden = field::<Reference>("right").get(head.obj(thread));
        assert_eq!(std::iter::successors(hidden, |&node| left.get(node)).count(), 5_000);
    });
}

#[test]
fn the_barrier_shows_marking_what_has_moved() {
    hide_from_marking(true);
}

#[test]
#[should_panic(expected = "marking has missed a Node that a Node holds")]
fn a_missing_barrier_is_caught() {
    hide_from_marking(false);
}

#[test]
fn large_arrays_stay_in_place_come_zeroed_and_die_young() {
    let (machine, mut random) = (Machine::new(), fastrand::Rng::with_seed(1));
    run(machine.thread(), |thread| {
        let kept = machine.heap.allocate_array(thread, CLASSES.ints, 1 << 18).unwrap();
        let address = kept.obj(thread).address();
        for _ in 0..300 {
            thread.scope(|thread| {
                let array = machine.heap.allocate_array(thread, CLASSES.ints, random.usize(20_000..400_000)).unwrap();
                assert!(array.obj(thread).elements::<i32>().iter().step_by(97).all(|element| element.replace(-1) == 0));
            });
        }
        assert_eq!(machine.heap.statistics().of(Kind::Full).count, 0);
        machine.heap.collect(thread, Cause::Requested);
        assert_eq!(kept.obj(thread).address(), address);
    });
}

#[test]
fn a_full_heap_refuses_and_then_recovers() {
    let machine = Machine::new();
    run(machine.thread(), |thread| {
        let megabytes = |thread: &mut Mutator| {
            std::iter::from_fn(|| machine.heap.allocate_array(thread, CLASSES.ints, 1 << 18).map(drop)).count()
        };
        let [first, second] = [(); 2].map(|()| thread.scope(megabytes));
        assert!((60..64).contains(&first) && second == first, "{first} MB, then {second} MB");
    });
}

#[test]
#[should_panic(expected = "a field of Node was looked for in a java.lang.Object")]
fn a_field_is_not_read_from_an_object_that_lacks_it() {
    let machine = Machine::new();
    run(machine.thread(), |thread| {
        field::<i32>("id").get(machine.heap.allocate_instance(thread, CLASSES.object).unwrap())
    });
}
