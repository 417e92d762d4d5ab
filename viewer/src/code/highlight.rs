//! Colours one line at a time. None of these languages needs more, bar block comments.

use egui::Color32;

use crate::paint::theme::Theme;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Mlir,
    /// CUDA, OpenCL C or WGSL.
    Kernel,
    Python,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Plain,
    Punctuation,
    Comment,
    Keyword,
    Type,
    Symbol,
    Literal,
}

impl Token {
    pub fn colour(self, theme: &Theme) -> Color32 {
        match self {
            Self::Plain => theme.text,
            Self::Punctuation | Self::Comment => theme.weak,
            Self::Keyword => theme.keyword,
            Self::Type => theme.good,
            Self::Symbol => theme.accent,
            Self::Literal => theme.number,
        }
    }
}

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "alias", "break", "const", "continue", "def", "else", "enable", "extern", "false", "fn", "for", "if", "import",
    "inline", "ins", "iter_args", "let", "loop", "module", "outs", "restrict", "return", "static", "step", "struct",
    "to", "true", "typedef", "var", "while",
];

/// Without the digits and widths that may follow.
#[rustfmt::skip]
const TYPES: &[&str] = &[
    "array", "bool", "char", "double", "float", "half", "index", "int", "long", "memref", "short", "tensor", "uchar",
    "uint", "ulong", "unsigned", "ushort", "vec", "vector", "void",
];

/// Splits a line into pieces that cover it.
pub fn tokens(mut rest: &str, language: Language) -> impl Iterator<Item = (&str, Token)> {
    std::iter::from_fn(move || {
        let (length, token) = first_token(rest, language)?;
        let (piece, after) = rest.split_at(length);
        rest = after;
        Some((piece, token))
    })
}

fn first_token(text: &str, language: Language) -> Option<(usize, Token)> {
    let first = text.chars().next()?;
    let in_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || (c == '.' && language == Language::Mlir);
    let run = |within: &dyn Fn(char) -> bool| text[1..].find(|c| !within(c)).map_or(text.len(), |end| end + 1);
    Some(match first {
        '#' if language == Language::Python => (text.len(), Token::Comment),
        '/' if language == Language::Python => (1, Token::Punctuation),
        '/' if text.starts_with("//") => (text.len(), Token::Comment),
        '/' if text.starts_with("/*") => (text.find("*/").map_or(text.len(), |end| end + 2), Token::Comment),
        '"' => (string_length(text), Token::Literal),
        '%' if language == Language::Mlir => (run(&in_word), Token::Plain),
        '@' | '#' => (run(&in_word), Token::Symbol),
        '^' | '!' if language == Language::Mlir => (run(&in_word), Token::Symbol),
        '0'..='9' => (run(&|c| in_word(c) || c == '.'), Token::Literal),
        'a'..='z' | 'A'..='Z' | '_' => {
            let length = run(&in_word);
            (length, word(&text[..length]))
        }
        _ => (first.len_utf8(), Token::Punctuation),
    })
}

fn string_length(text: &str) -> usize {
    let mut escaped = false;
    let closes = |byte: u8| {
        let ends = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        ends
    };
    text.bytes().skip(1).position(closes).map_or(text.len(), |end| end + 2)
}

fn word(word: &str) -> Token {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let sized =
        matches!(stem, "f" | "bf" | "i" | "u" | "si" | "ui") && matches!(&word[stem.len()..], "8" | "16" | "32" | "64");
    if word.contains('.') || word.starts_with("__") || KEYWORDS.contains(&word) {
        Token::Keyword
    } else if sized || TYPES.contains(&stem) {
        Token::Type
    } else {
        Token::Plain
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_the_line() {
        let line = r#"%a = "x.\"y"(@é) : memref<4xf32> affine.for // to"#;
        let pieces: Vec<_> = tokens(line, Language::Mlir).collect();
        assert_eq!(pieces.iter().map(|(piece, _)| *piece).collect::<String>(), line);
        for expected in [
            (r#""x.\"y""#, Token::Literal),
            ("memref", Token::Type),
            ("affine.for", Token::Keyword),
            ("// to", Token::Comment),
        ] {
            assert!(pieces.contains(&expected), "{expected:?}");
        }
    }
}
