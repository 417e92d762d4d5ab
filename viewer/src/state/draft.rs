//! What the user can change, with one history for all of it.

use std::ops::Range;

use fusescope_analyzer::Options;

use super::text::Text;

/// Applying a change gives the change that takes it back.
enum Change {
    Text { range: Range<usize>, inserted: String },
    Options(Options),
}

struct Step {
    /// Such as "forbid 0 → 1".
    name: String,
    change: Change,
}

pub struct Draft {
    text: Text,
    options: Options,
    /// Counts the changes of the text.
    revision: u64,
    past: Vec<Step>,
    future: Vec<Step>,
    /// Whether the next keystroke may join the last step.
    typing: bool,
    /// Where undo or redo last changed the text.
    restored: Option<usize>,
    last: Action,
}

/// A step, or the undoing or redoing of one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Action {
    number: u64,
    /// Such as "undo forbid 0 → 1".
    pub name: String,
}

impl Draft {
    pub fn new(text: String, options: Options) -> Self {
        let (text, (past, future, last)) = (Text::new(text), Default::default());
        Self { text, options, revision: 0, past, future, typing: false, restored: None, last }
    }

    pub fn text(&self) -> &Text {
        &self.text
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn last_action(&self) -> &Action {
        &self.last
    }

    /// A run of characters typed in a row is undone as one.
    pub fn edit(&mut self, range: Range<usize>, inserted: &str) {
        let keystroke = range.is_empty() && inserted.chars().count() == 1 && inserted != "\n";
        let (start, continues) = (range.start, keystroke && self.typing);
        let undo = self.apply(Change::Text { range, inserted: inserted.to_owned() });
        match self.past.last_mut() {
            Some(Step { change: Change::Text { range, .. }, .. }) if continues && range.end == start => {
                range.end += inserted.len();
            }
            _ => self.record("edit", undo),
        }
        self.typing = keystroke;
    }

    pub fn replace_text(&mut self, name: &str, text: String) {
        if text != self.text.as_str() {
            let undo = self.apply(Change::Text { range: 0..self.text.as_str().len(), inserted: text });
            self.record(name, undo);
        }
    }

    pub fn change_options(&mut self, name: &str, change: impl FnOnce(&mut Options)) {
        let mut options = self.options.clone();
        change(&mut options);
        if options != self.options {
            let undo = self.apply(Change::Options(options));
            self.record(name, undo);
        }
    }

    /// The keystrokes of one value are undone as one. `is_first` starts a new value.
    pub fn type_option(&mut self, name: &str, is_first: bool, change: impl FnOnce(&mut Options)) {
        match !is_first && self.last.name == name {
            true => change(&mut self.options),
            false => self.change_options(name, change),
        }
    }

    pub fn next_undo(&self) -> Option<&str> {
        self.past.last().map(|step| step.name.as_str())
    }

    pub fn next_redo(&self) -> Option<&str> {
        self.future.last().map(|step| step.name.as_str())
    }

    pub fn undo(&mut self) {
        let reverse = self.past.pop().map(|step| self.replay("undo", step));
        self.future.extend(reverse);
    }

    pub fn redo(&mut self) {
        let reverse = self.future.pop().map(|step| self.replay("redo", step));
        self.past.extend(reverse);
    }

    /// Where the caret belongs after an undo or redo.
    pub fn take_restored(&mut self) -> Option<usize> {
        self.restored.take()
    }

    fn begin(&mut self, name: String) {
        (self.typing, self.last) = (false, Action { number: self.last.number + 1, name });
    }

    fn replay(&mut self, verb: &str, Step { name, change }: Step) -> Step {
        self.begin(format!("{verb} {name}"));
        let change = self.apply(change);
        if let Change::Text { range, .. } = &change {
            self.restored = (range.len() < self.text.as_str().len()).then_some(range.end);
        }
        Step { name, change }
    }

    fn record(&mut self, name: &str, change: Change) {
        self.begin(name.to_owned());
        self.future.clear();
        self.past.push(Step { name: name.to_owned(), change });
    }

    fn apply(&mut self, change: Change) -> Change {
        match change {
            Change::Options(options) => Change::Options(std::mem::replace(&mut self.options, options)),
            Change::Text { range, inserted } => {
                let removed = self.text.as_str()[range.clone()].to_owned();
                self.text.replace(range.clone(), &inserted);
                self.revision += 1;
                Change::Text { range: range.start..range.start + inserted.len(), inserted: removed }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_options_share_one_history() {
        let mut draft = Draft::new("ad".into(), Options::default());
        draft.edit(1..1, "b");
        draft.edit(2..2, "ç");
        draft.change_options("alias", |options| options.may_alias = true);
        draft.edit(4..4, "!");
        let mut states = Vec::new();
        while draft.next_undo().is_some() {
            draft.undo();
            states.push((draft.text().as_str().to_owned(), draft.options().may_alias));
        }
        assert_eq!(states, [("abçd".into(), true), ("abçd".into(), false), ("ad".into(), false)]);
        (0..3).for_each(|_| draft.redo());
        assert_eq!((draft.text().as_str(), draft.options().may_alias), ("abç!d", true));
    }

    #[test]
    fn a_change_after_undo_ends_the_redo_and_no_change_is_no_step() {
        let mut draft = Draft::new(String::new(), Options::default());
        draft.edit(0..0, "a");
        draft.undo();
        draft.change_options("nothing", |_| ());
        assert_eq!((draft.next_undo(), draft.next_redo()), (None, Some("edit")));
        draft.edit(0..0, "b");
        assert_eq!(draft.next_redo(), None);
    }
}
