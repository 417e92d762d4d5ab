//! What the keyboard does in a code pane.

use egui::{Event, ImeEvent, Key, Modifiers};

use super::Content;
use super::caret::{Caret, Motion, indentation};

/// Returns the caret after the event. `page` is the number of lines on screen.
pub fn handle(ctx: &egui::Context, event: &Event, content: &mut Content, caret: Caret, page: isize) -> Caret {
    let text = content.text();
    match event {
        Event::Copy | Event::Cut if !caret.range().is_empty() => {
            ctx.copy_text(text.as_str()[caret.range()].to_owned());
            if *event == Event::Cut { content.replace(caret, "") } else { caret }
        }
        Event::Text(typed) | Event::Ime(ImeEvent::Commit(typed)) => content.replace(caret, typed),
        Event::Paste(pasted) => {
            let pasted = pasted.replace("\r\n", "\n").replace('\n', text.line_ending());
            content.replace(caret, &pasted)
        }
        &Event::Key { key, pressed: true, modifiers, .. } => match motion(key, modifiers, page) {
            Some(motion) => caret.moved(text, motion, modifiers.shift),
            None => command(key, modifiers, content, caret),
        },
        _ => caret,
    }
}

fn motion(key: Key, modifiers: Modifiers, page: isize) -> Option<Motion> {
    let by_word = modifiers.ctrl || modifiers.alt;
    Some(match key {
        Key::ArrowLeft if modifiers.mac_cmd => Motion::LineStart,
        Key::ArrowRight if modifiers.mac_cmd => Motion::LineEnd,
        Key::ArrowLeft if by_word => Motion::WordLeft,
        Key::ArrowRight if by_word => Motion::WordRight,
        Key::ArrowLeft => Motion::Left,
        Key::ArrowRight => Motion::Right,
        Key::ArrowUp => Motion::Lines(-1),
        Key::ArrowDown => Motion::Lines(1),
        Key::PageUp => Motion::Lines(-page),
        Key::PageDown => Motion::Lines(page),
        Key::Home if modifiers.command => Motion::Start,
        Key::End if modifiers.command => Motion::End,
        Key::Home => Motion::LineStart,
        Key::End => Motion::LineEnd,
        _ => return None,
    })
}

fn command(key: Key, modifiers: Modifiers, content: &mut Content, caret: Caret) -> Caret {
    let text = content.text();
    match key {
        Key::A if modifiers.command => Caret::new(0, text.as_str().len()),
        Key::Tab if modifiers.is_none() && caret.range().is_empty() => content.replace(caret, "  "),
        Key::Enter => {
            let start = caret.range().start;
            let before = &text.as_str()[text.line_range(text.line_at(start)).start..start];
            let break_and_indent = [text.line_ending(), indentation(before)].concat();
            content.replace(caret, &break_and_indent)
        }
        Key::Backspace | Key::Delete => {
            let towards = if key == Key::Delete { Key::ArrowRight } else { Key::ArrowLeft };
            let reach = motion(towards, modifiers, 0).filter(|_| caret.range().is_empty());
            let doomed = reach.map_or(caret, |motion| caret.moved(text, motion, true));
            content.replace(doomed, "")
        }
        _ => caret,
    }
}
