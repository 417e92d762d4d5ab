//! From a verified program to files.

mod build;
mod print;

use std::collections::BTreeMap;

use fusescope_check::Verified;
use fusescope_cost::{Hardware, default_machine};
use fusescope_dependence::bounds;
use fusescope_ir::source::Location;
use fusescope_ir::{Contents, Node, Program, VarId, find};
use fusescope_kernel::{Error, refused};
use fusescope_manifest::{Manifest, Namer, identifier};
use fusescope_mapping::{Backend, Target, VerifiedMapping};
use fusescope_poly::Solver;

use crate::print::launcher::Launcher;
use build::{Built, build};

/// One function's kernels.
pub struct Emitted {
    /// The kernels' source, the JSON manifest, then any header.
    pub files: Vec<File>,
    pub constants: Vec<Constant>,
    /// The other files that the manifest names, each with the name of the data that the source elides.
    pub elided: BTreeMap<String, String>,
    pub manifest: Manifest,
    pub mapping: VerifiedMapping,
}

impl Emitted {
    pub fn source(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.files[0].contents)
    }

    /// With the constants, which are decoded one at a time, since a model's weights may fill the memory.
    pub fn all_files(&self) -> impl Iterator<Item = Result<File, Error>> {
        self.files.iter().cloned().map(Ok).chain(self.constants.iter().map(Constant::decoded))
    }
}

/// A file whose data is still in the source text.
pub struct Constant {
    pub file: String,
    name: String,
    at: Location,
    contents: Contents,
}

impl Constant {
    pub fn decoded(&self) -> Result<File, Error> {
        let lacking = |cause| refused(self.at, format!("{} has no data: {cause}", self.name));
        Ok(File { name: self.file.clone(), contents: self.contents.decode().map_err(lacking)? })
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
    if let Some(opaque) = find(&program.body, &|node| node.as_unrunnable().is_some()).and_then(Node::as_unrunnable) {
        return Err(refused(opaque.at, format!("no kernel can run '{}': {}", opaque.name, opaque.reason)));
    }
    match bounds::check(program, solver).first() {
        Some(violation) => Err(refused(violation.at, violation.message(program))),
        None => Ok(()),
    }
}

/// The machine, and the values of symbols, for which the configurations of Triton's kernels are chosen.
#[derive(Clone, Copy)]
pub struct TunedFor<'a> {
    pub hardware: &'a Hardware,
    pub sizes: &'a BTreeMap<VarId, i64>,
}

/// [`emit_for`] the usual card, at unknown sizes.
pub fn emit(program: &Verified, target: &Target, stem: Option<&str>, solver: &Solver) -> Result<Emitted, Error> {
    let tuning = TunedFor { hardware: &Hardware::of(&default_machine(true)), sizes: &BTreeMap::new() };
    emit_for(tuning, program, target, stem, solver)
}

/// The kernels of a program whose original has passed [`check`]. Names start with `stem`, or else the function's.
pub fn emit_for(
    tuning: TunedFor,
    program: &Verified,
    target: &Target,
    stem: Option<&str>,
    solver: &Solver,
) -> Result<Emitted, Error> {
    let label = stem.unwrap_or(&program.name);
    // A Python module has the name of its function, which must not be a keyword or hide a module that it imports.
    let stem = if target.has_tile_form() { Namer::for_python().fresh(label) } else { identifier(label) };
    let mapping = fusescope_mapping::kernels(program, target, solver).map_err(|it| refused(it.at, it.to_string()))?;
    let Built { manifest, kernels, tile_kernels, constants, elided, mut namer } =
        build(program, &mapping, target, &stem, tuning)?;
    let mut source = if target.has_tile_form() {
        fusescope_triton::module(&manifest, &tile_kernels, &stem, &mut namer)
    } else {
        print::source(&manifest, &kernels)
    };
    let json = serde_json::to_string_pretty(&manifest).expect("a manifest is plain data") + "\n";
    let mut others = vec![(format!("{stem}.json"), json)];
    if target.backend == Backend::Cuda {
        let launcher = Launcher::new(&manifest, &stem, &mut namer);
        source += &launcher.source();
        others.push((format!("{stem}.h"), launcher.header()));
    }
    let texts = std::iter::once((manifest.source.clone(), source)).chain(others);
    let files = texts.map(|(name, text)| File { name, contents: text.into_bytes() }).collect();
    Ok(Emitted { files, constants, elided, manifest, mapping })
}
