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
    /// The results differ, and this is why the module as it was has no right one.
    Excused(&'static str),
    Fault(String),
}

/// The module as it was, run after these passes. `None` if they fail on it.
fn run_after(trial: &Trial, passes: &[&str]) -> Option<Result<Outputs, String>> {
    let text = llvm::transformed(&[trial.before], passes)?.pop()?.ok()?;
    llvm::execute(&[(&text, &trial.subject.like)])?.pop()
}

/// A difference is a fault, unless LLVM itself shows that these `outputs` of the module as it was mean nothing. It
/// tiles some maps into accesses that are out of bounds, and folds some affine bounds wrongly.
fn blame(trial: &Trial, outputs: &Outputs, difference: String) -> Verdict {
    // The verification pass crashes on a `subview`.
    let verified = run_after(trial, &["--expand-strided-metadata", "--generate-runtime-verification"]);
    let unfolded = run_after(trial, &["--lower-affine"]).and_then(Result::ok);
    if verified.and_then(Result::err).is_some_and(|error| error.contains(llvm::CRASH)) {
        Verdict::Excused("MLIR's runtime verification stops it")
    } else if unfolded.is_some_and(|again| compare::outputs(&trial.subject.program, outputs, &again).is_some()) {
        Verdict::Excused("LLVM gives it two results")
    } else {
        Verdict::Fault(difference)
    }
}

/// `None` if LLVM is not installed.
pub fn judge(trials: &[Trial]) -> Option<Vec<Verdict>> {
    let modules = trials.iter().flat_map(|it| [it.before, &it.after].map(|text| (text, &it.subject.like)));
    let outputs = llvm::execute(&modules.collect::<Vec<_>>())?;
    let verdict = |(trial, outputs): (&Trial, &[Result<Outputs, String>])| {
        Some(match (&outputs[0], &outputs[1]) {
            (Ok(before), Ok(after)) => match compare::outputs(&trial.subject.program, before, after) {
                None => Verdict::Same,
                Some(difference) => blame(trial, before, difference.to_string()),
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

#[test]
fn a_difference_is_excused_only_in_a_module_that_is_undefined() {
    let text = "func.func @f(%a: memref<8xf32>, %b: memref<8xf32>, %n: index) {
      %half = memref.subview %a[0] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1]>>
      %v = memref.load %half[%n] : memref<4xf32, strided<[1]>>
      %w = arith.addf %v, %v : f32
      memref.store %w, %b[%n] : memref<8xf32>
      return
    }";
    let verdict = |n: i64, mutant: &str| {
        let (subject, before) = Subject::new(text, "f", |_| crate::support::params(&[("n", n)]));
        judge(&[Trial { subject: &subject, before: &before, after: before.replace("addf", mutant) }])?.pop()
    };
    let Some(inside) = verdict(3, "subf") else { return };
    assert!(matches!(inside, Verdict::Fault(_)), "{inside:?}");
    assert!(matches!(verdict(3, "addi"), Some(Verdict::Fault(_))));
    assert!(matches!(verdict(4, "subf"), Some(Verdict::Excused(_))));
}
