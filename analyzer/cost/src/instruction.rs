//! What the instructions of one statement cost, in slots: the time in which a unit issues one multiply-add.

use std::num::NonZeroU64;

use fusescope_ir::{Access, BinaryOp, Index, Instruction, Op, Program, ScalarType, Statement, UnaryOp, VarId};

use crate::Hardware;
use crate::estimate::{CACHE_LINE, NEAREST_CACHE, Sizes};
use crate::samples::Samples;

/// A loop that touches more lines than this has lost them from the first level when it comes round again.
const NEAREST_LINES: f64 = 128.0;
/// Lines that lie whole pages apart compete for one set of this many.
const WAYS: f64 = 8.0;
/// A card's multiprocessor has a quarter as many lanes for loads as for arithmetic.
const CARD_ACCESS: f64 = 4.0;
/// A division by a constant is a multiplication and a shift, in pipes that floats leave idle.
const DIVISION: f64 = 1.0;
/// No prefetcher follows a walk from page to page, which therefore gets this share of the bandwidth.
const PAGE: f64 = 4096.0;
const UNPREFETCHED: f64 = 0.25;
/// It does follow this many walks along a page at once.
const STREAMS: f64 = 32.0;
/// Widening the operands of a 16-bit operation, and rounding its result.
const NARROW_FLOAT: f64 = 5.0;

/// How a statement is compiled.
#[derive(Clone, Copy)]
pub struct Form {
    /// The variable whose neighbouring values share an instruction, and how many of them do.
    pub vector: Option<(VarId, f64)>,
    /// On a card, the variable whose neighbouring values go to neighbouring threads.
    pub across: Option<VarId>,
    /// The innermost loop around it, and its length.
    pub innermost: Option<(VarId, f64)>,
    /// A multiplication joins the addition that uses it.
    pub contracts: bool,
    /// `exp` and its kind take whole vectors, and are not calls for each lane.
    pub has_vector_functions: bool,
}

impl Form {
    pub fn lanes(&self) -> f64 {
        self.vector.map_or(1.0, |vector| vector.1)
    }
}

pub struct Pricer<'a> {
    pub program: &'a Program,
    pub hardware: &'a Hardware,
    pub sizes: &'a Sizes<'a>,
}

/// The arithmetic that a statement asks for. A fused multiply-add counts as two.
pub fn operations(statement: &Statement) -> f64 {
    let count = |instruction: &Instruction| match instruction.op {
        Op::Fma(..) => 2.0,
        Op::Unary(..) | Op::Binary(..) | Op::CompareInt(..) | Op::CompareFloat(..) | Op::Select(..) => 1.0,
        _ => 0.0,
    };
    statement.body.iter().map(count).sum()
}

