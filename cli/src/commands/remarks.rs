use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fusescope_lower::document::Function;
use fusescope_remarks::{Kind, remarks};
use fusescope_words::printable;

use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, SelectionFlags, SolverFlags};

const EXAMPLES: &str = "\
Examples:
  fusescope remarks dependences blur.mlir
  fusescope remarks slices blur.mlir --func blur";

/// Print one analysis in the wording of MLIR's own test passes
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Remarks {
    /// The analysis
    #[arg(value_parser = kinds())]
    kind: Kind,
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    selection: SelectionFlags,
    #[command(flatten)]
    solver: SolverFlags,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let named = |name: String| Kind::ALL.into_iter().find(|kind| kind.name() == name).expect("a possible value");
    PossibleValuesParser::new(Kind::ALL.map(Kind::name)).map(named)
}

impl Remarks {
    /// A chunk with errors does not hide the remarks of the others.
    pub fn execute(self) -> Result {
        let input =
            Flags { selection: self.selection, solver: self.solver, ..Flags::default() }.open(&self.file, None)?;
        let (document, options) = (input.document(), input.options());
        let lines = |function: &Function| {
            let at = function.program.at;
            let text = &document.text()[at.span.range()];
            at.line..=at.line + text.matches('\n').count().max(text.matches('\r').count()) as u32
        };
        let name = printable(&input.name);
        let mut found = remarks(self.kind, &document, options.budget);
        if input.is_narrowed() {
            let picked: Vec<_> = input.picked(&document)?.into_iter().map(lines).collect();
            found.retain(|remark| picked.iter().any(|lines| lines.contains(&remark.line)));
        }
        console::print(&found.iter().map(|remark| format!("{name}:{remark}\n")).collect::<String>())?;
        Failure::reported_if(document.has_errors())
    }
}
