use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fusescope_analysis::api::fuse_shared;
use fusescope_analysis::session::is_session_path;
use fusescope_analyzer::report::Severity;
use fusescope_analyzer::{self as analyzer, Llvm};
use fusescope_words::printable;

use super::write_pieces;
use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Form};

const EXAMPLES: &str = "\
Examples:
  fusescope fuse blur.mlir -o fused.mlir
  fusescope fuse softmax.mlir --target gpu --forbid 0,1
  fusescope fuse model.mlir --form linalg --llvm 24 -o for_iree.mlir
  mlir-opt --canonicalize blur.mlir | fusescope fuse -";

/// Print the fused program as MLIR
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fuse {
    /// MLIR text, a .ron session, or - for standard input
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Whether to plan loops or kernels [default: what suits --machine, or a session's, or cpu]
    #[arg(long)]
    target: Option<Form>,
    /// What fused nests are written as; with `linalg`, a tensor program stays on tensors
    #[arg(long, default_value = "loops", value_parser = forms())]
    form: analyzer::Form,
    /// Whose spelling to print: 22 or 24 [default: the input's, or else text that both read]
    #[arg(long, value_name = "VERSION")]
    llvm: Option<Llvm>,
    #[command(flatten)]
    flags: Flags,
}

fn forms() -> impl TypedValueParser<Value = analyzer::Form> {
    PossibleValuesParser::new(["loops", "linalg"])
        .map(|name| if name == "linalg" { analyzer::Form::Linalg } else { analyzer::Form::Loops })
}

impl Fuse {
    pub fn execute(&self) -> Result {
        if self.output.as_deref().is_some_and(is_session_path) {
            return Err(Failure::Usage("`fuse` writes MLIR, and .ron names a session; see `analyze --save`".into()));
        }
        let mut input = self.flags.open(&self.file, self.target)?;
        (input.session.options.form, input.session.options.llvm) = (self.form, self.llvm);
        let (output, diagnostics) = fuse_shared(&input.source, input.options());
        input.check(&diagnostics)?;
        for note in diagnostics.iter().filter(|it| it.severity == Severity::Note) {
            let place = format!("{}:{}:{}", printable(&input.name), note.line, note.column);
            console::tell(&format!("{place}: {}", console::note(printable(&note.message))));
        }
        let pieces = output.as_ref().ok_or(Failure::Reported)?.pieces();
        match self.output.as_deref().filter(|path| path.as_os_str() != "-") {
            Some(path) => write_pieces(path, &pieces),
            None => pieces.into_iter().try_for_each(console::print),
        }
    }
}
