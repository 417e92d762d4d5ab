//! A second reference: the same program with `f64` wherever it has `f32`.

use fusescope_interp::{Argument, Array, Inputs};
use fusescope_ir::{
    BufferId, BufferKind, CastOp, Contents, Instruction, Node, Op, ParameterKind, Program, ScalarType, walk_mut,
};

/// `None` if the program has no `f32`, or looks at the bits of a value.
pub fn widened(program: &Program, inputs: &Inputs) -> Option<(Program, Inputs)> {
    let (mut wide, mut has_singles, mut has_bits) = (program.clone(), false, false);
    walk_mut(&mut wide.body, &mut |node| {
        let Node::Statement(statement) = node else { return };
        has_singles |= statement.body.iter().any(|it| it.ty == ScalarType::F32);
        has_bits |= statement.body.iter().any(|it| matches!(it.op, Op::Cast(CastOp::Bits, _)));
        statement.body = statement.body.iter().map(instruction).collect();
    });
    if !has_singles || has_bits {
        return None;
    }
    let singles = program.buffers.iter().filter(|(_, buffer)| buffer.element == ScalarType::F32);
    singles.for_each(|(id, _)| buffer(&mut wide, id));
    let mut inputs = inputs.clone();
    for (parameter, argument) in wide.parameters.iter_mut().zip(&mut inputs.arguments) {
        match (&mut parameter.kind, argument) {
            (ParameterKind::Scalar(ty @ ScalarType::F32), Argument::Scalar(value)) => {
                (*ty, *value) = (ScalarType::F64, bits(*value))
            }
            (_, Argument::Array(Array { element: element @ ScalarType::F32, bytes, .. })) => {
                (*element, *bytes) = (ScalarType::F64, elements(bytes));
            }
            _ => {}
        }
    }
    Some((wide, inputs))
}

fn buffer(program: &mut Program, id: BufferId) {
    let buffer = &mut program.buffers[id];
    buffer.element = ScalarType::F64;
    if let BufferKind::Initialized(contents) = &mut buffer.kind {
        let narrow = contents.clone();
        *contents = Contents::new(move || Ok(elements(&narrow.decode()?)));
    }
}

fn instruction(instruction: &Instruction) -> Instruction {
    match *instruction {
        Instruction { op: Op::Constant(value), ty: ScalarType::F32 } => {
            Instruction { op: Op::Constant(bits(value)), ty: ScalarType::F64 }
        }
        Instruction { op, ty: ScalarType::F32 } => Instruction { op, ty: ScalarType::F64 },
        other => other,
    }
}

fn bits(single: u64) -> u64 {
    f64::from(f32::from_bits(single as u32)).to_bits()
}

fn elements(singles: &[u8]) -> Vec<u8> {
    singles.as_chunks().0.iter().flat_map(|single| f64::from(f32::from_le_bytes(*single)).to_le_bytes()).collect()
}
