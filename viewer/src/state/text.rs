//! Text with an index of its lines.

use std::ops::Range;
use std::sync::Arc;

/// Lines are counted from 0, and end in `\n` or `\r\n`.
#[derive(Clone, Debug)]
pub struct Text {
    /// Shared with the threads that analyse it.
    content: Arc<String>,
    starts: Vec<usize>,
    longest: usize,
}

impl Text {
    pub fn new(content: impl Into<Arc<String>>) -> Self {
        let content = content.into();
        let starts = [0].into_iter().chain(starts_in(&content, 0)).collect();
        let mut text = Self { content, starts, longest: 0 };
        text.measure();
        text
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    pub fn shared(&self) -> Arc<String> {
        self.content.clone()
    }

    pub fn line_count(&self) -> usize {
        self.starts.len()
    }

    /// The length in bytes of the longest line.
    pub fn longest(&self) -> usize {
        self.longest
    }

    pub fn line_at(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| start <= byte) - 1
    }

    /// Without the line's ending. A line past the last counts as the last.
    pub fn line_range(&self, line: usize) -> Range<usize> {
        let line = line.min(self.starts.len() - 1);
        let start = self.starts[line];
        match self.starts.get(line + 1) {
            Some(&next) => start..next - if self.content[start..next].ends_with("\r\n") { 2 } else { 1 },
            None => start..self.content.len(),
        }
    }

    pub fn line(&self, line: usize) -> &str {
        &self.content[self.line_range(line)]
    }

    /// How the first line ends, and so how new lines should.
    pub fn line_ending(&self) -> &str {
        self.starts.get(1).map_or("\n", |&second| &self.content[self.line_range(0).end..second])
    }

    pub fn replace(&mut self, range: Range<usize>, inserted: &str) {
        let (first, last) = (self.line_at(range.start), self.line_at(range.end));
        for start in &mut self.starts[last + 1..] {
            *start = *start - range.len() + inserted.len();
        }
        self.starts.splice(first + 1..last + 1, starts_in(inserted, range.start));
        Arc::make_mut(&mut self.content).replace_range(range, inserted);
        self.measure();
    }

    fn measure(&mut self) {
        let ends = self.starts[1..].iter().copied().chain([self.content.len()]);
        self.longest = ends.zip(&self.starts).map(|(end, start)| end - start).max().unwrap_or(0);
    }
}

fn starts_in(text: &str, offset: usize) -> impl Iterator<Item = usize> {
    text.match_indices('\n').map(move |(at, _)| offset + at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_edit_leaves_the_index_as_a_fresh_one() {
        let original = "ab\r\n\ncd\ne";
        for start in 0..=original.len() {
            for end in start..=original.len() {
                for inserted in ["", "x", "\n", "é\r\n\ny"] {
                    let mut text = Text::new(original.to_owned());
                    text.replace(start..end, inserted);
                    let fresh = Text::new(text.shared());
                    assert_eq!((text.starts, text.longest), (fresh.starts, fresh.longest));
                }
            }
        }
    }

    #[test]
    fn lines_leave_out_either_ending() {
        let text = Text::new("a\r\nb\n".to_owned());
        assert_eq!([text.line(0), text.line(1), text.line(2), text.line_ending()], ["a", "b", "", "\r\n"]);
    }
}
