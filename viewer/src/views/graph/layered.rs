//! Lays out boxes and arrows in columns, in time linear in their number.
//!
//! Arrows run from column to column, and those that skip columns get a lane in each. A long, thin result is folded
//! into rows that run left and right by turns, so that a whole model fits a screen.

use egui::{Pos2, Rect, Vec2, pos2, vec2};
use petgraph::graph::DiGraph;

use crate::paint::drawing::curve;

/// An arrow that skips more columns than this gets no lanes.
const LONGEST: usize = 10;
/// Nor does one that would pass a column which has this many.
const MOST_LANES: usize = 12;
const LANE: f32 = 10.0;
const BETWEEN_BOXES: f32 = 16.0;
const BETWEEN_ROWS: f32 = 44.0;
const SWEEPS: usize = 4;

pub struct Shape {
    /// The room between columns.
    pub gap: f32,
    /// Nothing narrower is folded.
    pub fold_beyond: f32,
    /// The ratio of width to height that folding aims for.
    pub aspect: f32,
}

pub struct Layout {
    pub boxes: Vec<Rect>,
    /// For each box, whether its row runs from right to left.
    pub leftward: Vec<bool>,
    /// For each arrow, from its tail to its head. `None` if it has no lanes.
    pub routes: Vec<Option<Vec<Pos2>>>,
    /// Everything lies between the origin and this.
    pub size: Vec2,
}

/// A box or a lane.
#[derive(Clone, Default)]
struct Slot {
    size: Vec2,
    column: usize,
    centre: Pos2,
    /// Neighbours in the column before and in the column after.
    sides: [Vec<usize>; 2],
}

#[derive(Clone, Copy, Default)]
struct Column {
    width: f32,
    row: usize,
    centre: f32,
}

impl Column {
    fn direction(self) -> f32 {
        if self.row.is_multiple_of(2) { 1.0 } else { -1.0 }
    }
}

/// Arrows may form cycles, but none may end where it starts.
pub fn lay_out(sizes: &[Vec2], arrows: &[(usize, usize)], shape: &Shape) -> Layout {
    let columns_of = assign_columns(sizes.len(), arrows);
    let mut slots: Vec<_> =
        sizes.iter().zip(columns_of).map(|(&size, column)| Slot { size, column, ..Slot::default() }).collect();
    let chains = add_lanes(&mut slots, arrows);
    let mut members = vec![Vec::new(); slots.iter().map(|slot| slot.column + 1).max().unwrap_or(0)];
    slots.iter().enumerate().for_each(|(index, slot)| members[slot.column].push(index));
    arrange(&mut slots, &mut members);
    let columns = fold(&mut slots, &members, shape);

    let route = |(chain, arrow): (Option<Vec<usize>>, &(usize, usize))| {
        let chain = chain?;
        let mut points = route(&slots, &columns, &chain, shape.gap);
        if chain[0] != arrow.0 {
            points.reverse();
        }
        Some(points)
    };
    let boxes = &slots[..sizes.len()];
    Layout {
        routes: chains.into_iter().zip(arrows).map(route).collect(),
        boxes: boxes.iter().map(|slot| Rect::from_center_size(slot.centre, slot.size)).collect(),
        leftward: boxes.iter().map(|slot| columns[slot.column].direction() < 0.0).collect(),
        size: Vec2::ZERO,
    }
    .at_origin()
}

impl Layout {
    fn at_origin(mut self) -> Self {
        let corners = self.boxes.iter().flat_map(|rect| [rect.min, rect.max]);
        let points: Vec<_> = corners.chain(self.routes.iter().flatten().flatten().copied()).collect();
        let bounds = if points.is_empty() { Rect::ZERO } else { Rect::from_points(&points) };
        let shift = -bounds.min.to_vec2();
        self.boxes.iter_mut().for_each(|rect| *rect = rect.translate(shift));
        self.routes.iter_mut().flatten().flatten().for_each(|point| *point += shift);
        self.size = bounds.size();
        self
    }
}

/// Puts each box just before its first consumer, or just after its producers if it has more of those.
fn assign_columns(count: usize, arrows: &[(usize, usize)]) -> Vec<usize> {
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = (0..count).map(|_| graph.add_node(())).collect();
    graph.extend_with_edges(arrows.iter().map(|&(tail, head)| (nodes[tail], nodes[head])));
    let mut cycles = petgraph::algo::kosaraju_scc(&graph);
    cycles.iter_mut().for_each(|cycle| cycle.sort());
    let order: Vec<_> = cycles.iter().rev().flatten().map(|node| node.index()).collect();
    let mut rank = vec![0; count];
    order.iter().enumerate().for_each(|(position, &node)| rank[node] = position);
    let (mut before, mut after) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    for &(a, b) in arrows {
        let (early, late) = if rank[a] < rank[b] { (a, b) } else { (b, a) };
        after[early].push(late);
        before[late].push(early);
    }

    // Heights count columns from the last.
    let room = count.isqrt().max(5);
    let (mut height, mut filled) = (vec![0; count], vec![0; count + 1]);
    for &node in order.iter().rev() {
        let least = after[node].iter().map(|&next| height[next] + 1).max().unwrap_or(0);
        height[node] = (least..count).find(|&column| filled[column] < room).unwrap_or(least);
        filled[height[node]] += 1;
    }
    for &node in order.iter().filter(|&&node| before[node].len() > after[node].len()) {
        let most = before[node].iter().map(|&earlier| height[earlier] - 1).min().unwrap_or(0);
        if filled[most] < room {
            filled[height[node]] -= 1;
            filled[most] += 1;
            height[node] = most;
        }
    }
    let used: Vec<_> = (0..=count).filter(|&column| filled[column] > 0).collect();
    height.iter().map(|height| used.len() - used.partition_point(|column| column <= height)).collect()
}

