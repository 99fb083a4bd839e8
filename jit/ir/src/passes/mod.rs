//! The passes, and the order in which they run.

mod copy;
mod dead;
mod escape;
mod finish;
mod locks;
mod select;
mod verify;

use std::io::Write;

use copy::{Plan, Simple};

use crate::loops::Loops;
use crate::*;

/// Each round removes the objects that the last one's held.
const ESCAPE_ROUNDS: usize = 4;

struct Pipeline<'a> {
    graph: Graph,
    env: &'a dyn Environment,
    options: &'a Options,
}

impl Pipeline<'_> {
    /// Runs a pass unless it is switched off. A pass says whether it changed anything.
    fn run(&mut self, name: &str, pass: impl FnOnce(&mut Graph, &dyn Environment) -> bool) -> Result<bool, Refusal> {
        let changed = self.options.is_enabled(name) && pass(&mut self.graph, self.env);
        if changed {
            self.inspect(name)?;
        }
        Ok(changed)
    }

    fn inspect(&self, name: &str) -> Result<(), Refusal> {
        if self.options.dump {
            let _ = writeln!(std::io::stderr(), "after {name}:\n{:#}", Listing::new(&self.graph, self.env));
        }
        if self.options.verify {
            verify::verify(&self.graph)
                .map_err(|fault| Refusal(format!("the graph is broken after {name}: {fault}")))?;
        }
        Ok(())
    }

    fn copy(&mut self, name: &str, plan: Plan) -> Result<bool, Refusal> {
        self.run(name, |graph, env| copy::run(graph, env, plan))
    }

    fn remove_allocations(&mut self) -> Result<(), Refusal> {
        for _ in 0..ESCAPE_ROUNDS {
            let mut progress = escape::Progress::default();
            self.run("escape", |graph, env| {
                progress = escape::run(graph, env);
                progress.changed && copy::run(graph, env, Plan::default())
            })?;
            if !progress.may_continue {
                break;
            }
        }
        Ok(())
    }

    fn optimise_loops(&mut self) -> Result<(), Refusal> {
        let is_on = |name| self.options.is_enabled(name);
        let guesses = !self.options.cautious;
        let invariants =
            Plan { hoist: is_on("hoist"), range_checks: is_on("range-checks"), guesses, ..Plan::default() };
        let main_loops = Plan { unroll: is_on("unroll"), vectorise: is_on("vectorise"), ..Plan::default() };
        self.copy("loops", invariants)?;
        let has_simple = |loops: Loops| loops.all.iter().any(|inner| Simple::find(&self.graph, inner).is_some());
        if (main_loops.unroll || main_loops.vectorise) && Loops::find(&self.graph).is_some_and(has_simple) {
            self.copy("loops", main_loops)?;
        }
        Ok(())
    }
}

pub(crate) fn optimise(mut graph: Graph, env: &dyn Environment, options: &Options) -> Result<Graph, Refusal> {
    graph.reorder();
    dead::remove_redundant_phis(&mut graph);
    dead::remove_unused(&mut graph);
    let mut pipeline = Pipeline { graph, env, options };
    pipeline.inspect("parsing")?;
    // The parser has done all that a copy would, except in loops, which it enters knowing nothing of their bodies.
    let has_loops = !options.quick && Loops::find(&pipeline.graph).is_some_and(|loops| !loops.all.is_empty());
    if !options.quick && escape::has_allocations(&pipeline.graph) {
        if has_loops {
            pipeline.copy("escape", Plan::default())?;
        }
        pipeline.remove_allocations()?;
    }
    pipeline.run("select", |graph, _| select::run(graph))?;
    if has_loops {
        pipeline.optimise_loops()?;
    }
    pipeline.run("locks", |graph, _| locks::run(graph))?;
    finish::run(&mut pipeline.graph);
    pipeline.inspect("finishing")?;
    Ok(pipeline.graph)
}
