//! From a verified program to files.

mod build;
mod print;

use std::collections::BTreeMap;

use fusescope_check::Verified;
use fusescope_dependence::bounds;
use fusescope_ir::{Node, Program, find};
use fusescope_kernel::{Error, refused};
use fusescope_manifest::{Manifest, identifier};
use fusescope_mapping::{Backend, Target, VerifiedMapping};
use fusescope_poly::Solver;

use crate::print::launcher::Launcher;
use build::{Built, build};

/// One function's kernels.
pub struct Emitted {
    /// The kernels' source, the JSON manifest, then any header and constants.
    pub files: Vec<File>,
    /// The files of the manifest that `files` lacks, each with the name of the data that the source elides.
    pub elided: BTreeMap<String, String>,
    pub manifest: Manifest,
    pub mapping: VerifiedMapping,
}

impl Emitted {
    pub fn source(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.files[0].contents)
    }
}

/// One file of a function's kernels.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Only ASCII letters, digits, `_` and `.`.
    pub name: String,
    /// UTF-8 text, unless the name ends in `.bin`.
    pub contents: Vec<u8>,
}

/// Refuses what no kernel can do.
pub fn check(program: &Program, solver: &Solver) -> Result<(), Error> {
    if let Some(Node::Opaque(opaque)) = find(&program.body, &|node| matches!(node, Node::Opaque(_))) {
        return Err(refused(opaque.at, format!("no kernel can run '{}': {}", opaque.name, opaque.reason)));
    }
    match bounds::check(program, solver).first() {
        Some(violation) => Err(refused(violation.at, violation.message(program))),
        None => Ok(()),
    }
}

/// The kernels of a program whose original has passed [`check`]. Names start with `stem`, or else the function's.
pub fn emit(program: &Verified, target: &Target, stem: Option<&str>, solver: &Solver) -> Result<Emitted, Error> {
    let stem = identifier(stem.unwrap_or(&program.name));
    let mapping = fusescope_mapping::kernels(program, target, solver).map_err(|it| refused(it.at, it.to_string()))?;
    let Built { manifest, kernels, constants, elided, mut namer } =
        build(&mapping.rewriter, target, &stem, &mapping.steps)?;
    let mut source = print::source(&manifest, &kernels);
    let json = serde_json::to_string_pretty(&manifest).expect("a manifest is plain data") + "\n";
    let mut others = vec![(format!("{stem}.json"), json)];
    if target.backend == Backend::Cuda {
        let launcher = Launcher::new(&manifest, &stem, &mut namer);
        source += &launcher.source();
        others.push((format!("{stem}.h"), launcher.header()));
    }
    let texts = std::iter::once((manifest.source.clone(), source)).chain(others);
    let files = texts.map(|(name, text)| File { name, contents: text.into_bytes() }).chain(constants).collect();
    Ok(Emitted { files, elided, manifest, mapping })
}
