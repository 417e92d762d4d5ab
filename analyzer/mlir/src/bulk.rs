//! The digits of large constants, which may be nearly all of a file. Text that is printed holds a mark for each.

use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

use fusescope_ir::source::Span;

use crate::Tree;
use crate::tree::Update;

/// Shorter data is not worth a mark.
const SHORTEST_BYTES: usize = 4096;

#[derive(Debug)]
pub(crate) struct Bulk {
    /// What marks start with. It is random, so that no file holds it, and it never reaches the output.
    prefix: String,
    spans: Vec<Span>,
}

impl Default for Bulk {
    fn default() -> Self {
        Self { prefix: format!("bulk{:016x}_", RandomState::new().hash_one(())), spans: Vec::new() }
    }
}

impl Tree {
    /// Makes [`Tree::modern_text`] put a mark in place of this data, if it is long.
    pub(crate) fn set_aside(&mut self, span: Span) {
        if span.range().len() >= SHORTEST_BYTES {
            self.updates.push(Update { span, text: format!("{}{}_", self.bulk.prefix, self.bulk.spans.len()) });
            self.bulk.spans.push(span);
        }
    }

    /// Where each mark stands in some printed text, and the data that it stands for.
    pub fn bulk_in<'a>(&'a self, printed: &str) -> Vec<(Range<usize>, &'a str)> {
        let marks = printed.match_indices(&self.bulk.prefix).filter_map(|(start, prefix)| {
            let (number, _) = printed[start + prefix.len()..].split_once('_')?;
            let span = self.bulk.spans.get(number.parse::<usize>().ok()?)?;
            Some((start..start + prefix.len() + number.len() + 1, &self.text[span.range()]))
        });
        marks.collect()
    }
}
