//! All that a menu or a shortcut can ask for.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers};
use fusescope_analysis::samples::Sample;

use crate::code::Quest;
use crate::state::view::{Output, TABS, Tab};

#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Asks which file.
    Open,
    OpenPath(PathBuf),
    OpenSample(&'static Sample),
    Close,
    Quit,
    Save,
    SaveAs,
    SaveSource,
    SaveCode(Output),
    /// Asks for what a compiler was given.
    ChooseBefore,
    ExportHtml,
    ExportSvg,
    ExportPng,
    Undo,
    Redo,
    Find(Quest),
    Show(Tab),
    NextRefusal,
    Deselect,
    Run,
    ToggleCode,
    ToggleTheme,
}

const fn command(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::COMMAND, key)
}

const fn shifted(key: Key) -> KeyboardShortcut {
    KeyboardShortcut::new(Modifiers::COMMAND.plus(Modifiers::SHIFT), key)
}

/// Those with Shift come first, because a shortcut without it also matches while it is held.
const SHORTCUTS: [(KeyboardShortcut, Command); 25] = [
    (shifted(Key::S), Command::SaveAs),
    (shifted(Key::Z), Command::Redo),
    (shifted(Key::E), Command::ExportPng),
    (command(Key::O), Command::Open),
    (command(Key::W), Command::Close),
    (command(Key::Q), Command::Quit),
    (command(Key::S), Command::Save),
    (command(Key::D), Command::SaveSource),
    (command(Key::E), Command::ExportSvg),
    (command(Key::Z), Command::Undo),
    (command(Key::Y), Command::Redo),
    (command(Key::F), Command::Find(Quest::Text)),
    (command(Key::G), Command::Find(Quest::Line)),
    (command(Key::R), Command::Run),
    (command(Key::J), Command::ToggleCode),
    (command(Key::T), Command::ToggleTheme),
    (command(Key::Num1), Command::Show(TABS[0].0)),
    (command(Key::Num2), Command::Show(TABS[1].0)),
    (command(Key::Num3), Command::Show(TABS[2].0)),
    (command(Key::Num4), Command::Show(TABS[3].0)),
    (command(Key::Num5), Command::Show(TABS[4].0)),
    (command(Key::Num6), Command::Show(TABS[5].0)),
    (command(Key::Num7), Command::Show(TABS[6].0)),
    (KeyboardShortcut::new(Modifiers::NONE, Key::F8), Command::NextRefusal),
    (KeyboardShortcut::new(Modifiers::NONE, Key::Escape), Command::Deselect),
];

impl Command {
    pub fn shortcut(&self) -> Option<KeyboardShortcut> {
        SHORTCUTS.iter().find(|(_, command)| command == self).map(|(shortcut, _)| *shortcut)
    }

    /// A text field keeps its own undo, and an open menu its Escape.
    pub fn pressed(ctx: &egui::Context) -> Vec<Self> {
        let (in_field, in_menu) = (ctx.text_edit_focused(), egui::Popup::is_any_open(ctx));
        let is_ours = |command: &Self| match command {
            Self::Undo | Self::Redo => !in_field,
            Self::Deselect => !in_field && !in_menu,
            _ => true,
        };
        let ours = SHORTCUTS.into_iter().filter(|(_, command)| is_ours(command));
        ours.filter(|(keys, _)| ctx.input_mut(|input| input.consume_shortcut(keys))).map(|(_, it)| it).collect()
    }

    /// Whether it ends the work on what is open.
    pub fn discards(&self) -> bool {
        matches!(self, Self::OpenPath(_) | Self::OpenSample(_) | Self::Close | Self::Quit)
    }
}
