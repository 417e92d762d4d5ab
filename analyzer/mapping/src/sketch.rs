//! A mapping that is only priced. Loops that are mapped by themselves wait until their price is asked for, since a
//! model repeats most of them.

use std::collections::BTreeSet;

use fusescope_ir::{BufferId, LoopMode, Node, Program, any_node};
use fusescope_poly::Solver;
use fusescope_transform::Rewriter;

use crate::host::{self, Ready};
use crate::mapper::Mapper;
use crate::passes::prune;
use crate::{Footprint, HostStep, Target};

pub struct Sketch<'a> {
    mapper: Mapper<'a>,
}

pub enum Part {
    Steps(Vec<HostStep>),
    /// An outermost loop on whose kernels no other has a bearing.
    Loop(Node),
}

impl<'a> Sketch<'a> {
    /// With the parts of the program, in order. Unless it `defers`, all are steps.
    pub fn new(program: Program, target: &'a Target, solver: &Solver, defers: bool) -> (Self, Vec<Part>) {
        let (mut mapper, block, mut ready) = Mapper::new(program, target, solver, None).expect("nothing is checked");
        let mut read = prune::outputs(&mapper.rewriter.program);
        let alone = if defers { alone(&mapper, &block, &ready, &mut read) } else { vec![false; block.len()] };
        let (mut parts, mut block) = (Vec::new(), block.into_iter());
        for run in alone.chunk_by(|a, b| a == b) {
            let nodes = block.by_ref().take(run.len());
            if run[0] {
                parts.extend(nodes.map(Part::Loop));
            } else {
                let steps = host::steps(&mut mapper, nodes.collect(), &mut ready);
                prune::note_reads(&steps, &mut read);
                parts.push(Part::Steps(steps));
            }
        }
        for part in &mut parts {
            if let Part::Steps(steps) = part {
                mapper.finish(steps, &read);
            }
        }
        (Self { mapper }, parts)
    }

    /// Holds the tables that the parts refer to.
    pub fn rewriter(&self) -> &Rewriter {
        &self.mapper.rewriter
    }

    /// Those of a [`Part::Loop`].
    pub fn steps(&mut self, node: Node) -> Vec<HostStep> {
        host::steps(&mut self.mapper, vec![node], &mut Ready::default())
    }
}

/// For each node, whether it is a [`Part::Loop`]. What those read is added to the outputs in `read`.
fn alone(mapper: &Mapper, block: &[Node], ready: &Ready, read: &mut BTreeSet<BufferId>) -> Vec<bool> {
    let footprints: Vec<_> = block.iter().map(|it| Footprint::of(&mapper.rewriter, std::slice::from_ref(it))).collect();
    // A kernel may take what it has itself stored from a register, and leave the store dead.
    let mut surely_read = read.clone();
    surely_read.extend(footprints.iter().flat_map(|it| it.reads.difference(&it.writes)));
    let is_reduction = |node: &Node| node.as_loop().is_some_and(|it| matches!(it.mode, LoopMode::Reduction(_)));
    let is_alone = |(node, touched): (&Node, &Footprint)| {
        let is_alone = touched.writes.is_subset(&surely_read)
            && node.as_loop().is_some_and(|it| {
                let may_have_sibling = mapper.target.joins.siblings && any_node(&it.body, &is_reduction);
                it.mode == LoopMode::Parallel && !ready.contains_key(&it.var) && !may_have_sibling
            });
        read.extend(touched.reads.iter().filter(|_| is_alone));
        is_alone
    };
    block.iter().zip(&footprints).map(is_alone).collect()
}
