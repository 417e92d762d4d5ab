//! Prices some items of a block by fusing them on the side, all the way down, as the plan would.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_cost::Residence;
use fusescope_cost::estimate::NEAREST_CACHE;
use fusescope_ir::excerpt::{Excerpt, structure};
use fusescope_ir::{Branch, BufferId, BufferKind, Node, Program, StatementId, for_each_statement, outer_buffers, walk};
use fusescope_mapping::Style;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::block::{self, Item};
use crate::draft::{Draft, Scope};
use crate::{Figures, Settings, storage};

/// Times that differ by less than this share are a tie, which fuses.
pub(super) const TIE: f64 = 1e-6;

/// From this many operations on, a contraction keeps its tiles. Without them its speed hangs on caches that the model
/// knows little of, and a wrong guess loses many times what the fusion could save.
pub(super) const LARGE_CONTRACTION: f64 = (1 << 16) as f64;

/// For one execution of a block.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cost {
    pub seconds: f64,
    pub bytes: f64,
    /// How many kernels or loops it is, and how many of those are large tiled contractions.
    pub parts: usize,
    pub tiled: usize,
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            seconds: a.seconds + b.seconds,
            bytes: a.bytes + b.bytes,
            parts: a.parts + b.parts,
            tiled: a.tiled + b.tiled,
        })
    }
}

impl Cost {
    pub fn is_slower_than(self, other: Self) -> bool {
        self.seconds > other.seconds * (1.0 + TIE)
    }

    pub fn loses_tiles(self, before: Self) -> bool {
        self.tiled < before.tiled
    }

    /// `figures`, with what a change from `before` to this saves. No gain is promised where tiles are lost.
    pub fn saving(self, before: Self, scope: &Scope, figures: Figures) -> Figures {
        Figures {
            seconds_saved: Some((before.seconds - self.seconds) * scope.executions)
                .filter(|saved| *saved <= 0.0 || !self.loses_tiles(before)),
            bytes_saved: Some(((before.bytes - self.bytes) * scope.executions) as i64),
            ..figures
        }
    }
}

/// All that a trial's cost depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    structure: u64,
    sizes: Vec<i64>,
    planned: Vec<bool>,
    residence: Residence,
    is_plain: bool,
}

/// Whether a trial of an item is worth its time, if so many bytes are at stake. One of loops plans every level inside
/// them again.
pub(super) fn is_affordable(draft: &Draft, item: &Item, bytes: f64) -> bool {
    let mut statements = 0;
    for_each_statement(item.nodes(), &mut |_| statements += 1);
    draft.pricing.kernels.is_some() || statements <= if bytes > NEAREST_CACHE { 64 } else { 16 }
}

/// The statements that touch each buffer of a program.
pub(super) type Users = FxHashMap<BufferId, Vec<StatementId>>;

pub(super) fn users(program: &Program) -> Users {
    let mut users = Users::default();
    for_each_statement(&program.body, &mut |statement| {
        statement.accesses.iter().for_each(|access| users.entry(access.buffer).or_default().push(statement.id));
    });
    users
}

/// `items` are in the order of their block.
pub(super) fn cost<'i>(draft: &Draft, items: impl IntoIterator<Item = &'i Item>, scope: &Scope) -> Cost {
    let (mut body, mut planned) = (Vec::new(), Vec::new());
    for Item { guard, node, planned: is_planned, .. } in items {
        let (condition, then) = (guard.clone(), vec![node.clone()]);
        body.push(Node::If(Branch { condition, then, otherwise: Vec::new(), at: node.at() }));
        planned.push(*is_planned);
    }
    body.splice(0..0, private_buffers(draft, &body).into_iter().map(Node::Allocate));
    let mut excerpt = Excerpt::default();
    let mut program = excerpt.program(&draft.program, body);
    // A loop pays for the pages of an allocation, even of one that others go on to use.
    for (old, new) in excerpt.buffers().filter(|_| draft.pricing.kernels.is_none()) {
        if matches!(draft.program.buffers[old].kind, BufferKind::Local) {
            program.buffers[new].kind = BufferKind::Local;
        }
    }
    let sizes: BTreeMap<_, _> =
        excerpt.variables().filter_map(|(old, new)| Some((new, scope.sizes.known(old)?))).collect();
    let residence = if scope.level == 0 { Residence::Memory } else { Residence::Cache };
    let key = Key {
        structure: structure(&program),
        sizes: sizes.values().copied().collect(),
        planned,
        residence,
        is_plain: !draft.may_divide(scope),
    };
    if let Some(cost) = draft.pricing.trials.borrow().get(&key) {
        return *cost;
    }
    let Settings { target, budget, solver, .. } = *draft.settings;
    let settings = Settings { target, budget, solver, sizes, ..Settings::default() };
    let cost = fuse(draft, program, &settings, &key);
    draft.pricing.trials.borrow_mut().insert(key, cost);
    cost
}

fn fuse(outer: &Draft, mut program: Program, settings: &Settings, key: &Key) -> Cost {
    let mut draft = Draft::new(Program::default(), &program, outer.solver, settings, outer.pricing, key.is_plain);
    let (mut body, mut items) = (Vec::new(), Vec::new());
    for node in std::mem::take(&mut program.body) {
        match node {
            Node::If(mut branch) => {
                let item = Item::new(branch.condition, branch.then.remove(0));
                items.push(Item { planned: key.planned[items.len()], ..item });
            }
            allocation => body.push(allocation),
        }
    }
    (draft.program, draft.is_trial) = (program, true);
    let scope =
        Scope { merges_all: true, level: usize::from(key.residence == Residence::Cache), ..Scope::top(settings) };
    body.extend(block::merged(&mut draft, items, &scope));
    storage::shrink(&mut draft, &mut body, &|_| true);
    let prices = outer.pricing.prices(Program { body, ..draft.program }, &scope.sizes, key.residence, outer.solver);
    let cost = |price: fusescope_cost::Price| Cost {
        seconds: price.seconds,
        bytes: price.bytes,
        parts: 1,
        tiled: usize::from(price.shape == Style::Tiles.name() && price.operations >= LARGE_CONTRACTION),
    };
    prices.into_iter().map(cost).sum()
}

/// The temporaries that nothing outside these nodes touches, in the order of their first use.
fn private_buffers(draft: &Draft, nodes: &[Node]) -> Vec<BufferId> {
    let (mut inside, mut used, mut kinds) = (FxHashSet::default(), Vec::new(), BTreeSet::new());
    walk(nodes, &mut |node| {
        let Node::Statement(statement) = node else { return };
        inside.insert(statement.id);
        used.extend(statement.accesses.iter().map(|access| access.buffer));
        kinds.extend(statement.accesses.iter().map(|access| (access.buffer, access.is_write())));
    });
    let mut outer = outer_buffers(nodes);
    used.retain(|&buffer| {
        outer.remove(&buffer)
            && draft.program.buffers[buffer].is_temporary()
            && [false, true].iter().all(|&is_write| kinds.contains(&(buffer, is_write)))
            && draft.users.get(&buffer).into_iter().flatten().all(|user| inside.contains(user))
    });
    used
}
