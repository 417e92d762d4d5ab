//! Writes iterations out, one after another.

use fusescope_ir::{Branch, Condition, Index, LoopMode, Node, Program, VarId, replace};

use crate::copy::renew;
use crate::{Band, Rewriter};

/// A block without its loops, which must all count to constants.
pub fn fully(program: &mut Program, block: Vec<Node>) -> Vec<Node> {
    let mut flat = Vec::new();
    for node in block {
        let Node::Loop(inner) = node else {
            flat.push(node);
            continue;
        };
        let body = fully(program, inner.body);
        for value in 0..inner.upper.constant_term() {
            flat.extend(iteration(program, &body, inner.var, &value.into()));
        }
    }
    flat
}

/// Unroll and jam: each point takes `rows` neighbours along the axis at `position`.
pub fn and_jam(rewriter: &mut Rewriter, band: &mut Band, position: usize, rows: i64) {
    let whole = band.axes[position].clone();
    let name = rewriter.name(whole.var).to_owned();
    let strips = rewriter.axis(format!("{name}_strip"), whole.count.ceil_div(rows));
    let first = strips.index() * rows;
    let then =
        (0..rows).flat_map(|row| iteration(&mut rewriter.program, &band.body, whole.var, &(&first + row))).collect();
    let rest = rewriter.axis(name, Index::min_of([&whole.count - &first, (rows - 1).into()]));
    replace(&mut band.body, whole.var, &(&first + rest.var));
    let otherwise = vec![rest.around(std::mem::take(&mut band.body), LoopMode::Sequential, band.at)];
    let condition = Condition::at_most(&(first + rows), &whole.count);
    let is_even = rewriter.ranges.prove(&condition);
    band.body = if is_even { then } else { vec![Node::If(Branch { condition, then, otherwise, at: band.at })] };
    band.axes[position] = strips;
}

fn iteration(program: &mut Program, body: &[Node], var: VarId, value: &Index) -> Vec<Node> {
    let mut copy = body.to_vec();
    renew(program, &mut copy);
    replace(&mut copy, var, value);
    copy
}
