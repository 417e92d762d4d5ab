//! Holds a plan to the program that it was made for.

use fusescope_analysis::compare;
use fusescope_interp::{self as interp, Inputs, Outputs};
use fusescope_ir::{Index, LoopMode, Node, Program, walk_mut};
use fusescope_lower::document::Document;
use fusescope_planner::{self as fusion, Plan, Settings};
use fusescope_poly::{DEFAULT_BUDGET, Unknown};
use fusescope_raise::{self as raise, Printed};

use crate::support::{read, sizes};

/// A program, with its inputs and outputs at each size.
pub struct Original {
    pub document: Document,
    pub runs: Vec<(Inputs, Outputs)>,
}

impl Original {
    pub fn new(text: &str) -> Self {
        let document = read(text);
        let program = &document.functions[0].program;
        let run = |params| {
            let inputs = Inputs::choose(program, &params, Vec::new(), 0).unwrap();
            let outputs = interp::run(program, &inputs).unwrap();
            (inputs, outputs)
        };
        Self { runs: sizes(program).into_iter().map(run).collect(), document }
    }

    pub fn program(&self) -> &Program {
        &self.document.functions[0].program
    }

    fn require_equal(&self, other: &Program) -> Result<(), String> {
        for (inputs, expected) in &self.runs {
            let outputs = interp::run(other, inputs).map_err(|error| error.to_string());
            let difference = outputs.map(|outputs| compare::outputs(self.program(), expected, &outputs));
            if let Some(fault) = difference.map_or_else(Some, |difference| Some(difference?.to_string())) {
                return Err(format!("{fault}, at the sizes {:?}", inputs.symbols(self.program()).values()));
            }
        }
        Ok(())
    }

    pub fn print(&self, plan: &Plan) -> Result<String, String> {
        let Printed { text, warnings, .. } =
            raise::print(&self.document, &Vec::from_iter(plan.changed.then_some((0, &plan.fused))), DEFAULT_BUDGET);
        warnings.first().map_or(Ok(text), |warning| Err(format!("printing: {}", warning.message)))
    }

    /// Plans, and holds the plan to the original: as it is, with its parallel loops run backwards, and as printed.
    pub fn fuse(&self, settings: &Settings) -> Result<Plan, String> {
        let plan = fusion::plan(self.program(), settings);
        let printed = self.print(&plan)?;
        let stage = |name: &'static str| {
            let (target, decisions, printed) = (settings.target, &settings.decisions, &printed);
            move |fault: String| format!("{target:?}, {name}: {fault}\n{decisions:?}\n{printed}")
        };
        self.require_equal(&plan.fused).map_err(stage("the plan"))?;
        self.require_equal(&with_parallel_loops_reversed(&plan.fused)).map_err(stage("parallel loops reversed"))?;
        let reread = Document::read(&printed, false);
        if let Some(complaint) = reread.diagnostics.first() {
            return Err(stage("reading the output")(complaint.message.clone()));
        }
        self.require_equal(&reread.functions[0].program).map_err(stage("the output"))?;
        // A proof that is too hard is no fault of the planner's.
        let fault = plan.warnings.iter().find(|warning| !warning.ends_with(&Unknown::Budget.to_string()));
        fault.map_or(Ok(()), |warning| Err(stage("the checker")(warning.clone())))?;
        Ok(plan)
    }
}

fn with_parallel_loops_reversed(program: &Program) -> Program {
    let mut reversed = program.clone();
    walk_mut(&mut reversed.body, &mut |node| {
        let Node::Loop(outer) = node else { return };
        if outer.mode != LoopMode::Parallel {
            return;
        }
        let (var, last) = (outer.var, &outer.lower + (outer.trip_count() - 1) * outer.step);
        let mirrored = last + &outer.lower - var;
        let change = |index: &Index| index.replace(var, &mirrored);
        walk_mut(&mut outer.body, &mut |inner| match inner {
            Node::Loop(inner) => (inner.lower, inner.upper) = (change(&inner.lower), change(&inner.upper)),
            Node::If(branch) => branch.condition = branch.condition.map_indices(&change),
            Node::Statement(statement) => statement.map_indices(&change),
            _ => {}
        });
    });
    reversed
}
