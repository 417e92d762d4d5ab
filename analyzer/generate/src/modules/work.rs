//! Operations that compute one tile from others.

use rand::seq::SliceRandom;

use super::{Module, Tile};

const TENSOR: &str = "tensor<4x4xELEMENT>";

fn operand(tile: &Tile) -> String {
    format!("{} : {}", tile.name, tile.ty())
}

fn operands(first: &Tile, second: &Tile) -> String {
    format!("{}, {} : {}, {}", first.name, second.name, first.ty(), second.ty())
}

impl Module {
    pub(super) fn work(&mut self) {
        let (first, second) = (self.tile(), self.tile());
        if self.chance(0.35) {
            let filled = self.temporary();
            self.generic(&first, &second, &filled);
            return self.tiles.push(filled);
        }
        let target = self.tile();
        match self
            .pick(&["generic", "loops", "loops", "loops", "rows", "product", "contract", "tensors", "scope", "assert"])
        {
            "generic" => self.generic(&first, &second, &target),
            "loops" => self.loops(&first, &second, &target),
            "rows" => self.rows(&first, &target),
            "product" => self.product(&first, &second, &target),
            "contract" => self.contract(&first, &second, &target),
            "tensors" => self.through_tensors(&first, &target),
            "scope" => self.scoped(&first, &target),
            _ => {
                let element = self.value(format!("memref.load {}[%c1, %c3] : {}", first.name, first.ty()));
                let test = if self.is_float() { "cmpf ueq" } else { "cmpi eq" };
                let holds = self.value(format!("arith.{test}, {element}, {element} : ELEMENT"));
                self.line(format!("cf.assert {holds}, \"an element differs from itself\""));
            }
        }
    }

    /// The name of an arithmetic operation on elements.
    fn arithmetic(&self, stem: &str) -> String {
        format!("arith.{stem}{}", if self.is_float() { "f" } else { "i" })
    }

    fn mixed(&mut self, first: &str, second: &str) -> String {
        let (scaled, stem) =
            (self.value(format!("{} {first}, %factor : ELEMENT", self.arithmetic("mul"))), self.pick(&["add", "sub"]));
        self.value(format!("{} {scaled}, {second} : ELEMENT", self.arithmetic(stem)))
    }

    fn generic(&mut self, first: &Tile, second: &Tile, target: &Tile) {
        let maps = ["i, j", self.pick(&["i, j", "i, j", "j, i"]), "i, j"]
            .map(|at| format!("affine_map<(i, j) -> ({at})>"))
            .join(", ");
        let [a, b, old] = [(); 3].map(|()| self.name());
        self.line(format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [\"parallel\", \"parallel\"]}} ins({}) outs({}) {{",
            operands(first, second),
            operand(target)
        ));
        self.line(format!("^bb0({a}: ELEMENT, {b}: ELEMENT, {old}: ELEMENT):"));
        let value = self.mixed(&a, &b);
        self.line(format!("linalg.yield {value} : ELEMENT\n  }}"));
    }

    fn loops(&mut self, first: &Tile, second: &Tile, target: &Tile) {
        let (counters, is_affine) = ([self.name(), self.name()], self.chance(0.6));
        let [i, j] = &counters;
        if is_affine {
            self.line(format!("affine.for {i} = 0 to 4 {{\n  affine.for {j} = 0 to 3 {{"));
        } else {
            let end = if self.chance(0.5) { self.position(&[]) } else { "%c4".to_owned() };
            self.line(format!("scf.for {i} = %c0 to {end} step %c1 {{\n  scf.for {j} = %c0 to %c3 step %c1 {{"));
        }
        let is_guarded = self.chance(0.5);
        if is_guarded {
            let guard = self.guard(&counters);
            self.line(format!("scf.if {guard} {{"));
        }
        let dialect = if is_affine { "affine" } else { "memref" };
        let shift = if is_affine { self.pick(&["", " + 1"]) } else { "" };
        let a = self.value(format!("{dialect}.load {}[{i}, {j}{shift}] : {}", first.name, first.ty()));
        let b = match self.pick(&["beside", "gathered", "number"]) {
            "beside" => self.value(format!("{dialect}.load {}[{i}, {j}] : {}", second.name, second.ty())),
            "gathered" => {
                let row = self.position(&counters);
                self.value(format!("memref.load {}[{row}, {j}] : {}", second.name, second.ty()))
            }
            _ => self.number(&counters),
        };
        let value = self.mixed(&a, &b);
        self.line(format!("{dialect}.store {value}, {}[{i}, {j}] : {}", target.name, target.ty()));
        self.line("}".repeat(2 + usize::from(is_guarded)));
    }