/// Returns the slots along each arrow, in the order of their columns.
fn add_lanes(slots: &mut Vec<Slot>, arrows: &[(usize, usize)]) -> Vec<Option<Vec<usize>>> {
    let mut lanes = vec![0; slots.len()];
    let mut chain = |&(a, b): &(usize, usize)| {
        let (first, last) = if slots[a].column < slots[b].column { (a, b) } else { (b, a) };
        let skipped = slots[first].column + 1..slots[last].column;
        if skipped.len() > LONGEST || skipped.clone().any(|column| lanes[column] == MOST_LANES) {
            return None;
        }
        let mut chain = vec![first];
        for column in skipped {
            lanes[column] += 1;
            chain.push(slots.len());
            slots.push(Slot { size: vec2(0.0, LANE), column, ..Slot::default() });
        }
        chain.push(last);
        for pair in chain.windows(2) {
            slots[pair[0]].sides[1].push(pair[1]);
            slots[pair[1]].sides[0].push(pair[0]);
        }
        Some(chain)
    };
    arrows.iter().map(&mut chain).collect()
}

/// Sweeps to and fro, sorting each column by where its neighbours are and moving it as near to them as it can go.
fn arrange(slots: &mut [Slot], members: &mut [Vec<usize>]) {
    for sweep in 0..=2 * SWEEPS {
        let side = sweep % 2;
        for step in 0..members.len() {
            let column = &mut members[if side == 0 { step } else { members.len() - 1 - step }];
            let wish = |&index: &usize| {
                let neighbours = &slots[index].sides[side];
                let total: f32 = neighbours.iter().map(|&neighbour| slots[neighbour].centre.y).sum();
                // A slight pull to the middle keeps a long chain from drifting.
                (
                    if neighbours.is_empty() { slots[index].centre.y } else { 0.9 * total / neighbours.len() as f32 },
                    index,
                )
            };
            let mut wishes: Vec<_> = column.iter().map(wish).collect();
            wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
            *column = wishes.iter().map(|&(_, index)| index).collect();
            stack(slots, &wishes);
        }
    }
}

/// The least-squares placement that keeps order and distance: isotonic regression, by pooling adjacent violators.
fn stack(slots: &mut [Slot], wishes: &[(f32, usize)]) {
    let mut packed = Vec::with_capacity(wishes.len());
    let mut pools: Vec<(f32, usize)> = Vec::new();
    let mut bottom = 0.0;
    for &(wish, index) in wishes {
        let height = slots[index].size.y + BETWEEN_BOXES;
        let centre = bottom + height / 2.0;
        bottom += height;
        packed.push((index, centre));
        let (mut shift, mut count) = (wish - centre, 1);
        while let Some((above, more)) = pools.pop_if(|pool| pool.0 > shift) {
            shift = (shift * count as f32 + above * more as f32) / (count + more) as f32;
            count += more;
        }
        pools.push((shift, count));
    }
    let shifts = pools.into_iter().flat_map(|(shift, count)| std::iter::repeat_n(shift, count));
    packed.into_iter().zip(shifts).for_each(|((index, centre), shift)| slots[index].centre.y = centre + shift);
}

/// Gives every column its row and every slot its final place.
fn fold(slots: &mut [Slot], members: &[Vec<usize>], shape: &Shape) -> Vec<Column> {
    let extent = |column: &Vec<usize>| {
        let rects = column.iter().map(|&index| Rect::from_center_size(slots[index].centre, slots[index].size));
        rects.fold(Rect::NOTHING, Rect::union)
    };
    let extents: Vec<_> = members.iter().map(extent).collect();
    let length: f32 = extents.iter().map(|extent| extent.width() + shape.gap).sum();
    let fit = |size: Vec2| size.x.max(size.y * shape.aspect);
    let tries = if length > shape.fold_beyond { 48 } else { 1 };
    let limits = (0..tries).map(|attempt| length * 0.9_f32.powi(attempt));
    let folds = limits.map(|limit| rows_within(&extents, limit, shape.gap));
    let (columns, drops, _) = folds.min_by(|a, b| fit(a.2).total_cmp(&fit(b.2))).unwrap_or_default();
    for slot in slots {
        let column = columns[slot.column];
        slot.centre = pos2(column.centre, slot.centre.y + drops[column.row]);
    }
    columns
}

