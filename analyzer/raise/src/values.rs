//! The source's values, made again from the fused program for the operations that keep their text.

use fusescope_ir::{BufferId, CastOp, Index, ScalarType, VarId};
use fusescope_mlir::printer::list;
use fusescope_mlir::{Container, Operation, Shaped, Type, ValueId};

use super::indices::Operand;
use super::statements::Position;
use super::survey::is_register;
use super::writer::{PROLOGUE, Typed};
use super::{Meaning, Raised, Raiser};

/// The most lanes of a vector that move between it and memory, which they do one by one.
const MOST_LANES: usize = 1 << 16;

pub fn is_memref(ty: &Type) -> bool {
    ty.container() == Some(Container::MemRef)
}

pub fn is_tensor(ty: &Type) -> bool {
    ty.container() == Some(Container::Tensor)
}

/// Of every lane of a vector, in row-major order.
pub fn coordinates(ty: &Type) -> Raised<Vec<Vec<i64>>> {
    ty.shape().unwrap_or_default().iter().try_fold(vec![Vec::new()], |lanes, extent| {
        let count = extent.filter(|count| lanes.len().saturating_mul(*count as usize) <= MOST_LANES);
        let count = count.ok_or_else(|| format!("a `{ty}` would have to move lane by lane"))?;
        Ok(lanes.iter().flat_map(|outer| (0..count).map(move |next| [&outer[..], &[next]].concat())).collect())
    })
}

/// The element at `coordinates` is `buffer[subscripts]`.
struct View {
    buffer: BufferId,
    shape: Vec<Index>,
    coordinates: Vec<VarId>,
    subscripts: Vec<Index>,
}

