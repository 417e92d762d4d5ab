//! Integer arithmetic that wraps, as guards, bounds, subscripts and values.

use rand::Rng;

use super::Module;

const PREDICATES: [&str; 10] = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

fn width(ty: &str) -> u32 {
    ty[1..].parse().unwrap_or(64)
}

impl Module {
    /// Small, or near a power of two at which something wraps.
    pub(super) fn extreme(&mut self, bits: u32) -> i64 {
        let (largest, nudge) = (i64::MAX >> (64 - bits), self.pick(&[0, 0, 1, 2]));
        let small = self.random.random_range(-5..6);
        self.pick(&[
            small,
            small,
            small,
            largest - nudge,
            -largest - 1 + nudge,
            largest / 2 + nudge,
            largest >> (bits / 2),
        ])
    }

    fn converted(&mut self, value: String, from: &str, to: &str) -> String {
        let operation = match (from, to) {
            _ if from == to => return value,
            ("index", _) | (_, "index") => self.pick(&["index_cast", "index_cast", "index_castui"]),
            _ if width(from) > width(to) => "trunci",
            _ => self.pick(&["extsi", "extui"]),
        };
        self.value(format!("arith.{operation} {value} : {from} to {to}"))
    }

    fn constant(&mut self, value: i64, ty: &str) -> String {
        self.value(format!("arith.constant {value} : {ty}"))
    }

    /// `%x` and `%y` stay out of `index` arithmetic, whose symbols are assumed to be sizes.
    fn integer(&mut self, ty: &str, counters: &[String], depth: u32) -> String {
        if depth == 0 || self.chance(0.3) {
            return match self.pick(&["counter", "counter", "symbol", "constant"]) {
                "counter" if !counters.is_empty() => {
                    let counter = self.pick(counters);
                    self.converted(counter, "index", ty)
                }
                "counter" | "symbol" if ty != "index" => {
                    let symbol = self.pick(&["%x", "%y"]).to_owned();
                    self.converted(symbol, "i64", ty)
                }
                _ => {
                    let value = self.extreme(width(ty));
                    self.constant(value, ty)
                }
            };
        }
        let left = self.integer(ty, counters, depth - 1);
        let (operation, right) = match self.pick(&["any", "any", "divide", "shift", "select"]) {
            "divide" => {
                let divisor = self.extreme(width(ty)).saturating_abs().clamp(1, i64::MAX >> (64 - width(ty)));
                (
                    self.pick(&["divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi"]),
                    self.constant(divisor, ty),
                )
            }
            "shift" => {
                let count = self.pick(&[1, 2, width(ty) - 2, width(ty) - 1]);
                (self.pick(&["shli", "shrsi", "shrui"]), self.constant(count.into(), ty))
            }
            "select" => {
                let right = self.integer(ty, counters, depth - 1);
                let truth = self.compared(&left, &right, ty);
                return self.value(format!("arith.select {truth}, {left}, {right} : {ty}"));
            }
            _ => {
                let operation = self.pick(&["addi", "addi", "subi", "muli", "minsi", "maxsi", "minui", "andi", "xori"]);
                (operation, self.integer(ty, counters, depth - 1))
            }
        };
        self.value(format!("arith.{operation} {left}, {right} : {ty}"))
    }

    fn compared(&mut self, left: &str, right: &str, ty: &str) -> String {
        let predicate = self.pick(&PREDICATES);
        self.value(format!("arith.cmpi {predicate}, {left}, {right} : {ty}"))
    }

    fn integer_type(&mut self) -> &'static str {
        self.pick(&["i64", "i64", "index", "i32", "i8"])
    }

    /// An `i1`.
    pub(super) fn guard(&mut self, counters: &[String]) -> String {
        let ty = self.integer_type();
        let [left, right] = match self.chance(0.2) {
            true => ["%x", "%y"].map(|symbol| self.converted(symbol.to_owned(), "i64", ty)),
            false => [2, 1].map(|depth| self.integer(ty, counters, depth)),
        };
        self.compared(&left, &right, ty)
    }

    /// An `index` from 0 to 3.
    pub(super) fn position(&mut self, counters: &[String]) -> String {
        let ty = self.integer_type();
        let mut value = self.integer(ty, counters, 2);
        let steps: &[_] =
            self.pick(&[&[("remui", 4)][..], &[("andi", 3)], &[("maxsi", 0), ("minsi", 3)], &[("minui", 3)]]);
        for (operation, operand) in steps {
            let operand = self.constant(*operand, ty);
            value = self.value(format!("arith.{operation} {value}, {operand} : {ty}"));
        }
        self.converted(value, ty, "index")
    }

    /// A value of the module's element type. A float is a remainder, which every bit of the integer changes.
    pub(super) fn number(&mut self, counters: &[String]) -> String {
        let ty = self.integer_type();
        let value = self.integer(ty, counters, 3);
        if !self.is_float() {
            return self.converted(value, ty, self.element);
        }
        let modulus = self.constant(13, ty);
        let rest = self.value(format!("arith.remsi {value}, {modulus} : {ty}"));
        let rest = self.converted(rest, ty, "i8");
        self.value(format!("arith.sitofp {rest} : i8 to ELEMENT"))
    }
}
