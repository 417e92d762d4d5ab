//! How numbers, lists and users' text read in every message.

use std::fmt::Display;
use std::ops::Range;

/// The most of a line that is underlined, in bytes.
const LONGEST_MARK: usize = 100;

/// `512 B` or `-7.4 KiB`.
pub fn bytes(count: impl Into<i128>) -> String {
    humansize::format_size_i(count.into() as f64, humansize::BINARY.decimal_places(1))
}

/// `3.2 µs`, `41.50 ms` or `2.10 s`.
pub fn duration(seconds: f64) -> String {
    match seconds.abs() {
        ..1e-6 => format!("{:.0} ns", seconds * 1e9),
        ..1e-3 => format!("{:.1} µs", seconds * 1e6),
        ..1.0 => format!("{:.2} ms", seconds * 1e3),
        _ => format!("{seconds:.2} s"),
    }
}

/// Three digits and a prefix, such as `18.4M`.
pub fn with_prefix(count: f64) -> String {
    const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];
    let (mut value, mut prefix) = (count, 0);
    while value >= 999.5 && prefix + 1 < PREFIXES.len() {
        (value, prefix) = (value / 1000.0, prefix + 1);
    }
    let decimals = usize::from(prefix > 0 && value < 99.95);
    let digits = format!("{value:.decimals$}");
    format!("{}{}", digits.strip_suffix(".0").unwrap_or(&digits), PREFIXES[prefix])
}

/// A share of 1 as `37%`. Only none is `0%`, and only all is `100%`.
pub fn percent(share: f64) -> String {
    match share {
        1e-12..0.005 => "<1%".to_owned(),
        0.995..0.999_999_999 => ">99%".to_owned(),
        _ => format!("{:.0}%", share.abs() * 100.0),
    }
}

/// `1 loop` or `3 loops`.
pub fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    format!("{count} {noun}{}", if count == N::from(1) { "" } else { "s" })
}

/// `a, b, c`.
pub fn joined(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `a, b and c`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// Sorted ids, with runs shortened: `0-3, 7`.
pub fn runs(ids: &[usize]) -> String {
    joined(ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => joined(run),
    }))
}

/// A user's text on one line, with nothing that a terminal would act on.
pub fn printable(text: &str) -> String {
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
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// What to underline of the operation at `span`: its start, up to its types or its region.
pub fn first_line(text: &str, span: Range<usize>) -> Range<usize> {
    let spelled = text.get(span.clone()).unwrap_or_default();
    let line = spelled[..spelled.floor_char_boundary(LONGEST_MARK)].lines().next().unwrap_or_default();
    let start = text.floor_char_boundary(span.start);
    start..start + line.split(" : ").next().unwrap_or_default().trim_end_matches([' ', '{']).len()
}

/// Lines of about `width` columns. Breaks no line inside a formula, or between a number and what it numbers.
pub fn wrap(text: &str, width: usize) -> String {
    const GLUE: &str = "\u{a0}";
    let is_operator = |word: &str| ["=", "<", "<=", "+", "-", "*", "floordiv", "mod"].contains(&word);
    let (mut glued, mut previous, mut open) = (String::new(), "", 0);
    let text = printable(text);
    for word in text.split(' ') {
        let is_number = word.starts_with(|it: char| it.is_ascii_digit()) && !previous.ends_with([',', ':']);
        let holds = open > 0 || is_number || is_operator(word) || is_operator(previous);
        glued.extend([
            if glued.is_empty() {
                ""
            } else if holds {
                GLUE
            } else {
                " "
            },
            word,
        ]);
        if open > 0 || word.contains('[') || word.contains("min(") || word.contains("max(") {
            open = (open + word.matches(['[', '(']).count()).saturating_sub(word.matches([']', ')']).count());
        }
        previous = word;
    }
    let options = textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&glued, options.word_separator(textwrap::WordSeparator::AsciiSpace)).replace(GLUE, " ")
}