impl Raiser<'_> {
    /// A value of the source, in the current scope.
    pub(super) fn value(&mut self, value: ValueId) -> Raised<Typed> {
        let key = self.key(value);
        if let Some(known) = self.out.recall(&key) {
            return Ok(known);
        }
        let (level, ty) = (self.out.level(), self.tree.type_of(value));
        if let Some(op) = self.source.recipe(value) {
            self.quote(op, if self.source.is_ambient(op) { PROLOGUE } else { level }, &[])?;
            let key = self.key(value);
            return self.out.recall(&key).ok_or_else(|| self.lost(value));
        }
        let name = match self.origins.values.get(&value).ok_or_else(|| self.lost(value))? {
            Meaning::Index(index) => {
                let (name, to) = (self.index(index)?, ty.scalar().ok_or_else(|| self.lost(value))?);
                let name = self.cast(level, CastOp::Signed, name, ScalarType::Index, to);
                self.retyped(level, Typed { name, ty: to.into() }, ty)
            }
            Meaning::Buffer(buffer) => self.whole(*buffer, value)?,
            Meaning::View { .. } | Meaning::Reshaped { .. } if is_memref(ty) => return Err(self.lost(value)),
            Meaning::Reshaped { buffer, shape } => self.reshaped(*buffer, shape, value)?,
            Meaning::View { buffer, shape, coordinates, subscripts } => {
                let (shape, coordinates, subscripts) = (shape.clone(), coordinates.clone(), subscripts.clone());
                self.gather(&View { buffer: *buffer, shape, coordinates, subscripts }, ty)?
            }
        };
        let found = Typed { name, ty: ty.clone() };
        // A scalar costs nothing to find again, and its register may change.
        Ok(if ty.container().is_some() { self.out.remember(level, key, found) } else { found })
    }

    fn lost(&self, value: ValueId) -> String {
        format!("{} cannot be made again from the fused loops", self.tree[value].name)
    }

    /// All of a buffer, under the type of a value.
    fn whole(&mut self, buffer: BufferId, value: ValueId) -> Raised<String> {
        let (entry, ty) = (&self.program.buffers[buffer], self.tree.type_of(value));
        let found = match ty.container() {
            None if self.scalars.get(&buffer).is_none_or(Option::is_none) && is_register(self.program, buffer) => {
                return Err(self.lost(value));
            }
            None => Some(Typed { name: self.load(buffer, &[])?, ty: entry.element.into() }),
            Some(Container::MemRef) if !entry.is_allocated() && self.origins.buffers.get(&buffer) == Some(&value) => {
                return Err(self.lost(value));
            }
            Some(Container::MemRef) => Some(self.memory_for(buffer, value)?),
            Some(Container::Tensor) if self.is_blank(buffer) => Some(self.empty_like(&entry.shape, ty)?),
            Some(Container::Tensor) => self.tensor(buffer)?,
            Some(Container::Vector) => None,
        };
        if let Some(found) = found {
            return Ok(self.retyped(self.out.level(), found, ty));
        }
        let coordinates: Vec<VarId> = entry.shape.iter().map(|_| self.new_variable()).collect();
        let subscripts = coordinates.iter().map(|coordinate| Index::from(*coordinate)).collect();
        self.gather(&View { buffer, shape: entry.shape.clone(), coordinates, subscripts }, ty)
    }

    /// A buffer's memory, in a type that can be cast to a memref's.
    fn memory_for(&mut self, buffer: BufferId, memref: ValueId) -> Raised<Typed> {
        let (memory, wanted) = (self.memory(buffer)?, self.tree.type_of(memref));
        match memory.ty.as_shaped().zip(wanted.as_shaped()) {
            Some((from, to)) if from.can_be_cast_to(to) => Ok(memory),
            _ => Err(format!(
                "{} would be a `{}`, which cannot be cast to its own type",
                self.tree[memref].name, memory.ty
            )),
        }
    }

    /// All of a buffer as a tensor of another shape, by way of one dimension.
    fn reshaped(&mut self, buffer: BufferId, shape: &[Index], value: ValueId) -> Raised<String> {
        let (level, ty) = (self.out.level(), self.tree.type_of(value));
        if self.is_blank(buffer) {
            return Ok(self.empty_like(shape, ty)?.name);
        }
        let mut tensor = self.tensor(buffer)?.ok_or_else(|| self.lost(value))?;
        let element = tensor.ty.element().clone();
        let of_rank = |rank| Type::from(Shaped::new(Container::Tensor, vec![None; rank], element.clone()));
        let (rank, flat) = (self.program.buffers[buffer].shape.len(), of_rank(1));
        tensor = Typed { name: self.retyped(level, tensor, &of_rank(rank)), ty: of_rank(rank) };
        if rank != 1 {
            let collapse =
                format!("tensor.collapse_shape {} [[{}]] : {} into {flat}", tensor.name, list(0..rank), tensor.ty);
            tensor = Typed { name: self.out.define(&collapse), ty: flat };
        }
        let to = Type::from(Shaped::new(Container::Tensor, shape.iter().map(Index::as_constant).collect(), element));
        if shape.len() != 1 {
            tensor = Typed { name: self.unflattened(&tensor, shape, &to)?, ty: to };
        }
        let signed = tensor.ty.with_element(ty.element().clone());
        let tensor = Typed { name: self.retyped(level, tensor, &signed), ty: signed };
        Ok(self.retyped(level, tensor, ty))
    }

    /// LLVM expands a dimension only if one of its parts is a `?`. Any other shape takes a copy.
    fn unflattened(&mut self, Typed { name, ty }: &Typed, shape: &[Index], to: &Type) -> Raised<String> {
        let size =
            |extent: &Index| extent.as_constant().map_or_else(|| self.index(extent), |known| Ok(known.to_string()));
        if shape.iter().filter(|extent| extent.as_constant().is_none()).count() == 1 {
            let (group, sizes) = (list(0..shape.len()), list(shape.iter().map(size).collect::<Raised<Vec<_>>>()?));
            return Ok(self
                .out
                .define(&format!("tensor.expand_shape {name} [[{group}]] output_shape [{sizes}] : {ty} into {to}")));
        }
        let (sizes, basis) = (self.dynamic_sizes(shape, to)?, self.indices(shape)?);
        self.out.open();
        let level = self.out.level();
        let coordinates: Vec<String> = shape.iter().map(|_| self.out.fresh(level, "%d")).collect();
        self.out.line(&format!("^bb0({}):", list(coordinates.iter().map(|name| format!("{name}: index")))));
        let position =
            self.out.define(&format!("affine.linearize_index [{}] by ({basis}) : index", list(&coordinates)));
        let element = self.out.define(&format!("tensor.extract {name}[{position}] : {ty}"));
        self.out.line(&format!("tensor.yield {element} : {}", ty.element()));
        let region = self.out.region();
        Ok(self.out.define(&format!("tensor.generate {sizes} {region} : {to}")))
    }

    /// A tensor like the value, for an operation that uses only its shape.
    pub(super) fn empty(&mut self, value: ValueId) -> Raised<Typed> {
        let shape = match self.origins.values.get(&value) {
            Some(Meaning::View { shape, .. } | Meaning::Reshaped { shape, .. }) => shape,
            Some(Meaning::Buffer(buffer)) => &self.source.original.buffers[*buffer].shape,
            _ => return Err(self.lost(value)),
        };
        self.empty_like(shape, self.tree.type_of(value))
    }

    pub(super) fn empty_like(&mut self, shape: &[Index], ty: &Type) -> Raised<Typed> {
        let operation = format!("tensor.empty({}) : {ty}", self.dynamic_sizes(shape, ty)?);
        Ok(Typed { name: self.out.define_at(self.out.level(), "%empty", &operation), ty: ty.clone() })
    }

    fn dynamic_sizes(&mut self, shape: &[Index], ty: &Type) -> Raised<String> {
        let declared = ty.shape().ok_or_else(|| format!("a `{ty}` would have to be made, but it has no rank"))?;
        self.indices(shape.iter().zip(declared).filter(|(_, declared)| declared.is_none()).map(|(extent, _)| extent))
    }

    /// A tensor or vector with a copy of a view's elements.
    fn gather(&mut self, view: &View, ty: &Type) -> Raised<String> {
        if !is_tensor(ty) {
            let lanes = coordinates(ty)?.into_iter().map(|at| {
                let lane = |var| Some(at[view.coordinates.iter().position(|other| *other == var)?].into());
                let subscripts: Vec<Index> = view.subscripts.iter().map(|index| index.substitute(&lane)).collect();
                self.element_at(view.buffer, &subscripts, ty)
            });
            let lanes = list(lanes.collect::<Raised<Vec<_>>>()?);
            return Ok(self.out.define(&format!("vector.from_elements {lanes} : {ty}")));
        }
        let sizes = self.dynamic_sizes(&view.shape, ty)?;
        self.out.open();
        let level = self.out.level();
        let arguments = view.coordinates.iter().map(|coordinate| {
            let name = self.out.fresh(level, "%d");
            self.variables.insert(*coordinate, Operand::plain(name.clone(), level));
            format!("{name}: index")
        });
        let label = format!("^bb0({}):", list(arguments));
        self.out.line(&label);
        let element = self.element_at(view.buffer, &view.subscripts, ty)?;
        self.out.line(&format!("tensor.yield {element} : {}", ty.element()));
        let region = self.out.region();
        Ok(self
            .out
            .define(&format!("tensor.generate {sizes}{}{region} : {ty}", if sizes.is_empty() { "" } else { " " })))
    }

    fn element_at(&mut self, buffer: BufferId, subscripts: &[Index], within: &Type) -> Raised<String> {
        let name = self.load(buffer, &subscripts.iter().map(Position::Affine).collect::<Vec<_>>())?;
        let loaded = Typed { name, ty: self.program.buffers[buffer].element.into() };
        Ok(self.retyped(self.out.level(), loaded, within.element()))
    }

    /// The operands of the function's terminator.
    pub(super) fn returned(&mut self, terminator: &Operation) -> Raised<Vec<(ValueId, String)>> {
        let pairs = terminator.operands.iter().enumerate().map(|(position, value)| {
            // What has no buffer of its own, or only part of one, was copied into the result's.
            let copy = self.program.results.get(position).map(|output| output.buffer).filter(|buffer| {
                self.origins.values.get(value).and_then(Meaning::buffer) != Some(*buffer)
                    && self.program.buffers[*buffer].is_allocated()
                    && !is_memref(self.tree.type_of(*value))
            });
            let name = match copy {
                Some(buffer) => self.whole(buffer, *value)?,
                None => self.value(*value)?.name,
            };
            Ok((*value, name))
        });
        pairs.collect()
    }
}
