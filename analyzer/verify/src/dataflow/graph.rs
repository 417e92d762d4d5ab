//! A program as a graph of operations, each with its iterations, over variables that both programs share.
//!
//! The first program's variables keep their ids as symbols. The loop at level `l` around a statement is `loop_var(l)`,
//! and counts from its lower bound in steps of one.

use std::collections::BTreeSet;

use fusescope_interp::signed;
use fusescope_ir::source::Location;
use fusescope_ir::{
    Access, BufferId, CastOp, Condition, Index, Loop, Node, Op, ScalarType, Statement, Subscript, Value, VarId,
    VariableKind,
};
use rustc_hash::FxHashMap;

use crate::guards;
use crate::pair::{Initial, Side};

const FIRST_LOOP: u32 = 1 << 27;

/// The name of a dimension that is no loop of the program. No write has one.
const NO_LOOP: usize = usize::MAX;

pub fn loop_var(level: usize) -> VarId {
    VarId(FIRST_LOOP + level as u32)
}

pub fn level_of(var: VarId) -> Option<usize> {
    var.0.checked_sub(FIRST_LOOP).map(|level| level as usize)
}

/// A position among the graph's vertices, so that an [`Op`] can have vertices as its operands.
pub type VertexId = Value;

/// The iterations of a statement. What an array holds at the start, or at the end, has one for each element.
pub struct Domain {
    /// A name for each dimension, outermost first. Statements in one loop share its name.
    pub loops: Vec<usize>,
    pub condition: Condition,
}

pub struct Vertex {
    pub kind: Kind,
    pub ty: ScalarType,
    pub domain: usize,
    pub at: Location,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// An integer that the iteration and the symbols give, cut to the vertex's width.
    Affine(Index),
    /// A constant, a parameter, or an operation on other vertices.
    Computed(Op),
    /// Through the access at this position of the graph's.
    Read(usize),
    /// A read whose subscripts depend on data. The first vertex reads all that it might, with one more dimension for each
    /// such subscript. The others are those subscripts, each followed by its extent.
    Gather(VertexId, Vec<VertexId>),
    /// The element of an input that the iteration names.
    Input(usize),
    Unwritten,
}

/// `{ iteration -> element }`. Accesses are listed in the order of the text.
pub struct Relation {
    pub domain: usize,
    pub buffer: BufferId,
    /// `None` where a write's subscript depends on data.
    pub element: Vec<Option<Index>>,
    /// Iterations that differ in this many outer loops have different copies of the buffer.
    pub scope: usize,
    /// What a write stores.
    pub stored: Option<VertexId>,
    pub at: Location,
}

/// Where `condition` holds, an access leaves its buffer or an allocation has a negative size.
pub struct Fault {
    pub depth: usize,
    pub condition: Condition,
    pub buffer: Initial,
    /// No guard on data can keep it from happening.
    pub is_sure: bool,
    pub at: Location,
}

#[derive(Default)]
pub struct Graph {
    pub domains: Vec<Domain>,
    pub vertices: Vec<Vertex>,
    pub accesses: Vec<Relation>,
    /// The positions of each buffer's writes among the accesses.
    pub writes: FxHashMap<BufferId, Vec<usize>>,
    /// What a read finds in each buffer before any write.
    pub initial: FxHashMap<BufferId, VertexId>,
    /// For each output, a read of every element after the last statement.
    pub outputs: Vec<VertexId>,
    pub faults: Vec<Fault>,
    /// Those that anything but the faults uses.
    pub symbols: BTreeSet<VarId>,
}

