//! The plan's outermost loops as a graph draws them, with each layer that repeats drawn once.

use crate::report::{Function, Repeat};

#[derive(Clone, Debug, PartialEq)]
pub struct DrawnLoop {
    /// Sorted. A dropped nest stands alone.
    pub nests: Vec<usize>,
    /// The nest that names it.
    pub main: usize,
    /// The nests of each loop of a later layer that it stands for.
    pub twins: Vec<Vec<usize>>,
    /// The layers that hold its twins, if it has any.
    pub repeat: Option<Repeat>,
    /// With its twins'.
    pub seconds: f64,
}

/// In the order of their main nests. Without `folds`, none has twins.
pub fn drawn_loops(function: &Function, folds: bool) -> Vec<DrawnLoop> {
    let seconds = function.seconds_by_nest();
    let kept = function.plan.loops().into_iter().filter(|nests| function.nests[nests[0]].parent.is_none());
    let all = kept.chain(function.plan.removed.iter().map(|&nest| vec![nest]));
    let mut all: Vec<_> = all.map(|nests| (main_nest(function, &seconds, &nests), nests)).collect();
    all.sort_unstable();
    let (mut drawn, mut homes) = (Vec::<DrawnLoop>::new(), vec![None::<usize>; function.nests.len()]);
    for (main, nests) in all {
        let own: f64 = nests.iter().filter(|&&nest| homes[nest].is_none()).map(|&nest| seconds[nest]).sum();
        let first = function.repeat_of(main).filter(|&(_, counterpart)| folds && counterpart != main);
        let home = first.and_then(|(repeat, counterpart)| Some((repeat, homes[counterpart]?)));
        let home = home.filter(|(repeat, home)| repeat.nests().contains(&drawn[*home].main));
        let position = home.map_or(drawn.len(), |it| it.1);
        nests.iter().for_each(|&nest| _ = homes[nest].get_or_insert(position));
        homes[main] = Some(position);
        match home {
            Some((repeat, home)) => {
                let first = &mut drawn[home];
                (first.repeat, first.seconds) = (Some(repeat.clone()), first.seconds + own);
                first.twins.push(nests);
            }
            None => drawn.push(DrawnLoop { nests, main, twins: Vec::new(), repeat: None, seconds: own }),
        }
    }
    drawn
}

/// Of some nests, the one that takes most `seconds`, or else the deepest. There must be one.
pub fn main_nest(function: &Function, seconds: &[f64], nests: &[usize]) -> usize {
    let depth = |nest: usize| function.nests[nest].loops.len();
    let costlier = |&a: &usize, &b: &usize| seconds[a].total_cmp(&seconds[b]).then(depth(a).cmp(&depth(b)));
    nests.iter().copied().max_by(costlier).unwrap_or_default()
}

/// For each nest, the last of the plan's kernels that runs it.
pub fn kernel_by_nest(function: &Function) -> Vec<Option<usize>> {
    let mut homes = vec![None; function.nests.len()];
    for (position, kernel) in function.plan.kernels.iter().flatten().enumerate() {
        kernel.nests.iter().for_each(|&nest| homes[nest] = Some(position));
    }
    homes
}

/// Equal for the pairs of repeated layers.
pub(crate) fn likeness(function: &Function, [source, destination]: [usize; 2]) -> [usize; 3] {
    let place = |nest: usize| nest - function.repeats.iter().map(|it| it.shared_before(nest)).sum::<usize>();
    [function.nests[source].like, function.nests[destination].like, place(destination).abs_diff(place(source))]
}

/// The same, but only for a pair that has a nest in layers that repeat.
pub fn likeness_in_layers(function: &Function, pair: [usize; 2]) -> Option<[usize; 3]> {
    pair.iter().any(|&nest| function.repeat_of(nest).is_some()).then(|| likeness(function, pair))
}
