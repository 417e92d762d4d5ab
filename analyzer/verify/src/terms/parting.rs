//! Finds where the computations of one element part, and the source lines of that place.

use fusescope_ir::source::Location;
use fusescope_ir::{BufferId, Id, Op, Statement, Value};
use fusescope_mlir::{Operation, Tree};

use super::run::Run;
use super::table::{Form, Term};
use super::{Cell, Comparison, orders_like};
use crate::pair::Initial;
use crate::{Mark, Number};

/// How far to look below two terms for the order in which their operands belong together.
const LOOKAHEAD: u32 = 4;

/// One value of one statement.
type Site<'a> = (&'a Statement, Value);

/// Where a program first computed a term, and where it used that term to go on.
#[derive(Default)]
struct Sighting<'a> {
    computed: Option<Site<'a>>,
    /// The user, and its operand.
    used: Option<(Site<'a>, Value)>,
}

impl<'a> Comparison<'a> {
    /// One mark for each program. `None` if the element has no two terms.
    pub fn parting(&mut self, cell: Cell) -> Option<[Mark; 2]> {
        let (mut users, mut parted) = (None, self.terms_of(cell)?);
        while let Some(operands) = self.differing_operands(parted) {
            (users, parted) = (Some(parted), operands);
        }
        // Past a read from the wrong iteration, the steps look alike but are out of line, until one side runs out.
        if self.operands(parted[0]).next().is_none()
            && let Some(first_wrong) = self.first_new_below(parted[1])
            && let Some(pair) = self.nearest_old(first_wrong).map(|nearest| [nearest, first_wrong])
        {
            (users, parted) = self.differing_operands(pair).map_or((users, parted), |operands| (Some(pair), operands));
        }
        // A value that the first program has too, only not here, was computed rightly and read wrongly.
        let is_miscomputed = self.is_new(parted[1]) && parted.iter().all(|term| self.operands(*term).next().is_some());
        Some([0, 1].map(|side| {
            let buffer = self.pair.sides[side].program.results[cell.output].buffer;
            let sighting = self.watch(side, parted[side], users.map(|users| users[side]), buffer);
            self.mark(side, parted[side], &sighting, is_miscomputed)
        }))
    }

    /// Whether only the second program has it.
    fn is_new(&self, term: Term) -> bool {
        term.0 as usize >= self.first_count
    }

    fn operands(&self, term: Term) -> impl Iterator<Item = Term> {
        self.terms.op(term).into_iter().flat_map(Op::operands)
    }

    /// An operation, among those that the term rests on, that is new though none of its operands is a new operation.
    fn first_new_below(&self, term: Term) -> Option<Term> {
        let is_new_operation = |term: &Term| self.is_new(*term) && self.operands(*term).next().is_some();
        std::iter::successors(Some(term), |term| self.operands(*term).filter(is_new_operation).min()).skip(1).last()
    }

    /// The first program's earliest term that differs from this one in one operand alone.
    fn nearest_old(&self, term: Term) -> Option<Term> {
        let shares_operand = |old: &Term| self.operands(*old).any(|it| self.operands(term).any(|ours| ours == it));
        let mut candidates = (0..self.first_count as u32).map(Value).filter(shares_operand);
        candidates.find(|old| self.pairings([*old, term]).iter().any(|pairs| pairs.len() == 1))
    }

    /// Goes one step towards the inputs, while the second term is new and both apply one operation.
    fn differing_operands(&self, pair: [Term; 2]) -> Option<[Term; 2]> {
        let is_new = |[_, theirs]: &&[Term; 2]| self.is_new(*theirs);
        let mut pairings = if is_new(&&pair) { self.pairings(pair) } else { Vec::new() };
        let fewest = pairings.iter().map(Vec::len).min()?;
        pairings.retain(|pairs| pairs.len() == fewest);
        if pairings.len() > 1 {
            pairings.sort_by_cached_key(|pairs| self.distance(pairs, LOOKAHEAD));
        }
        pairings[0].iter().find(is_new).or(pairings[0].first()).copied()
    }

    /// For each order in which two terms apply one operation, the operands that differ.
    fn pairings(&self, [ours, theirs]: [Term; 2]) -> Vec<Vec<[Term; 2]>> {
        let Some((first, second)) = self.terms.op(ours).zip(self.terms.op(theirs)) else { return Vec::new() };
        let pairs = |op: Op| first.operands().zip(op.operands()).filter(|(a, b)| a != b).map(Into::into).collect();
        orders_like(first, second).map(pairs).collect()
    }

    /// How unlike the pairs are, down to `depth` operations. What differs nearer the top counts for more.
    fn distance(&self, pairs: &[[Term; 2]], depth: u32) -> u32 {
        let below = |pair: [Term; 2]| {
            let pairings = if depth > 0 { self.pairings(pair) } else { Vec::new() };
            pairings.iter().map(|pairs| 1 + self.distance(pairs, depth - 1)).min().unwrap_or(2 << depth)
        };
        pairs.iter().copied().map(below).sum()
    }

