//! The Python module: its kernels, what they need, and the function that launches them.

mod expr;
mod kernel;
mod launcher;
mod support;

use fusescope_manifest::{Manifest, Namer, comment};

use crate::Kernel;

/// Lines are broken past this.
const WIDTH: usize = 116;

/// `kernels` are those of the manifest, and `namer` knows its names. The function is called `name`.
pub fn module(manifest: &Manifest, kernels: &[Kernel], name: &str, namer: &mut Namer) -> String {
    let mut parts: Vec<_> = kernels.iter().map(kernel::definition).collect();
    parts.push(launcher::definition(manifest, kernels, name, namer));
    let title = format!("The Triton kernels of @{}, written by fusescope.", comment(&manifest.function));
    let code = parts.join("\n\n");
    format!(
        "\"\"\"{title} They need PyTorch, and Triton 3.6 or later.\"\"\"\n\n{}\n\n{code}",
        support::needed_by(&code)
    )
}

/// `opening`, the entries and `closing`, on one line if they fit.
fn list(indent: usize, opening: &str, entries: &[String], closing: &str) -> String {
    let (margin, flat) = ("    ".repeat(indent), entries.join(", "));
    if margin.len() + opening.len() + flat.len() + closing.len() <= WIDTH || entries.is_empty() {
        return format!("{margin}{opening}{flat}{closing}\n");
    }
    let lines: String = entries.iter().map(|entry| format!("{margin}    {entry},\n")).collect();
    format!("{margin}{opening}\n{lines}{margin}{closing}\n")
}

fn tuple(entries: &[String]) -> String {
    format!("({}{})", entries.join(", "), if entries.len() == 1 { "," } else { "" })
}

/// Whether some Python has this name in it.
fn mentions(code: &str, name: &str) -> bool {
    let is_letter = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    code.match_indices(name)
        .any(|(at, _)| !code[..at].ends_with(is_letter) && !code[at + name.len()..].starts_with(is_letter))
}
