//! A second form of a kernel with symbolic sizes, for launches whose rows hold whole vectors.

use std::collections::BTreeSet;

use fusescope_ir::{Index, VarId, accesses, map_indices};
use fusescope_transform::Band;

use crate::mapper::Mapper;
use crate::{Task, locality, vector};

pub struct Variant {
    pub task: Task,
    /// It may run only if each of these is a multiple of `multiple`.
    pub rows: BTreeSet<VarId>,
    pub multiple: i64,
}

/// `spread` maps a band, given a number that divides the length of its rows.
pub fn of(mapper: &mut Mapper, band: &Band, spread: fn(&mut Mapper, Band, i64) -> Task) -> Option<Variant> {
    let row = |buffer| locality::row_symbol(&mapper.rewriter, buffer);
    let rows: BTreeSet<_> = accesses(&band.body).into_iter().filter_map(|access| row(access.buffer)).collect();
    let multiple = vector::widest(&mapper.rewriter, mapper.target, &band.body);
    if rows.is_empty() || multiple == 1 {
        return None;
    }
    // This has the same value, in a form that shows the factor.
    let rounded = |index: &Index| {
        index.substitute(&|var| rows.contains(&var).then(|| Index::from(var).floor_div(multiple) * multiple))
    };
    let mut band = band.clone();
    band.axes.iter_mut().for_each(|axis| axis.count = rounded(&axis.count));
    map_indices(&mut band.body, &rounded);
    let task = spread(mapper, band, multiple);
    (task.lanes > 1 || mapper.target.is_cpu_code()).then_some(Variant { task, rows, multiple })
}
