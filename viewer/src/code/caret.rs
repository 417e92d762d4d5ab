//! The caret and its selection, and how bytes map to columns.

use std::ops::Range;

use crate::state::text::Text;

const TAB: usize = 4;

pub fn width(character: char) -> usize {
    if character == '\t' { TAB } else { 1 }
}

pub fn columns(text: &str) -> usize {
    text.chars().map(width).sum()
}

/// The first byte of `line` at or after a column, and the column where that byte starts.
pub fn seek(line: &str, column: usize) -> (usize, usize) {
    let mut reached = 0;
    for (byte, character) in line.char_indices() {
        if reached >= column {
            return (byte, reached);
        }
        reached += width(character);
    }
    (line.len(), reached)
}

pub fn byte_at(text: &Text, line: usize, column: usize) -> usize {
    text.line_range(line).start + seek(text.line(line), column).0
}

/// The line and column of a byte.
pub fn place(text: &Text, byte: usize) -> (usize, usize) {
    let line = text.line_at(byte);
    (line, columns(&text.as_str()[text.line_range(line).start..byte]))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Motion {
    Left,
    Right,
    WordLeft,
    WordRight,
    Lines(isize),
    LineStart,
    LineEnd,
    Start,
    End,
}

/// Both ends are bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Caret {
    pub anchor: usize,
    pub head: usize,
    /// The column that moving up and down aims for.
    goal: Option<usize>,
}

impl Caret {
    pub fn new(anchor: usize, head: usize) -> Self {
        Self { anchor, head, goal: None }
    }

    pub fn at(byte: usize) -> Self {
        Self::new(byte, byte)
    }

    pub fn word_at(text: &Text, byte: usize) -> Self {
        let (before, after) = text.as_str().split_at(byte);
        Self::new(before.trim_end_matches(in_word).len(), byte + after.len() - after.trim_start_matches(in_word).len())
    }

    pub fn range(self) -> Range<usize> {
        self.anchor.min(self.head)..self.anchor.max(self.head)
    }

    /// The nearest caret that is valid in a text that may have changed.
    pub fn within(self, text: &Text) -> Self {
        let valid = |byte: usize| text.as_str().floor_char_boundary(byte.min(text.line_range(text.line_at(byte)).end));
        Self { anchor: valid(self.anchor), head: valid(self.head), goal: self.goal }
    }

    pub fn moved(self, text: &Text, motion: Motion, extend: bool) -> Self {
        let (content, selected) = (text.as_str(), self.range());
        let (before, after) = content.split_at(self.head);
        let line = text.line_at(self.head);
        let mut goal = None;
        let head = match motion {
            Motion::Left if !extend && !selected.is_empty() => selected.start,
            Motion::Right if !extend && !selected.is_empty() => selected.end,
            Motion::Left if before.ends_with("\r\n") => self.head - 2,
            Motion::Right if after.starts_with("\r\n") => self.head + 2,
            Motion::Left => content.floor_char_boundary(self.head.saturating_sub(1)),
            Motion::Right => self.head + after.chars().next().map_or(0, char::len_utf8),
            Motion::WordLeft => before.trim_end_matches(|c| !in_word(c)).trim_end_matches(in_word).len(),
            Motion::WordRight => {
                content.len() - after.trim_start_matches(|c| !in_word(c)).trim_start_matches(in_word).len()
            }
            Motion::Lines(count) => {
                let column = *goal.insert(self.goal.unwrap_or_else(|| place(text, self.head).1));
                byte_at(text, line.saturating_add_signed(count), column)
            }
            Motion::LineStart => {
                let start = text.line_range(line).start;
                Some(start + indentation(text.line(line)).len()).filter(|&code| code != self.head).unwrap_or(start)
            }
            Motion::LineEnd => text.line_range(line).end,
            Motion::Start => 0,
            Motion::End => content.len(),
        };
        Self { anchor: if extend { self.anchor } else { head }, head, goal }
    }
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '%' | '@')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moves_over_whole_characters_and_line_endings() {
        let text = Text::new("é\r\nb".to_owned());
        let walk = |from, motion| {
            let steps = std::iter::successors(Some(Caret::at(from)), |caret| Some(caret.moved(&text, motion, false)));
            steps.take(5).map(|caret| caret.head).collect::<Vec<_>>()
        };
        assert_eq!(walk(0, Motion::Right), [0, 2, 4, 5, 5]);
        assert_eq!(walk(5, Motion::Left), [5, 4, 2, 0, 0]);
        assert_eq!(Caret::new(1, 99).within(&text).range(), 0..5);
    }

    #[test]
    fn keeps_its_column_across_a_short_line() {
        let text = Text::new("abcdef\nx\n\tyz".to_owned());
        let down = |caret: Caret| caret.moved(&text, Motion::Lines(1), false);
        assert_eq!(place(&text, down(down(Caret::at(5))).head), (2, 5));
    }
}
