//! Seeded programs for property tests, and a tracer that answers questions about them by brute force.
//!
//! A program is one public function, `@generated`, of a few nests, and the private `@generated_…` that it calls. It may
//! have the sizes `%n` and `%m`. For every value of them up to [`LARGEST_SIZE`], it stays inside its buffers and reads
//! no cell of a temporary before writing it.

mod access;
mod buffers;
mod modules;
mod nests;
mod operations;
mod tensors;
mod trace;

use fusescope_ir::{Index, VarId};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use buffers::Memref;

pub use modules::module_program;
pub use tensors::tensor_program;
pub use trace::{Event, trace};

pub const LARGEST_SIZE: i64 = 8;

const SYMBOLS: [&str; 2] = ["%n", "%m"];

/// What a program may contain.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub symbols: bool,
    /// What MLIR's affine analyses do not see through: views, gathers, scatters, `memref.load`, copies, calls, vectors
    /// and `affine.parallel`.
    pub indirection: bool,
    /// Subscripts that may leave their buffers.
    pub out_of_bounds: bool,
}

impl Default for Features {
    fn default() -> Self {
        Self { symbols: true, indirection: true, out_of_bounds: false }
    }
}

/// The MLIR text of the program with this seed.
pub fn program(seed: u64) -> String {
    program_with(seed, Features::default())
}

pub fn program_with(seed: u64, features: Features) -> String {
    let mut random = SmallRng::seed_from_u64(seed);
    let hazard = *[0.04, 0.15, 0.35].choose(&mut random).expect("there are choices");
    let is_symbolic = features.symbols && random.random_bool(0.3);
    Generator {
        random,
        features,
        hazard,
        is_symbolic,
        sizes: Vec::new(),
        memrefs: Vec::new(),
        scalars: Vec::new(),
        loops: Vec::new(),
        names: 0,
        depth: 1,
        prologue: Vec::new(),
        body: Vec::new(),
        callees: Vec::new(),
    }
    .function()
}

/// A constant, or a symbol plus a constant. It is never negative.
#[derive(Clone, Copy, PartialEq)]
struct Size {
    symbol: Option<VarId>,
    least: i64,
}

impl Size {
    fn constant(least: i64) -> Self {
        Self { symbol: None, least }
    }

    fn most(self) -> i64 {
        self.least + if self.symbol.is_some() { LARGEST_SIZE } else { 0 }
    }

    /// The least that this exceeds `other` by.
    fn margin_over(self, other: Size) -> i64 {
        self.least - if self.symbol == other.symbol { other.least } else { other.most() }
    }

    fn index(self) -> Index {
        self.symbol.map_or_else(Index::default, Index::from) + self.least
    }
}

/// A loop variable, which lies in `first..limit`.
#[derive(Clone, Copy)]
struct Counter {
    var: VarId,
    first: i64,
    limit: Size,
}

struct Generator {
    random: SmallRng,
    features: Features,
    /// The chance of each thing that makes fusion hard.
    hazard: f64,
    is_symbolic: bool,
    /// What most loops run to, by depth.
    sizes: Vec<Size>,
    /// Those whose every cell has a value.
    memrefs: Vec<Memref>,
    /// The `f32` values defined outside all loops.
    scalars: Vec<String>,
    /// The open loops that subscripts may use.
    loops: Vec<Counter>,
    names: u32,
    depth: usize,
    prologue: Vec<String>,
    body: Vec<String>,
    callees: Vec<String>,
}

impl Generator {
    fn function(mut self) -> String {
        self.sizes = (0..3).map(|depth| self.base_size(depth)).collect();
        let rank = self.pick(&[1, 1, 2, 2, 2, 3]);
        let mut parameters = self.arguments(rank);
        if self.is_symbolic {
            parameters.extend(SYMBOLS.map(|symbol| format!("{symbol}: index")));
        }
        for (name, value) in [("%zero", "0.0"), ("%small", "0.375"), ("%large", "0.625")] {
            self.prologue.push(format!("  {name} = arith.constant {value} : f32"));
        }
        let count = self.pick(&[2, 2, 3, 3, 4, 5, 6]);
        self.nests(count, rank);
        let result = self.epilogue();
        let header = format!("func.func @generated({}){result} {{", parameters.join(", "));
        [vec![header], self.prologue, self.body, vec!["}\n".to_owned()], self.callees].concat().join("\n")
    }

    fn base_size(&mut self, depth: u32) -> Size {
        if self.is_symbolic && depth < 2 && self.chance(0.8) {
            return Size { symbol: Some(VarId(self.pick(&[0, depth]))), least: self.pick(&[0, 0, 2]) };
        }
        Size::constant(self.pick(if depth < 2 { &[4, 5, 6, 6, 6, 7, 8] } else { &[1, 3, 4] }))
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    /// True for the share `weight` of hazards.
    fn risk(&mut self, weight: f64) -> bool {
        self.chance(self.hazard * weight)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).expect("there are choices").clone()
    }

    fn line(&mut self, text: impl std::fmt::Display) {
        self.body.push(format!("{}{text}", "  ".repeat(self.depth)));
    }

    fn open(&mut self, header: impl std::fmt::Display) {
        self.line(format!("{header} {{"));
        self.depth += 1;
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("%{prefix}{}", self.names)
    }

    /// Writes an operation, and returns the name of its result.
    fn value(&mut self, operation: impl std::fmt::Display) -> String {
        let name = self.name("v");
        self.line(format!("{name} = {operation}"));
        name
    }

    fn new_variable(&mut self) -> VarId {
        self.names += 1;
        VarId(self.names + SYMBOLS.len() as u32)
    }
}

fn is_symbol(var: VarId) -> bool {
    (var.0 as usize) < SYMBOLS.len()
}

fn variable_name(var: VarId) -> String {
    SYMBOLS.get(var.0 as usize).map_or_else(|| format!("%i{}", var.0), |symbol| (*symbol).to_owned())
}

/// A map or a set over the variables of `results`, with its operands: `keyword<(d0)[s0] arrow (…)>(%i)[%n]`.
fn applied(keyword: &str, arrow: &str, results: &[Index], suffix: &str) -> String {
    let mut vars = std::collections::BTreeSet::new();
    results.iter().for_each(|result| result.for_each_var(&mut |var| _ = vars.insert(var)));
    let (symbols, dims): (Vec<VarId>, Vec<VarId>) = vars.into_iter().partition(|var| is_symbol(*var));
    let formal = |var: VarId| match dims.binary_search(&var) {
        Ok(position) => format!("d{position}"),
        Err(_) => format!("s{}", symbols.partition_point(|other| *other < var)),
    };
    let list = |name: &dyn Fn(VarId) -> String| {
        let [dims, symbols] = [&dims, &symbols].map(|vars| vars.iter().map(|var| name(*var)).collect::<Vec<_>>());
        let symbols = if symbols.is_empty() { String::new() } else { format!("[{}]", symbols.join(", ")) };
        format!("({}){symbols}", dims.join(", "))
    };
    let results: Vec<_> = results.iter().map(|result| result.text(&formal) + suffix).collect();
    format!("{keyword}<{} {arrow} ({})>{}", list(&formal), results.join(", "), list(&variable_name))
}

fn applied_map(results: &[Index]) -> String {
    applied("affine_map", "->", results, "")
}