    fn rows(&mut self, source: &Tile, target: &Tile) {
        let (row, [from, to]) = (self.name(), self.pick(&[[0, 0], [0, 1], [1, 0]]));
        self.line(format!("scf.for {row} = %c0 to %c4 step %c1 {{"));
        let (from, to) = (self.row_of(source, &row, from), self.row_of(target, &row, to));
        self.line(format!("linalg.copy ins({from}) outs({to})\n  }}"));
    }

    /// A named operation. With wide integers it casts its inputs, under an attribute that only some operations heed.
    fn product(&mut self, first: &Tile, second: &Tile, target: &Tile) {
        if !matches!(self.element, "i32" | "i64") {
            return self.line(format!("linalg.matmul ins({}) outs({})", operands(first, second), operand(target)));
        }
        let narrow = self.value("memref.alloc() : memref<4x4xi8>");
        self.line(format!("linalg.copy ins({}) outs({narrow} : memref<4x4xi8>)", operand(first)));
        let cast = format!("{{cast = #linalg.type_fn<cast_{}>}}", self.pick(&["signed", "unsigned", "unsigned"]));
        let (name, inputs) = match self.pick(&["matmul", "copy", "conv_2d"]) {
            "copy" => ("copy", format!("{narrow} : memref<4x4xi8>")),
            "matmul" => ("matmul", format!("{narrow}, {narrow} : memref<4x4xi8>, memref<4x4xi8>")),
            name => {
                let ty = "memref<1x1xi8, strided<[4, 1], offset: 5>>";
                let filter =
                    self.value(format!("memref.subview {narrow}[1, 1] [1, 1] [1, 1] : memref<4x4xi8> to {ty}"));
                (name, format!("{narrow}, {filter} : memref<4x4xi8>, {ty}"))
            }
        };
        self.line(format!("linalg.{name} {cast} ins({inputs}) outs({})", operand(target)));
    }

    /// A `vector.contract` whose loops and dimensions are in any order.
    fn contract(&mut self, first: &Tile, second: &Tile, target: &Tile) {
        let layouts = self.pick(&[
            ["mk", "kn", "mn"],
            ["mk", "kn", "mn"],
            ["bmk", "bkn", "bmn"],
            ["bmk", "bk", "bm"],
            ["mkl", "kln", "mn"],
        ]);
        let mut loops: Vec<char> = "bmnkl".chars().filter(|letter| layouts.concat().contains(*letter)).collect();
        if self.chance(0.7) {
            loops.shuffle(&mut self.random);
        }
        let extent = |letter: char| if layouts[0].len() == 2 || letter == 'm' || letter == 'n' { 4 } else { 2 };
        let list = |letters: &[char]| letters.iter().map(char::to_string).collect::<Vec<_>>().join(", ");
        let (mut maps, mut values, mut types) = (Vec::new(), Vec::new(), Vec::new());
        for (layout, tile) in layouts.into_iter().zip([first, second, target]) {
            let mut letters: Vec<char> = layout.chars().collect();
            letters.shuffle(&mut self.random);
            let count: usize = letters.iter().map(|letter| extent(*letter)).product();
            let ty = format!(
                "vector<{}ELEMENT>",
                letters.iter().map(|letter| format!("{}x", extent(*letter))).collect::<String>()
            );
            let read = self.value(format!(
                "vector.transfer_read {}[%c0, %c0], %factor : {}, vector<4x4xELEMENT>",
                tile.name,
                tile.ty()
            ));
            let lanes = self.resized(&read, "vector<4x4xELEMENT>", [16, count], &ty);
            maps.push(format!("affine_map<({}) -> ({})>", list(&loops), list(&letters)));
            values.push(lanes);
            types.push((ty, count));
        }
        let kinds: Vec<&str> =
            loops.iter().map(|letter| if "kl".contains(*letter) { "\"reduction\"" } else { "\"parallel\"" }).collect();
        let (traits, [left, right, sum]) = (
            format!("{{indexing_maps = [{}], iterator_types = [{}]}}", maps.join(", "), kinds.join(", ")),
            [0, 1, 2].map(|position| &types[position].0),
        );
        let product =
            self.value(format!("vector.contract {traits} {} : {left}, {right} into {sum}", values.join(", ")));
        let lanes = self.resized(&product, sum, [types[2].1, 16], "vector<4x4xELEMENT>");
        self.line(format!(
            "vector.transfer_write {lanes}, {}[%c0, %c0] : vector<4x4xELEMENT>, {}",
            target.name,
            target.ty()
        ));
    }

