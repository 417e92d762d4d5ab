//! Vector operations: the packs of a statement, and the loops over lanes that stand for longer vectors.

use fusescope_ir::{
    Access, BufferId, BufferKind, Index, Loop, Node, ScalarType, Statement, Value, accesses, allocations,
};
use fusescope_mlir::printer::list;
use fusescope_mlir::{Container, Layout, Operation, Shaped, Type};
use rustc_hash::FxHashMap;

use crate::packs::{Packs, access_of, columns};
use crate::statements::Position;
use crate::writer::Typed;
use crate::{Raised, Raiser};

/// A vector of the shape, or without one the scalar.
pub fn lanes_of(shape: &[i64], element: ScalarType) -> Type {
    match shape {
        [] => element.into(),
        _ => Shaped::new(Container::Vector, shape.iter().copied().map(Some).collect(), element.into()).into(),
    }
}

/// The names of a statement's values, as far as they are written.
struct Names<'s> {
    statement: &'s Statement,
    packs: Packs,
    /// Empty until it is written.
    scalars: Vec<String>,
    vectors: Vec<String>,
}

impl Raiser<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) -> Raised {
        let packs = Packs::find(self.tree, statement, self.source.origins_of(statement), |it| self.takes_vectors(it));
        let scalars = vec![String::new(); statement.body.len()];
        let mut names = Names { statement, packs, scalars, vectors: Vec::new() };
        for value in (0..statement.body.len() as u32).map(Value) {
            match names.packs.places.get(&value) {
                Some(&(pack, 0)) => {
                    let vector = self.pack(&mut names, pack)?;
                    names.vectors.push(vector);
                }
                Some(_) => {}
                None => self.need(&mut names, value)?,
            }
        }
        Ok(())
    }

    /// Whether the buffer is memory whose elements have no signedness.
    fn takes_vectors(&self, buffer: BufferId) -> bool {
        let entry = &self.program.buffers[buffer];
        let declared = self.origins.buffers.get(&buffer).map(|value| self.tree.type_of(*value).element());
        !self.is_value(buffer) && !self.is_tensor(buffer) && declared.is_none_or(|it| *it == entry.element.into())
    }

    /// Gives a value a name as a scalar.
    fn need(&mut self, names: &mut Names, value: Value) -> Raised {
        let (statement, position) = (names.statement, value.0 as usize);
        if !names.scalars[position].is_empty() {
            return Ok(());
        }
        names.scalars[position] = match names.packs.places.get(&value) {
            Some(&(pack, lane)) => {
                let (shape, ty) = (&names.packs.all[pack].shape, statement.body[position].ty);
                let coordinate = |at: usize| lane as i64 / shape[at + 1..].iter().product::<i64>() % shape[at];
                let (vector, place) = (&names.vectors[pack], list((0..shape.len()).map(coordinate)));
                self.out.define(&format!("vector.extract {vector}[{place}] : {ty} from {}", lanes_of(shape, ty)))
            }
            None => {
                statement.operands(statement.op(value)).try_for_each(|operand| self.need(names, operand))?;
                self.instruction(statement, &names.scalars, value)?
            }
        };
        Ok(())
    }

    /// A vector with these values as its lanes.
    fn column(&mut self, names: &mut Names, values: &[Value], shape: &[i64]) -> Raised<String> {
        if let Some(&(pack, _)) = names.packs.places.get(&values[0])
            && (&names.packs.all[pack].lanes[..], &names.packs.all[pack].shape[..]) == (values, shape)
        {
            return Ok(names.vectors[pack].clone());
        }
        values.iter().try_for_each(|value| self.need(names, *value))?;
        let lanes: Vec<&String> = values.iter().map(|value| &names.scalars[value.0 as usize]).collect();
        let ty = names.statement.body[values[0].0 as usize].ty;
        Ok(match lanes.iter().all(|lane| *lane == lanes[0]) {
            true => self.broadcast(lanes[0], ty, shape),
            false => self.out.define(&format!("vector.from_elements {} : {}", list(lanes), lanes_of(shape, ty))),
        })
    }

    fn broadcast(&mut self, scalar: &str, ty: ScalarType, shape: &[i64]) -> String {
        self.out.define(&format!("vector.broadcast {scalar} : {ty} to {}", lanes_of(shape, ty)))
    }

    fn pack(&mut self, names: &mut Names, pack: usize) -> Raised<String> {
        let (statement, pack) = (names.statement, &names.packs.all[pack]);
        let (op, shape, first, columns) = (pack.op, pack.shape.clone(), pack.lanes[0], columns(statement, &pack.lanes));
        let operands = columns.iter().map(|column| self.column(names, column, &shape)).collect::<Raised<Vec<_>>>()?;
        match access_of(statement, first) {
            Some(access) => self.transfer(access, &shape, &operands, &self.tree[op]),
            None => Ok(self.computation(statement, first, &operands, &shape)),
        }
    }

    /// A load or a store of the lanes that start at an access. `operands` are what it stores, and then its mask.
    fn transfer(&mut self, access: &Access, shape: &[i64], operands: &[String], source: &Operation) -> Raised<String> {
        if access.is_write() {
            self.will_write(access.buffer)?;
        }
        let (memory, element) = (self.memory(access.buffer)?, self.program.buffers[access.buffer].element);
        let positions: Vec<Position> = access.subscripts.iter().filter_map(|it| it.as_affine()).map(Position::Affine).collect();
        let is_dense = memory.ty.as_shaped().is_some_and(|shaped| match &shaped.layout {
            Layout::Strided { strides, .. } => strides.last() == Some(&Some(1)),
            layout => *layout == Layout::Identity,
        });
        let (vector, said) = (lanes_of(shape, element), self.access_attributes(access));
        let is_plain = is_dense && shape.len() == 1 && access.when.is_none() && !source.name.contains("transfer");
        let stored = if access.is_write() { format!("{}, ", operands[0]) } else { String::new() };
        let line = if is_plain {
            let verb = if access.is_write() { "store" } else { "load" };
            let (name, subscripts) = match self.affine_subscripts(&positions)?.filter(|_| source.dialect() == "affine") {
                Some(subscripts) => (format!("affine.vector_{verb}"), subscripts),
                None => (format!("vector.{verb}"), self.subscript_values(&positions)?),
            };
            let hint = self.temporal_hint(access).filter(|_| name.starts_with("vector"));
            let said = crate::lineage::dictionary(hint.into_iter().chain(said));
            format!("{name} {stored}{}[{subscripts}]{said} : {}, {vector}", memory.name, memory.ty)
        } else {
            let place = format!("{}[{}]", memory.name, self.subscript_values(&positions)?);
            let mask = operands.last().filter(|_| access.when.is_some()).map(|it| format!(", {it}")).unwrap_or_default();
            let bounds = format!("in_bounds = [{}]", list(shape.iter().map(|_| true)));
            let said = crate::lineage::dictionary([bounds].into_iter().chain(said));
            match access.is_write() {
                true => format!("vector.transfer_write {stored}{place}{mask}{said} : {vector}, {}", memory.ty),
                false => format!("vector.transfer_read {place}, {}{mask}{said} : {}, {vector}", self.constant(0, element)?, memory.ty),
            }
        };
        if !access.is_write() {
            return Ok(self.out.define(&line));
        }
        self.out.line(&line);
        Ok(operands[0].clone())
    }

    /// The number of lanes of a loop over lanes whose every access is a vector, or one scalar for all of them.
    pub(super) fn lane_count(&self, inner: &Loop) -> Option<i64> {
        self.survey.lineages.loops.get(&inner.var).filter(|it| it.is_lanes && inner.step == 1)?;
        let own = allocations(&inner.body);
        let is_plain = |node: &Node| match node {
            Node::Statement(statement) => !statement.indices.iter().any(|index| index.uses(inner.var)),
            Node::Allocate(buffer) => self.survey.is_scalar(*buffer),
            _ => false,
        };
        let is_regular = |access: &&Access| {
            let mut moving = access.subscripts.iter().rev().map(|it| it.as_affine().filter(|index| index.uses(inner.var)));
            let element = self.program.buffers[access.buffer].element;
            let is_regular = match moving.next().flatten() {
                _ if own.contains(&access.buffer) => true,
                Some(last) => {
                    let is_unit = last.is_linear_in(inner.var) && last.coefficient(inner.var) == 1;
                    is_unit && self.takes_vectors(access.buffer) && element.bits() as usize == 8 * element.bytes()
                }
                None => !access.is_write(),
            };
            is_regular && access.is_exact() && moving.all(|it| it.is_none())
        };
        let is_vector = inner.body.iter().all(is_plain) && accesses(&inner.body).iter().all(is_regular);
        inner.trip_count().as_constant().filter(|count| is_vector && *count > 1)
    }

    /// Writes all iterations of a loop that has a [`lane_count`](Self::lane_count) at once.
    pub(super) fn lanes(&mut self, inner: &Loop, count: i64) -> Raised {
        let (own, mut vectors) = (allocations(&inner.body), FxHashMap::<BufferId, String>::default());
        for node in &inner.body {
            let Node::Statement(statement) = node else { continue };
            let (mut first, mut names) = (statement.clone(), Vec::<String>::new());
            first.map_indices(&|index| index.replace(inner.var, &inner.lower));
            for (value, instruction) in (0..).map(Value).zip(statement.body.iter()) {
                let operands: Vec<String> = instruction.op.operands().map(|it| names[it.0 as usize].clone()).collect();
                let moves = |access: &Access| access.subscripts.iter().filter_map(|it| it.as_affine()).any(|it| it.uses(inner.var));
                names.push(match access_of(statement, value).zip(access_of(&first, value)) {
                    Some((access, _)) if own.contains(&access.buffer) => {
                        vectors.extend(operands.first().map(|stored| (access.buffer, stored.clone())));
                        vectors.get(&access.buffer).cloned().ok_or("a lane is read before it is written")?
                    }
                    Some((access, start)) if moves(access) => self.all_lanes(start, count, &operands)?,
                    None if !operands.is_empty() => self.computation(statement, value, &operands, &[count]),
                    _ => {
                        let scalar = self.instruction(&first, &[], value)?;
                        self.broadcast(&scalar, instruction.ty, &[count])
                    }
                });
            }
        }
        Ok(())
    }

    /// A vector value of the source needs no memory while it is only ever moved whole.
    fn all_lanes(&mut self, start: &Access, count: i64, operands: &[String]) -> Raised<String> {
        let buffer = &self.program.buffers[start.buffer];
        let is_value = matches!(buffer.kind, BufferKind::Register) && buffer.shape == [Index::from(count)];
        match (operands.first(), self.held_here(start.buffer)) {
            (Some(stored), Some(_)) if is_value => {
                self.hold(start.buffer, Typed { name: stored.clone(), ty: lanes_of(&[count], buffer.element) });
                Ok(stored.clone())
            }
            (None, Some(Some(held))) if is_value => Ok(held.name),
            _ => self.transfer(start, &[count], operands, &self.tree[start.at.op]),
        }
    }
}
