//! The spelling of expressions that the languages share.

use fusescope_ir::UnaryOp;
use fusescope_kernel::{Expr, ExprKind, Operator, Primitive, Scalar};

use super::Printer;

/// How tightly an expression holds together. Operators whose order differs between the languages are `Loose`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Atom,
    Prefix,
    Product,
    Sum,
    Comparison,
    Loose,
}

pub struct Text(pub String, pub Binding);

impl Text {
    pub fn atom(text: impl Into<String>) -> Self {
        Self(text.into(), Binding::Atom)
    }

    /// A number, which may start with a sign.
    pub fn number(text: String) -> Self {
        let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Atom };
        Self(text, binding)
    }

    /// In brackets if it binds more loosely than this.
    pub fn within(self, loosest: Binding) -> String {
        if self.1 > loosest { format!("({})", self.0) } else { self.0 }
    }

    /// As one side of a comparison, or the first term of a sum.
    pub fn operand(self) -> String {
        self.within(Binding::Sum)
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Printer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Text {
        let (language, ty) = (self.language, self.resolve(expr.ty));
        match &*expr.kind {
            ExprKind::Literal(bits) => language.literal(self, ty.scalar, *bits),
            ExprKind::Variable(slot) => match (self.variable(*slot), &self.lane) {
                (name, Some(lane)) if ty.lanes > 1 => Text::atom(format!("{name}[{lane}]")),
                (name, _) => Text::atom(name),
            },
            ExprKind::Builtin(builtin) => language.builtin(self, *builtin),
            ExprKind::Load(cells) => language.load(self, cells),
            ExprKind::Apply(primitive, operands) => {
                let is_no_change = *primitive == Primitive::Convert && self.resolve(operands[0].ty) == ty;
                if is_no_change {
                    return self.expr(&operands[0]);
                }
                language.apply(self, ty, *primitive, operands).unwrap_or_else(|| self.shared(*primitive, operands))
            }
        }
    }

    fn shared(&mut self, primitive: Primitive, operands: &[Expr]) -> Text {
        match primitive {
            Primitive::Operator(operator) => self.operator(operator, &operands[0], &operands[1]),
            Primitive::Negate | Primitive::Not => {
                let sign = if primitive == Primitive::Not { '!' } else { '-' };
                Text(format!("{sign}{}", self.expr(&operands[0]).within(Binding::Atom)), Binding::Prefix)
            }
            _ => self.call(function_name(primitive), operands),
        }
    }

    pub(super) fn operator(&mut self, operator: Operator, a: &Expr, b: &Expr) -> Text {
        use Operator::*;
        let is_logic = a.ty.scalar == Scalar::Bool;
        let sign = match operator {
            And if is_logic => "&&",
            Or if is_logic => "||",
            Xor if is_logic => "!=",
            Add => "+",
            Sub => "-",
            Mul => "*",
            Div => "/",
            Rem => "%",
            And => "&",
            Or => "|",
            Xor => "^",
            Shl => "<<",
            Shr => ">>",
            Lt => "<",
            Le => "<=",
            Gt => ">",
            Ge => ">=",
            Eq => "==",
            Ne => "!=",
        };
        let (binding, left, right) = match operator {
            Mul | Div | Rem => (Binding::Product, Binding::Product, Binding::Prefix),
            Add | Sub => (Binding::Sum, Binding::Sum, Binding::Product),
            Lt | Le | Gt | Ge | Eq | Ne => (Binding::Comparison, Binding::Sum, Binding::Sum),
            And | Or if is_logic => (Binding::Loose, Binding::Comparison, Binding::Comparison),
            And | Or | Xor | Shl | Shr => (Binding::Loose, Binding::Prefix, Binding::Prefix),
        };
        Text(format!("{} {sign} {}", self.expr(a).within(left), self.expr(b).within(right)), binding)
    }

    pub(super) fn call(&mut self, function: &str, operands: &[Expr]) -> Text {
        let operands: Vec<_> = operands.iter().map(|operand| self.expr(operand).0).collect();
        Text::atom(format!("{function}({})", operands.join(", ")))
    }
}

/// C's name for a function, or that of the helper that stands in for it.
pub fn function_name(primitive: Primitive) -> &'static str {
    match primitive {
        Primitive::Math(op) => math_name(op),
        Primitive::Min => "min",
        Primitive::Max => "max",
        Primitive::Minimum => "minimum",
        Primitive::Maximum => "maximum",
        Primitive::Pow => "pow",
        Primitive::Atan2 => "atan2",
        Primitive::CopySign => "copysign",
        Primitive::FloatRem => "fmod",
        Primitive::Fma => "fma",
        Primitive::IsNan => "is_nan",
        Primitive::IntPow => "power",
        Primitive::FloorDiv => "floor_div",
        Primitive::FloorMod => "floor_mod",
        Primitive::FromHalf => "from_half",
        Primitive::ToHalf => "to_half",
        Primitive::FromBFloat => "from_bfloat",
        Primitive::ToBFloat => "to_bfloat",
        _ => unreachable!("each language spells {primitive:?} itself"),
    }
}

fn math_name(op: UnaryOp) -> &'static str {
    use UnaryOp::*;
    match op {
        AbsF => "fabs",
        Ceil => "ceil",
        Floor => "floor",
        Round => "round",
        RoundEven => "rint",
        Trunc => "trunc",
        Sqrt => "sqrt",
        Rsqrt => "rsqrt",
        Cbrt => "cbrt",
        Exp => "exp",
        Exp2 => "exp2",
        ExpM1 => "expm1",
        Log => "log",
        Log2 => "log2",
        Log10 => "log10",
        Log1p => "log1p",
        Erf => "erf",
        Erfc => "erfc",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        CountLeadingZeros => "clz",
        CountOnes => "popcount",
        NegF | AbsI | CountTrailingZeros => unreachable!("{op:?} is lowered to other operations"),
    }
}
