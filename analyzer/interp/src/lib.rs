//! The reference interpreter. It runs any program, fused or not, and rounds as LLVM does.
//!
//! It trusts no analysis: where it runs a loop's iterations side by side, it has seen for itself that they are
//! independent. Each top-level node is compiled just before it runs, when every size in it is known.

mod array;
mod compile;
mod data;
mod extents;
mod host;
mod inputs;
mod lanes;
mod machine;
mod memory;
mod number;
mod operation;
mod params;
mod progress;
mod roles;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use fusescope_ir::source::Location;
use fusescope_ir::{BufferId, BufferKind, Node, ParameterKind, Program, walk};

pub use array::Array;
pub use array::type_text;
pub use inputs::parameter_type;
pub use inputs::{Argument, Inputs, choose_symbols};
pub use number::{decode_float, encode_float, signed, truncate};
pub use operation::evaluate;
pub use params::{Params, check_params, has_param, symbol_name, symbol_values};
pub use progress::Watcher;

use machine::Machine;
use memory::Memory;

/// What the caller of a function can see after it has run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outputs {
    /// By position in the signature: the final contents of each memref.
    pub arguments: Vec<Option<Array>>,
    pub results: Vec<Array>,
    /// The final contents of the mutable globals that it names, each by its name with the `@`.
    pub globals: BTreeMap<String, Array>,
}

/// Why a run could not start or finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct RunError {
    pub kind: RunErrorKind,
    /// Without the position.
    pub message: String,
    pub at: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunErrorKind {
    /// A `--param` value makes no sense.
    Param,
    /// An input array does not fit its argument, or a constant's data is missing.
    Input,
    Memory,
    Opaque,
    /// The program does something undefined: it leaves a buffer, divides by zero or overflows an index.
    Undefined,
    /// The watcher stopped it.
    Cancelled,
}

impl RunError {
    fn new(kind: RunErrorKind, at: Location, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), at }
    }
}

pub fn run(program: &Program, inputs: &Inputs) -> Result<Outputs, RunError> {
    run_watched(program, inputs, &mut |_| ControlFlow::Continue(()))
}

pub fn run_watched(program: &Program, inputs: &Inputs, watcher: Watcher) -> Result<Outputs, RunError> {
    inputs.check(program)?;
    let lifetimes = Lifetimes::of(program);
    host::require(lifetimes.peak_bytes(program, inputs), program.at)?;
    let mut machine = Machine::new(program, inputs, watcher);
    for (position, node) in program.body.iter().enumerate() {
        machine.progress.start_node()?;
        lifetimes.starting[position].iter().try_for_each(|buffer| machine.memory.create(*buffer, &machine.values))?;
        // A top-level buffer waits for its first use, since compilers often hoist every allocation.
        if !matches!(node, Node::Allocate(_)) {
            machine.run_outermost(node)?;
        }
        lifetimes.ending[position].iter().for_each(|buffer| machine.memory.free(*buffer));
    }
    let end = program.body.len();
    lifetimes.starting[end].iter().try_for_each(|buffer| machine.memory.create(*buffer, &machine.values))?;
    let results = program.results.iter().map(|result| machine.memory.copy(result, &machine.values));
    let results = results.collect::<Result<_, _>>()?;
    let arguments = program.parameters.iter().map(|parameter| match parameter.kind {
        ParameterKind::Buffer(buffer) if program.buffers[buffer].live_out => Some(machine.memory.take(buffer)),
        _ => None,
    });
    let arguments = arguments.collect();
    let globals = mutable_globals(program).map(|(buffer, name)| (name, machine.memory.take(buffer))).collect();
    Ok(Outputs { arguments, results, globals })
}

/// What [`Outputs::globals`] would hold if the program wrote nothing.
pub fn initial_globals(program: &Program, inputs: &Inputs) -> Result<BTreeMap<String, Array>, RunError> {
    let mut memory = Memory::new(program, inputs);
    mutable_globals(program)
        .map(|(buffer, name)| memory.create(buffer, &[]).map(|()| (name, memory.take(buffer))))
        .collect()
}

fn mutable_globals(program: &Program) -> impl Iterator<Item = (BufferId, String)> {
    let globals = program.buffers.iter().filter(|(_, it)| it.live_out && matches!(it.kind, BufferKind::Initialized(_)));
    globals.map(|(buffer, it)| (buffer, it.name.clone()))
}

/// The buffers that each top-level node is the first and the last to use. The return counts as one more node.
struct Lifetimes {
    /// Leaves out those that the node allocates inside itself.
    starting: Vec<Vec<BufferId>>,
    ending: Vec<Vec<BufferId>>,
}

impl Lifetimes {
    fn of(program: &Program) -> Self {
        let end = program.body.len();
        let mut starting = vec![Vec::new(); end + 1];
        let mut last_use = BTreeMap::new();
        let mut note = |buffer: BufferId, position: usize, is_allocation: bool| {
            if last_use.insert(buffer, position).is_none() && !is_allocation {
                starting[position].push(buffer);
            }
        };
        for (position, top) in program.body.iter().enumerate().filter(|(_, top)| !matches!(top, Node::Allocate(_))) {
            walk(std::slice::from_ref(top), &mut |node| match node {
                Node::Allocate(buffer) => note(*buffer, position, true),
                Node::Define(define) => note(define.from, position, false),
                Node::Statement(statement) => {
                    statement.accesses.iter().for_each(|access| note(access.buffer, position, false));
                }
                _ => {}
            });
        }
        let visible = program
            .buffers
            .iter()
            .filter(|(_, it)| it.live_out && matches!(it.kind, BufferKind::Argument(_) | BufferKind::Initialized(_)));
        let returned = program.results.iter().map(|result| result.buffer);
        visible.map(|(buffer, _)| buffer).chain(returned).for_each(|buffer| note(buffer, end, false));
        let mut ending = vec![Vec::new(); end + 1];
        last_use.into_iter().for_each(|(buffer, position)| ending[position].push(buffer));
        Self { starting, ending }
    }

    /// The most that the run holds at once, beside its inputs. Sizes that only the run can tell count as nothing.
    fn peak_bytes(&self, program: &Program, inputs: &Inputs) -> u128 {
        let symbols = inputs.symbols(program);
        let bytes = |buffer: BufferId| {
            let buffer = &program.buffers[buffer];
            let extents = buffer.shape.iter().map(|extent| extent.evaluate(&|var| symbols.get(&var).copied()));
            host::bytes(buffer.element, extents.map(|extent| extent.unwrap_or(0).max(0) as usize))
        };
        let (mut held, mut peak) = (0u128, 0);
        for (starting, ending) in self.starting.iter().zip(&self.ending) {
            held += starting.iter().copied().map(bytes).sum::<u128>();
            peak = peak.max(held);
            held = held.saturating_sub(ending.iter().copied().map(bytes).sum());
        }
        peak + program.results.iter().map(|result| bytes(result.buffer)).sum::<u128>()
    }
}
