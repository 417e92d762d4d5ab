//! The affine loads and stores that MLIR's passes look at, each with its place in a program.

use rustc_hash::FxHashMap;

use crate::dependence::site::{Site, Touch};
use crate::document::{Document, Function};
use crate::ir::{Index, Loop, LoopOrigin};
use crate::mlir::{Operation, Tree, ValueId};
use crate::source::OpId;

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

/// The sites of every function of a document.
pub struct Model<'d> {
    pub document: &'d Document,
    /// By function.
    pub sites: Vec<Vec<Site<'d>>>,
    /// The function, site and touch of each operation that reads or writes memory.
    places: FxHashMap<OpId, (usize, usize, usize)>,
}

/// How the analysis sees an access.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub function: &'a Function,
    pub site: &'a Site<'a>,
    pub touch: &'a Touch,
}

impl<'d> Model<'d> {
    pub fn of(document: &'d Document) -> Self {
        let sites: Vec<Vec<Site>> = document.functions.iter().map(|function| Site::all(&function.program)).collect();
        let mut places = FxHashMap::default();
        for (function, (position, site)) in sites
            .iter()
            .enumerate()
            .flat_map(|(function, sites)| sites.iter().enumerate().map(move |site| (function, site)))
        {
            // A callee's accesses are judged in the callee.
            let touches = site.touches.iter().filter(|_| site.statement().is_some() && site.call.is_none());
            let buffers = &document.functions[function].program.buffers;
            for touch in touches.filter(|touch| !matches!(buffers[touch.buffer].kind, crate::ir::BufferKind::Register))
            {
                places.insert(touch.at.op, (function, position, touch.position));
            }
        }
        Self { document, sites, places }
    }

    /// `None` if the access is opaque, or stands in something that is.
    pub fn place(&self, access: &AffineAccess) -> Option<Place<'_>> {
        let &(function, site, touch) = self.places.get(&access.op.id())?;
        let site = &self.sites[function][site];
        Some(Place { function: &self.document.functions[function], site, touch: &site.touches[touch] })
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
