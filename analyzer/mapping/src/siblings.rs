//! Launches tiled products of one operand as one kernel, as those of attention's queries, keys and values.
//!
//! ```text
//! for each product, for each tile, in parallel: that product's work on the tile, in private arrays that all share
//! ```

use fusescope_ir::contraction::recognize;
use fusescope_ir::{Branch, BufferId, Condition, Index, Node, Program, StatementId, substitute};
use fusescope_transform::{Rewriter, copy};

use crate::{Backend, Footprint, HostStep, Style, Target, Task};

/// Each product adds its arrays to the kernel's arguments.
const MOST_PRODUCTS: usize = 4;

/// The products lie within so many of each other.
const FARTHEST: usize = 2;

/// False if no two neighbouring contractions have factors of the same shapes and results of the same shape. WGSL has too
/// few bindings for several products, and Triton tunes each by itself.
pub fn is_possible(program: &Program, target: &Target) -> bool {
    let products = program.body.iter().filter_map(|node| recognize(node.as_loop()?));
    let shapes = products.map(|it| {
        let accesses = it.left.iter().chain(&it.right).copied().chain([it.result]);
        accesses.map(|access| &program.buffers[access.buffer].shape).collect::<Vec<_>>()
    });
    let shapes: Vec<_> = shapes.collect();
    matches!(target.backend, Backend::Cuda | Backend::OpenCl)
        && is_safe(target)
        && (1..shapes.len()).any(|last| shapes[last.saturating_sub(FARTHEST)..last].contains(&shapes[last]))
}

/// The threads of a tile would wait for each other in a branch, which PoCL 3.1 miscompiles.
pub fn is_safe(target: &Target) -> bool {
    target.backend != Backend::OpenCl || target.is_serial()
}

type Launch = (Task, Vec<StatementId>);

/// A run of siblings is launched where its last stood, after the allocations of all.
pub fn join(rewriter: &mut Rewriter, steps: &mut Vec<HostStep>) {
    let mut run: Vec<Launch> = Vec::new();
    for step in std::mem::take(steps) {
        match step {
            HostStep::Launch(task, statements) if task.style == Style::Tiles && task.variant.is_none() => {
                if run.len() == MOST_PRODUCTS || !run.iter().all(|earlier| are_siblings(rewriter, &earlier.0, &task)) {
                    steps.extend(as_one(rewriter, std::mem::take(&mut run)));
                }
                run.push((task, statements));
            }
            // One whose size is a symbol may be made again in a loop, and so is no step to pass.
            HostStep::Allocate(buffer) if rewriter.elements(buffer).is_some() => steps.push(step),
            mut step => {
                steps.extend(as_one(rewriter, std::mem::take(&mut run)));
                if let HostStep::Loop(_, inner) = &mut step {
                    join(rewriter, inner);
                }
                steps.push(step);
            }
        }
    }
    steps.extend(as_one(rewriter, run));
}

/// The private arrays of a whole tile.
fn arrays(rewriter: &Rewriter, task: &Task) -> Vec<BufferId> {
    let array = |node: &Node| match node {
        Node::Allocate(buffer) if !rewriter.buffer(*buffer).shape.is_empty() => Some(*buffer),
        _ => None,
    };
    task.band.body.iter().filter_map(array).collect()
}

fn are_siblings(rewriter: &Rewriter, first: &Task, second: &Task) -> bool {
    let layout = |task: &Task| {
        let counts: Vec<_> = task.band.axes.iter().map(|axis| axis.count.clone()).collect();
        let arrays = arrays(rewriter, task).into_iter().map(|it| rewriter.buffer(it));
        let arrays: Vec<_> = arrays.map(|it| (it.element, it.shape.clone())).collect();
        (task.threads, task.team, task.lanes, counts, arrays)
    };
    let [ours, theirs] = [first, second].map(|task| Footprint::of(rewriter, &task.band.body));
    first.form.is_none()
        && layout(first) == layout(second)
        && !ours.reads.is_disjoint(&theirs.reads)
        && !ours.conflicts(&theirs)
}

fn as_one(rewriter: &mut Rewriter, mut run: Vec<Launch>) -> Option<HostStep> {
    if run.len() < 2 {
        return run.pop().map(|(task, statements)| HostStep::Launch(task, statements));
    }
    let (product, shared) = (rewriter.axis("product", run.len() as i64), arrays(rewriter, &run[0].0));
    let (tiles, mut body) = (run[0].0.band.axes.clone(), Vec::from_iter(shared.iter().copied().map(Node::Allocate)));
    for (number, (task, _)) in run.iter_mut().enumerate() {
        let (own, mut then) = (arrays(rewriter, task), std::mem::take(&mut task.band.body));
        then.retain(|node| !matches!(node, Node::Allocate(buffer) if own.contains(buffer)));
        copy::redirect(&mut then, &own.into_iter().zip(shared.iter().copied()).collect());
        let renamed = task.band.axes.iter().zip(&tiles).map(|(old, new)| (old.var, new.index()));
        substitute(&mut then, &renamed.collect::<Vec<_>>());
        let condition = Condition::equal(&product.index(), &Index::from(number as i64));
        body.push(Node::If(Branch { condition, then, otherwise: Vec::new(), at: task.band.at }));
    }
    let statements = run.iter().flat_map(|(_, statements)| statements).copied().collect();
    let (mut task, _) = run.swap_remove(0);
    task.band.axes.insert(0, product);
    task.band.body = body;
    Some(HostStep::Launch(task, statements))
}
