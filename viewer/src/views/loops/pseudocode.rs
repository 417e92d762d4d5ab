//! A statement as a few lines of algebra.

use fusescope_ir::{
    Access, BinaryOp, FloatPredicate, IntPredicate, Op, Program, ScalarType, Statement, Subscript, UnaryOp, Value,
};
use fusescope_words as words;

/// An expression that grows beyond this is given a name, which also keeps the work linear.
const LONGEST: usize = 240;

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Choice,
    Comparison,
    Sum,
    Product,
    Atom,
}

struct Writer<'a> {
    program: &'a Program,
    statement: &'a Statement,
    values: Vec<(String, Binding)>,
}

/// One line for each store, for each value that nothing uses, and for each that cannot be written where it is used.
pub fn lines(program: &Program, statement: &Statement) -> Vec<String> {
    let mut uses = vec![0; statement.body.len()];
    statement.uses().for_each(|value| uses[value.0 as usize] += 1);
    let outlives_a_store = outlive_a_store(statement);
    let mut writer = Writer { program, statement, values: Vec::new() };
    let (mut lines, mut names) = (Vec::new(), 0);
    for (position, instruction) in statement.body.iter().enumerate() {
        let (mut text, mut binding) = writer.expression(instruction.op, instruction.ty);
        let is_shared = uses[position] > 1 && instruction.op.operands().next().is_some();
        if matches!(instruction.op, Op::Store(..)) {
            lines.push(std::mem::take(&mut text));
        } else if uses[position] == 0
            && (matches!(instruction.op, Op::Load(_)) || instruction.op.operands().next().is_some())
        {
            lines.push(format!("unused: {text}"));
        } else if is_shared || outlives_a_store[position] || text.len() > LONGEST {
            lines.push(format!("v{names} = {text}"));
            (text, binding) = (format!("v{names}"), Binding::Atom);
            names += 1;
        }
        writer.values.push((text, binding));
    }
    lines
}

/// Values that come from memory and are used after a later store, which might have changed that memory.
fn outlive_a_store(statement: &Statement) -> Vec<bool> {
    let mut outlives = vec![false; statement.body.len()];
    let mut last_store = 0;
    for (position, instruction) in statement.body.iter().enumerate() {
        for operand in instruction.op.operands().filter(|operand| (operand.0 as usize) < last_store) {
            outlives[operand.0 as usize] = !matches!(statement.op(operand), Op::Constant(_) | Op::Parameter(_));
        }
        if matches!(instruction.op, Op::Store(..)) {
            last_store = position;
        }
    }
    outlives
}

