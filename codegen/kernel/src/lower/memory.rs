//! Where buffers live, and the loads and stores that reach them.

use fusescope_ir::{Access, BufferId, Index, LoopMode, Node, ScalarType, Subscript, accesses, any_node};
use fusescope_mapping::ahead::STREAMED_BYTES;
use fusescope_mapping::locality::Stride;
use fusescope_mapping::storage::Storage;
use fusescope_mapping::team::{self, Part};
use fusescope_mapping::{locality, vector};

use super::{Lowering, arithmetic};
use crate::{Array, Builtin, Cells, Expr, ExprKind, Scalar, Slot, Space, Stmt};

/// A buffer in device memory that a kernel takes as an argument.
#[derive(Clone, Copy, Debug)]
pub struct Global {
    pub buffer: BufferId,
    pub read: bool,
    pub written: bool,
    /// For a private buffer: how many copies each work-group has.
    pub copies: Option<i64>,
}

#[derive(Clone)]
pub enum Place {
    /// With one lane, or with all.
    Variable(Slot),
    /// The partial results of a reduction: of whole vectors, and of lanes that ran alone.
    Partials { vector: Slot, scalar: Slot },
    /// Row-major from `start`.
    Array { array: Slot, start: Expr },
    /// Each element is followed by its copies for the other lanes.
    Interleaved { array: Slot },
    /// A thread's share of [`Storage::Owned`].
    Owned { array: Slot, rank: usize, rounds: i64 },
}

/// An access, with the values that its statement computes for it.
pub struct Element<'a> {
    pub access: &'a Access,
    /// One for each subscript.
    pub computed: Vec<Option<Expr>>,
    pub when: Option<Expr>,
}

impl<'a> Element<'a> {
    /// Of an access whose subscripts are all affine.
    pub fn of(access: &'a Access) -> Self {
        Self { access, computed: vec![None; access.subscripts.len()], when: None }
    }
}

