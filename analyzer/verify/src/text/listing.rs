//! Pieces of the user's files, read as one document, and the way back from it to those files.

use std::ops::Range;

use fusescope_ir::source::Location;
use fusescope_lower::document::Document;

use crate::Mark;

/// One of the user's files.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

/// A range of bytes in one of the sources, with the line that it starts on.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub file: usize,
    pub range: Range<usize>,
    pub line: u32,
}

pub struct Listing<'a> {
    pub sources: &'a [Source<'a>],
    /// Each piece, after the byte and the line of the document at which it starts.
    pieces: Vec<(usize, u32, Piece)>,
    pub document: Document,
}

impl<'a> Listing<'a> {
    pub fn whole(sources: &'a [Source<'a>], file: usize) -> Self {
        Self::read(sources, vec![Piece { file, range: 0..sources[file].text.len(), line: 1 }])
    }

    pub fn read(sources: &'a [Source<'a>], pieces: Vec<Piece>) -> Self {
        let text_of = |piece: &Piece| &sources[piece.file].text[piece.range.clone()];
        let document = match &pieces[..] {
            [only] => Document::read(text_of(only), false),
            _ => Document::read(&pieces.iter().map(text_of).collect::<Vec<_>>().join("\n"), false),
        };
        let (mut start, mut line) = (0, 1);
        let pieces = pieces.into_iter().map(|piece| {
            let first = (start, line);
            (start, line) = (start + piece.range.len() + 1, line + newlines(text_of(&piece)) + 1);
            (first.0, first.1, piece)
        });
        Self { sources, pieces: pieces.collect(), document }
    }

    /// Where a range of the document, which starts on `line` there, stands in the sources.
    pub fn piece(&self, range: Range<usize>, line: u32) -> Piece {
        let (start, first_line, piece) = &self.pieces[self.pieces.partition_point(|it| it.0 <= range.start) - 1];
        let moved = |byte: usize| byte - start + piece.range.start;
        let line = line.saturating_sub(*first_line) + piece.line;
        Piece { file: piece.file, range: moved(range.start)..moved(range.end), line }
    }

    pub fn mark(&self, at: Location, label: impl Into<String>) -> Mark {
        let Piece { file, range, line } = self.piece(at.span.range(), at.line);
        Mark { file, line, span: range, label: label.into() }
    }

    /// `FILE:LINE`.
    pub fn cite(&self, at: Location) -> String {
        let Piece { file, line, .. } = self.piece(at.span.range(), at.line);
        format!("{}:{line}", self.sources[file].name)
    }

    /// A message of the reader's, with the `(line N)` that it may hold counted as the user's file counts.
    pub fn relined(&self, message: &str) -> String {
        let moved = message.split_once("(line ").and_then(|(before, rest)| {
            let (number, after) = rest.split_once(')')?;
            let line: u32 = number.parse().ok()?;
            let (_, first_line, piece) = self.pieces.iter().rfind(|it| it.1 <= line)?;
            Some(format!("{before}(line {}){after}", line - first_line + piece.line))
        });
        moved.unwrap_or_else(|| message.to_owned())
    }
}

pub fn newlines(text: &str) -> u32 {
    text.bytes().filter(|byte| *byte == b'\n').count() as u32
}
