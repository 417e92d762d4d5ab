//! Titled tables, which the text report and the page both print.

use fusescope_words::printable;

/// A longer cell pushes the rest of its row aside, and widens no column.
const WIDEST_COLUMN: usize = 60;

pub type Row = Vec<String>;

pub struct Table {
    pub title: &'static str,
    pub rows: Vec<Row>,
    /// How many more rows there are.
    pub left_out: usize,
}

impl Table {
    pub fn new(title: &'static str, rows: impl IntoIterator<Item = Row>) -> Self {
        Self { title, rows: rows.into_iter().collect(), left_out: 0 }
    }

    pub fn at_most(mut self, limit: usize) -> Self {
        self.left_out += self.rows.len().saturating_sub(limit);
        self.rows.truncate(limit);
        self
    }

    /// Aligns all but the last cell of each row. A table without rows prints nothing.
    pub fn text(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let rows: Vec<Row> = self.rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
        let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &rows {
            let aligned = widths.iter_mut().zip(&row[..row.len() - 1]);
            aligned.for_each(|(width, cell)| *width = cell.chars().count().min(WIDEST_COLUMN).max(*width));
        }
        let mut text = format!("  {}\n", self.title);
        for row in rows {
            let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
            text += &format!("  {}\n", cells.trim_end());
        }
        if self.left_out > 0 {
            text += &format!("    ... and {} more; --full prints them all\n", self.left_out);
        }
        text
    }
}
