//! A diff, as a code pane shows it.

use fusescope_analysis::pipeline::{self, Change, DiffLine};

use crate::code::{Band, Decorations};
use crate::paint::theme::Theme;
use crate::state::text::Text;

pub struct Changes {
    pub text: Text,
    /// For each line of `text`.
    kinds: Vec<Change>,
    /// The same lines' numbers in their own files; 0 for a gap.
    numbers: Vec<usize>,
}

impl Changes {
    /// Each version comes with the number of its first line.
    pub fn new([old, new]: [(&str, u32); 2]) -> Self {
        let lines = pipeline::diff(old.0, new.0);
        let spelled = |it: &DiffLine| match it.change {
            Change::Kept => format!("  {}", it.text),
            Change::Removed => format!("- {}", it.text),
            Change::Added => format!("+ {}", it.text),
            Change::Gap => "  …".to_owned(),
        };
        let number = |it: &DiffLine| match it.change {
            Change::Gap => 0,
            Change::Removed => old.1 as usize + it.line,
            Change::Kept | Change::Added => new.1 as usize + it.line,
        };
        Self {
            text: Text::new(lines.iter().map(spelled).collect::<Vec<_>>().join("\n")),
            kinds: lines.iter().map(|it| it.change).collect(),
            numbers: lines.iter().map(number).collect(),
        }
    }

    pub fn count(&self, change: Change) -> usize {
        self.kinds.iter().filter(|&&kind| kind == change).count()
    }

    pub fn decorations(&self, theme: &Theme) -> Decorations<'_> {
        let (mut bands, mut line) = (Vec::new(), 0);
        for alike in self.kinds.chunk_by(|a, b| a == b) {
            let lines = line..line + alike.len();
            line = lines.end;
            let colour = match alike[0] {
                Change::Removed => theme.bad,
                Change::Added => theme.good,
                Change::Kept | Change::Gap => continue,
            };
            bands.push(Band { lines, colour, selected: true });
        }
        Decorations { bands, remarks: Vec::new(), numbers: Some(&self.numbers) }
    }
}