/// What the graph cannot hold.
type Built<T = ()> = Result<T, (Location, &'static str)>;

impl Graph {
    pub fn of(side: &Side, result_count: usize) -> Built<Self> {
        let (graph, loops, conditions, scopes) = Default::default();
        let mut builder = Builder { side, graph, meanings: side.symbols.clone(), loops, conditions, scopes };
        builder.block(&side.program.body)?;
        (0..side.program.results.len()).try_for_each(|output| builder.output(output, output < result_count))?;
        Ok(builder.graph)
    }

    pub fn vertex(&self, id: VertexId) -> &Vertex {
        &self.vertices[id.0 as usize]
    }

    pub fn domain_of(&self, id: VertexId) -> &Domain {
        &self.domains[self.vertex(id).domain]
    }
}

struct Builder<'a> {
    side: &'a Side<'a>,
    graph: Graph,
    /// Each variable of the program, in those of the graph.
    meanings: FxHashMap<VarId, Index>,
    loops: Vec<usize>,
    conditions: Vec<Condition>,
    scopes: FxHashMap<BufferId, usize>,
}

impl Builder<'_> {
    /// Without noting its symbols.
    fn meaning(&self, index: &Index, at: Location) -> Built<Index> {
        if index.any_var(&mut |var| !self.meanings.contains_key(&var)) {
            return Err((at, "has a bound, a size or a subscript that is not affine"));
        }
        Ok(index.substitute(&|var| self.meanings.get(&var).cloned()))
    }

    fn index(&mut self, index: &Index, at: Location) -> Built<Index> {
        let index = self.meaning(index, at)?;
        index.for_each_var(&mut |var| _ = level_of(var).is_none() && self.graph.symbols.insert(var));
        Ok(index)
    }

    fn block(&mut self, block: &[Node]) -> Built {
        block.iter().try_for_each(|node| match node {
            Node::Statement(statement) => self.statement(statement),
            Node::Loop(inner) => self.looped(inner),
            Node::Call(call) => self.block(&call.body),
            Node::If(branch) => {
                let mut indices = Vec::new();
                branch.condition.for_each_index(&mut |index| indices.push(index));
                indices.into_iter().try_for_each(|index| self.index(index, branch.at).map(drop))?;
                let condition = branch.condition.substitute(&|var| self.meanings.get(&var).cloned());
                self.under(condition.clone(), &branch.then)?;
                self.under(condition.negated(), &branch.otherwise)
            }
            Node::Allocate(id) => {
                let buffer = &self.side.program.buffers[*id];
                self.scopes.insert(*id, self.loops.len());
                buffer.shape.iter().try_for_each(|extent| {
                    let is_negative = Condition::less(&self.meaning(extent, buffer.at)?, &Index::default());
                    self.fault(is_negative, *id, true, buffer.at);
                    Ok(())
                })
            }
            // Whatever uses the symbol is refused.
            Node::Define(_) => Ok(()),
            Node::Opaque(opaque) => Err((opaque.at, "is opaque")),
        })
    }

    fn under(&mut self, condition: Condition, block: &[Node]) -> Built {
        self.conditions.push(condition);
        self.block(block)?;
        self.conditions.pop();
        Ok(())
    }

    fn looped(&mut self, inner: &Loop) -> Built {
        let (lower, upper) = (self.index(&inner.lower, inner.at)?, self.index(&inner.upper, inner.at)?);
        let counter = Index::from(loop_var(self.loops.len()));
        // Counting trips spares isl a remainder in every set.
        let (value, is_started) = match inner.step {
            1 => (counter.clone(), Condition::at_most(&lower, &counter)),
            step => (&lower + &counter * step, Condition::at_least_zero(counter)),
        };
        let within = is_started.and(Condition::less(&value, &upper));
        self.meanings.insert(inner.var, value);
        self.loops.push(inner.var.0 as usize);
        self.under(within, &inner.body)?;
        self.loops.pop();
        Ok(())
    }

    fn fault(&mut self, condition: Condition, buffer: BufferId, is_sure: bool, at: Location) {
        let condition = Condition::all(self.conditions.iter().cloned().chain([condition]));
        if !condition.is_false() {
            let (depth, buffer) = (self.loops.len(), self.side.initial(buffer));
            self.graph.faults.push(Fault { depth, condition, buffer, is_sure, at });
        }
    }

    fn push(&mut self, kind: Kind, ty: ScalarType, domain: usize, at: Location) -> VertexId {
        let kind = match kind {
            Kind::Computed(Op::Constant(bits)) if !ty.is_float() && ty != ScalarType::BOOL => {
                Kind::Affine(signed(bits, ty.bits()).into())
            }
            kind => kind,
        };
        self.graph.vertices.push(Vertex { kind, ty, domain, at });
        Value(self.graph.vertices.len() as u32 - 1)
    }

    fn domain(&mut self, loops: Vec<usize>, condition: Condition) -> usize {
        self.graph.domains.push(Domain { loops, condition });
        self.graph.domains.len() - 1
    }

    fn statement(&mut self, statement: &Statement) -> Built {
        let (domain, at) = (self.domain(self.loops.clone(), Condition::all(self.conditions.clone())), statement.at);
        let (unobserved, mut ids) = (guards::unobserved(statement), Vec::<VertexId>::new());
        for instruction in statement.body.iter() {
            let (ty, id) = (instruction.ty, |value: Value| ids[value.0 as usize]);
            let kind = match instruction.op {
                Op::Index(position) => Kind::Affine(self.index(&statement.indices[position], at)?),
                Op::Cast(CastOp::Signed, wide)
                    if ty != ScalarType::BOOL
                        && let Op::Index(_) = statement.op(wide) =>
                {
                    self.graph.vertex(id(wide)).kind.clone()
                }
                Op::Parameter(position) if let Some(symbol) = self.symbol_of(position) => {
                    Kind::Affine(self.index(&symbol.into(), at)?)
                }
                Op::Load(position) => {
                    let access = &statement.accesses[position];
                    let mut loaded = self.load(access, ty, domain, &ids)?;
                    if let Some(when) = access.when.filter(|_| !unobserved[position]) {
                        let zero = self.push(Kind::Computed(Op::Constant(0)), ty, domain, at);
                        loaded = self.push(Kind::Computed(Op::Select(id(when), loaded, zero)), ty, domain, at);
                    }
                    ids.push(loaded);
                    continue;
                }
                Op::Store(position, value) => {
                    let (access, mut stored) = (&statement.accesses[position], id(value));
                    if let Some(when) = access.when {
                        let old = self.load(access, ty, domain, &ids)?;
                        stored = self.push(Kind::Computed(Op::Select(id(when), stored, old)), ty, domain, at);
                    }
                    let element = self.element(access)?;
                    self.graph.writes.entry(access.buffer).or_default().push(self.graph.accesses.len());
                    self.access(access.buffer, element, Some(stored), domain, access.at);
                    ids.push(stored);
                    continue;
                }
                op => Kind::Computed(op.map_operands(id)),
            };
            ids.push(self.push(kind, ty, domain, at));
        }
        Ok(())
    }

    fn symbol_of(&self, position: usize) -> Option<VarId> {
        let is_its = |var: &VarId| self.side.program.variables[*var].kind == VariableKind::Parameter(position);
        self.side.symbols.keys().copied().find(is_its)
    }

    /// Also notes where the access would leave its buffer.
    fn element(&mut self, access: &Access) -> Built<Vec<Option<Index>>> {
        let mut element = Vec::new();
        for (subscript, extent) in access.subscripts.iter().zip(&self.side.program.buffers[access.buffer].shape) {
            let subscript = subscript.as_affine().map(|index| self.index(index, access.at)).transpose()?;
            if let Some(index) = &subscript {
                let extent = self.meaning(extent, access.at)?;
                for outside in [Condition::less(index, &Index::default()), Condition::at_most(&extent, index)] {
                    self.fault(outside, access.buffer, access.when.is_none(), access.at);
                }
            }
            element.push(subscript);
        }
        Ok(element)
    }

    fn load(&mut self, access: &Access, ty: ScalarType, domain: usize, ids: &[VertexId]) -> Built<VertexId> {
        let (mut element, at) = (self.element(access)?, access.at);
        let (mut loops, mut within, mut operands) = (self.loops.clone(), self.conditions.clone(), Vec::new());
        let extents = &self.side.program.buffers[access.buffer].shape;
        for ((subscript, extent), index) in access.subscripts.iter().zip(extents).zip(&mut element) {
            let Subscript::Computed(value) = subscript else { continue };
            let (any, extent) = (Index::from(loop_var(loops.len())), self.index(extent, at)?);
            within.push(Condition::within(&any, &Index::default(), &extent));
            operands.extend([ids[value.0 as usize], self.push(Kind::Affine(extent), ScalarType::Index, domain, at)]);
            loops.push(NO_LOOP);
            *index = Some(any);
        }
        let is_gather = !operands.is_empty();
        let wider = if is_gather { self.domain(loops, Condition::all(within)) } else { domain };
        let read = self.access(access.buffer, element, None, wider, at);
        let read = self.push(Kind::Read(read), ty, wider, at);
        Ok(if is_gather { self.push(Kind::Gather(read, operands), ty, domain, at) } else { read })
    }

    fn access(
        &mut self,
        buffer: BufferId,
        element: Vec<Option<Index>>,
        stored: Option<VertexId>,
        domain: usize,
        at: Location,
    ) -> usize {
        if !self.graph.initial.contains_key(&buffer) {
            let (kind, rank) = match self.side.initial(buffer) {
                Initial::Input(input) => (Kind::Input(input), element.len()),
                Initial::Splat(bits) => (Kind::Computed(Op::Constant(bits)), 0),
                Initial::Unwritten => (Kind::Unwritten, 0),
            };
            let (domain, declared) =
                (self.domain(vec![NO_LOOP; rank], Condition::TRUE), &self.side.program.buffers[buffer]);
            let initial = self.push(kind, declared.element, domain, declared.at);
            self.graph.initial.insert(buffer, initial);
        }
        let scope = self.scopes.get(&buffer).copied().unwrap_or(0);
        self.graph.accesses.push(Relation { domain, buffer, element, scope, stored, at });
        self.graph.accesses.len() - 1
    }

    /// An argument's extents are left out: no program that is defined writes past them.
    fn output(&mut self, output: usize, is_returned: bool) -> Built {
        let result = &self.side.program.results[output];
        let buffer = &self.side.program.buffers[result.buffer];
        let mut element: Vec<Index> = (0..result.shape.len()).map(|level| loop_var(level).into()).collect();
        let mut within = Vec::new();
        for (subscript, extent) in element.iter().zip(&result.shape).filter(|_| is_returned) {
            within.push(Condition::within(subscript, &Index::default(), &self.index(extent, buffer.at)?));
        }
        if result.shape != buffer.shape {
            element = reshaped(&element, &result.shape, &buffer.shape)
                .ok_or((buffer.at, "is returned in another shape, whose sizes are not constant"))?;
        }
        let domain = self.domain(vec![NO_LOOP; result.shape.len()], Condition::all(within));
        let read = self.access(result.buffer, element.into_iter().map(Some).collect(), None, domain, buffer.at);
        let read = self.push(Kind::Read(read), buffer.element, domain, buffer.at);
        self.graph.outputs.push(read);
        Ok(())
    }
}

/// The subscripts in the shape `to` of the same row-major position.
fn reshaped(subscripts: &[Index], from: &[Index], to: &[Index]) -> Option<Vec<Index>> {
    let mut position = subscripts.first().cloned().unwrap_or_default();
    for (subscript, extent) in subscripts.iter().zip(from).skip(1) {
        position = position * extent.as_constant()? + subscript;
    }
    let mut element = vec![Index::default(); to.len()];
    for (subscript, extent) in element.iter_mut().zip(to).skip(1).rev() {
        let extent = extent.as_constant().filter(|extent| *extent > 0)?;
        (*subscript, position) = (position.modulo(extent), position.floor_div(extent));
    }
    element.iter_mut().take(1).for_each(|first| *first = position.clone());
    Some(element)
}