impl Lowering<'_> {
    /// Makes a private buffer, which `rest` uses.
    pub(super) fn allocate(&mut self, buffer: BufferId, rest: &[Node]) {
        let storage =
            self.team.as_ref().filter(|_| self.is_together()).and_then(|team| team.storage.get(&buffer).copied());
        let (ty, lanes) = (self.rewriter.buffer(buffer).element, self.width());
        let elements = self.rewriter.elements(buffer);
        let is_scalar = self.rewriter.buffer(buffer).shape.is_empty() && !self.is_split(buffer, rest);
        let place = match (storage, elements) {
            (Some(Storage::Replicated) | None, _) if is_scalar => {
                let start = Expr::literal(arithmetic::held(ty), 0).splat(lanes);
                Place::Variable(self.mutable(&self.rewriter.buffer(buffer).name, start))
            }
            (Some(Storage::Owned { rank, rounds }), _) => {
                let shape = &self.rewriter.buffer(buffer).shape;
                let own: i64 = shape[..shape.len() - rank].iter().map(Index::constant_term).product();
                let array = self.private(buffer, Space::Thread(own * rounds * self.task.lanes));
                Place::Owned { array, rank, rounds }
            }
            (Some(Storage::Shared), Some(elements)) => {
                let array = self.private(buffer, Space::Shared(elements * self.task.threads / self.task.team));
                Place::Array { array, start: self.team_in_group() * elements }
            }
            (None, Some(elements)) if lanes > 1 => {
                Place::Interleaved { array: self.private(buffer, Space::Thread(elements * lanes as i64)) }
            }
            (None, Some(elements)) if self.has_room(buffer, elements) => {
                Place::Array { array: self.private(buffer, Space::Thread(elements)), start: 0.into() }
            }
            _ => self.scratch(buffer, storage.is_some()),
        };
        self.places.insert(buffer, place);
    }

    /// Whether code that runs lane by lane touches a buffer of a loop in vectors.
    fn is_split(&self, buffer: BufferId, block: &[Node]) -> bool {
        let Some(lanes) = self.lanes.as_ref().filter(|lanes| lanes.lane.is_none()) else { return false };
        let touches = |node: &Node| accesses(std::slice::from_ref(node)).iter().any(|it| it.buffer == buffer);
        any_node(block, &|node| vector::splits_lanes(node, lanes.var) && touches(node))
    }

    fn has_room(&mut self, buffer: BufferId, elements: i64) -> bool {
        if self.arrays.contains_key(&(buffer, 1)) {
            return true;
        }
        let bytes = elements.saturating_mul(self.rewriter.buffer(buffer).element.bytes().max(4) as i64);
        let fits = bytes <= self.thread_bytes;
        self.thread_bytes -= if fits { bytes } else { 0 };
        fits
    }

    fn private(&mut self, buffer: BufferId, space: Space) -> Slot {
        let source = self.rewriter.buffer(buffer);
        let scalar = in_array(arithmetic::held(source.element));
        let array = Array { label: source.name.clone(), scalar, bytes: scalar.bytes(), space };
        *self.arrays.entry((buffer, self.width())).or_insert_with(|| self.kernel.arrays.push(array))
    }

    fn scratch(&mut self, buffer: BufferId, is_of_team: bool) -> Place {
        let source = self.rewriter.buffer(buffer);
        if source.shape.iter().any(|extent| extent.any_var(&mut |var| self.values.contains_key(&var))) {
            self.at = source.at;
            self.refuse(format!("a kernel cannot allocate {}, whose size depends on data", source.name));
        }
        let (copies, copy) = match is_of_team {
            true => (self.task.threads / self.task.team, self.team_in_group()),
            false => (self.task.threads, self.thread()),
        };
        let array = self.global(buffer, Some(copies));
        self.note_product(&[&[(self.task.most_groups_with_scratch() * copies).into()], &source.shape[..]].concat());
        let slot = Expr::from(Builtin::Group) * copies + copy;
        let start = source.shape.iter().fold(slot, |start, extent| start * self.count(extent));
        Place::Array { array, start: self.named(&format!("{}_start", source.name), start) }
    }

    /// The argument for a buffer in device memory.
    pub(super) fn global(&mut self, buffer: BufferId, copies: Option<i64>) -> Slot {
        if let Some(array) = self.arrays.get(&(buffer, 0)) {
            return *array;
        }
        let source = self.rewriter.buffer(buffer);
        let mut accesses = accesses(&self.task.band.body);
        accesses.retain(|access| access.buffer == buffer);
        let written = accesses.iter().any(|access| access.is_write());
        let read = !written || accesses.iter().any(|access| !access.is_write());
        let size =
            self.rewriter.elements(buffer).map(|elements| elements.saturating_mul(source.element.bytes() as i64));
        let streams = !read
            && self.target.is_cpu_code()
            && size.map_or_else(|| self.is_likely_large(buffer), |size| size >= STREAMED_BYTES);
        self.streamed.extend((streams && size.is_none()).then_some(buffer));
        // A compiler may move the accesses of a `restrict` pointer across a barrier.
        let is_exchanged = self.task.team > 1
            && written
            && (read || accesses.iter().any(|it| *it != accesses[0]) || self.is_written_again(buffer));
        let space = Space::Global { written, may_alias: source.alias_class.is_some() || is_exchanged, streams };
        let (scalar, bytes) = (arithmetic::stored(source.element), source.element.bytes());
        let array = self.kernel.arrays.push(Array { label: source.name.clone(), scalar, bytes, space });
        self.globals.push(Global { buffer, read, written, copies });
        self.arrays.insert((buffer, 0), array);
        array
    }

    /// Whether a loop that the whole team runs in order writes a buffer, perhaps one element from several threads.
    fn is_written_again(&self, buffer: BufferId) -> bool {
        team::parts(self.rewriter, &self.task.band.body, self.task.team).iter().any(|part| match part {
            Part::Together(Node::Loop(inner)) if inner.mode != LoopMode::Parallel => {
                accesses(&inner.body).iter().any(|it| it.buffer == buffer)
            }
            _ => false,
        })
    }

    pub(super) fn place(&mut self, buffer: BufferId) -> Place {
        match self.places.get(&buffer) {
            Some(Place::Partials { vector, scalar }) => {
                Place::Variable(if self.width() > 1 { *vector } else { *scalar })
            }
            Some(place) => place.clone(),
            None => Place::Array { array: self.global(buffer, None), start: 0.into() },
        }
    }

    pub(super) fn is_variable(&self, buffer: BufferId) -> bool {
        matches!(self.places.get(&buffer), Some(Place::Variable(_) | Place::Partials { .. }))
    }

    pub(super) fn offset(&mut self, element: &Element) -> Expr {
        let Element { access, computed, .. } = element;
        if let Some(offset) = locality::flat_offset(self.rewriter, access) {
            return self.index(&offset);
        }
        self.note_product(&self.rewriter.buffer(access.buffer).shape);
        let mut offset = Expr::from(0);
        for ((subscript, computed), extent) in
            access.subscripts.iter().zip(computed).zip(&self.rewriter.buffer(access.buffer).shape)
        {
            if offset.as_index() != Some(0) {
                offset = offset * self.index(extent);
            }
            offset = offset
                + computed.clone().unwrap_or_else(|| self.index(subscript.as_affine().unwrap_or(&Index::default())));
        }
        offset
    }

    /// The cells of one lane, or those of all lanes if they are neighbours or the same.
    pub(super) fn cells(&mut self, place: &Place, element: &Element) -> Option<Cells> {
        let (width, access) = (self.width(), element.access);
        let vector = self.lanes.clone();
        let stride =
            vector.as_ref().filter(|_| width > 1).map_or(Stride::Zero, |it| Stride::of(self.rewriter, access, it.var));
        let (count, lane) = vector.as_ref().map_or((1, None), |lanes| (lanes.count as i64, lanes.lane.clone()));
        let lane = lane.unwrap_or_else(|| 0.into());
        let (array, offset, lanes, aligned) = match (place, stride) {
            (Place::Owned { array, rank, rounds }, _) => {
                let own = access
                    .subscripts
                    .iter()
                    .filter_map(Subscript::as_affine)
                    .zip(&self.rewriter.buffer(access.buffer).shape);
                let own = own.take(access.subscripts.len() - rank);
                let own = own
                    .fold(Index::default(), |outer, (index, extent)| index.plus_scaled(&outer, extent.constant_term()));
                (*array, (self.index(&own) * *rounds + self.round()) * count + lane, width, false)
            }
            (Place::Interleaved { array }, Stride::Zero) => (*array, self.offset(element) * count + lane, width, false),
            (Place::Array { array, start }, Stride::Zero) => (*array, start + self.offset(element), 1, false),
            (Place::Array { array, start }, Stride::One) => {
                let is_in_memory = !matches!(self.kernel.arrays[*array].space, Space::Thread(_));
                let is_aligned = vector.is_some_and(|it| {
                    locality::is_aligned(self.rewriter, access, it.var, count, self.row_multiple.unwrap_or(1))
                });
                let is_aligned = if self.is_peeled { access.is_write() } else { is_aligned };
                (*array, start + self.offset(element), width, is_aligned && is_in_memory && start.as_index() == Some(0))
            }
            _ => return None,
        };
        Some(Cells { array, offset, lanes, aligned })
    }

    fn is_in_device_memory(&self, place: &Place) -> bool {
        matches!(place, Place::Array { array, .. } if matches!(self.kernel.arrays[*array].space, Space::Global { .. }))
    }

    pub(super) fn load(&mut self, element: &Element) -> Expr {
        let buffer = self.rewriter.buffer(element.access.buffer);
        self.before_access(element.access);
        let is_gathered = element.computed.iter().any(Option::is_some);
        // A team that has no point computes garbage, which must not become an address.
        let when =
            [element.when.clone(), self.activity().filter(|_| is_gathered)].into_iter().flatten().reduce(|a, b| a & b);
        let Some(when) = when else { return self.load_always(element) };
        let slot = self.mutable(&buffer.name, Expr::literal(arithmetic::held(buffer.element), 0));
        self.only_if(Some(when), |this| {
            let value = this.load_always(element);
            this.push(Stmt::Set(slot, value));
        });
        self.read(slot)
    }

    fn load_always(&mut self, element: &Element) -> Expr {
        if let Some((_, value)) = self.in_windows.iter().find(|(access, _)| access == element.access) {
            return value.clone();
        }
        let buffer = self.rewriter.buffer(element.access.buffer);
        let place = self.place(element.access.buffer);
        if let Place::Variable(slot) = place {
            return self.read(slot);
        }
        let label = format!("{}_value", buffer.name);
        let is_in_device_memory = self.is_in_device_memory(&place);
        if is_in_device_memory {
            self.push(Stmt::Line(element.access.at.line));
        }
        let value = match self.cells(&place, element) {
            Some(cells) => self.constant(&label, self.fetch(cells)),
            None if let Some(value) = self.every_second(&place, element, &label) => value,
            None => self.gather(&label, |this| this.cells(&place, element).map_or(0.into(), |cells| this.fetch(cells))),
        };
        if is_in_device_memory {
            arithmetic::from_memory(buffer.element, value)
        } else {
            value.convert(arithmetic::held(buffer.element))
        }
    }

    /// A processor picks every second element out of two vectors far sooner than it gathers them. The two overlap by
    /// one, so that neither reads past the last element that is needed.
    fn every_second(&mut self, place: &Place, element: &Element, label: &str) -> Option<Expr> {
        let (var, lanes) = (self.lanes.as_ref()?.var, self.width());
        let offset = locality::flat_offset(self.rewriter, element.access)?;
        let is_input = matches!(place, Place::Array { array, .. } if matches!(self.kernel.arrays[*array].space, Space::Global { written: false, .. }));
        if !is_input || !self.target.is_cpu_code() || !offset.is_linear_in(var) || offset.coefficient(var) != 2 {
            return None;
        }
        let first = self.in_lane(0.into(), |this| this.cells(place, element))?;
        let [low, high] = [0, lanes as i64 - 1].map(|shift| {
            let cells = Cells { offset: &first.offset + shift, lanes, ..first };
            self.constant(label, self.fetch(cells))
        });
        let picks =
            (0..lanes).map(|lane| if 2 * lane < lanes { low.lane(2 * lane) } else { high.lane(2 * lane + 1 - lanes) });
        Some(self.constant(label, Expr::pack(picks.collect())))
    }

    pub(super) fn fetch(&self, cells: Cells) -> Expr {
        Expr::new(self.kernel.arrays[cells.array].scalar.lanes(cells.lanes), ExprKind::Load(cells))
    }

    pub(super) fn store(&mut self, element: &Element, value: Expr) {
        let ty = self.rewriter.buffer(element.access.buffer).element;
        self.before_access(element.access);
        let place = self.place(element.access.buffer);
        let leader = self.leader().filter(|_| !matches!(place, Place::Variable(_)));
        let when = [element.when.clone(), leader].into_iter().flatten().reduce(|a, b| a & b);
        self.only_if(when, |this| this.store_always(&place, element, ty, value));
    }

    fn store_always(&mut self, place: &Place, element: &Element, ty: ScalarType, value: Expr) {
        let value = value.convert(arithmetic::held(ty));
        if let Place::Variable(slot) = *place {
            let lanes = self.kernel.variables[slot].ty.lanes;
            let value = if value.ty.lanes > lanes { self.named("t", value).lane(0) } else { value.splat(lanes) };
            let is_fresh =
                value.is_literal() && matches!(self.kernel.body.last(), Some(Stmt::Var(last, _)) if *last == slot);
            self.kernel.body.pop_if(|_| is_fresh);
            return self.push(if is_fresh { Stmt::Var(slot, value) } else { Stmt::Set(slot, value) });
        }
        let is_in_device_memory = self.is_in_device_memory(place);
        let mut value = if is_in_device_memory {
            arithmetic::to_memory(ty, value)
        } else {
            value.convert(in_array(value.ty.scalar))
        };
        if self.width() > 1 {
            value = self.named("t", value.splat(self.width()));
        }
        if is_in_device_memory {
            self.push(Stmt::Line(element.access.at.line));
        }
        if let Some(cells) = self.cells(place, element).filter(|cells| cells.lanes == value.ty.lanes) {
            return self.push(Stmt::Store(cells, value));
        }
        for lane in 0..self.width() {
            let cells = self.in_lane((lane as i64).into(), |this| this.cells(place, element));
            self.kernel.body.extend(cells.map(|cells| Stmt::Store(cells, value.lane(lane))));
        }
    }
}

/// Arrays hold no booleans.
pub fn in_array(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { Scalar::U32 } else { scalar }
}
