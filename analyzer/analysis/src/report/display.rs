//! How the values of a report read.

use std::fmt::{self, Display, Formatter};

use fusescope_words::{duration, joined, listed};

use super::{DependenceKind, Distance, Outcome, Split, Verdict, Witness};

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
        match self.why_apart() {
            Some(refusal) => write!(f, "not fused: {refusal}"),
            None if self.strategies.is_empty() => write!(f, "fused at depth {}", self.depth),
            None => write!(f, "fused at depth {} ({})", self.depth, joined(&self.strategies)),
        }
    }
}

impl Outcome {
    /// The refusal, with the fusions that won and their figures.
    pub fn why_apart(&self) -> Option<String> {
        let rivals = self.rivals.iter().map(|it| {
            let saved = it.seconds_saved.filter(|saved| *saved > 0.0).map(|it| format!(" (saves {})", duration(it)));
            format!("{} with {}{}", it.source, it.destination, saved.unwrap_or_default())
        });
        let (refusal, rivals) = (self.refusal.as_ref()?, listed(rivals));
        Some(if rivals.is_empty() { refusal.clone() } else { format!("{refusal}; the plan instead fuses {rivals}") })
    }
}

/// `split nest 2 at %k = 1 and 47`.
impl Display for Split {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { nest, variable, at } = self;
        match at.is_empty() {
            true => write!(f, "distribute loop {variable} of nest {nest} over its statements"),
            false => write!(f, "split nest {nest} at {variable} = {}", listed(at)),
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
            _ => ["write", "overwrite"],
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
