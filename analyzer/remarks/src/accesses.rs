//! The affine loads and stores that MLIR's passes look at, each with its place in a program.

use rustc_hash::FxHashMap;

use fusescope_ir::polyhedral::{AccessRelation, PolyStatement};
use fusescope_ir::source::OpId;
use fusescope_ir::{BufferKind, Index, Loop, LoopOrigin, Program};
use fusescope_mlir::{Container, Operation, Tree, ValueId};

/// An `affine.load`, an `affine.store` or one of their vector forms.
#[derive(Clone, Copy)]
pub struct AffineAccess<'d> {
    pub op: &'d Operation,
    pub memref: ValueId,
    pub is_write: bool,
}

impl<'d> AffineAccess<'d> {
    pub fn new(op: &'d Operation) -> Option<Self> {
        let is_write = match &*op.name {
            "affine.load" | "affine.vector_load" => false,
            "affine.store" | "affine.vector_store" => true,
            _ => return None,
        };
        Some(Self { op, memref: *op.operands.get(usize::from(is_write))?, is_write })
    }

    /// Those in an operation, itself included, in text order.
    pub fn under(tree: &'d Tree, op: OpId) -> Vec<Self> {
        let mut accesses = Vec::new();
        tree.walk(op, &mut |op| accesses.extend(Self::new(op)));
        accesses
    }

    /// The memref that its own is a view of, or else its own.
    pub fn base(&self, tree: &Tree) -> ValueId {
        let viewed = |view: &ValueId| {
            let is_memref = |value: &ValueId| tree.type_of(*value).container() == Some(Container::MemRef);
            tree.producer(*view)?.operands.iter().copied().find(is_memref)
        };
        std::iter::successors(Some(self.memref), viewed).take(tree.value_count()).last().unwrap_or(self.memref)
    }

    /// The innermost operation around it that is not an affine loop or guard, and the position of its block there.
    pub fn scope(&self, tree: &Tree) -> Option<(OpId, usize)> {
        let affine = ancestors(tree, self.op).take_while(|op| is_affine_loop(op) || &*op.name == "affine.if");
        let outermost = affine.last().unwrap_or(self.op);
        let mut blocks = tree[outermost.parent?].regions.iter().flat_map(|region| &region.blocks);
        Some((outermost.parent?, blocks.position(|block| block.operations.last() >= Some(&outermost.id()))?))
    }

    pub fn is_vector(&self) -> bool {
        self.op.name.starts_with("affine.vector")
    }
}

pub fn is_affine_loop(op: &Operation) -> bool {
    matches!(&*op.name, "affine.for" | "affine.parallel")
}

/// The operations around one, innermost first.
pub fn ancestors<'d>(tree: &'d Tree, op: &Operation) -> impl Iterator<Item = &'d Operation> + use<'d> {
    std::iter::successors(op.parent, |id| tree[*id].parent).map(|id| &tree[id])
}

/// The sites of some programs: the functions of a document, or its [outline](super::outline).
pub struct Model<'p> {
    pub programs: Vec<(&'p Program, Vec<PolyStatement<'p>>)>,
    /// The program, site and touch of each operation that reads or writes memory.
    places: FxHashMap<OpId, (usize, usize, usize)>,
}

/// How the analysis sees an access.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub program: &'a Program,
    pub site: &'a PolyStatement<'a>,
    pub touch: &'a AccessRelation,
}

impl<'p> Model<'p> {
    pub fn of(programs: impl IntoIterator<Item = &'p Program>) -> Self {
        let programs: Vec<_> = programs.into_iter().map(|program| (program, PolyStatement::all(program))).collect();
        let mut places = FxHashMap::default();
        for (number, (program, sites)) in programs.iter().enumerate() {
            // A callee's accesses are judged in the callee.
            for site in sites.iter().filter(|site| site.statement().is_some() && site.call.is_none()) {
                let is_memory =
                    |touch: &&AccessRelation| !matches!(program.buffers[touch.buffer].kind, BufferKind::Register);
                let touches = site.accesses.iter().filter(is_memory);
                places.extend(touches.map(|touch| (touch.at.op, (number, site.order, touch.position))));
            }
        }
        Self { programs, places }
    }

    /// `None` if the access is opaque, or stands in something that is.
    pub fn place(&self, access: &AffineAccess) -> Option<Place<'_>> {
        let &(program, site, touch) = self.places.get(&access.op.id())?;
        let (program, sites) = &self.programs[program];
        Some(Place { program, site: &sites[site], touch: &sites[site].accesses[touch] })
    }
}

impl<'a> Place<'a> {
    pub fn is_affine(&self) -> bool {
        self.touch.element.iter().all(Option::is_some)
    }

    /// The loops that the source has around it.
    pub fn loops(&self) -> impl Iterator<Item = &'a Loop> + use<'a> {
        self.site.loops.iter().copied().filter(|inner| inner.origin != LoopOrigin::Lanes)
    }

    /// The subscripts of its first lane.
    pub fn first_element(&self) -> Option<Vec<Index>> {
        let is_lane = |var| self.site.loops.iter().any(|inner| inner.var == var && inner.origin == LoopOrigin::Lanes);
        let first = |subscript: &Index| subscript.substitute(&|var| is_lane(var).then(Index::default));
        self.touch.element.iter().map(|subscript| subscript.as_ref().map(first)).collect()
    }
}