/// Returns the columns, how far each row moves down, and the size of it all.
fn rows_within(extents: &[Rect], limit: f32, gap: f32) -> (Vec<Column>, Vec<f32>, Vec2) {
    let mut columns = Vec::with_capacity(extents.len());
    let mut rows = vec![Rect::NOTHING];
    let mut used = 0.0;
    for extent in extents {
        if used > 0.0 && used + extent.width() > limit {
            rows.push(Rect::NOTHING);
            used = 0.0;
        }
        let row = rows.len() - 1;
        columns.push(Column { width: extent.width(), row, centre: used + extent.width() / 2.0 });
        rows[row] = rows[row].union(Rect::from_x_y_ranges(used..=used + extent.width(), extent.y_range()));
        used += extent.width() + gap;
    }
    let width = rows.iter().map(Rect::width).fold(0.0, f32::max);
    columns
        .iter_mut()
        .filter(|column| column.direction() < 0.0)
        .for_each(|column| column.centre = width - column.centre);
    let mut top = 0.0;
    let drop = |row: &Rect| {
        let drop = top - row.top();
        top += row.height() + BETWEEN_ROWS;
        drop
    };
    let drops = rows.iter().map(drop).collect();
    (columns, drops, vec2(width + if rows.len() > 1 { gap } else { 0.0 }, top - BETWEEN_ROWS))
}

fn route(slots: &[Slot], columns: &[Column], chain: &[usize], gap: f32) -> Vec<Pos2> {
    let mut points = Vec::new();
    for pair in chain.windows(2) {
        let (from, to) = (&slots[pair[0]], &slots[pair[1]]);
        let (leaving, entering) = (columns[from.column], columns[to.column]);
        let (out, into) = (leaving.direction(), entering.direction());
        let start = from.centre + vec2(out * from.size.x / 2.0, port(slots, pair[0], 1, pair[1]));
        let end = to.centre + vec2(-into * to.size.x / 2.0, port(slots, pair[1], 0, pair[0]));
        // Curves keep to the room between columns, where no box is.
        let mut a = pos2(leaving.centre + out * leaving.width / 2.0, start.y);
        let mut b = pos2(entering.centre - into * entering.width / 2.0, end.y);
        let mut reach = gap / 2.0;
        if out != into {
            let rim = (a.x * out).max(b.x * out) * out;
            (a.x, b.x, reach) = (rim, rim, 0.4 * gap + 0.15 * (b.y - a.y));
        }
        points.push(start);
        points.extend(curve([a, a + vec2(out * reach, 0.0), b - vec2(into * reach, 0.0), b]));
        points.push(end);
    }
    points.dedup_by(|a, b| a.distance(*b) < 0.5);
    points
}

/// How far from the middle of a slot's side the arrow to `other` meets it.
fn port(slots: &[Slot], index: usize, side: usize, other: usize) -> f32 {
    let neighbours = &slots[index].sides[side];
    if neighbours.len() > MOST_LANES {
        return 0.0;
    }
    let above = neighbours.iter().filter(|&&neighbour| slots[neighbour].centre.y < slots[other].centre.y).count();
    let spacing = (slots[index].size.y / (neighbours.len() + 1) as f32).min(18.0);
    (above as f32 - (neighbours.len() - 1) as f32 / 2.0) * spacing
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHAPE: Shape = Shape { gap: 80.0, fold_beyond: 1200.0, aspect: 2.0 };

    fn tangle(count: usize) -> (Vec<Vec2>, Vec<(usize, usize)>) {
        let sizes = (0..count).map(|node| vec2(90.0 + (node * 37 % 80) as f32, 40.0 + (node * 11 % 50) as f32));
        let arrows = (0..count).flat_map(|node| [(node, node + 1 + node % 3), (node + node * 7 % 5, node)]);
        (sizes.collect(), arrows.filter(|&(a, b)| a != b && a.max(b) < count).collect())
    }

    #[test]
    fn boxes_keep_apart_and_arrows_join_their_ends_without_crossing_a_box() {
        for count in [0, 1, 2, 9, 120] {
            let (sizes, arrows) = tangle(count);
            let layout = lay_out(&sizes, &arrows, &SHAPE);
            for (index, rect) in layout.boxes.iter().enumerate() {
                assert!(layout.boxes[..index].iter().all(|other| !other.intersects(*rect)), "box {index} of {count}");
            }
            for (route, &(tail, head)) in layout.routes.iter().zip(&arrows) {
                let Some(route) = route else { continue };
                assert!(layout.boxes[tail].distance_to_pos(route[0]) < 1.0);
                assert!(layout.boxes[head].distance_to_pos(route[route.len() - 1]) < 1.0);
                assert!(route.iter().all(|&at| layout.boxes.iter().all(|rect| !rect.shrink(1.0).contains(at))));
            }
        }
    }

    #[test]
    fn a_long_chain_and_a_crowd_both_take_the_shape_of_a_screen() {
        let chain: Vec<_> = (1..2000).map(|node| (node - 1, node)).collect();
        for arrows in [&chain[..], &[]] {
            let size = lay_out(&[vec2(150.0, 50.0); 2000], arrows, &SHAPE).size;
            assert!((1.0..4.0).contains(&(size.x / size.y)), "{size:?}");
        }
    }
}
