//! Finds the maximum of a long row and its sum of exponentials in one pass over memory.
//!
//! ```text
//! for each chunk of the row:
//!     maximum = max(maximum, the chunk's elements)
//!     partial = partial · exp(shift - maximum) + Σ exp(element - maximum); shift = maximum
//! sum += partial · exp(shift - what the original subtracts)
//! ```
//!
//! Where the exponentials were also stored, the loop that reads them computes them again.

use fusescope_interp::encode_float;
use fusescope_ir::{
    Access, BinaryOp, BufferId, Condition, Index, Loop, LoopMode, Node, Op, Program, Reduction, ScalarType, Statement,
    Subscript, UnaryOp, Value, accesses, any_node, guarded, replace,
};
use fusescope_transform::write::{self, Writer};
use fusescope_transform::{Axis, Band, Rewriter};

use super::prune::{computing, keeping};
use super::rows;
use crate::{Footprint, Target, ceil_div};

/// On a processor: the elements of a row that would leave the core's own caches, and those of a chunk.
const LONG_ROW: i64 = 1 << 16;
const CHUNK: i64 = 1 << 12;

/// The longest row that is better left whole, and the longest chunk.
pub fn lengths(target: &Target) -> [i64; 2] {
    if target.is_serial() { [LONG_ROW, CHUNK] } else { [target.row_registers(); 2] }
}

/// False only if no long loop takes exponentials.
pub fn is_possible(program: &Program, target: &Target) -> bool {
    let has_exp = |node: &Node| matches!(node, Node::Statement(it) if it.has_exp());
    let is_long = |inner: &Loop| inner.trip_count().as_constant().is_none_or(|count| count > lengths(target)[0]);
    any_node(&program.body, &|node| node.as_loop().is_some_and(|it| is_long(it) && it.body.iter().any(has_exp)))
}

/// A loop whose one statement reduces into one scalar.
struct Pass<'a> {
    inner: &'a Loop,
    statement: &'a Statement,
    total: &'a Reduction,
    term: Value,
}

impl<'a> Pass<'a> {
    fn of(rewriter: &Rewriter, node: &'a Node) -> Option<Self> {
        let inner = node.as_loop().filter(|inner| rewriter.may_spread(inner))?;
        let (LoopMode::Reduction(totals), [Node::Statement(statement)]) = (&inner.mode, &inner.body[..]) else {
            return None;
        };
        let [total @ Reduction { element, .. }] = &totals[..] else { return None };
        let mut stores = statement.body.iter().filter_map(|instruction| match instruction.op {
            Op::Store(access, value) if statement.accesses[access].buffer == total.buffer => Some(value),
            _ => None,
        });
        let (stored, None) = (stores.next()?, stores.next()) else { return None };
        let term = match statement.op(stored) {
            Op::Binary(op, old, term) if op == total.op && loads(statement, old, total.buffer) => term,
            Op::Binary(op, term, old) if op == total.op && loads(statement, old, total.buffer) => term,
            _ => return None,
        };
        let is_plain = element.is_empty() && statement.accesses.iter().all(|access| access.is_exact());
        is_plain.then_some(Self { inner, statement, total, term })
    }

    /// Whether a value is the term that this pass reduced at the same place in the row.
    fn had(&self, other: &Self, value: Value) -> bool {
        let mut theirs = computing(other.statement, value);
        theirs.map_indices(&|index| index.replace(other.inner.var, &self.inner.var.into()));
        let places =
            |it: &Statement| it.accesses.iter().map(|it| (it.buffer, it.subscripts.clone())).collect::<Vec<_>>();
        let ours = computing(self.statement, self.term);
        let is_saved = |op| {
            matches!(op, Op::Store(access, stored) if stored == self.term
                && places(&theirs) == [places(self.statement).swap_remove(access)])
        };
        let writes = self.statement.accesses.iter().filter(|access| access.is_write());
        match writes.filter(|write| theirs.accesses.iter().any(|read| read.buffer == write.buffer)).count() {
            0 => (&ours.body, &ours.indices) == (&theirs.body, &theirs.indices) && places(&ours) == places(&theirs),
            1 => theirs.body.len() == 1 && self.statement.body.iter().any(|instruction| is_saved(instruction.op)),
            _ => false,
        }
    }
}

fn loads(statement: &Statement, value: Value, buffer: BufferId) -> bool {
    matches!(statement.op(value), Op::Load(access) if statement.accesses[access].buffer == buffer)
}

