//! Numbers and names as people read them.

use std::borrow::Cow;

use fusescope_words as words;

/// ` ×28`, or nothing for one.
pub fn times(count: usize) -> String {
    if count > 1 { format!(" ×{count}") } else { String::new() }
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

/// At most `most` lines of at most `room` characters. A formula is broken only if no line can hold it.
pub fn wrap(text: &str, room: usize, most: usize) -> Vec<String> {
    let loose = words::wrap(text, room);
    let mut lines: Vec<String> =
        loose.lines().flat_map(|line| textwrap::wrap(line, room.max(1))).map(Cow::into_owned).collect();
    if lines.len() > most {
        let rest = lines.split_off(most.saturating_sub(1)).join(" ");
        lines.push(elide(&rest, room).into_owned());
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_subscripts_whole_and_elides_the_rest() {
        assert_eq!(wrap("reads %b[%i + 1] and %é", 14, 3), ["reads", "%b[%i + 1] and", "%é"]);
        assert_eq!(wrap("ééééééééé", 3, 2), ["ééé", "éé…"]);
    }
}
