//! Memrefs of 4 by 4 elements, most of them views.

use rand::Rng;

use super::Module;

#[derive(Clone)]
pub struct Tile {
    pub name: String,
    /// The two strides and the offset, as its type spells them. `None` for the identity.
    layout: Option<[String; 3]>,
}

impl Tile {
    pub fn new(name: &str, layout: [impl ToString; 3]) -> Self {
        Self { name: name.to_owned(), layout: Some(layout.map(|part| part.to_string())) }
    }

    pub fn dense(name: &str) -> Self {
        Self { name: name.to_owned(), layout: None }
    }

    pub fn ty(&self) -> String {
        match &self.layout {
            None => "memref<4x4xELEMENT>".to_owned(),
            Some([row, column, offset]) => format!("memref<4x4xELEMENT, strided<[{row}, {column}], offset: {offset}>>"),
        }
    }

    fn parts(&self) -> [String; 3] {
        self.layout.clone().unwrap_or(["4", "1", "0"].map(str::to_owned))
    }
}

impl Module {
    /// A recent tile or a new view, whose every element has a value.
    pub(super) fn tile(&mut self) -> Tile {
        if self.tiles.len() >= 2 && self.chance(0.75) {
            let age = self.pick(&[0, 0, 1, 1, 2, 3]).min(self.tiles.len() - 1);
            return self.tiles[self.tiles.len() - 1 - age].clone();
        }
        let whole = self.pick(&self.wholes.clone());
        let tile = self.view_of(&whole);
        self.tiles.push(tile.clone());
        tile
    }

    pub(super) fn view_of(&mut self, whole: &str) -> Tile {
        let (name, start) = (self.name(), self.random.random_range(1..6));
        let tile = match self.pick(&["box", "box", "box", "strides", "run"]) {
            "box" => {
                let step = self.pick(&[1, 1, 2]);
                return self.box_of(whole, step);
            }
            "strides" => {
                let [row, column] = self.pick(&[[9, 1], [4, 1], [1, 5], [10, 2]]);
                let tile = Tile::new(&name, [row, column, start]);
                let layout = format!("offset: [{start}], sizes: [4, 4], strides: [{row}, {column}]");
                self.line(format!("{name} = memref.reinterpret_cast {whole} to {layout} : WHOLE to {}", tile.ty()));
                tile
            }
            _ => {
                let (tile, ty) =
                    (Tile::new(&name, [4, 1, start]), format!("memref<16xELEMENT, strided<[1], offset: {start}>>"));
                let flat =
                    self.value(format!("memref.collapse_shape {whole} [[0, 1]] : WHOLE into memref<48xELEMENT>"));
                let run = self.value(format!("memref.subview {flat}[{start}] [16] [1] : memref<48xELEMENT> to {ty}"));
                self.line(format!(
                    "{name} = memref.expand_shape {run} [[0, 1]] output_shape [4, 4] : {ty} into {}",
                    tile.ty()
                ));
                tile
            }
        };
        if self.chance(0.2) { self.transposed(&tile) } else { tile }
    }

    /// Four neighbouring rows, and columns that are `step` apart.
    pub(super) fn box_of(&mut self, whole: &str, step: i64) -> Tile {
        let (row, column) = (self.random.random_range(0..3), self.random.random_range(0..8 - 3 * step));
        let tile = Tile::new(&self.name(), [8, step, 8 * row + column]);
        let window = format!("[{row}, {column}] [4, 4] [1, {step}]");
        self.line(format!("{} = memref.subview {whole}{window} : WHOLE to {}", tile.name, tile.ty()));
        tile
    }

    fn transposed(&mut self, tile: &Tile) -> Tile {
        let [row, column, offset] = tile.parts();
        let turned = Tile::new(&self.name(), [column, row, offset]);
        self.line(format!(
            "{} = memref.transpose {} (i, j) -> (j, i) : {} to {}",
            turned.name,
            tile.name,
            tile.ty(),
            turned.ty()
        ));
        turned
    }

    /// Three elements of the row that a loop's variable names, from `first` on, with their type.
    pub(super) fn row_of(&mut self, tile: &Tile, row: &str, first: usize) -> String {
        let ty = format!("memref<3xELEMENT, strided<[{}], offset: ?>>", tile.parts()[1]);
        let view =
            self.value(format!("memref.subview {}[{row}, {first}] [1, 3] [1, 1] : {} to {ty}", tile.name, tile.ty()));
        format!("{view} : {ty}")
    }

    /// New memory, which the caller must fill.
    pub(super) fn temporary(&mut self) -> Tile {
        let kind = self.pick(&["alloc", "alloc", "alloca"]);
        Tile::dense(&self.value(format!("memref.{kind}() : memref<4x4xELEMENT>")))
    }
}
