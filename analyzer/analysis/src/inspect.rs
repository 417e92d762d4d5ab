//! What a reader may ask about one nest, pair or buffer, beyond what the report lists.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_interp::symbol_values;
use fusescope_ir::{self as ir, BufferId, BufferKind, Id, NestId, Program};
use fusescope_mlir::{Attribute, ElementsData, Operation};
use fusescope_words::{counted, joined, listed};

use crate::Analysis;
use crate::report::Candidate;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// An argument that is only read.
    Input,
    /// A constant or a global that is only read.
    Weight,
    Output,
    Temporary,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BufferUse {
    pub name: String,
    pub role: Role,
    /// Such as `128×384 f32`.
    pub shape: String,
    /// `None` while a size is unknown.
    pub bytes: Option<u64>,
    /// The largest part of it that the fused program keeps at a time; 0 if it is gone.
    pub bytes_after: Option<u64>,
    /// The innermost nests that touch it, sorted.
    pub nests: Vec<usize>,
}

impl Analysis {
    /// The buffers that the nests of one of `functions` touch, in the order of their definitions.
    pub fn buffers(&self, function: usize) -> Vec<BufferUse> {
        let (program, fused) = (self.program(function), &self.functions[function].plan.fused);
        let (sizes, owners) = (symbol_values(program, &self.options.params), program.owners());
        let size = |buffer: &ir::Buffer| {
            let extent = |it: &ir::Index| u64::try_from(it.evaluate(&|var| sizes.get(&var).copied())?).ok();
            buffer.shape.iter().try_fold(buffer.element.bytes() as u64, |size, it| size.checked_mul(extent(it)?))
        };
        let mut uses: BTreeMap<BufferId, (BTreeSet<usize>, bool)> = BTreeMap::new();
        ir::for_each_statement(&program.body, &mut |statement| {
            let Some(Some(nest)) = owners.get(statement.id.position()) else { return };
            for access in &statement.accesses {
                let (nests, is_written) = uses.entry(access.buffer).or_default();
                nests.insert(nest.position());
                *is_written |= access.is_write();
            }
        });
        let mut kept = BTreeMap::new();
        ir::for_each_buffer(&fused.body, &mut |id, _| {
            let buffer = &fused.buffers[id];
            let most = kept.entry(buffer.replaces.unwrap_or(id)).or_insert(Some(0));
            *most = most.zip(size(buffer)).map(|(most, size)| most.max(size));
        });
        let describe = |(id, (nests, is_written)): (BufferId, (BTreeSet<usize>, bool))| {
            let buffer = &program.buffers[id];
            let role = match buffer.kind {
                _ if buffer.live_out && (is_written || buffer.is_allocated()) => Role::Output,
                BufferKind::Register => return None,
                BufferKind::Argument(_) => Role::Input,
                BufferKind::Initialized(_) => Role::Weight,
                _ => Role::Temporary,
            };
            let (name, shape, bytes_after) =
                (buffer.name.clone(), shape(program, buffer), *kept.get(&id).unwrap_or(&Some(0)));
            Some(BufferUse { name, role, shape, bytes: size(buffer), bytes_after, nests: nests.into_iter().collect() })
        };
        uses.into_iter().filter_map(describe).collect()
    }

    /// Sentences on what the source of a nest has and its statements lack: splat operands, and loads that are dropped.
    pub fn omissions(&self, function: usize, nest: usize) -> Vec<String> {
        let (tree, head) = (&self.document.tree, self.program(function).nest_loops()[nest]);
        let made: BTreeSet<_> = ir::accesses(&head.body).iter().map(|access| access.at.op).collect();
        let is_splat = |op: &Operation| matches!(op.attribute("value"), Some(Attribute::Elements(it)) if matches!(it.data, ElementsData::Splat(_)));
        let (mut splats, mut loads) = (BTreeSet::new(), Vec::new());
        tree.walk(head.at.op, &mut |op| {
            let operands = op.operands.iter().filter(|&&value| tree.producer(value).is_some_and(is_splat));
            splats.extend(operands.map(|&value| &tree[value].name));
            if matches!(&*op.name, "affine.load" | "memref.load") && !made.contains(&op.id()) {
                loads.push(op.at.line);
            }
        });
        let splats = (!splats.is_empty()).then(|| {
            format!("Every element of {} is the same, so it counts as a number and moves no data.", listed(splats))
        });
        let loads = (!loads.is_empty()).then(|| {
            let (count, lines) = (counted(loads.len(), "load"), joined(&loads));
            format!("The statements leave out {count} whose value is unused or already known (line {lines}).")
        });
        splats.into_iter().chain(loads).collect()
    }

    /// The slice that MLIR's affine fusion takes, if it takes one and that is not the candidate's.
    pub fn mlir_slice(&self, function: usize, candidate: &Candidate) -> Option<Vec<(String, [String; 2])>> {
        let loops =
            [candidate.source, candidate.destination].map(|id| self.program(function).nests[NestId::new(id)].at.op);
        if loops.iter().any(|&op| &*self.document.tree[op].name != "affine.for") {
            return None;
        }
        let slice = fusescope_remarks::slice_of(&self.document, loops, candidate.depth, &self.solver())?;
        let ours = || candidate.source_loops.iter().zip(&candidate.bounds);
        let is_ours = |(name, bounds): &(String, [String; 2])| ours().any(|it| it == (name, bounds));
        (!slice.iter().all(is_ours)).then_some(slice)
    }
}

fn shape(program: &Program, buffer: &ir::Buffer) -> String {
    let extents: Vec<String> = buffer.shape.iter().map(|extent| program.index_text(extent)).collect();
    format!("{} {}", extents.join("×"), buffer.element).trim_start().to_owned()
}