    /// A vector of another shape, with the lanes of this one in turn.
    fn resized(&mut self, vector: &str, from: &str, [old, new]: [usize; 2], to: &str) -> String {
        let (flat_type, picks) =
            (format!("vector<{old}xELEMENT>"), (0..new).map(|lane| lane % old).collect::<Vec<_>>());
        let flat = self.value(format!("vector.shape_cast {vector} : {from} to {flat_type}"));
        let picked = self.value(format!("vector.shuffle {flat}, {flat} {picks:?} : {flat_type}, {flat_type}"));
        self.value(format!("vector.shape_cast {picked} : vector<{new}xELEMENT> to {to}"))
    }

    /// Writes a new memref through a tensor that stands in it.
    fn through_tensors(&mut self, source: &Tile, target: &Tile) {
        let [input, output] = [source, target].map(|tile| {
            let copy = self.temporary();
            self.line(format!("linalg.copy ins({}) outs({})", operand(tile), operand(&copy)));
            copy
        });
        let home = self.value(format!(
            "bufferization.to_tensor {} restrict writable : {} to {TENSOR}",
            output.name,
            output.ty()
        ));
        if self.chance(0.5) {
            let again =
                Tile::dense(&self.value(format!("bufferization.to_buffer {home} : {TENSOR} to {}", output.ty())));
            self.generic(&input, source, &again);
        } else {
            let tensor =
                self.value(format!("bufferization.to_tensor {} restrict : {} to {TENSOR}", input.name, input.ty()));
            let empty = self.value(format!("tensor.empty() : {TENSOR}"));
            let twice = self.value(format!(
                "linalg.add ins({tensor}, {tensor} : {TENSOR}, {TENSOR}) outs({empty} : {TENSOR}) -> {TENSOR}"
            ));
            // A result that nothing uses may be folded away, and its write with it.
            let kept = self.value(format!(
                "bufferization.materialize_in_destination {twice} in {home} : ({TENSOR}, {TENSOR}) -> {TENSOR}"
            ));
            let element = self.value(format!("tensor.extract {kept}[%c1, %c3] : {TENSOR}"));
            self.line(format!("memref.store {element}, {}[%c0, %c0] : {}", source.name, source.ty()));
        }
        self.line(format!("linalg.copy ins({}) outs({})", operand(&output), operand(target)));
    }

    /// Swaps two elements in each row, through stack memory of the iteration's own.
    fn scoped(&mut self, first: &Tile, second: &Tile) {
        let row = self.name();
        self.line(format!("affine.for {row} = 0 to 4 {{\n  memref.alloca_scope {{"));
        let cell = self.value("memref.alloca() : memref<ELEMENT>");
        let [one, other] = [first, second].map(|tile| format!("{}[{row}, 1] : {}", tile.name, tile.ty()));
        let cell = format!("{cell}[] : memref<ELEMENT>");
        for (from, to) in [(&one, &cell), (&other, &one), (&cell, &other)] {
            let element = self.value(format!("affine.load {from}"));
            self.line(format!("affine.store {element}, {to}"));
        }
        self.line("}}");
    }
}
