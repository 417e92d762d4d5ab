//! How the values of a report read.

use std::fmt::{self, Display, Formatter};

use super::{DependenceKind, Distance, LoopKind, Outcome, Strategy, Verdict, Witness};

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Legal => "legal",
            Self::Repairable => "repairable",
            Self::Illegal => "illegal",
            Self::Unknown => "unknown",
        })
    }
}

impl Display for DependenceKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Flow => "flow",
            Self::Anti => "anti",
            Self::Output => "output",
        })
    }
}

impl Display for LoopKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Parallel => "parallel",
            Self::Reduction => "reduction",
            Self::Sequential => "sequential",
        })
    }
}

impl Display for Strategy {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Align => "align",
            Self::Shift => "shift",
            Self::Interchange => "interchange",
            Self::Reverse => "reverse",
            Self::Tile => "tile",
            Self::Recompute => "recompute",
            Self::Inline => "inline",
            Self::Sibling => "sibling",
        })
    }
}

/// `2`, `-2..0` or `1..+inf`.
impl Display for Distance {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let end = |end: Option<i64>, infinite: &str| end.map_or(infinite.to_owned(), |end| end.to_string());
        match self.min {
            Some(only) if self.min == self.max => only.fmt(f),
            _ => write!(f, "{}..{}", end(self.min, "-inf"), end(self.max, "+inf")),
        }
    }
}

/// `fused at depth 2 (shift)` or `not fused: …`.
impl Display for Outcome {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.refusal {
            Some(refusal) => write!(f, "not fused: {refusal}"),
            None if self.strategies.is_empty() => write!(f, "fused at depth {}", self.depth),
            None => write!(f, "fused at depth {} ({})", self.depth, joined(&self.strategies)),
        }
    }
}

impl Witness {
    /// What the earlier and the later access do.
    pub(crate) fn verbs(&self) -> [&'static str; 2] {
        match self.kind {
            DependenceKind::Flow if self.is_value => ["compute", "use"],
            DependenceKind::Flow => ["write", "read"],
            DependenceKind::Anti => ["read", "overwrite"],
            DependenceKind::Output => ["write", "overwrite"],
        }
    }

    /// `%t[1, 0]`.
    pub(crate) fn cell(&self) -> String {
        if self.element.is_empty() {
            self.buffer.clone()
        } else {
            format!("{}[{}]", self.buffer, joined(&self.element))
        }
    }

    /// ` at %i = 1, %j = 0` for the earlier (0) or the later (1) access; nothing outside loops.
    pub(crate) fn iteration(&self, end: usize) -> String {
        assignments(" at ", self.ends[end].loops.iter().zip([&self.source, &self.destination][end]))
    }

    /// ` when %n = 2`, or nothing.
    pub(crate) fn condition(&self) -> String {
        assignments(" when ", &self.symbols)
    }
}

fn assignments<'a>(lead: &str, values: impl IntoIterator<Item = (&'a String, &'a i64)>) -> String {
    let text = joined(values.into_iter().map(|(name, value)| format!("{name} = {value}")));
    if text.is_empty() { text } else { format!("{lead}{text}") }
}

/// `512 B` or `7.4 KiB`.
pub(crate) fn bytes(count: u64) -> String {
    const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    match count.checked_ilog(1024).unwrap_or(0) {
        0 => format!("{count} B"),
        power => format!("{:.1} {}", count as f64 / 1024f64.powi(power as i32), UNITS[power as usize]),
    }
}

/// `1 loop` or `3 loops`.
pub(crate) fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// `a, b, c`.
pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `a, b and c`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Sorted ids, with runs shortened: `0-3, 7`.
pub(crate) fn runs(ids: &[usize]) -> String {
    joined(ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => joined(run),
    }))
}

/// A user's text on one line, with nothing that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// At most `limit` characters of a text, and `...` if there were more.
pub(crate) fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
