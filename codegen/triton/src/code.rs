//! What one program of a Triton kernel runs. Each value is a scalar or a tensor, and is computed once.

use fusescope_ir::{Id, ScalarType, Table};
use fusescope_manifest::Formula;
use fusescope_mapping::tile_form::{Configuration, Dimensions};

/// An integer of the program is held signed, with its sign extended to the next of these widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(ScalarType),
}

impl Type {
    pub const F32: Self = Self::Float(ScalarType::F32);

    pub fn of(ty: ScalarType) -> Self {
        match ty {
            ScalarType::BOOL => Self::Bool,
            ScalarType::F16 | ScalarType::BF16 | ScalarType::F32 | ScalarType::F64 => Self::Float(ty),
            ScalarType::Int(_) | ScalarType::Index => Self::Signed(8 * ty.bytes() as u32),
            // Not every card has its 8-bit floats, nor rounds to them as MLIR does. They are held as their bits.
            ScalarType::F8(_) => Self::Unsigned(8),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
            Self::Float(ty) => ty.bits(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(usize);

impl Id for Value {
    fn new(position: usize) -> Self {
        Self(position)
    }

    fn position(self) -> usize {
        self.0
    }
}

/// A Python variable that loops and branches set, by its position among the kernel's.
pub type Slot = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The bits of a float, or an integer with its sign extended.
    Literal(u64),
    /// By its position among the kernel's scalars.
    Argument(usize),
    /// The size of a dimension, and the positions along it.
    BlockSize(usize),
    Range(usize),
    Program,
    Counter,
    /// What a variable holds from here until it is next set.
    Current(Slot),
    /// As Python spells it.
    Operator(&'static str, Value, Value),
    /// A function of each element, by its name in the module.
    Call(&'static str, Vec<Value>),
    Select(Value, Value, Value),
    /// To the value's own type, or its own dimensions.
    Convert(Value),
    Bitcast(Value),
    Broadcast(Value),
    /// Along a dimension, or all of them. The second name is that of the function that `tl.reduce` combines with.
    Reduce([&'static str; 2], Value, Option<usize>),
    /// The two factors, and the sums that their product is added to.
    Dot(Value, Value, Option<Value>),
    Load(Cells),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cells {
    /// By its position among the kernel's arrays.
    pub array: usize,
    /// It has all dimensions of the mask, and of a value that is stored.
    pub offset: Value,
    pub mask: Option<Value>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub op: Op,
    pub ty: Type,
    pub dimensions: Dimensions,
    /// How many loops and branches stand around it.
    pub depth: usize,
    /// The source's name for it, if it has one.
    pub label: Option<String>,
    /// For a load, its source line.
    pub line: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(Value),
    /// All at once.
    Set(Vec<(Slot, Value)>),
    /// With its source line.
    Store(Cells, Value, u32),
    /// The counter; its first value, its end and its step; the body.
    For(Value, [Value; 3], Vec<Stmt>),
    If(Value, [Vec<Stmt>; 2]),
    /// Afterwards each thread of the program sees what the others have stored.
    Barrier,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub label: String,
    /// A trial run would change what the next one reads.
    pub is_updated: bool,
}

#[derive(Clone, Debug)]
pub struct Scalar {
    pub label: String,
    pub ty: Type,
    /// It changes from launch to launch, so nothing should be compiled or tuned for its value.
    pub is_step: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: String,
    /// A sentence on where it comes from and how it spreads its work.
    pub summary: String,
    pub arrays: Vec<Array>,
    pub scalars: Vec<Scalar>,
    /// The label of each.
    pub slots: Vec<String>,
    pub dimensions: Vec<String>,
    /// The best first.
    pub configurations: Vec<Configuration>,
    /// The factors of its number of programs: each a count, which goes in blocks if it has a dimension.
    pub grid: Vec<(Formula, Option<usize>)>,
    pub takes_tf32: bool,
    pub values: Table<Value, Definition>,
    pub body: Vec<Stmt>,
}

impl Op {
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Op::Literal(_) | Op::Argument(_) | Op::BlockSize(_) | Op::Range(_) => Vec::new(),
            Op::Program | Op::Counter | Op::Current(_) => Vec::new(),
            Op::Convert(a) | Op::Bitcast(a) | Op::Broadcast(a) | Op::Reduce(_, a, _) => vec![*a],
            Op::Operator(_, a, b) => vec![*a, *b],
            Op::Call(_, all) => all.clone(),
            Op::Select(a, b, c) => vec![*a, *b, *c],
            Op::Dot(a, b, sums) => [*a, *b].into_iter().chain(*sums).collect(),
            Op::Load(cells) => cells.operands().collect(),
        }
    }

    /// It needs no statement of its own.
    pub fn is_leaf(&self) -> bool {
        matches!(self, Op::Literal(_) | Op::Argument(_) | Op::BlockSize(_) | Op::Counter | Op::Current(_))
    }
}

impl Cells {
    pub fn operands(&self) -> impl Iterator<Item = Value> + use<> {
        [self.offset].into_iter().chain(self.mask)
    }
}

impl Stmt {
    /// The values that it uses itself, apart from those of the blocks inside it.
    pub fn operands(&self, kernel: &Kernel) -> Vec<Value> {
        match self {
            Stmt::Let(value) => kernel.values[*value].op.operands(),
            Stmt::Set(all) => all.iter().map(|it| it.1).collect(),
            Stmt::Store(cells, value, _) => cells.operands().chain([*value]).collect(),
            Stmt::For(_, range, _) => range.to_vec(),
            Stmt::If(condition, _) => vec![*condition],
            Stmt::Barrier => Vec::new(),
        }
    }

    pub fn blocks(&self) -> &[Vec<Stmt>] {
        match self {
            Stmt::For(_, _, body) => std::slice::from_ref(body),
            Stmt::If(_, arms) => arms,
            _ => &[],
        }
    }
}

impl Kernel {
    /// The least and the greatest size of a dimension.
    pub fn sizes(&self, dimension: usize) -> [i64; 2] {
        let all = self.configurations.iter().map(|it| it.sizes[dimension]);
        [all.clone().min(), all.max()].map(|size| size.expect("there is a configuration"))
    }

    /// Whether Python itself may hold it, as a number with no type of Triton's.
    pub fn is_plain(&self, value: Value) -> bool {
        match self.values[value].op {
            _ if self.values[value].dimensions != 0 => false,
            Op::Literal(_) | Op::Argument(_) | Op::BlockSize(_) | Op::Counter => true,
            Op::Operator(_, left, right) => self.is_plain(left) && self.is_plain(right),
            _ => false,
        }
    }
}

pub fn members(dimensions: Dimensions) -> impl Iterator<Item = usize> {
    (0..Dimensions::BITS as usize).filter(move |it| dimensions >> it & 1 == 1)
}
