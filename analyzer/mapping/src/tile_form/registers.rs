//! Keeps each private array as one tensor if it can, and otherwise in device memory.

use std::collections::BTreeMap;

use fusescope_ir::{Access, BufferId, Index, Node, Subscript};
use fusescope_transform::{Axis, Band, Rewriter, bound};

use super::{Dimensions, TileForm};

struct Array {
    /// The dimensions around its allocation.
    around: Dimensions,
    /// The dimension of each subscript that it has been seen with.
    subscripts: Option<Vec<Option<usize>>>,
    fits: bool,
}

pub fn place(rewriter: &mut Rewriter, band: &mut Band, form: &mut TileForm, is_whole: &dyn Fn(usize) -> bool) {
    let around = band.axes.iter().filter_map(|axis| form.loops.get(&axis.var)).fold(0, |all, it| all | 1 << it);
    let mut survey = Survey { rewriter, form, is_whole, arrays: BTreeMap::new() };
    survey.block(&band.body, around);
    let fitting = survey.arrays.into_iter().filter(|(_, array)| array.fits);
    form.registers = fitting.map(|(buffer, array)| (buffer, array.dimensions())).collect();
    let mut spiller = Spiller { rewriter, form, loops: Vec::new(), copies: band.axes.clone(), moved: BTreeMap::new() };
    spiller.block(&mut band.body);
}

impl Array {
    fn dimensions(&self) -> Dimensions {
        self.subscripts.iter().flatten().flatten().fold(self.around, |all, it| all | 1 << it)
    }
}

struct Survey<'a> {
    rewriter: &'a Rewriter,
    form: &'a TileForm,
    is_whole: &'a dyn Fn(usize) -> bool,
    arrays: BTreeMap<BufferId, Array>,
}

impl Survey<'_> {
    fn block(&mut self, block: &[Node], around: Dimensions) {
        for node in block {
            match node {
                Node::Allocate(buffer) if !self.rewriter.buffer(*buffer).shape.is_empty() => {
                    self.arrays.insert(*buffer, Array { around, subscripts: None, fits: true });
                }
                Node::Statement(statement) => statement.accesses.iter().for_each(|it| self.access(it, around)),
                _ => {
                    let own = node.as_loop().and_then(|inner| self.form.loops.get(&inner.var)).map_or(0, |it| 1 << it);
                    node.blocks().into_iter().for_each(|inner| self.block(inner, around | own));
                }
            }
        }
    }

    /// Each subscript must be the variable of a loop that is one block, along the same dimension every time.
    fn access(&mut self, access: &Access, around: Dimensions) {
        let Some(array) = self.arrays.get_mut(&access.buffer) else { return };
        let mut taken = array.around;
        let along = |(subscript, extent): (&Subscript, &Index)| {
            if extent.as_constant() == Some(1) {
                return Some(None);
            }
            let dimension = *self.form.loops.get(&subscript.as_affine()?.as_var()?)?;
            let is_new = taken & 1 << dimension == 0;
            taken |= 1 << dimension;
            (is_new && (self.is_whole)(dimension)).then_some(Some(dimension))
        };
        let shape = &self.rewriter.buffer(access.buffer).shape;
        let subscripts: Option<Vec<_>> = access.subscripts.iter().zip(shape).map(along).collect();
        array.fits &= subscripts.is_some_and(|own| *array.subscripts.get_or_insert_with(|| own.clone()) == own)
            && (!access.is_write() || around & !taken == 0);
    }
}

struct Spiller<'a> {
    rewriter: &'a mut Rewriter,
    form: &'a mut TileForm,
    /// The loops around.
    loops: Vec<Axis>,
    /// The axes, and the loops around whose iterations run at once. Each point of those needs a copy.
    copies: Vec<Axis>,
    moved: BTreeMap<BufferId, (BufferId, Vec<Subscript>)>,
}

impl Spiller<'_> {
    fn block(&mut self, block: &mut Vec<Node>) {
        block.retain_mut(|node| {
            match node {
                Node::Allocate(buffer) => return !self.spill(*buffer),
                Node::Statement(statement) => {
                    for access in &mut statement.accesses {
                        if let Some((scratch, point)) = self.moved.get(&access.buffer) {
                            access.buffer = *scratch;
                            access.subscripts.splice(0..0, point.iter().cloned());
                        }
                    }
                }
                _ => {
                    let depths = (self.loops.len(), self.copies.len());
                    let own = node.as_loop().map(Axis::of);
                    self.copies.extend(own.clone().filter(|axis| self.form.loops.contains_key(&axis.var)));
                    self.loops.extend(own);
                    node.blocks_mut().for_each(|inner| self.block(inner));
                    self.loops.truncate(depths.0);
                    self.copies.truncate(depths.1);
                }
            }
            true
        });
    }

    /// Whether it had to.
    fn spill(&mut self, buffer: BufferId) -> bool {
        let source = self.rewriter.buffer(buffer).clone();
        if source.shape.is_empty() || self.form.registers.contains_key(&buffer) {
            return false;
        }
        let extents = self.copies.iter().map(|axis| &axis.count).chain(&source.shape);
        let roomy = |extent| bound::ceiling(&bound::ceiling(extent, &self.loops), &self.copies);
        let scratch = self.rewriter.temporary(&source.name, source.element, extents.map(roomy).collect(), source.at);
        self.moved.insert(buffer, (scratch, self.copies.iter().map(|it| Subscript::Affine(it.index())).collect()));
        self.form.scratch.push(scratch);
        true
    }
}
