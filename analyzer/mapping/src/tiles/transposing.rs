//! Tiles for pointwise work that reads across the rows that it writes along.
//!
//! ```text
//! for each tile, in parallel:
//!     for each such input: copy its part to a private buffer, along its own rows
//!     for each point of the tile: the work, on those copies
//! ```

use fusescope_ir::{Access, Index, LoopMode, Node, Subscript, VarId, substitute};
use fusescope_transform::{Band, Rewriter, write};

use crate::locality::Stride;
use crate::mapper::Mapper;
use crate::{Footprint, Style, Task, power_of_two};

/// The side of a tile on a processor and on a card, and the fewest points along either that are worth one.
const SIDE: [i64; 2] = [128, 32];
const SHORTEST: i64 = 32;
/// A smaller input stays in the cache whichever way it is read.
const SMALLEST: i64 = 1 << 16;
/// So many copies fit in the shared memory of every target.
const MOST_INPUTS: usize = 3;

pub fn task(mapper: &mut Mapper, band: &Band) -> Option<Task> {
    let target = mapper.target;
    let [down, across] = sides(&mapper.rewriter, band).filter(|_| !target.shape.is_plain())?;
    let (side, mut tiles, mut points) = (SIDE[usize::from(!target.is_serial())], band.clone(), None);
    let is_tiled = mapper.transform("the tiles of a transposition", &mut tiles, |rewriter, band| {
        let sides = [down, across].map(|position| band.axes[position].clone());
        band.axes.retain(|axis| !sides.contains(axis));
        band.axes.extend(sides);
        let axes = points.insert(band.tile(rewriter, [side; 2])).to_vec();
        band.body = Band { axes, body: std::mem::take(&mut band.body), at: band.at }.into_loops(&LoopMode::Parallel);
    });
    let ([row, column], rewriter) = (points.filter(|_| is_tiled)?, &mut mapper.rewriter);
    let mut work = Band::of(rewriter, tiles.body.first()?.as_loop()?);
    let [Node::Statement(statement)] = &mut work.body[..] else { return None };
    let mut copies = Vec::new();
    for access in &mut statement.accesses {
        if !is_turned(rewriter, access, [row.var, column.var]) {
            continue;
        }
        let (source, at) = (rewriter.buffer(access.buffer).clone(), access.at);
        // The padding keeps the cells of a column out of one set or bank.
        let padded = side + if target.is_serial() { 16 } else { 1 };
        let copy =
            rewriter.temporary(&format!("{}_tile", source.name), source.element, vec![side.into(), padded.into()], at);
        let from: Vec<Index> = access.subscripts.iter().filter_map(Subscript::as_affine).cloned().collect();
        let to = [row.index(), column.index()];
        let mut body = vec![write::statement(source.element, at, |it| it.copy((access.buffer, &from), (copy, &to)))];
        let axes = [&column, &row].map(|axis| rewriter.axis(rewriter.name(axis.var).to_owned(), &axis.count));
        substitute(&mut body, &[(column.var, axes[0].index()), (row.var, axes[1].index())]);
        copies.push(Node::Allocate(copy));
        copies.extend(Band { axes: axes.into(), body, at }.into_loops(&LoopMode::Parallel));
        (access.buffer, access.subscripts) = (copy, to.map(Subscript::Affine).into());
    }
    tiles.body = [copies, work.into_loops(&LoopMode::Parallel)].concat();
    Some(Task::in_teams(tiles, Style::Transposed, [power_of_two(side * side / 4, target.shape.threads), 1], 1))
}

fn is_turned(rewriter: &Rewriter, access: &Access, sides: [VarId; 2]) -> bool {
    !access.is_write()
        && access.is_exact()
        && sides.map(|var| Stride::of(rewriter, access, var)) == [Stride::One, Stride::Other]
        && rewriter.elements(access.buffer).is_none_or(|elements| elements >= SMALLEST)
}

/// The positions of an axis along which some input lies, and of the one along which the results lie.
fn sides(rewriter: &Rewriter, band: &Band) -> Option<[usize; 2]> {
    let [Node::Statement(statement)] = &band.body[..] else { return None };
    let written = Footprint::of(rewriter, &band.body).writes;
    let is_long = |position: &usize| rewriter.most(&band.axes[*position].count).is_none_or(|count| count >= SHORTEST);
    let mut long = (0..band.axes.len()).filter(is_long);
    let across = long.clone().rfind(|position| {
        let mut writes = statement.accesses.iter().filter(|access| access.is_write());
        writes.all(|write| Stride::of(rewriter, write, band.axes[*position].var) == Stride::One)
    })?;
    let down = long.rfind(|down| {
        let sides = [*down, across].map(|position| band.axes[position].var);
        let turned = Vec::from_iter(statement.accesses.iter().filter(|access| is_turned(rewriter, access, sides)));
        (1..=MOST_INPUTS).contains(&turned.len())
            && turned.iter().all(|access| !written.contains(&rewriter.program.storage_class(access.buffer)))
    })?;
    Some([down, across])
}
