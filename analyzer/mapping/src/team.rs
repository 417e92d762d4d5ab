//! Which loops a team of threads shares out.
//!
//! All threads of a team run the body of a point together. They share out the outermost loops that may be spread,
//! and run the rest side by side, each with the same values.

use fusescope_ir::{Index, Loop, Node, any_node, has_define, walk};
use fusescope_transform::{Band, Rewriter};

/// The iterations that a team shares out at this loop. It does not if they are few, and a loop inside has more.
pub fn spread(rewriter: &Rewriter, inner: &Loop, team: i64) -> Option<Band> {
    let band = rewriter.may_spread(inner).then(|| Band::of(rewriter, inner))?;
    let Some(points) = band.points(rewriter).filter(|points| *points < team / 2) else { return Some(band) };
    let is_longer =
        |deeper: &Loop| rewriter.may_spread(deeper) && rewriter.most(&deeper.upper).is_none_or(|n| n > 2 * points);
    (!any_node(&band.body, &|node| node.as_loop().is_some_and(is_longer))).then_some(band)
}

/// A part of a team's work.
pub enum Part<'a> {
    /// A node that every thread runs. The blocks inside it are parts of their own.
    Together(&'a Node),
    Spread(Band),
}

pub fn parts<'a>(rewriter: &Rewriter, block: &'a [Node], team: i64) -> Vec<Part<'a>> {
    let mut all = Vec::new();
    for node in block {
        if let Some(band) = node.as_loop().and_then(|inner| spread(rewriter, inner, team)) {
            all.push(Part::Spread(band));
        } else {
            all.push(Part::Together(node));
            node.blocks().into_iter().for_each(|inner| all.extend(parts(rewriter, inner, team)));
        }
    }
    all
}

/// The largest set of iterations that a team could share out. A bound that is read from memory rules a team out.
pub fn longest(rewriter: &Rewriter, block: &[Node]) -> Option<Band> {
    if has_define(block) {
        return None;
    }
    let mut bands = Vec::new();
    walk(block, &mut |node| {
        bands.extend(node.as_loop().filter(|it| rewriter.may_spread(it)).map(|it| Band::of(rewriter, it)))
    });
    bands.into_iter().rev().max_by_key(|band| band.points(rewriter).unwrap_or(i64::MAX))
}

/// Whether the teams of different points pass the same barriers, so that they can share a work-group.
pub fn all_agree(rewriter: &Rewriter, band: &Band, team: i64) -> bool {
    let varies = |index: &Index| band.axes.iter().any(|axis| index.uses(axis.var));
    parts(rewriter, &band.body, team).iter().all(|part| match part {
        Part::Together(Node::Loop(inner)) => !varies(&inner.upper),
        Part::Together(Node::If(branch)) => !band.axes.iter().any(|axis| branch.condition.uses(axis.var)),
        _ => true,
    })
}
