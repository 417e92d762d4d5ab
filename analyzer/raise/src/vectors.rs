//! Writes a statement, with each of its packs as one vector operation.

use fusescope_ir::source::OpId;
use fusescope_ir::{Access, BufferId, Index, IntPredicate, Op, ScalarType, Statement, Value};
use fusescope_mlir::printer::list;
use fusescope_mlir::{Container, Layout, Operation, Shaped, Type};

use crate::lineage::dictionary;
use crate::packs::{Packs, access_of, columns, is_positional};
use crate::parallel::Update;
use crate::statements::Position;
use crate::writer::{Key, Typed};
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

/// The coordinate of a lane along one dimension.
fn coordinate(lane: usize, shape: &[i64], dimension: usize) -> i64 {
    lane as i64 / shape[dimension + 1..].iter().product::<i64>() % shape[dimension]
}

/// How far each dimension is set, if the lanes test whether their coordinate along one is below some index.
fn mask_ends(statement: &Statement, lanes: &[Value], shape: &[i64]) -> Option<Vec<Index>> {
    let room = |lane: &Value| match statement.op(*lane) {
        Op::CompareInt(IntPredicate::Sge, left, right)
            if let (Op::Index(index), Op::Constant(0)) = (statement.op(left), statement.op(right)) =>
        {
            Some(&statement.indices[index])
        }
        _ => None,
    };
    let rooms = lanes.iter().map(room).collect::<Option<Vec<_>>>()?;
    let falls_along = |dimension: &usize| {
        rooms
            .iter()
            .enumerate()
            .all(|(lane, room)| (rooms[0] - *room).as_constant() == Some(coordinate(lane, shape, *dimension)))
    };
    let along = (0..shape.len()).find(falls_along)?;
    Some((0..shape.len()).map(|it| if it == along { rooms[0] + 1 } else { shape[it].into() }).collect())
}

impl<'a> Raiser<'a> {
    /// The operation that alone computes each instruction, as far as that is known.
    pub(super) fn origins_of(&self, statement: &Statement) -> &'a [Option<OpId>] {
        self.survey.lineages.origins_of(statement).unwrap_or_else(|| self.source.origins_of(statement))
    }

    pub(super) fn statement(&mut self, statement: &Statement) -> Raised {
        let packs = Packs::find(self.tree, statement, self.origins_of(statement), |it| self.takes_vectors(it));
        let scalars = vec![String::new(); statement.body.len()];
        let mut names = Names { statement, packs, scalars, vectors: Vec::new() };
        let updates: Vec<Update> = self.reduced.iter().filter_map(|total| Update::of(statement, *total)).collect();
        for value in (0..statement.body.len() as u32).map(Value) {
            match names.packs.places.get(&value) {
                // The loop itself combines what each iteration contributes.
                _ if updates.iter().any(|update| update.old == value) => {}
                _ if let Some(update) = updates.iter().find(|update| update.combined == value) => {
                    self.need(&mut names, update.term)?;
                    names.scalars[value.0 as usize] = names.scalars[update.term.0 as usize].clone();
                }
                None if !names.packs.all.is_empty() && is_positional(statement.op(value)) => {}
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
        // A lane that is needed before its vector is computed on its own.
        names.scalars[position] = match names.packs.places.get(&value).filter(|(pack, _)| *pack < names.vectors.len()) {
            Some(&(pack, lane)) => {
                let (shape, ty) = (&names.packs.all[pack].shape, statement.body[position].ty);
                let (vector, place) =
                    (&names.vectors[pack], list((0..shape.len()).map(|it| coordinate(lane, shape, it))));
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
            && pack < names.vectors.len()
            && (&names.packs.all[pack].lanes[..], &names.packs.all[pack].shape[..]) == (values, shape)
        {
            return Ok(names.vectors[pack].clone());
        }
        if let Some(ends) = mask_ends(names.statement, values, shape) {
            let mask = format!("vector.create_mask {} : {}", self.indices(&ends)?, lanes_of(shape, ScalarType::BOOL));
            return Ok(self.define_once(mask));
        }
        values.iter().try_for_each(|value| self.need(names, *value))?;
        let lanes: Vec<&String> = values.iter().map(|value| &names.scalars[value.0 as usize]).collect();
        let ty = names.statement.body[values[0].0 as usize].ty;
        Ok(match lanes.iter().all(|lane| *lane == lanes[0]) {
            true => self.define_once(format!("vector.broadcast {} : {ty} to {}", lanes[0], lanes_of(shape, ty))),
            false => self.define_once(format!("vector.from_elements {} : {}", list(lanes), lanes_of(shape, ty))),
        })
    }

    /// The result of a pure operation, which is written unless its like is in scope.
    fn define_once(&mut self, operation: String) -> String {
        let key = Key::Pure(operation.clone());
        let known = self.out.recall(&key).unwrap_or_else(|| {
            let name = self.out.define(&operation);
            self.out.remember(self.out.level(), key, Typed { name, ty: Type::Unknown })
        });
        known.name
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
        let positions: Vec<Position> =
            access.subscripts.iter().filter_map(|it| it.as_affine()).map(Position::Affine).collect();
        let is_dense = memory.ty.as_shaped().is_some_and(|shaped| match &shaped.layout {
            Layout::Strided { strides, .. } => strides.last() == Some(&Some(1)),
            layout => *layout == Layout::Identity,
        });
        let (vector, said) = (lanes_of(shape, element), self.access_attributes(access));
        let is_plain = is_dense && shape.len() == 1 && access.when.is_none() && !source.name.contains("transfer");
        let stored = if access.is_write() { format!("{}, ", operands[0]) } else { String::new() };
        let line = if is_plain {
            let verb = if access.is_write() { "store" } else { "load" };
            let (name, subscripts) = match self.affine_subscripts(&positions)?.filter(|_| source.dialect() == "affine")
            {
                Some(subscripts) => (format!("affine.vector_{verb}"), subscripts),
                None => (format!("vector.{verb}"), self.subscript_values(&positions)?),
            };
            let hint = self.temporal_hint(access).filter(|_| name.starts_with("vector"));
            let said = dictionary(hint.into_iter().chain(said));
            format!("{name} {stored}{}[{subscripts}]{said} : {}, {vector}", memory.name, memory.ty)
        } else {
            let place = format!("{}[{}]", memory.name, self.subscript_values(&positions)?);
            let mask =
                operands.last().filter(|_| access.when.is_some()).map(|it| format!(", {it}")).unwrap_or_default();
            let bounds = format!("in_bounds = [{}]", list(shape.iter().map(|_| true)));
            let said = dictionary([bounds].into_iter().chain(said));
            match access.is_write() {
                true => format!("vector.transfer_write {stored}{place}{mask}{said} : {vector}, {}", memory.ty),
                false => format!(
                    "vector.transfer_read {place}, {}{mask}{said} : {}, {vector}",
                    self.constant(0, element)?,
                    memory.ty
                ),
            }
        };
        if !access.is_write() {
            return Ok(self.out.define(&line));
        }
        self.out.line(&line);
        Ok(operands[0].clone())
    }
}
