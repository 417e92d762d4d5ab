//! Seeded modules whose functions pass each other views of arguments and of a global, which may overlap, and integers
//! from the ends of their range. Nothing in one is undefined.

mod calls;
mod integers;
mod views;
mod work;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use views::Tile;

/// The MLIR text of `@generated`, which takes four memrefs, and after it of the functions that it calls.
pub fn module_program(seed: u64) -> String {
    let mut random = SmallRng::seed_from_u64(seed);
    let element = *["f32", "f32", "f32", "f16", "i64", "i32", "i8"].choose(&mut random).expect("there are choices");
    let (lines, wholes, tiles, callees) = Default::default();
    let mut module = Module { random, element, lines, names: 0, wholes, tiles, callees };
    for _ in 0..module.pick(&[1, 1, 2, 3]) {
        module.callee();
    }
    module.entry()
}

struct Module {
    random: SmallRng,
    element: &'static str,
    /// The body of the function that is being written. It has the `i64` values `%x` and `%y`.
    lines: Vec<String>,
    names: u32,
    /// Its memrefs of 6 by 8 elements.
    wholes: Vec<String>,
    tiles: Vec<Tile>,
    /// The text of each `@generated_N`.
    callees: Vec<String>,
}

impl Module {
    fn entry(mut self) -> String {
        let (whole, element) = (self.whole_type(), self.element);
        self.begin(["%a", "%b", "%c"].map(str::to_owned).into(), Vec::new());
        for name in ["%x", "%y"] {
            let value = self.extreme(64);
            self.line(format!("{name} = arith.constant {value} : i64"));
        }
        self.line("func.call @generated_load(%d) : (WHOLE) -> ()");
        let count = self.pick(&[0, 1, 2]);
        self.steps(count);
        self.call(self.callees.len() - 1);
        let count = self.pick(&[0, 1, 2]);
        self.steps(count);
        self.line("func.call @generated_save(%d) : (WHOLE) -> ()");
        let entry = self.end("func.func @generated(%a: WHOLE, %b: WHOLE, %c: WHOLE, %d: WHOLE)");
        // Only these two let the caller see the global.
        let transfers = [("load", "%m, %g"), ("save", "%g, %m")].map(|(name, operands)| {
            format!(
                "func.func private @generated_{name}(%m: WHOLE) {{\n  %g = memref.get_global @generated_state : WHOLE\n  \
                 memref.copy {operands} : WHOLE to WHOLE\n  return\n}}\n"
            )
        });
        let global = "memref.global \"private\" @generated_state : WHOLE = uninitialized\n";
        [entry, self.callees.concat(), transfers.concat(), global.to_owned()]
            .concat()
            .replace("WHOLE", &whole)
            .replace("ELEMENT", element)
    }

    fn begin(&mut self, wholes: Vec<String>, tiles: Vec<Tile>) {
        (self.wholes, self.tiles) = (wholes, tiles);
        for value in [0, 1, 3, 4] {
            self.line(format!("%c{value} = arith.constant {value} : index"));
        }
        // The last is just above a tie between two `f16` values.
        let factor =
            if self.is_float() { self.pick(&["0.5", "-0.3", "0.50024414063"]) } else { self.pick(&["3", "-77"]) };
        self.line(format!("%factor = arith.constant {factor} : ELEMENT"));
        if self.chance(0.4) {
            let global = self.value("memref.get_global @generated_state : WHOLE");
            self.wholes.push(global);
        }
    }

    fn end(&mut self, header: &str) -> String {
        format!("{header} {{\n  {}\n  return\n}}\n", std::mem::take(&mut self.lines).join("\n  "))
    }

    fn steps(&mut self, count: usize) {
        for _ in 0..count {
            match self.callees.len() {
                known if known > 0 && self.chance(0.25) => self.call(known - 1),
                _ => self.work(),
            }
        }
    }

    fn whole_type(&self) -> String {
        format!("memref<6x8x{}>", self.element)
    }

    fn is_float(&self) -> bool {
        self.element.starts_with('f')
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).expect("there are choices").clone()
    }

    fn line(&mut self, text: impl Into<String>) {
        self.lines.push(text.into());
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    /// Writes an operation, and returns the name of its result.
    fn value(&mut self, operation: impl std::fmt::Display) -> String {
        let name = self.name();
        self.line(format!("{name} = {operation}"));
        name
    }
}