impl Writer<'_> {
    fn expression(&self, op: Op, ty: ScalarType) -> (String, Binding) {
        let atom = |text| (text, Binding::Atom);
        let call = |name: &str| {
            let operands = op.operands().map(|operand| self.operand(operand, Binding::Choice));
            atom(format!("{}({})", name.to_lowercase(), words::joined(operands)))
        };
        match op {
            Op::Constant(bits) => atom(constant(bits, ty)),
            Op::Undefined => atom("undefined".into()),
            Op::Parameter(position) => atom(self.program.parameters[position].name.clone()),
            Op::Index(position) => {
                let index = &self.statement.indices[position];
                (self.program.index_text(index), if index.as_var().is_some() { Binding::Atom } else { Binding::Choice })
            }
            Op::Load(access) => self.guarded(access, self.element(&self.statement.accesses[access])),
            Op::Store(access, value) => {
                let target = self.element(&self.statement.accesses[access]);
                self.guarded(access, format!("{target} = {}", self.operand(value, Binding::Choice)))
            }
            Op::Unary(UnaryOp::NegF, a) => (format!("-{}", self.operand(a, Binding::Atom)), Binding::Product),
            Op::Unary(unary, _) => call(format!("{unary:?}").trim_end_matches(['F', 'I'])),
            Op::Binary(binary, a, b) => match spelling(binary) {
                (Some(name), Binding::Atom) => call(name),
                (Some(sign), binding) => self.infix(a, sign, b, binding),
                (None, _) => call(&format!("{binary:?}")),
            },
            Op::CompareInt(predicate, a, b) => self.infix(a, integer_sign(predicate), b, Binding::Comparison),
            Op::CompareFloat(predicate, a, b) => match float_sign(predicate) {
                Some(sign) => self.infix(a, sign, b, Binding::Comparison),
                None => call(&format!("{predicate:?}")),
            },
            Op::Select(test, yes, no) => {
                let [test, yes, no] = [test, yes, no].map(|value| self.operand(value, Binding::Comparison));
                (format!("{test} ? {yes} : {no}"), Binding::Choice)
            }
            Op::Fma(..) => call("fma"),
            Op::Cast(..) => call(&ty.to_string()),
        }
    }

    fn operand(&self, value: Value, least: Binding) -> String {
        let (text, binding) = &self.values[value.0 as usize];
        if *binding < least { format!("({text})") } else { text.clone() }
    }

    fn infix(&self, a: Value, sign: &str, b: Value, binding: Binding) -> (String, Binding) {
        let tighter = match binding {
            Binding::Comparison => Binding::Sum,
            Binding::Sum => Binding::Product,
            _ => Binding::Atom,
        };
        (format!("{} {sign} {}", self.operand(a, binding), self.operand(b, tighter)), binding)
    }

    fn element(&self, access: &Access) -> String {
        let name = &self.program.buffers[access.buffer].name;
        let subscripts = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(index) => self.program.index_text(index),
            Subscript::Computed(value) => self.operand(*value, Binding::Choice),
        });
        if access.subscripts.is_empty() { name.clone() } else { format!("{name}[{}]", words::joined(subscripts)) }
    }

    fn guarded(&self, access: usize, text: String) -> (String, Binding) {
        match self.statement.accesses[access].when {
            Some(test) => (format!("{text} if {}", self.operand(test, Binding::Comparison)), Binding::Choice),
            None => (text, Binding::Atom),
        }
    }
}

/// An operator and how it binds, or the name of a function.
fn spelling(op: BinaryOp) -> (Option<&'static str>, Binding) {
    use BinaryOp::*;
    match op {
        AddF | AddI => (Some("+"), Binding::Sum),
        SubF | SubI => (Some("-"), Binding::Sum),
        MulF | MulI => (Some("*"), Binding::Product),
        DivF | DivSI | DivUI => (Some("/"), Binding::Product),
        MaximumF | MaxNumF | MaxSI | MaxUI => (Some("max"), Binding::Atom),
        MinimumF | MinNumF | MinSI | MinUI => (Some("min"), Binding::Atom),
        PowF | FPowI | IPowI => (Some("pow"), Binding::Atom),
        _ => (None, Binding::Atom),
    }
}

fn integer_sign(predicate: IntPredicate) -> &'static str {
    use IntPredicate::*;
    match predicate {
        Eq => "==",
        Ne => "!=",
        Slt | Ult => "<",
        Sle | Ule => "<=",
        Sgt | Ugt => ">",
        Sge | Uge => ">=",
    }
}

fn float_sign(predicate: FloatPredicate) -> Option<&'static str> {
    use FloatPredicate::*;
    Some(match predicate {
        Oeq | Ueq => "==",
        One | Une => "!=",
        Olt | Ult => "<",
        Ole | Ule => "<=",
        Ogt | Ugt => ">",
        Oge | Uge => ">=",
        False | True | Ord | Uno => return None,
    })
}

fn constant(bits: u64, ty: ScalarType) -> String {
    let value = match ty {
        ScalarType::F64 => f64::from_bits(bits),
        ScalarType::F32 => f32::from_bits(bits as u32).into(),
        ScalarType::F16 => half::f16::from_bits(bits as u16).into(),
        ScalarType::BF16 => half::bf16::from_bits(bits as u16).into(),
        ScalarType::F8(format) => format.decode(bits as u8),
        ScalarType::BOOL => return (bits != 0).to_string(),
        _ => return ((bits << (64 - ty.bits())) as i64 >> (64 - ty.bits())).to_string(),
    };
    format!("{:?}", format!("{value:.3e}").parse().unwrap_or(value))
}