impl Pricer<'_> {
    /// For all its lanes.
    pub fn statement(&self, statement: &Statement, form: Form, samples: &Samples) -> f64 {
        let mut varies = Vec::with_capacity(statement.body.len());
        let (mut arithmetic, mut memory) = (0.0, 0.0);
        for instruction in statement.body.iter() {
            let is_moved = |index: &Index| form.vector.is_some_and(|(var, _)| index.uses(var));
            let is_vector = statement.operands(instruction.op).any(|value| varies[value.0 as usize])
                || match instruction.op {
                    Op::Index(position) => is_moved(&statement.indices[position]),
                    // A private scalar holds a value for each lane.
                    Op::Load(access) => {
                        let subscripts = &statement.accesses[access].subscripts;
                        subscripts.is_empty() || subscripts.iter().filter_map(|it| it.as_affine()).any(is_moved)
                    }
                    _ => false,
                };
            varies.push(is_vector);
            match instruction.op {
                Op::Load(access) | Op::Store(access, _) => {
                    let (own, earlier) = (&statement.accesses[access], &statement.accesses[..access]);
                    let is_first = earlier.iter().all(|other| other.buffer != own.buffer);
                    memory += self.access(own, is_first, form, samples);
                }
                _ => {
                    arithmetic +=
                        self.arithmetic(statement, instruction, if is_vector { form.lanes() } else { 1.0 }, form)
                }
            }
        }
        // They have pipes of their own, but share the front end.
        arithmetic.max(memory) + arithmetic.min(memory) / 4.0
    }

    /// The instructions that one operation on so many lanes becomes.
    pub fn width(&self, lanes: f64, bytes: usize) -> f64 {
        (lanes * bytes.max(4) as f64 / self.hardware.vector_bytes.get() as f64).max(1.0)
    }

    fn arithmetic(&self, statement: &Statement, instruction: &Instruction, lanes: f64, form: Form) -> f64 {
        use {BinaryOp::*, UnaryOp::*};
        let (hardware, functions) = (self.hardware, self.hardware.functions);
        let is_product = |value| matches!(statement.op(value), Op::Binary(MulF, ..));
        let (slots, is_call) = match instruction.op {
            Op::Constant(_) | Op::Undefined | Op::Parameter(_) => return 0.0,
            Op::Binary(AddF | SubF, a, b) if form.contracts && (is_product(a) || is_product(b)) => (0, false),
            Op::Binary(MaximumF | MinimumF | MaxNumF | MinNumF, ..) => (3, false),
            Op::Binary(DivF, ..) | Op::Unary(Sqrt, _) => (functions.divide, false),
            Op::Unary(Rsqrt, _) => (2 * functions.divide, false),
            Op::Binary(DivSI | DivUI | CeilDivSI | CeilDivUI | FloorDivSI | RemSI | RemUI | FPowI, ..) => {
                (functions.divide, true)
            }
            Op::Unary(Exp | Exp2 | ExpM1, _) => (functions.exp, true),
            Op::Unary(Log | Log2 | Log10 | Log1p, _) => (functions.log, true),
            Op::Unary(Erf | Erfc, _) => (functions.erf, true),
            Op::Unary(Tanh, _) => (functions.tanh, true),
            Op::Binary(PowF, ..) => (functions.exp.saturating_add(functions.log).saturating_mul(2), true),
            Op::Unary(NegF | AbsF | AbsI | Ceil | Floor | Round | RoundEven | Trunc, _) => (1, false),
            Op::Unary(..) | Op::Binary(Atan2 | RemF | IPowI, ..) => (functions.sin, true),
            _ => (1, false),
        };
        let width = match instruction.ty {
            _ if is_call && !form.has_vector_functions => lanes,
            ScalarType::F64 if !hardware.is_cpu => {
                lanes * hardware.f32_operations.get() as f64 / hardware.f64_operations.get() as f64
            }
            ty => self.width(lanes, ty.bytes()),
        };
        let is_narrow = matches!(instruction.ty, ScalarType::F16 | ScalarType::BF16);
        (f64::from(slots) + if is_narrow { NARROW_FLOAT } else { 0.0 }) * width
    }

    /// The slots in which a unit gets so many bytes at its share of a bandwidth.
    fn fetch(&self, bytes: f64, bandwidth: NonZeroU64) -> f64 {
        bytes * self.hardware.issue_rate() * self.hardware.units.get() as f64 / bandwidth.get() as f64
    }

    /// The accesses of a statement that follow the first to a buffer find their lines near.
    fn access(&self, access: &Access, is_first: bool, form: Form, samples: &Samples) -> f64 {
        let buffer = &self.program.buffers[access.buffer];
        let (mut subscripts, mut elements) = (Vec::new(), 1.0);
        for (subscript, extent) in access.subscripts.iter().zip(&buffer.shape).rev() {
            subscripts.extend(subscript.as_affine().map(|index| (index, elements)));
            elements *= self.sizes.value(extent);
        }
        if elements <= 1.0 {
            // It stays in a register.
            return 0.0;
        }
        let (element, lanes) = (buffer.element.bytes() as f64, form.lanes());
        let is_computed = subscripts.len() < access.subscripts.len();
        let moves = |var: VarId| subscripts.iter().any(|(index, _)| index.uses(var));
        let step = |var: VarId| if moves(var) { samples.step(&subscripts, var) } else { 0.0 };
        let divisions = |var: VarId| -> f64 {
            let moving = subscripts.iter().filter(|(index, _)| !index.is_linear_in(var));
            moving.map(|(index, _)| index.divisions_and_extrema() as f64 * DIVISION).sum()
        };
        let each = if self.hardware.is_cpu { 1.0 } else { CARD_ACCESS };
        let address = form.innermost.map_or(0.0, |(var, _)| divisions(var));
        let (count, slots) = match form.vector {
            Some((var, _))
                if self.hardware.is_cpu
                    && form.has_vector_functions
                    && !access.is_write()
                    && !is_computed
                    && divisions(var) == 0.0
                    && step(var) == 2.0 =>
            {
                // Two vectors, and a shuffle.
                (1.0, 4.0 * self.width(lanes, element as usize) + address)
            }
            Some((var, _)) if is_computed || divisions(var) > 0.0 || step(var) > 1.0 => {
                // Each lane finds its element, and is moved into or out of the vector.
                (lanes, each + 1.0 + divisions(var).max(address))
            }
            Some((var, _)) if moves(var) => {
                (1.0, each * (lanes * element / self.hardware.vector_bytes.get().max(16) as f64).max(1.0) + address)
            }
            _ => (1.0, each + address),
        };
        let Hardware { near_bytes, cache_bandwidth, memory_bandwidth, .. } = *self.hardware;
        let takes_lines = count == 1.0 && lanes * element >= CACHE_LINE && form.vector.is_some_and(|it| moves(it.0));
        let misses = match (form.across, form.innermost) {
            _ if elements * element <= NEAREST_CACHE => 0.0,
            // The threads of a warp are served one line at a time, from the cache that all multiprocessors share.
            (Some(var), _) if !buffer.is_temporary() => {
                let replays = each * (step(var) * element / 4.0 - 1.0).clamp(0.0, 31.0);
                let fetched = if is_first && moves(var) { lanes / count * element } else { 0.0 };
                replays.max(self.fetch(fetched, cache_bandwidth))
            }
            (None, Some((var, length)))
                if takes_lines
                    && length > STREAMS
                    && is_first
                    && elements * element > near_bytes.get() as f64
                    && step(var) * element >= PAGE =>
            {
                self.fetch(lanes * element / UNPREFETCHED, memory_bandwidth)
            }
            // Whole lines from the core's own cache arrive ahead of their use.
            (None, _) if takes_lines && elements * element <= near_bytes.get() as f64 => 0.0,
            (None, Some((var, length))) if loses_lines(length, step(var) * element) => {
                self.fetch(CACHE_LINE, cache_bandwidth)
            }
            _ => 0.0,
        };
        count * (slots + misses)
    }
}

/// Whether the first lines of a walk have left the first level when it ends.
fn loses_lines(length: f64, stride: f64) -> bool {
    stride >= CACHE_LINE && length > if stride % PAGE == 0.0 { WAYS } else { NEAREST_LINES }
}
