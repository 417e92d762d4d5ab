//! A nest that can run again, in part, with the same result.

use fusescope_ir::polyhedral::PolyStatement;
use fusescope_ir::{Access, BufferId, Condition, Index, Loop, Node, VarId, find};

use crate::block::Item;
use crate::draft::{Draft, Scope};
use crate::tree;
use fusescope_cost::estimate::{self, Footprint};

pub(super) struct Producer {
    pub nest: Loop,
    pub guard: Condition,
    /// All that it writes, apart from the buffers that it allocates.
    pub outputs: Vec<BufferId>,
    /// One for each loop of its band.
    pub ties: Vec<Option<Tie>>,
    /// For one execution.
    pub work: f64,
    pub bytes_read: f64,
    pub bytes_written: f64,
}

/// A loop whose every iteration has its own part of each output, so that any of them can run alone.
pub(super) struct Tie {
    pub var: VarId,
    /// For each output, the dimension that the loop walks and the subscript there.
    subscripts: Vec<(usize, Index)>,
}

impl Producer {
    pub fn new(draft: &Draft, item: &Item, outputs: Vec<BufferId>, scope: &Scope) -> Option<Self> {
        let nest = item.node.as_loop()?;
        let stmts = PolyStatement::under(&draft.program, nest);
        let (mut read, mut written) = (Footprint::default(), Footprint::default());
        for stmt in &stmts {
            let extents = scope.sizes.extents(stmt);
            for relation in &stmt.accesses {
                let (is_output, is_own) = (outputs.contains(&relation.buffer), relation.scope > 0);
                // The checker follows a copy of a buffer only through affine subscripts.
                if (is_output || is_own) && relation.element.iter().any(Option::is_none) {
                    return None;
                }
                if !is_own {
                    (if is_output { &mut written } else { &mut read }).add(&extents, relation, None, &draft.program);
                }
            }
        }
        Some(Self {
            ties: tree::band(nest).iter().map(|header| Tie::find(&stmts, header.var, &outputs)).collect(),
            nest: nest.clone(),
            guard: item.guard.clone(),
            outputs,
            work: estimate::work(&stmts, &scope.sizes),
            bytes_read: read.bytes(&draft.program),
            bytes_written: written.bytes(&draft.program),
        })
    }

    pub fn feeds(&self, access: &Access) -> bool {
        self.outputs.contains(&access.buffer)
    }

    pub fn is_read_in(&self, node: &Node) -> bool {
        let reads = |node: &Node| matches!(node, Node::Statement(one) if one.accesses.iter().any(|x| self.feeds(x)));
        find(std::slice::from_ref(node), &reads).is_some()
    }

    /// The value of a tied loop in the iteration that writes what `read` reads.
    pub fn iteration(&self, tie: &Tie, read: &Access) -> Option<Index> {
        let (dimension, written) = &tie.subscripts[self.outputs.iter().position(|&output| output == read.buffer)?];
        let gap = read.subscripts[*dimension].as_affine()? - written;
        Some(Index::from(tie.var).plus_scaled(&gap, written.coefficient(tie.var)))
    }
}

impl Tie {
    fn find(stmts: &[PolyStatement], var: VarId, outputs: &[BufferId]) -> Option<Self> {
        let of_output = |&output: &BufferId| {
            let accesses =
                || stmts.iter().flat_map(|stmt| &stmt.accesses).filter(move |relation| relation.buffer == output);
            accesses().next()?.element.iter().enumerate().find_map(|(dimension, subscript)| {
                let index = subscript.as_ref()?;
                let mut is_other_loop = |other| other != var && stmts.iter().any(|stmt| stmt.vars.contains(&other));
                let is_tied = index.is_linear()
                    && matches!(index.coefficient(var), 1 | -1)
                    && !index.any_var(&mut is_other_loop)
                    && accesses().all(|relation| relation.element[dimension] == *subscript);
                is_tied.then(|| (dimension, index.clone()))
            })
        };
        Some(Self { var, subscripts: outputs.iter().map(of_output).collect::<Option<_>>()? })
    }
}
