//! Cuts the output of `--mlir-print-ir-after-all` and its like into what each banner heads.

use fusescope_mlir::banner;
use fusescope_mlir::lexer::{Kind, Token, tokens};
use rustc_hash::FxHashSet;

use super::listing::Piece;

pub struct Section {
    /// As `--chunk` counts.
    pub chunk: usize,
    pub pass: String,
    /// It shows what the pass is given, not what it made.
    pub is_before: bool,
    pub piece: Piece,
}

/// Whether the text has a banner of MLIR's pass manager.
pub fn is_dump(text: &str) -> bool {
    text.contains("IR Dump") && text.lines().any(|line| title(line).is_some())
}

fn title(line: &str) -> Option<&str> {
    banner(line.trim_start_matches('\u{feff}').trim())
}

pub fn sections(text: &str, file: usize) -> Vec<Section> {
    let (mut sections, mut position, mut chunk) = (Vec::<Section>::new(), 0, 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let (start, end) = (position, position + line.len());
        position = end;
        let Some(title) = title(line) else { continue };
        chunk += usize::from(!sections.is_empty() || tokens(&text[..start]).next().is_some());
        sections.last_mut().into_iter().for_each(|last| last.piece.range.end = start);
        let piece = Piece { file, range: end..text.len(), line: number + 1 };
        sections.push(Section { chunk, pass: pass(title), is_before: title.starts_with("IR Dump Before"), piece });
    }
    for Piece { range, .. } in sections.iter_mut().map(|section| &mut section.piece) {
        range.end = range.start + printed_length(&text[range.clone()]);
    }
    sections
}

/// `cse` in `IR Dump After CSE (cse)` and in `IR Dump After CSEPass: cse{…}`. Old banners have only the `CSE`.
fn pass(title: &str) -> String {
    let named = title.splitn(4, ' ').nth(3).unwrap_or_default();
    let named = named.split("('").next().unwrap_or_default();
    let in_parentheses = named.trim_end().strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map(|it| it.1);
    let after_colon = || named.split_once(": ").and_then(|(_, rest)| rest.split(['{', ' ']).next());
    in_parentheses.or_else(after_colon).unwrap_or(named.trim()).to_owned()
}

/// How much of a section is the operation that the pass manager printed, with its aliases and resources. The same
/// stream often holds warnings too, and the compiler's own output.
fn printed_length(text: &str) -> usize {
    let (mut depth, mut first_operation, mut end) = (0usize, None, 0);
    let mut aliases = FxHashSet::default();
    for token in tokens(text) {
        if depth == 0 && (end == 0 || text[end..token.start].contains('\n')) {
            let is_location = || token.kind == Kind::Hash && token.next(text).next(text).text == "loc";
            match first_operation {
                _ if token.kind == Kind::Hash && !aliases.insert(token.text) => return end,
                _ if token.text == "{-#" || is_location() => {}
                None if matches!(token.kind, Kind::Hash | Kind::Bang) => {}
                None => first_operation = Some(token),
                Some(Token { text: first, .. }) if first == token.text && first.ends_with(".func") => {}
                Some(_) => return end,
            }
        }
        match token.text {
            "(" | "[" | "{" | "{-#" => depth += 1,
            ")" | "]" | "}" | "#-}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        end = token.end();
    }
    text.len()
}
