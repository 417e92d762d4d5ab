//! What `emit` and `run` share.

use std::ops::ControlFlow;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fusescope_analysis::Plans;
use fusescope_codegen::{Backend, Error, Tuning};
use fusescope_cost::Hardware;
use fusescope_mapping::Target;
use fusescope_run::Progress;

use crate::console;
use crate::failure::{Failure, Result};
use crate::input::Input;

#[derive(Args)]
pub struct KernelFlags {
    /// Round as the original does: no reordered, widened or rescaled sums, and no fused multiply-add
    #[arg(long)]
    pub exact: bool,
    /// The launch shape: `card`, `cpu`, or the winner that `run --tune` prints
    #[arg(long, value_name = "SHAPE")]
    pub shape: Option<Tuning>,
}

impl KernelFlags {
    /// Without a shape, kernels suit the machine, or else a card.
    pub fn target(&self, backend: Backend, input: &Input) -> Target {
        let shape = self.shape.or(input.options().machine.as_ref().map(|machine| Hardware::of(machine).shape));
        Target { exact: self.exact, ..Target::new(backend, shape.unwrap_or(Tuning::CARD)) }
    }
}

/// Those that can be launched.
pub fn backends() -> impl TypedValueParser<Value = Backend> {
    one_of(&Backend::ALL)
}

pub fn one_of(backends: &[Backend]) -> impl TypedValueParser<Value = Backend> + use<> {
    PossibleValuesParser::new(backends.iter().map(|backend| backend.name())).try_map(|name| name.parse::<Backend>())
}

/// Plans the kernels of at least one function.
pub fn plan(input: &Input, target: Target) -> Result<Plans> {
    let plans = Plans::of_kernels(&input.source, input.options(), target);
    input.check(&plans.diagnostics)?;
    if plans.functions.is_empty() {
        return Err(input.no_function());
    }
    Ok(plans)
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

/// Shows how far some work on a device has come.
pub fn with_progress<T>(work: impl FnOnce(&mut dyn FnMut(Progress) -> ControlFlow<()>) -> T) -> T {
    let bar = console::progress_bar(0, "starting");
    let outcome = work(&mut |progress| {
        bar.set_message(progress.stage);
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        ControlFlow::Continue(())
    });
    bar.finish_and_clear();
    outcome
}
