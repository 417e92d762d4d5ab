//! Functions, and the ways to call one.

use rand::seq::SliceRandom;

use super::{Module, Tile};

/// The tiles that every callee takes, before a whole memref, `%x` and `%y`.
fn parameters() -> [Tile; 3] {
    [("%p", ["?", "?", "?"]), ("%q", ["?", "?", "?"]), ("%r", ["8", "1", "?"])]
        .map(|(name, layout)| Tile::new(name, layout))
}

fn signature() -> String {
    format!("({}, WHOLE, i64, i64) -> ()", parameters().map(|tile| tile.ty()).join(", "))
}

impl Module {
    pub(super) fn callee(&mut self) {
        self.begin(vec!["%w".to_owned()], parameters().into());
        let count = self.pick(&[2, 2, 3, 4]);
        self.steps(count);
        let tiles = parameters().map(|tile| format!("{}: {}", tile.name, tile.ty())).join(", ");
        let text = self
            .end(&format!("func.func private @generated_{}({tiles}, %w: WHOLE, %x: i64, %y: i64)", self.callees.len()));
        self.callees.push(text);
    }

    pub(super) fn call(&mut self, callee: usize) {
        let mut wholes = self.wholes.clone();
        let is_apart = self.chance(0.6);
        while is_apart && wholes.len() < 4 {
            let copy = self.value("memref.alloc() : WHOLE");
            self.line(format!("memref.copy {}, {copy} : WHOLE to WHOLE", wholes[0]));
            wholes.push(copy);
        }
        wholes.shuffle(&mut self.random);
        let known = self.tiles.len();
        // Views that are made inside the region exist only there.
        let closing = match self.pick(&["plain", "plain", "plain", "while", "blocks", "loop"]) {
            "while" => {
                let no = self.value("arith.constant false");
                self.line("scf.while : () -> () {");
                format!("scf.condition({no})\n  }} do {{\n  scf.yield\n  }}")
            }
            "blocks" => {
                let (passed, label) = (self.name(), self.name().replace('%', "^"));
                self.line(format!(
                    "scf.execute_region {{\n  cf.br {label}({} : WHOLE)\n  {label}({passed}: WHOLE):",
                    wholes[0]
                ));
                wholes[0] = passed;
                "scf.yield\n  }".to_owned()
            }
            "loop" => {
                let counter = self.name();
                self.line(format!("affine.for {counter} = 0 to 4 {{"));
                "}".to_owned()
            }
            _ => String::new(),
        };
        let whole = |position: usize| &wholes[position % wholes.len()];
        let tiles = match is_apart {
            true => [self.view_of(whole(1)), self.view_of(whole(2)), self.box_of(whole(3), 1)],
            false => [self.tile(), self.tile(), self.box_of(whole(1), 1)],
        };
        let mut operands = Vec::new();
        for (tile, parameter) in tiles.iter().zip(parameters()) {
            operands.push(self.value(format!("memref.cast {} : {} to {}", tile.name, tile.ty(), parameter.ty())));
        }
        let operands = format!("({}, {}, %x, %y) : {}", operands.join(", "), whole(0), signature());
        if self.chance(0.15) {
            let function = self.value(format!("func.constant @generated_{callee} : {}", signature()));
            self.line(format!("func.call_indirect {function}{operands}"));
        } else {
            self.line(format!("func.call @generated_{callee}{operands}"));
        }
        if !closing.is_empty() {
            self.line(closing);
            self.tiles.truncate(known);
        }
    }
}