/// Whether it changed the body of a point.
pub fn softmax(rewriter: &mut Rewriter, target: &Target, body: &mut Vec<Node>) -> bool {
    let loops: Vec<_> = (0..body.len()).filter(|position| body[*position].as_loop().is_some()).collect();
    let found = loops.windows(2).find_map(|pair| Some((pair, one_pass(rewriter, target, &body[pair[0]..=pair[1]])?)));
    let Some((pair, (both, mut stores))) = found else { return false };
    let mut rest = body.split_off(pair[1] + 1);
    let between = body.drain(pair[0]..).skip(1).take(pair[1] - pair[0] - 1).collect::<Vec<_>>();
    stores.take_if(|stores| is_sunk(rewriter, stores, &mut rest));
    let [chunks, total] = both;
    body.extend([chunks, between, total, stores.map(Node::Loop).into_iter().collect(), rest].concat());
    true
}

/// For the two loops at the ends of a block: their chunks, what adds to the sum, and the loop of the other stores.
fn one_pass(rewriter: &mut Rewriter, target: &Target, block: &[Node]) -> Option<([Vec<Node>; 2], Option<Loop>)> {
    let [first, between @ .., second] = block else { return None };
    let (maximum, sum) = (Pass::of(rewriter, first)?, Pass::of(rewriter, second)?);
    let Op::Unary(UnaryOp::Exp, argument) = sum.statement.op(sum.term) else { return None };
    let Op::Binary(BinaryOp::SubF, element, subtracted) = sum.statement.op(argument) else { return None };
    let (count, [long, longest_chunk]) = (&maximum.inner.upper, lengths(target));
    let [exponent, subtrahend] = [element, subtracted].map(|value| computing(sum.statement, value));
    let footprint = |it: &Statement| Footprint::with_private(rewriter, &[Node::Statement(it.clone())]);
    let (needs, summing) = (footprint(&exponent), footprint(sum.statement));
    let subscripts = subtrahend.accesses.iter().flat_map(|it| &it.subscripts).filter_map(Subscript::as_affine);
    let is_per_element = subscripts.chain(&subtrahend.indices).any(|index| index.uses(sum.inner.var));
    let is_softmax = matches!(maximum.total.op, BinaryOp::MaximumF | BinaryOp::MaxNumF)
        && sum.total.op == BinaryOp::AddF
        && sum.inner.upper == *count
        && rewriter.most(count).is_none_or(|count| count > long)
        && !is_per_element
        && maximum.had(&sum, element);
    // The exponent moves ahead of the statements between, and of later chunks of both loops.
    let is_steady = !Footprint::with_private(rewriter, between).conflicts(&needs)
        && !summing.conflicts(&needs)
        && !summing.conflicts(&footprint(&subtrahend))
        && !between.iter().any(|node| matches!(node, Node::Define(_)))
        && accesses(&maximum.inner.body).iter().filter(|it| it.is_write()).all(|write| {
            let class = rewriter.program.storage_class(write.buffer);
            !needs.reads.contains(&class) || rewriter.buffer(write.buffer).alias_class.is_none()
        });
    let (ty, at, largest) = (rewriter.buffer(sum.total.buffer).element, sum.inner.at, maximum.total.buffer);
    if !is_softmax || !is_steady || rewriter.buffer(largest).element != ty {
        return None;
    }

    let [partial, shift] = ["partial", "shift"].map(|name| rewriter.temporary(name, ty, Vec::new(), at));
    let mut add = Writer::after(&exponent, ty);
    let (element, current) = (add.last(), add.load(shift, &[]));
    let gap = add.binary(BinaryOp::SubF, element, current);
    let exponential = add.unary(UnaryOp::Exp, gap);
    add.update(partial, BinaryOp::AddF, exponential);
    let mut adds = vec![Node::Statement(add.finish())];

    let mut chunks = Band { axes: vec![Axis::of(maximum.inner)], body: maximum.inner.body.clone(), at };
    // A tensor's extents are powers of two.
    let length = if target.has_tile_form() { CHUNK } else { even_chunk(count, longest_chunk) };
    let within = chunks.strip_mine(rewriter, 0, length);
    let again = rewriter.axis(rewriter.name(within.var).to_owned(), &within.count);
    replace(&mut adds, sum.inner.var, &(chunks.axes[0].index() * length + again.var));
    let rescale = |writer: &mut Writer, to: Value| {
        let from = writer.load(shift, &[]);
        let gap = writer.binary(BinaryOp::SubF, from, to);
        let scale = writer.unary(UnaryOp::Exp, gap);
        writer.update(partial, BinaryOp::MulF, scale);
    };
    let follow = write::statement(ty, at, |writer| {
        let largest = writer.load(largest, &[]);
        let to = finite(writer, ty, largest);
        rescale(writer, to);
        writer.store(shift, &[], to);
    });
    let mode = LoopMode::Reduction(vec![Reduction { buffer: partial, ..sum.total.clone() }]);
    chunks.body =
        vec![within.around(chunks.body, maximum.inner.mode.clone(), at), follow, again.around(adds, mode, at)];
    if !target.is_serial() && !target.has_tile_form() {
        rows::read_once(rewriter, &mut chunks.body, length);
    }
    let start = write::statement(ty, at, |writer| {
        writer.clear(partial, &[], BinaryOp::AddF);
        let lowest = extreme(writer, ty, -1.0);
        writer.store(shift, &[], lowest);
    });
    let mut total = Writer::after(&subtrahend, ty);
    let subtracted = total.last();
    rescale(&mut total, subtracted);
    let value = total.load(partial, &[]);
    total.update(sum.total.buffer, BinaryOp::AddF, value);
    let total = Node::Statement(total.finish());
    let mut chunked = vec![Node::Allocate(partial), Node::Allocate(shift), start];
    chunked.extend(chunks.into_loops(&LoopMode::Sequential));
    let others = keeping(sum.statement, |access| sum.statement.accesses[access].buffer != sum.total.buffer);
    let stores = (!others.body.is_empty()).then(|| Loop {
        mode: LoopMode::Parallel,
        body: vec![Node::Statement(others)],
        ..sum.inner.clone()
    });
    Some(([chunked, guarded(Condition::less(&0.into(), count), vec![total])], stores))
}

