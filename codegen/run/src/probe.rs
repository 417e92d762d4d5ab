//! Small functions that tell what a device can do.

use fusescope_check::Verified;
use fusescope_emit::{Emitted, emit};
use fusescope_interp::{Argument, Array, Inputs};
use fusescope_ir::{BufferKind, LoopMode, Parameter, ParameterKind, Program, ScalarType, Value};
use fusescope_kernel::Error;
use fusescope_mapping::Target;
use fusescope_poly::{DEFAULT_BUDGET, Solver};
use fusescope_transform::Rewriter;
use fusescope_transform::write::{self, Writer};

/// What is stored for each element that is loaded.
pub type Map<'a> = &'a dyn Fn(&mut Writer, Value) -> Value;

/// The kernel that maps one array of floats to another, and its arguments.
pub fn pointwise(target: &Target, element: ScalarType, length: usize, map: Map) -> Result<(Emitted, Inputs), Error> {
    let mut rewriter = Rewriter::new(Program { name: "probe".to_owned(), ..Program::default() }, false);
    let at = rewriter.program.at;
    let [from, to] = [0, 1].map(|position| {
        let buffer = rewriter.temporary("array", element, vec![(length as i64).into()], at);
        let entry = &mut rewriter.program.buffers[buffer];
        (entry.kind, entry.live_out) = (BufferKind::Argument(position), true);
        rewriter.program.parameters.push(Parameter { name: "array".to_owned(), kind: ParameterKind::Buffer(buffer) });
        buffer
    });
    let axis = rewriter.axis("i", length as i64);
    let statement = write::statement(element, at, |it| {
        let loaded = it.load(from, &[axis.index()]);
        let value = map(it, loaded);
        it.store(to, &[axis.index()], value);
    });
    rewriter.program.body = vec![axis.around(vec![statement], LoopMode::Parallel, at)];
    let emitted = emit(&Verified::unchanged(&rewriter.program), target, None, &Solver::new(DEFAULT_BUDGET))?;
    let array = Argument::Array(Array { element, shape: vec![length], bytes: scattered(element, length) });
    Ok((emitted, Inputs { arguments: vec![array.clone(), array], ..Inputs::default() }))
}

/// Values between 0 and 1 in no order, since the speed of a library's function can hang on its branches.
fn scattered(element: ScalarType, length: usize) -> Vec<u8> {
    const PERIOD: u32 = 4099;
    let values = (0..PERIOD).map(|position| (f64::from(position * position % PERIOD) + 0.5) / f64::from(PERIOD));
    let period: Vec<u8> = match element {
        ScalarType::F64 => values.flat_map(f64::to_le_bytes).collect(),
        _ => values.flat_map(|value| (value as f32).to_le_bytes()).collect(),
    };
    let mut bytes = period.repeat(length.div_ceil(PERIOD as usize));
    bytes.truncate(length * element.bytes());
    bytes
}
