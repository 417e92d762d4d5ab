//! Evaluates a bound as the report spells it.

use std::iter::Peekable;
use std::str::SplitWhitespace;

pub fn evaluate(text: &str, value_of: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    let spaced: String =
        text.chars().map(|it| if "(),-".contains(it) { format!(" {it} ") } else { it.into() }).collect();
    let mut reader = Reader { tokens: spaced.split_whitespace().peekable(), value_of };
    let value = reader.sum()?;
    assert_eq!(reader.tokens.next(), None, "{text}");
    Some(value)
}

struct Reader<'a> {
    tokens: Peekable<SplitWhitespace<'a>>,
    value_of: &'a dyn Fn(&str) -> Option<i64>,
}

impl Reader<'_> {
    fn sum(&mut self) -> Option<i64> {
        let mut sum = self.product()?;
        while let Some(sign) = self.tokens.next_if(|it| ["+", "-"].contains(it)) {
            sum += self.product()? * if sign == "+" { 1 } else { -1 };
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<i64> {
        let mut value = self.atom()?;
        while let Some(operator) = self.tokens.next_if(|it| ["*", "floordiv", "mod"].contains(it)) {
            value = match (operator, self.atom()?) {
                ("*", factor) => value * factor,
                ("floordiv", divisor) => value.div_euclid(divisor),
                (_, divisor) => value.rem_euclid(divisor),
            };
        }
        Some(value)
    }

    /// The values up to the next closing bracket.
    fn list(&mut self) -> Option<Vec<i64>> {
        let mut values = vec![self.sum()?];
        while self.tokens.next() == Some(",") {
            values.push(self.sum()?);
        }
        Some(values)
    }

    fn atom(&mut self) -> Option<i64> {
        match self.tokens.next().expect("an operand") {
            "-" => Some(-self.atom()?),
            "(" => self.list()?.pop(),
            extreme @ ("min" | "max") => {
                self.tokens.next();
                self.list()?.into_iter().reduce(if extreme == "min" { i64::min } else { i64::max })
            }
            word => word.parse().ok().or_else(|| (self.value_of)(word)),
        }
    }
}
