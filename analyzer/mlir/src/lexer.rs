//! MLIR's tokens.

use logos::{Lexer, Logos, Skip};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Logos)]
#[logos(skip r"[ \t\r\n\x0c\u{feff}]+")]
pub enum Kind {
    #[regex(r"[A-Za-z_][A-Za-z0-9_$.]*")]
    Word,
    #[regex(r"%([0-9]+|[A-Za-z_$.\-][A-Za-z0-9_$.\-]*)")]
    Value,
    #[regex(r"\^[A-Za-z0-9_$.\-]+")]
    Label,
    #[regex(r"#[A-Za-z0-9_$.\-]+")]
    Hash,
    #[regex(r"![A-Za-z0-9_$.\-]+")]
    Bang,
    #[regex(r"@[A-Za-z_][A-Za-z0-9_$.]*")]
    #[token("@\"", finish_string)]
    Symbol,
    #[regex(r"[0-9]+|0x[0-9a-fA-F]+")]
    Integer,
    #[regex(r"[0-9]+\.[0-9]*([eE][+\-]?[0-9]+)?")]
    Float,
    #[token("\"", finish_string)]
    String,
    #[regex(r"[()\[\]{}<>,:=+*?|/\-]")]
    #[token("->")]
    #[token("...")]
    #[token("{-#")]
    #[token("#-}")]
    Punctuation,
    /// A stray character, or a string that is not closed on its line.
    #[token("//", skip_comment)]
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    /// The first token of `source` at or after `position`.
    pub fn at(source: &'a str, position: usize) -> Self {
        let mut lexer = Kind::lexer(&source[position..]);
        match lexer.next() {
            Some(kind) => {
                Self { kind: kind.unwrap_or(Kind::Invalid), text: lexer.slice(), start: position + lexer.span().start }
            }
            None => Self { kind: Kind::End, text: "", start: source.len() },
        }
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn next(&self, source: &'a str) -> Self {
        Self::at(source, self.end())
    }
}

/// Every token of a text.
pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    std::iter::successors(Some(Token::at(source, 0)), |token| Some(token.next(source)))
        .take_while(|token| token.kind != Kind::End)
}

fn line_length(text: &str) -> usize {
    text.bytes().position(|byte| byte == b'\n' || byte == b'\r').unwrap_or(text.len())
}

fn skip_comment(lexer: &mut Lexer<Kind>) -> Skip {
    lexer.bump(line_length(lexer.remainder()));
    Skip
}

fn finish_string(lexer: &mut Lexer<Kind>) -> bool {
    let length = string_length(lexer.remainder());
    lexer.bump(length.unwrap_or_else(|| line_length(lexer.remainder())));
    length.is_some()
}

/// The length of the rest of a string, its closing quote included.
pub fn string_length(rest: &str) -> Option<usize> {
    let mut length = 0;
    loop {
        let piece = &rest[length..][..rest[length..].find('"')?];
        if piece.contains('\n') {
            return None;
        }
        length += piece.len() + 1;
        if piece.bytes().rev().take_while(|byte| *byte == b'\\').count().is_multiple_of(2) {
            return Some(length);
        }
    }
}

/// The text that a string or a symbol stands for.
pub fn unquote(token: &str) -> String {
    let token = token.strip_prefix('@').unwrap_or(token);
    let mut rest = token.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(token);
    let mut bytes = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (byte, length) = match escape.as_bytes().first() {
            Some(b'n') => (b'\n', 1),
            Some(b't') => (b'\t', 1),
            Some(&byte @ (b'"' | b'\\')) => (byte, 1),
            _ => escape.get(..2).and_then(|hex| u8::from_str_radix(hex, 16).ok()).map_or((b'\\', 0), |byte| (byte, 2)),
        };
        bytes.extend(plain.bytes().chain([byte]));
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}
