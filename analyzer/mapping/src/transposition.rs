//! On a processor, the copies that turn rows into columns in registers, a square of vectors at a time.

use fusescope_ir::{Access, Loop, LoopMode, Node, Op, Value};
use fusescope_transform::{Rewriter, bound};

use crate::Target;
use crate::locality::Stride;

/// `for outer: for inner: to = from`, which reads along `inner` and writes along the outer loop.
pub struct Transposition<'a> {
    pub inner: &'a Loop,
    pub from: &'a Access,
    pub to: &'a Access,
    /// It divides the counts of both loops.
    pub lanes: i64,
}

impl<'a> Transposition<'a> {
    pub fn of(rewriter: &Rewriter, target: &Target, outer: &'a Loop) -> Option<Self> {
        let [Node::Loop(inner)] = &outer.body[..] else { return None };
        let [Node::Statement(statement)] = &inner.body[..] else { return None };
        let [from, to] = &statement.accesses[..] else { return None };
        let is_copy = statement.body.iter().map(|it| it.op).eq([Op::Load(0), Op::Store(1, Value(0))]);
        let is_box = [outer, inner].iter().all(|it| it.mode == LoopMode::Parallel) && !inner.upper.uses(outer.var);
        let turns = || {
            let strides =
                [(from, inner.var), (to, outer.var), (to, inner.var)].map(|it| Stride::of(rewriter, it.0, it.1));
            strides == [Stride::One, Stride::One, Stride::Other]
        };
        if !target.is_cpu_code() || !is_copy || !is_box || !turns() {
            return None;
        }
        let widest = target.lanes(rewriter.buffer(from.buffer).element.bytes());
        let divides = |lanes: &i64| [outer, inner].iter().all(|it| bound::is_multiple(&it.upper, *lanes));
        let lanes = [16, 8, 4].into_iter().filter(|lanes| *lanes <= widest).find(divides)?;
        Some(Self { inner, from, to, lanes })
    }
}
