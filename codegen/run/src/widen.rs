//! A second reference: the same program with `f64` wherever it has a narrower float.

use fusescope_interp::{Argument, Array, Inputs, decode_float};
use fusescope_ir::{
    BufferKind, CastOp, Contents, Instruction, Op, ParameterKind, Program, ScalarType, for_each_statement_mut,
};

/// `None` if the program has no narrow float, or looks at the bits of a value.
pub fn widened(program: &Program, inputs: &Inputs) -> Option<(Program, Inputs)> {
    let (mut wide, mut has_narrow, mut has_bits) = (program.clone(), false, false);
    for_each_statement_mut(&mut wide.body, &mut |statement| {
        has_narrow |= statement.body.iter().any(|it| is_narrow(it.ty));
        has_bits |= statement.body.iter().any(|it| matches!(it.op, Op::Cast(CastOp::Bits, _)));
        statement.body = statement.body.iter().map(instruction).collect();
    });
    if !has_narrow || has_bits {
        return None;
    }
    for (id, _) in program.buffers.iter().filter(|(_, buffer)| is_narrow(buffer.element)) {
        let element = std::mem::replace(&mut wide.buffers[id].element, ScalarType::F64);
        if let BufferKind::Initialized(contents @ Contents::Encoded(_)) = &mut wide.buffers[id].kind {
            let narrow = contents.clone();
            *contents =
                Contents::new(move || Ok(array(&Array { element, shape: Vec::new(), bytes: narrow.decode()? }).bytes));
        }
    }
    let mut inputs = inputs.clone();
    for (parameter, argument) in wide.parameters.iter_mut().zip(&mut inputs.arguments) {
        match (parameter.kind, argument) {
            (ParameterKind::Scalar(ty), Argument::Scalar(value)) if is_narrow(ty) => {
                (parameter.kind, *value) = (ParameterKind::Scalar(ScalarType::F64), decode_float(ty, *value).to_bits())
            }
            (_, Argument::Array(narrow)) if is_narrow(narrow.element) => *narrow = array(narrow),
            _ => {}
        }
    }
    inputs.constants.values_mut().filter(|it| is_narrow(it.element)).for_each(|narrow| *narrow = array(narrow));
    Some((wide, inputs))
}

fn is_narrow(ty: ScalarType) -> bool {
    matches!(ty, ScalarType::F16 | ScalarType::BF16 | ScalarType::F32)
}

fn instruction(&Instruction { op, ty }: &Instruction) -> Instruction {
    match op {
        _ if !is_narrow(ty) => Instruction { op, ty },
        Op::Constant(bits) => Instruction { op: Op::Constant(decode_float(ty, bits).to_bits()), ty: ScalarType::F64 },
        _ => Instruction { op, ty: ScalarType::F64 },
    }
}

fn array(narrow: &Array) -> Array {
    Array::from_bits(ScalarType::F64, narrow.shape.clone(), (0..narrow.len()).map(|at| narrow.value(at).to_bits()))
}
