//! Splits a file into chunks, and reads what stands at the top of one.

use fusescope_ir::source::Span;

use super::operations::Parent;
use super::{Parsed, Parser, line_end, span};
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, tokens, unquote};
use crate::tree::Update;

/// The title of a banner that `--mlir-print-ir-after-all` and its like print.
pub fn banner(line: &str) -> Option<&str> {
    let title = line.trim_matches(['/', '-', '*', ' ']);
    let is_decorated = line.starts_with("// -----") || line.ends_with("***");
    (is_decorated && title.starts_with("IR Dump")).then_some(title)
}

pub(super) fn split(text: &str, updates: &mut Vec<Update>) -> Vec<Span> {
    let mut chunks = Vec::new();
    let (mut start, mut position) = (0, 0);
    for line in text.split_inclusive(line_end(text)) {
        let content = line.trim_start_matches('\u{feff}').trim();
        let end = position + line.len();
        if content == "// -----" {
            chunks.push(span(start, position));
            start = end;
        } else if let Some(title) = banner(content) {
            let is_first = chunks.is_empty() && tokens(&text[start..position]).next().is_none();
            if !is_first {
                chunks.push(span(start, position));
            }
            let separator = if is_first { "" } else { "// -----\n" };
            updates.push(Update { span: span(position, end), text: format!("{separator}// {title}\n") });
            start = end;
        }
        position = end;
    }
    chunks.push(span(start, text.len()));
    chunks
}

impl Parser<'_> {
    pub(super) fn read_chunk(mut self) -> Vec<Diagnostic> {
        while self.token.kind != Kind::End {
            let start = self.token.start;
            let outcome = match self.token.kind {
                Kind::Hash | Kind::Bang => self.alias_definition(),
                _ if self.at("{-#") => self.resources(),
                _ => self.operation(Parent::default()).map(|op| self.chunk.operations.push(op)),
            };
            if let Err(error) = outcome {
                self.report(error);
                self.skip_to_operation(start);
            }
        }
        self.report_missing_values(0);
        self.resolve_locations();
        self.tree.chunks.push(self.chunk);
        self.diagnostics
    }

    /// `{-# dialect_resources: {builtin: {name: "0x…"}} #-}`
    fn resources(&mut self) -> Parsed {
        self.advance();
        while !self.eat("#-}") {
            if matches!(self.token.kind, Kind::End | Kind::Invalid) {
                return Err(self.expected("`#-}`"));
            }
            let key = self.advance();
            if self.eat(":") && self.token.text.starts_with("\"0x") && self.token.kind == Kind::String {
                let blob = self.advance();
                let digits = span(blob.start + 3, blob.end() - 1);
                self.chunk.resources.insert(unquote(key.text).into(), digits);
                self.tree.set_aside(digits);
            }
        }
        Ok(())
    }
}
