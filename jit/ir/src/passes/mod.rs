//! The passes, and the order in which they run.

mod copy;
mod dead;
mod escape;
mod finish;
mod locks;
mod select;
mod split_loops;
mod verify;

use std::io::Write;

use copy::{Plan, Simple};
use escape::boxes;

use crate::loops::Loops;
use crate::*;

/// Each round removes the objects that the last one's held.
const ESCAPE_ROUNDS: usize = 6;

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

    /// Runs a pass that leaves the graph to be simplified.
    fn simplified(
        &mut self,
        name: &str,
        pass: impl FnOnce(&mut Graph, &dyn Environment) -> bool,
    ) -> Result<bool, Refusal> {
        self.run(name, |graph, env| pass(graph, env) && copy::run(graph, env, Plan::default()))
    }

    fn remove_allocations(&mut self) -> Result<(), Refusal> {
        let mut is_settled = false;
        for round in 1..=ESCAPE_ROUNDS {
            let mut progress = escape::Progress::default();
            self.simplified("escape", |graph, env| {
                progress = escape::run(graph, env);
                progress.changed
            })?;
            // Only when no more will go, or objects would be copied on their way into one that is about to.
            if !progress.may_continue {
                let is_last = is_settled || round == ESCAPE_ROUNDS || !self.options.is_enabled("escape");
                if is_last || !self.run("partial-escape", escape::partial::run)? {
                    break;
                }
                is_settled = round > ESCAPE_ROUNDS / 2;
            }
        }
        Ok(())
    }

    fn remove_boxes(&mut self) -> Result<(), Refusal> {
        if !self.options.cautious {
            self.simplified("escape", boxes::guess_first_boxes)?;
        }
        self.simplified("escape", boxes::split_phis)?;
        self.simplified("escape", boxes::remove).map(drop)
    }

    fn optimise_loops(&mut self) -> Result<(), Refusal> {
        let is_on = |name| self.options.is_enabled(name);
        let guesses = !self.options.cautious;
        let invariants =
            Plan { hoist: is_on("hoist"), range_checks: is_on("range-checks"), guesses, ..Plan::default() };
        let main_loops = Plan { unroll: is_on("unroll"), vectorise: is_on("vectorise"), ..Plan::default() };
        self.copy("loops", invariants)?;
        if self.run("unswitch", |graph, _| split_loops::unswitch(graph))? {
            // Each copy loses a branch first, so that what it had held back is then seen to run always.
            self.copy("loops", Plan::default())?;
            self.copy("loops", invariants)?;
        }
        self.simplified("peel", |graph, _| split_loops::peel(graph))?;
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
    if !options.quick && boxes::has_boxes(&pipeline.graph) {
        pipeline.remove_boxes()?;
    }
    pipeline.run("select", |graph, _| select::run(graph))?;
    if has_loops {
        pipeline.optimise_loops()?;
    }
    // A debugger can stop a thread between two blocks, and let another have the lock.
    pipeline.run("locks", |graph, _| !options.is_debugged && locks::run(graph))?;
    finish::run(&mut pipeline.graph);
    pipeline.inspect("finishing")?;
    Ok(pipeline.graph)
}
