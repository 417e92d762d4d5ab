//! LLVM compiles a module and what fusescope prints for it, and both must write the same bytes.

use fusescope_analysis::compare;
use fusescope_interp::{Inputs, Outputs, Params};
use fusescope_ir::Program;

use crate::llvm;
use crate::support::read;

/// A function to call, whatever passes have made of it since.
pub struct Subject {
    program: Program,
    like: Outputs,
}

impl Subject {
    /// Also gives the text with a caller of that function. Passes that change signatures then change the call too.
    pub fn new(text: &str, name: &str, params: impl Fn(&Program) -> Params) -> (Self, String) {
        let document = read(text);
        let program = document.functions.iter().map(|it| &it.program).find(|it| it.name == name).unwrap().clone();
        let inputs = Inputs::choose(&program, &params(&program), Vec::new(), 0).unwrap();
        let like = llvm::blank_outputs(&program, &inputs);
        let text = text.to_owned() + &llvm::caller(&document.tree, &program, &inputs, &like);
        (Self { program, like }, text)
    }
}

pub struct Trial<'a> {
    pub subject: &'a Subject,
    pub before: &'a str,
    pub after: String,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Same,
    /// Why LLVM cannot run the module as it was. What fusescope printed is at least valid.
    Unjudged(String),
    Fault(String),
}

/// Whether the module as it was gives other results if no pass gets to fold its affine operations.
fn is_misfolded(trial: &Trial, outputs: &Outputs) -> Option<bool> {
    let Ok(unfolded) = llvm::transformed(&[trial.before], &["--lower-affine"])?.remove(0) else { return Some(false) };
    let again = llvm::execute(&[(&unfolded, &trial.subject.like)])?.remove(0);
    Some(again.is_ok_and(|again| compare::outputs(&trial.subject.program, outputs, &again).is_some()))
}

/// `None` if LLVM is not installed.
pub fn judge(trials: &[Trial]) -> Option<Vec<Verdict>> {
    let modules = trials.iter().flat_map(|it| [it.before, &it.after].map(|text| (text, &it.subject.like)));
    let outputs = llvm::execute(&modules.collect::<Vec<_>>())?;
    let verdict = |(trial, outputs): (&Trial, &[Result<Outputs, String>])| {
        Some(match (&outputs[0], &outputs[1]) {
            (Ok(before), Ok(after)) => match compare::outputs(&trial.subject.program, before, after) {
                None => Verdict::Same,
                Some(_) if is_misfolded(trial, before)? => Verdict::Unjudged("LLVM gives it two results".to_owned()),
                Some(difference) => Verdict::Fault(difference.to_string()),
            },
            (Ok(_), Err(error)) => Verdict::Fault(error.clone()),
            (Err(why), _) => match llvm::transformed(&[&trial.after], &[])?.remove(0) {
                Ok(_) => Verdict::Unjudged(why.clone()),
                Err(error) => Verdict::Fault(error),
            },
        })
    };
    trials.iter().zip(outputs.chunks(2)).map(verdict).collect()
}
