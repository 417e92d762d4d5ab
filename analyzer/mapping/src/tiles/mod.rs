//! Chooses the tiles of a contraction, or of a transposition.

mod card;
pub mod processor;
pub mod transposing;

use fusescope_ir::LoopMode;
use fusescope_transform::{Band, Rewriter};

use crate::contraction::{self, Matrices, Tiled};
use crate::mapper::Mapper;
use crate::tile_form::products;
use crate::{Target, Task, ceil_div};

/// With fewer rows, columns or terms, copying the factors costs more than it saves.
const SMALLEST_EXTENT: i64 = 4;

/// A smaller tile spends its time on loads, and a shorter part of a sum on its result.
const SMALLEST_TILE: i64 = 64;
const SHORTEST_CHUNK: i64 = 256;

/// The band as a product that is worth tiles. Its statements become the originals that [`cut`] is checked against.
pub fn recognize(rewriter: &mut Rewriter, target: &Target, band: &mut Band) -> Option<Matrices> {
    contraction::Around::of(rewriter, &band.body).filter(|_| !target.shape.is_plain())?;
    let mut numbered = band.clone();
    numbered.number_statements();
    let matrices = contraction::recognize(rewriter, &numbered)?;
    matrices.extents(rewriter)[..3].iter().all(|extent| *extent >= SMALLEST_EXTENT).then(|| {
        *band = numbered;
        matrices
    })
}

pub fn task(mapper: &mut Mapper, band: &Band, matrices: &Matrices) -> Option<Task> {
    if mapper.target.has_tile_form() {
        let sides = || [band, &matrices.band].map(|it| it.clone().into_loops(&LoopMode::Parallel));
        let is_confirmed = mapper.confirms("the matrices of a contraction", sides);
        return products::contraction(&mapper.rewriter, matrices).filter(|_| is_confirmed);
    }
    let mut task = if mapper.target.is_cpu_code() {
        processor::task(mapper, band, matrices)
    } else {
        card::task(mapper, band, matrices)
    }?;
    mapper.tidy(&mut task.band);
    Some(task)
}

/// The tiles of the matrices that were recognised in `band`, if the checker passes them.
pub fn cut(mapper: &mut Mapper, band: &Band, matrices: &Matrices, sizes: [i64; 3]) -> Option<Tiled> {
    let tiled = matrices.tile(&mut mapper.rewriter, sizes);
    let sides = || [band.clone().into_loops(&LoopMode::Parallel), tiled.clone().into_loops()];
    mapper.confirms("the tiles of a contraction", sides).then_some(tiled)
}

/// The terms for each partial sum, if a product is too small and too deep to fill the device without them.
pub fn chunk(rewriter: &Rewriter, target: &Target, matrices: &Matrices) -> Option<i64> {
    let [rows, columns, depth, batch] = matrices.extents(rewriter);
    let tiles = [rows, columns].iter().fold(batch, |tiles, it| tiles.saturating_mul(ceil_div(*it, SMALLEST_TILE)));
    let most = (2 * target.units / tiles.max(1)).min(depth / SHORTEST_CHUNK);
    let is_plain = matches!(&matrices.depth[..], [only] if only.as_constant().is_some());
    (4..=most).rev().find(|parts| is_plain && depth % parts == 0).map(|parts| depth / parts)
}
