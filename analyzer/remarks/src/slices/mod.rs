//! MLIR's slices: for one iteration of a destination nest, a box around the source iterations that share elements
//! with it. The box is loose and unclipped; reports have the exact slice.

mod order;
mod spelling;
mod system;

use std::cell::RefCell;

use fusescope_dependence::pair::StatementPair;
use fusescope_ir::polyhedral::{primed, unprimed};
use fusescope_ir::source::OpId;
use fusescope_ir::{Condition, Index, Loop, VarId};
use fusescope_lower::document::Document;
use fusescope_mlir::{Operation, Tree};
use fusescope_poly::Solver;
use rustc_hash::FxHashMap;

use super::Remark;
use super::accesses::{AffineAccess, Model, Place, ancestors};
use super::blockers::{NestPair, for_each_pair};
use super::outline::outline;
use order::{Order, order};
use system::{Bounds, System};

type BoundedLoops<'a> = Vec<(&'a Loop, Bounds)>;

pub fn remarks(document: &Document, solver: &Solver) -> Vec<Remark> {
    let (outline, mut remarks) = (outline(&document.tree), Vec::new());
    let slicer = Slicer { model: &Model::of([&outline]), tree: &document.tree, orders: RefCell::default(), solver };
    for_each_pair(&document.tree, |pair| {
        let Some(meetings) = slicer.meetings(pair) else { return };
        let texts = pair.depths.clone().filter_map(|depth| slicer.remark(pair, &meetings, depth));
        remarks.extend(texts.map(|text| Remark::new(pair.destination.1.op.at, text)));
    });
    remarks
}

/// The slice that MLIR takes of the first loop for the second: each source loop's variable with its two bounds, spelled
/// as a report spells them. `None` where MLIR takes none.
pub fn slice_of(
    document: &Document,
    loops: [OpId; 2],
    depth: usize,
    solver: &Solver,
) -> Option<Vec<(String, [String; 2])>> {
    let (outline, mut found) = (outline(&document.tree), None);
    let slicer = Slicer { model: &Model::of([&outline]), tree: &document.tree, orders: RefCell::default(), solver };
    for_each_pair(&document.tree, |pair| {
        if [pair.source, pair.destination].map(|nest| nest.1.op.id()) != loops || !pair.depths.contains(&depth) {
            return;
        }
        let Some((slice, outer)) = slicer.meetings(pair).and_then(|it| slicer.boxed(&it, depth)) else { return };
        let own = |var: VarId| outline.variables[unprimed(var)].name.clone();
        let name =
            |var| outer.iter().position(|it| it.var == unprimed(var)).map_or_else(|| own(var), |at| format!("d{at}"));
        let spelled = |(inner, Bounds { lower, upper }): (&Loop, Bounds)| {
            (own(inner.var), [lower, upper].map(|it| it.text(&name)))
        };
        found = Some(slice.into_iter().map(spelled).collect());
    });
    found
}

struct Slicer<'a> {
    model: &'a Model<'a>,
    tree: &'a Tree,
    orders: RefCell<FxHashMap<VarId, Order>>,
    solver: &'a Solver,
}

/// An access of each nest to one memref.
struct Meeting<'a> {
    source: Vec<&'a Loop>,
    destination: Vec<&'a Loop>,
    /// `{ source iteration, primed destination iteration }`: one element, in one iteration of the loops around both.
    /// `None` if there is no such pair.
    relation: Option<Condition>,
    only_reads: bool,
}

/// Source loops with their bounds in the destination's variables; `None` for a loop that runs whole.
type Slice<'a> = Vec<(&'a Loop, Option<Bounds>)>;