    /// Runs one side again. Without a `user`, the term's use is the last store of it to the visible buffer.
    fn watch(&mut self, side: usize, term: Term, user: Option<Term>, visible: BufferId) -> Sighting<'a> {
        let mut sighting = Sighting::default();
        let mut observer = |statement: &'a Statement, terms: &[Term]| {
            for ((instruction, own), value) in statement.body.iter().zip(terms).zip((0..).map(Value)) {
                let holds_term = |operand: &Value| terms[operand.0 as usize] == term;
                let used = || instruction.op.operands().find(holds_term).map(|operand| ((statement, value), operand));
                match instruction.op {
                    Op::Store(access, _) if user.is_none() && statement.accesses[access].buffer == visible => {
                        sighting.used = used().or(sighting.used);
                    }
                    Op::Load(_) | Op::Store(..) => {}
                    _ if *own == term => sighting.computed = sighting.computed.or(Some((statement, value))),
                    _ if Some(*own) == user => sighting.used = sighting.used.or_else(used),
                    _ => {}
                }
            }
        };
        // It ran to its end before.
        let _ = Run::new(&self.pair.sides[side], &self.pair.inputs, &mut self.terms, &mut observer).finish(self.sizes);
        sighting
    }

    fn mark(&self, side: usize, term: Term, sighting: &Sighting, is_miscomputed: bool) -> Mark {
        let (listing, when) = (self.pair.sides[side].listing, ["before", "after"][side]);
        let place = |site: Site| location(&listing.document.tree, site);
        let what = match self.terms.form(term) {
            Form::Computed(Op::Constant(bits)) => format!("the constant {}", Number::new(self.terms.ty(term), bits)),
            Form::Computed(Op::Parameter(position)) => self.pair.inputs[position].name.clone(),
            Form::Computed(Op::Undefined) | Form::Unwritten => "a value that nothing has written".to_owned(),
            Form::Input(input, cell) => format!("the initial {}", self.element(input as usize, cell as usize)),
            _ if let Some(site) = sighting.computed => {
                format!("a value that line {} computed", listing.mark(place(site), "").line)
            }
            _ => "a value that data selects".to_owned(),
        };
        let (at, label) = match (sighting.computed, sighting.used) {
            (Some(site), _) if is_miscomputed => (place(site), "the value is computed here".to_owned()),
            (_, Some(((statement, _), operand))) if matches!(statement.op(operand), Op::Load(_)) => {
                (place((statement, operand)), format!("this reads {what}"))
            }
            (_, Some((user, _))) => (place(user), format!("this takes {what}")),
            (Some(site), None) => (place(site), "the value is computed here".to_owned()),
            (None, None) => (self.pair.sides[side].program.at, format!("the element is left with {what}")),
        };
        listing.mark(at, format!("{when}, {label}"))
    }

    /// Such as `%A[2, 5]`.
    fn element(&self, input: usize, mut cell: usize) -> String {
        let shapes = self.pair.sides.iter().zip(&self.ends).flat_map(|(side, end)| {
            let holders = side.program.buffers.iter().filter(|(id, _)| side.initial(*id) == Initial::Input(input));
            holders.map(|(id, _)| &end.stores[id.position()].shape).collect::<Vec<_>>()
        });
        let mut subscripts = shapes.into_iter().next().cloned().unwrap_or_default();
        for subscript in subscripts.iter_mut().rev() {
            (*subscript, cell) = (cell % *subscript, cell / *subscript);
        }
        format!("{}{subscripts:?}", self.pair.inputs[input].name)
    }
}

/// Only accesses know their operations. Those of other values are found by going back from the stores, through the
/// statement and through the source side by side.
fn location(tree: &Tree, (statement, wanted): Site) -> Location {
    if let Op::Load(access) | Op::Store(access, _) = statement.op(wanted) {
        return statement.accesses[access].at;
    }
    let is_scalar = |op: &&Operation| matches!(op.dialect(), "arith" | "math" | "index");
    let mut sources: Vec<Option<&Operation>> = vec![None; statement.body.len()];
    for (position, instruction) in statement.body.iter().enumerate().rev() {
        let operands = match (instruction.op, sources[position]) {
            (Op::Store(access, _), _) => vec![stored(tree, &tree[statement.accesses[access].at.op])],
            (op, Some(source)) if source.operands.len() == op.operands().count() => {
                source.operands.iter().map(|operand| tree.producer(*operand)).collect()
            }
            _ => continue,
        };
        for (operand, source) in instruction.op.operands().zip(operands) {
            sources[operand.0 as usize] = sources[operand.0 as usize].or(source.filter(is_scalar));
        }
    }
    sources[wanted.0 as usize].map_or(statement.at, |source| source.at)
}

/// The operation whose result is stored on behalf of `writer`: its operand, what its body yields, or itself.
fn stored<'t>(tree: &'t Tree, writer: &'t Operation) -> Option<&'t Operation> {
    match writer.body(0).and_then(|block| block.operations.last()) {
        Some(terminator) if let [only] = tree[*terminator].operands[..] => tree.producer(only),
        None if writer.name.ends_with("store") => tree.producer(*writer.operands.first()?),
        _ => Some(writer),
    }
}
