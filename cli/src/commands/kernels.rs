//! What `emit` and `run` share.

use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fusescope_analysis::Plans;
use fusescope_codegen::{Backend, Error, Tuning};

use crate::console;
use crate::failure::{Failure, Result};
use crate::input::{Flags, Input, Machine};

#[derive(Args)]
pub struct KernelFlags {
    /// Keep the order of reductions, and turn off fused multiply-add
    #[arg(long)]
    pub exact: bool,
    /// The launch shape: `card`, `cpu`, or the winner that `run --tune` prints
    #[arg(long, value_name = "SHAPE")]
    pub shape: Option<Tuning>,
}

pub fn backends() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::ALL.map(Backend::name)).try_map(|name| name.parse::<Backend>())
}

/// Opens a file and plans at least one function for a GPU.
pub fn plan(flags: &Flags, file: &Path) -> Result<(Input, Plans)> {
    let input = flags.open(file, Some(Machine::Gpu))?;
    let plans = Plans::new(input.text(), input.options());
    input.check(&plans.diagnostics)?;
    if plans.functions.is_empty() {
        return Err(input.no_function());
    }
    Ok((input, plans))
}

/// Tells why one function has no kernels. Fails if the others would fare no better.
pub fn tell_refusal(input: &Input, title: &str, error: Error) -> Result {
    match error {
        Error::NoDevice(advice) => return Err(Failure::Unavailable(advice)),
        Error::Refused { message, at } => input.tell_error(at.line, at.column, &message),
        other => console::tell(&console::error(format!("{title}: {other}"))),
    }
    Ok(())
}