impl<'a> Slicer<'a> {
    /// `None` where MLIR gives up on the pair at every depth.
    fn meetings(&self, pair: &NestPair) -> Option<Vec<Meeting<'a>>> {
        let nests = pair.in_text_order().map(|nest| nest.op.id());
        let mut has_branch = false;
        nests.iter().for_each(|nest| self.tree.walk(*nest, &mut |op| has_branch |= &*op.name == "affine.if"));
        if has_branch || pair.is_blocked() {
            return None;
        }
        let [earlier, later] = nests.map(|nest| AffineAccess::under(self.tree, nest));
        let pairs = earlier.iter().flat_map(|a| later.iter().filter(|b| a.memref == b.memref).map(move |b| (a, b)));
        pairs.map(|(a, b)| if pair.is_backward() { self.meeting(a, b) } else { self.meeting(b, a) }).collect()
    }

    /// The place of an access that stands in nothing but `affine.for` loops.
    fn place(&self, access: &AffineAccess) -> Option<Place<'a>> {
        let mut around = ancestors(self.tree, access.op).take_while(|op| &*op.name != "func.func");
        self.model.place(access).filter(|_| around.all(|op| &*op.name == "affine.for"))
    }

    fn meeting(&self, source: &AffineAccess, destination: &AffineAccess) -> Option<Meeting<'a>> {
        let (first, second) = (self.place(source)?, self.place(destination)?);
        let later = second.site.primed(1);
        let element: Vec<Index> = second.first_element()?.iter().map(|index| later.localize(index)).collect();
        let pair = StatementPair::new(first.site, &later);
        // Which of two bounds counts as redundant depends on their order.
        let mut domains = [domain(first.loops()), domain(second.loops()).map_indices(&|index| later.localize(index))];
        domains.rotate_left(usize::from(destination.op.id() < source.op.id()));
        let same = [Condition::all_equal(&first.first_element()?, &element), pair.agree(pair.shared)];
        let relation = Condition::all(same.into_iter().chain(domains));
        Some(Meeting {
            source: first.loops().collect(),
            destination: second.loops().collect(),
            relation: self.solver.is_satisfiable(&relation).ok()?.then_some(relation),
            only_reads: !source.is_write && !destination.is_write,
        })
    }

    /// The box around the slices of all meetings, and the destination's loops around it.
    fn boxed(&self, meetings: &[Meeting<'a>], depth: usize) -> Option<(BoundedLoops<'a>, Vec<&'a Loop>)> {
        if meetings.iter().any(|meeting| meeting.destination.len() < depth) {
            return None;
        }
        let kept: Vec<&Meeting> = meetings.iter().filter(|meeting| meeting.relation.is_some()).collect();
        let outer = &kept.first()?.destination[..depth];
        if kept.iter().any(|meeting| meeting.destination[depth - 1].var != outer[depth - 1].var) {
            return None;
        }
        let mut slices = kept.iter().map(|meeting| self.slice(meeting, depth));
        let first = slices.next()??;
        let merged = slices.try_fold(first, |merged, next| self.merge(merged, &next?, outer))?;
        let vars: Vec<VarId> = merged.iter().map(|entry| entry.0.var).collect();
        let bounds = System::new(&points(&merged, outer))?.bounds(&vars, self.solver)?;
        Some((merged.iter().map(|entry| entry.0).zip(bounds).collect(), outer.to_vec()))
    }

    fn remark(&self, pair: &NestPair, meetings: &[Meeting<'a>], depth: usize) -> Option<String> {
        let (bounds, outer) = &self.boxed(meetings, depth)?;
        let slice: Slice = bounds.iter().map(|(inner, bounds)| (*inner, Some(bounds.clone()))).collect();
        let verdict = if self.stays_in_source(&slice, outer)? { "slice" } else { "Incorrect slice" };

        let body = self.operation(outer[depth - 1]).body(0)?;
        let position = if pair.is_backward() { 0 } else { body.operations.len().saturating_sub(1) };
        let (shared, own) = outer.split_at(pair.level);
        let mut symbols: Vec<VarId> = shared.iter().map(|inner| primed(inner.var, 1)).collect();
        for meeting in meetings.iter().filter(|meeting| meeting.relation.is_some()) {
            let is_loop = |var| meeting.source.iter().chain(&meeting.destination).any(|it| it.var == unprimed(var));
            meeting
                .relation
                .as_ref()?
                .for_each_var(&mut |var| symbols.extend((!is_loop(var) && !symbols.contains(&var)).then_some(var)));
        }
        let maps = spelling::Inputs { dims: own.iter().map(|inner| inner.var).collect(), symbols };
        let bounds: String = bounds.iter().map(|(_, bounds)| maps.bounds_text(bounds) + " ").collect();
        let (source, destination) = (pair.source.0, pair.destination.0);
        Some(format!(
            "{verdict} ( src loop: {source}, dst loop: {destination}, depth: {depth} : \
             insert point: ({depth}, {position}) loop bounds: {bounds})"
        ))
    }

    fn operation(&self, inner: &Loop) -> &'a Operation {
        &self.tree[inner.at.op]
    }

    /// The slice that one pair of accesses asks for.
    fn slice(&self, meeting: &Meeting<'a>, depth: usize) -> Option<Slice<'a>> {
        let mut system = System::new(meeting.relation.as_ref()?)?;
        system.solve_quotients()?;
        meeting.destination[depth..].iter().try_for_each(|inner| system.project_out(primed(inner.var, 1)))?;
        let vars: Vec<VarId> = meeting.source.iter().map(|inner| inner.var).collect();
        let plain = |index: Index| index.substitute(&|var| Some(unprimed(var).into()));
        let bounds = system.bounds(&vars, self.solver)?.into_iter();
        let bounds = bounds.map(|Bounds { lower, upper }| Some(Bounds { lower: plain(lower), upper: plain(upper) }));
        let mut slice: Slice = meeting.source.iter().copied().zip(bounds).collect();
        let is_unit = slice.iter().all(|entry| entry.1.as_ref().and_then(Bounds::trips) == Some(1));
        let is_exempt = || is_unit && depth >= slice.len() && self.covers_source(&slice, &meeting.destination[..depth]);
        let runs_whole = |inner: &Loop| {
            let is_barrier = self.operation(inner).attribute("slice_fusion_barrier").is_some();
            (is_barrier || meeting.only_reads)
                && match self.order(inner) {
                    Order::Parallel => is_barrier,
                    Order::Reduction => !is_exempt(),
                    Order::Sequential => true,
                }
        };
        let sliced = slice.iter().take_while(|entry| !runs_whole(entry.0)).count();
        slice[sliced..].iter_mut().for_each(|entry| entry.1 = None);
        Some(slice)
    }

    fn order(&self, inner: &Loop) -> Order {
        let find = || order(self.tree, &self.model.programs[0].1, inner, self.solver);
        *self.orders.borrow_mut().entry(inner.var).or_insert_with(find)
    }

    /// Whether the slices of all destination iterations together hold every source iteration.
    fn covers_source(&self, slice: &Slice, outer: &[&Loop]) -> bool {
        if slice.iter().all(|entry| followed(entry, outer).is_some()) {
            return follows_equal_loops(slice, outer);
        }
        let vars: Vec<VarId> = outer.iter().map(|inner| inner.var).collect();
        let (source, covered) =
            (domain(slice.iter().map(|entry| entry.0)), self.solver.eliminate(&points(slice, outer), &vars));
        covered.and_then(|covered| self.solver.implies(&source, &covered)) == Ok(true)
    }

    /// A box around two slices.
    fn merge(&self, first: Slice<'a>, second: &Slice<'a>, outer: &[&Loop]) -> Option<Slice<'a>> {
        let mut loops: Vec<&Loop> = first.iter().map(|entry| entry.0).collect();
        loops.extend(second.iter().map(|entry| entry.0).filter(|new| !first.iter().any(|old| old.0.var == new.var)));
        let complete = |slice: &Slice<'a>| {
            let bounds = |inner: &Loop| slice.iter().find(|entry| entry.0.var == inner.var)?.1.clone();
            let slice: Slice = loops.iter().map(|inner| (*inner, bounds(inner))).collect();
            System::new(&points(&slice, outer)).filter(|system| !system.has_divisions()).map(|system| (slice, system))
        };
        let sides = [complete(&first)?, complete(second)?];
        let merged = loops.iter().enumerate().map(|(position, inner)| {
            let [a, b] = sides.each_ref().map(|(slice, _)| {
                let whole = Bounds { lower: inner.lower.clone(), upper: inner.upper.clone() };
                let own = slice[position].1.clone().filter(|bounds| *bounds != Bounds::single(inner.var.into()));
                let is_free = |bounds: &Bounds| !loops.iter().any(|other| bounds.lower.uses(other.var));
                Some(own.unwrap_or(whole)).filter(|bounds| bounds.trips().is_some() && is_free(bounds))
            });
            let (a, b) = (a?, b?);
            let hull =
                || Some(sides[0].1.range(inner.var, self.solver)?.hull(sides[1].1.range(inner.var, self.solver)?));
            let bounds = if (&a.lower - &b.lower).as_constant().is_some() {
                Bounds { lower: Index::min_of([a.lower, b.lower]), upper: Index::max_of([a.upper, b.upper]) }
            } else {
                Bounds { lower: hull()?.min?.into(), upper: Index::from(hull()?.max?) + 1 }
            };
            Some((*inner, Some(bounds)))
        });
        merged.collect()
    }

    /// `None` where MLIR cannot tell: a source loop has a symbolic bound or a stride.
    fn stays_in_source(&self, slice: &Slice, outer: &[&Loop]) -> Option<bool> {
        if follows_equal_loops(slice, outer) {
            return Some(true);
        }
        let source = domain(slice.iter().map(|entry| entry.0));
        let mut has_symbols = false;
        source.for_each_var(&mut |var| has_symbols |= !slice.iter().any(|entry| entry.0.var == var));
        if has_symbols || System::new(&source)?.has_divisions() {
            return None;
        }
        self.solver.implies(&points(slice, outer), &source).ok()
    }
}

fn domain<'a>(loops: impl Iterator<Item = &'a Loop>) -> Condition {
    Condition::all(loops.map(Loop::domain))
}

/// `{ destination iteration, source iteration }`: what the slice runs.
fn points(slice: &Slice, outer: &[&Loop]) -> Condition {
    let bounds =
        slice.iter().map(|(inner, bounds)| bounds.as_ref().map_or_else(|| inner.domain(), |it| it.on(inner.var)));
    Condition::all(bounds).and(domain(outer.iter().copied()))
}

/// Whether each source loop takes the value of one destination loop that has the same constant bounds and step.
fn follows_equal_loops(slice: &Slice, destination: &[&Loop]) -> bool {
    let shape = |inner: &Loop| Some((inner.lower.as_constant()?, inner.upper.as_constant()?, inner.step));
    slice.iter().all(|entry| shape(entry.0).is_some() && followed(entry, destination).and_then(shape) == shape(entry.0))
}

/// The destination loop whose value a source loop takes.
fn followed<'a>((_, bounds): &(&Loop, Option<Bounds>), destination: &[&'a Loop]) -> Option<&'a Loop> {
    destination.iter().copied().find(|other| *bounds == Some(Bounds::single(other.var.into())))
}
