//! The values that must be numbers before a program can run on terms, and which numbers to try.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_interp::{Params, choose_symbols, symbol_name};
use fusescope_ir::{BufferId, Id, Index, Node, Op, Program, Statement, VarId, VariableKind, for_each_statement, walk};
use rustc_hash::FxHashSet;

use crate::pair::{Pair, Side};
use crate::work;

/// By the first program's variables: every `?` extent, and each integer parameter that steers.
pub type Sizes = BTreeMap<VarId, i64>;

/// At sizes up to this, loops over an interior are empty, or have bounds that cross.
pub const LARGEST_DEGENERATE: i64 = 2;

pub struct Chooser<'a> {
    pair: &'a Pair<'a>,
    given: &'a Params,
    /// The symbols that decide which statements run, or which elements they touch.
    pub steering: BTreeSet<VarId>,
    extents: BTreeSet<VarId>,
}

impl<'a> Chooser<'a> {
    pub fn new(pair: &'a Pair<'a>, given: &'a Params) -> Self {
        let (mut steering, mut extents, first) = (BTreeSet::new(), BTreeSet::new(), &pair.sides[0]);
        for side in &pair.sides {
            let shared = steering_symbols(&side.program, pair.result_count);
            let shared = shared.iter().filter_map(|var| side.symbols.get(var));
            shared.for_each(|index| index.for_each_var(&mut |var| _ = steering.insert(var)));
        }
        let shapes = first.arguments().flat_map(|(_, buffer)| &first.program.buffers[buffer].shape);
        extents.extend(shapes.filter_map(Index::as_var));
        Self { pair, given, steering, extents }
    }

    fn first(&self) -> &Program {
        &self.pair.sides[0].program
    }

    /// Those that the user gave, then those that are `wanted`, and for the rest what `run` would choose.
    pub fn choose(&self, wanted: &Sizes) -> Result<Sizes, String> {
        let set = fusescope_interp::symbol_values(self.first(), self.given);
        let wanted = wanted.iter().filter(|(var, _)| !set.contains_key(var));
        let mut params = self.params(&wanted.map(|(var, size)| (*var, *size)).collect());
        params.extend(self.given.clone());
        let mut sizes = choose_symbols(self.first(), &params).map_err(|error| error.message)?;
        sizes.retain(|var, _| self.steering.contains(var) || self.extents.contains(var));
        Ok(sizes)
    }

    /// Steering parameters count up from `least`, unless that is degenerate, and steering extents are above them all.
    pub fn around(&self, least: i64) -> Sizes {
        let step = i64::from(least > LARGEST_DEGENERATE);
        let (extents, scalars): (Vec<VarId>, Vec<VarId>) =
            self.steering.iter().partition(|var| self.extents.contains(var));
        let above = least + step * scalars.len() as i64;
        let scalars = scalars.into_iter().zip(0..).map(|(var, position)| (var, least + step * position));
        scalars.chain(extents.into_iter().map(|var| (var, above))).collect()
    }

    /// A size at which the second program's loop with the longest step takes a step and leaves a rest.
    pub fn past_steps(&self) -> i64 {
        let mut longest = 1;
        walk(&self.pair.sides[1].program.body, &mut |node| {
            longest = node.as_loop().map_or(1, |it| it.step).max(longest)
        });
        longest.saturating_add(5)
    }

    pub fn is_degenerate(&self, sizes: &Sizes) -> bool {
        self.steering.iter().any(|var| sizes.get(var).is_some_and(|size| *size <= LARGEST_DEGENERATE))
    }

    pub fn named(&self, sizes: &Sizes) -> BTreeMap<String, i64> {
        sizes.iter().map(|(var, size)| (symbol_name(self.first(), *var), *size)).collect()
    }

    /// The sizes, with what else the user gave.
    pub fn params(&self, sizes: &Sizes) -> Params {
        let named = self.named(sizes).into_iter().map(|(name, size)| (name, size.to_string()));
        self.given.clone().into_iter().chain(named).collect()
    }

    /// Of both programs together.
    pub fn work(&self, sizes: &Sizes) -> u64 {
        let [first, second] = self.pair.sides.each_ref().map(|side| work::estimate(&side.program, values(side, sizes)));
        first.saturating_add(second)
    }
}

/// By position, the value of each of a program's variables that the sizes set.
pub fn values(side: &Side, sizes: &Sizes) -> Vec<Option<i64>> {
    let mut values = vec![None; side.program.variables.len()];
    for (var, index) in &side.symbols {
        values[var.position()] = index.evaluate(&|var| sizes.get(&var).copied());
    }
    values
}

/// Includes loop variables. An integer parameter that is only computed with is data, and is left out.
fn steering_symbols(program: &Program, result_count: usize) -> FxHashSet<VarId> {
    let (mut found, mut bounds) = (FxHashSet::default(), FxHashSet::<BufferId>::default());
    let mut note = |index: &Index| index.for_each_var(&mut |var| _ = found.insert(var));
    let is_extent = |var: VarId| matches!(program.variables[var].kind, VariableKind::Extent(..));
    program.results[..result_count].iter().flat_map(|result| &result.shape).for_each(&mut note);
    walk(&program.body, &mut |node| match node {
        Node::Loop(inner) => [&inner.lower, &inner.upper].into_iter().for_each(&mut note),
        Node::If(branch) => branch.condition.for_each_index(&mut |index| note(index)),
        Node::Allocate(buffer) => program.buffers[*buffer].shape.iter().for_each(&mut note),
        Node::Define(define) => _ = bounds.insert(define.from),
        Node::Statement(statement) => {
            let subscripts = statement.accesses.iter().flat_map(|access| &access.subscripts);
            subscripts.filter_map(|subscript| subscript.as_affine()).for_each(&mut note);
            for index in &statement.indices {
                index.for_each_var(&mut |var| {
                    if is_extent(var) {
                        note(&var.into())
                    }
                });
            }
        }
        _ => {}
    });
    // So does a parameter from which a bound or a subscript is computed, through any number of registers.
    let mut statements = Vec::new();
    for_each_statement(&program.body, &mut |statement| statements.push(statement));
    for statement in statements.into_iter().rev() {
        for op in steering_work(statement, &bounds) {
            match op {
                Op::Index(position) => note(&statement.indices[position]),
                Op::Load(access) if statement.accesses[access].subscripts.is_empty() => {
                    bounds.insert(statement.accesses[access].buffer);
                }
                Op::Parameter(position) => {
                    let symbols = program.variables.iter().filter(|it| it.1.kind == VariableKind::Parameter(position));
                    symbols.for_each(|(var, _)| note(&var.into()));
                }
                _ => {}
            }
        }
    }
    found
}

/// The operations of a statement on which a subscript, or a value that it stores in one of `bounds`, depends.
fn steering_work(statement: &Statement, bounds: &FxHashSet<BufferId>) -> Vec<Op> {
    let (mut is_needed, mut work) = (vec![false; statement.body.len()], Vec::new());
    for (position, instruction) in statement.body.iter().enumerate().rev() {
        let op = instruction.op;
        if let Op::Load(access) | Op::Store(access, _) = op {
            let access = &statement.accesses[access];
            is_needed[position] |= access.is_write() && bounds.contains(&access.buffer);
            for subscript in &access.subscripts {
                if let fusescope_ir::Subscript::Computed(value) = subscript {
                    is_needed[value.0 as usize] = true;
                }
            }
        }
        if is_needed[position] {
            op.operands().for_each(|operand| is_needed[operand.0 as usize] = true);
            work.push(op);
        }
    }
    work
}
