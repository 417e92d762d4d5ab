//! A few words for each nest.

use fusescope_analyzer::report;
use fusescope_ir::{self as ir, Node, Op, Program};
use fusescope_words as words;

const MOST_OPERATIONS: usize = 3;

pub struct Caption {
    /// Such as `matmul`, or the arithmetic of a nest that has no name of its own.
    pub name: String,
    /// Such as `37 × 51`.
    pub extent: String,
    /// Whether it is a named operation with a reduction, such as a convolution: the landmark of its group.
    pub is_landmark: bool,
    /// All that a search looks through, in lower case.
    pub words: String,
}

impl Caption {
    pub fn all(report: &report::Function, program: &Program) -> Vec<Self> {
        report.nests.iter().zip(program.nest_loops()).map(|(nest, head)| Self::new(nest, head)).collect()
    }

    fn new(nest: &report::Nest, head: &ir::Loop) -> Self {
        let own = nest.op.rsplit('.').next().unwrap_or_default();
        let is_named = !matches!(own, "for" | "parallel" | "forall" | "generic" | "map" | "reduce" | "elementwise");
        let name = if is_named { own.to_owned() } else { arithmetic(head) };
        let extents = nest.loops.iter().map(|it| match (it.lower.parse::<i128>(), it.upper.parse::<i128>()) {
            (Ok(lower), Ok(upper)) => ((upper - lower).max(0) as u128).div_ceil(it.step as u128).to_string(),
            (Ok(0), _) if it.step == 1 && !it.upper.contains(' ') => it.upper.clone(),
            _ => "?".to_owned(),
        });
        let buffers = words::joined(nest.reads.iter().chain(&nest.writes));
        Self {
            extent: extents.collect::<Vec<_>>().join("×"),
            is_landmark: is_named && nest.loops.iter().any(|it| it.kind == report::LoopKind::Reduction),
            words: format!("{name} {} {} {buffers}", nest.op, nest.label.as_deref().unwrap_or_default()).to_lowercase(),
            name,
        }
    }
}

fn arithmetic(head: &ir::Loop) -> String {
    let (mut names, mut loads) = (Vec::new(), false);
    ir::walk(&head.body, &mut |node| {
        let Node::Statement(statement) = node else { return };
        for instruction in statement.body.iter() {
            loads |= matches!(instruction.op, Op::Load(_));
            let name = match instruction.op {
                Op::Unary(op, _) => short(&format!("{op:?}")),
                Op::Binary(op, ..) => short(&format!("{op:?}")),
                Op::Select(..) => "select".to_owned(),
                Op::Fma(..) => "fma".to_owned(),
                _ => continue,
            };
            if !names.contains(&name) {
                names.push(name);
            }
        }
    });
    match names.len() {
        0 => if loads { "copy" } else { "fill" }.to_owned(),
        1..=MOST_OPERATIONS => words::joined(names),
        _ => words::joined(&names[..MOST_OPERATIONS]) + "…",
    }
}

/// `MaximumF` becomes `max`, and `DivSI` `div`.
fn short(operation: &str) -> String {
    let stem = operation.trim_end_matches(|c: char| c.is_ascii_uppercase());
    stem.trim_end_matches("imum").trim_end_matches("Num").to_lowercase()
}