/// If possible, a length in whole vectors that divides the row.
fn even_chunk(count: &Index, longest: i64) -> i64 {
    let Some(count) = count.as_constant() else { return longest };
    let fewest = ceil_div(count, longest);
    (fewest..=2 * fewest).find(|parts| count % parts.saturating_mul(16) == 0).map_or(longest, |parts| count / parts)
}

/// Moves the body of a parallel loop into the next loop, if each iteration of that needs only its own.
fn is_sunk(rewriter: &Rewriter, stores: &Loop, rest: &mut [Node]) -> bool {
    let Some(position) = rest.iter().position(|node| node.as_loop().is_some()) else { return false };
    let (between, [Node::Loop(next), ..]) = rest.split_at_mut(position) else { return false };
    let mut moved = stores.body.clone();
    replace(&mut moved, stores.var, &next.var.into());
    let is_apart = |ours: &&Access| {
        accesses(&next.body).into_iter().all(|theirs| {
            let is_own = ours.subscripts.iter().any(|it| it.as_affine().and_then(Index::as_var) == Some(next.var));
            (is_own && (ours.buffer, &ours.subscripts) == (theirs.buffer, &theirs.subscripts))
                || !Footprint::of_access(rewriter, ours).conflicts(&Footprint::of_access(rewriter, theirs))
        })
    };
    let may_move = next.upper == stores.upper
        && !Footprint::with_private(rewriter, between).conflicts(&Footprint::with_private(rewriter, &moved))
        && accesses(&moved).iter().all(is_apart);
    if may_move {
        next.body.splice(0..0, moved);
    }
    may_move
}

/// The largest finite number, with this sign.
pub fn extreme(writer: &mut Writer, ty: ScalarType, sign: f64) -> Value {
    let largest = if ty == ScalarType::F64 { f64::MAX } else { f32::MAX.into() };
    writer.push(Op::Constant(encode_float(ty, sign * largest)))
}

/// A running maximum that a masked start of its row turns into no NaN.
pub fn finite(writer: &mut Writer, ty: ScalarType, maximum: Value) -> Value {
    [(BinaryOp::MaximumF, -1.0), (BinaryOp::MinimumF, 1.0)].into_iter().fold(maximum, |value, (op, sign)| {
        let limit = extreme(writer, ty, sign);
        writer.binary(op, value, limit)
    })
}
