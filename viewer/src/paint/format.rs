//! Numbers and names as people read them.

use std::borrow::Cow;

fn scaled(mut value: f64, base: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value.abs() >= 999.5 && unit + 1 < units.len() {
        value /= base;
        unit += 1;
    }
    let decimals = usize::from(unit > 0 && value.abs() < 99.95);
    let digits = format!("{value:.decimals$}");
    format!("{}{}", digits.strip_suffix(".0").unwrap_or(&digits), units[unit])
}

pub fn bytes(count: impl Into<i128>) -> String {
    scaled(count.into() as f64, 1024.0, &[" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])
}

pub fn count(count: u64) -> String {
    scaled(count as f64, 1000.0, &["", "k", "M", "G", "T", "P", "E"])
}

pub fn milliseconds(time: f64) -> String {
    if time < 1.0 { format!("{:.1} µs", time * 1e3) } else { format!("{time:.2} ms") }
}

/// Such as "1 nest" or "2 nests".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Such as "0–3, 7".
pub fn runs(ids: &[usize]) -> String {
    list(ids.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, _, .., last] => format!("{first}–{last}"),
        _ => list(run),
    }))
}

/// A clause of the report as a sentence. The name of an operation keeps its spelling.
pub fn sentence(clause: &str) -> String {
    let is_word = clause.split([' ', ',']).next().is_some_and(|word| word.chars().all(|c| c.is_ascii_lowercase()));
    let (first, rest) = clause.split_at(if is_word { clause.ceil_char_boundary(1) } else { 0 });
    format!("{}{rest}{}", first.to_uppercase(), if clause.ends_with('.') { "" } else { "." })
}

/// Keeps such as `%i = 1` on one line.
pub fn unbroken(text: &str) -> String {
    ["=", "<=", "<", "+", "-"]
        .iter()
        .fold(text.to_owned(), |text, sign| text.replace(&format!(" {sign} "), &format!("\u{a0}{sign}\u{a0}")))
}

/// A message after its line, which is 0 if it has none.
pub fn placed(line: u32, message: &str) -> String {
    if line == 0 { message.to_owned() } else { format!("Line {line}: {message}") }
}

/// At most `room` characters.
pub fn elide(text: &str, room: usize) -> Cow<'_, str> {
    match text.chars().nth(room) {
        None => text.into(),
        Some(_) => text.chars().take(room.saturating_sub(1)).chain(['…']).collect(),
    }
}

/// Breaks at spaces into at most `most` lines of at most `room` characters.
pub fn wrap(text: &str, room: usize, most: usize) -> Vec<String> {
    let mut lines = Vec::new();
    let mut rest = text;
    while let Some((limit, _)) = rest.char_indices().nth(room.max(1)).filter(|_| lines.len() + 1 < most) {
        let (line, after) = rest.split_at(best_break(&rest[..limit]).unwrap_or(limit));
        lines.push(line.to_owned());
        rest = after.trim_start();
    }
    lines.push(elide(rest, room).into_owned());
    lines
}

/// The last space, outside subscripts if there is one.
fn best_break(line: &str) -> Option<usize> {
    let outside = |&(at, _): &(usize, &str)| line[..at].rfind('[') <= line[..at].rfind(']');
    line.rmatch_indices(' ').find(outside).map(|(at, _)| at).or(line.rfind(' ')).filter(|&at| at > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits() {
        assert_eq!([bytes(0), bytes(1536), bytes(-2048), bytes(1 << 30)], ["0 B", "1.5 KiB", "-2 KiB", "1 GiB"]);
        assert_eq!([count(999), count(999_999), count(u64::MAX)], ["999", "1M", "18.4E"]);
        assert_eq!(runs(&[0, 1, 2, 4, 5, 9]), "0–2, 4, 5, 9");
    }

    #[test]
    fn wrapping_keeps_subscripts_whole_and_elides_the_rest() {
        assert_eq!(wrap("%a[%i] = %b[%i + 1] + %é", 17, 3), ["%a[%i] =", "%b[%i + 1] + %é"]);
        assert_eq!(wrap("ééééééééé", 3, 2), ["ééé", "éé…"]);
    }
}
