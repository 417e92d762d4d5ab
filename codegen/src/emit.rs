//! From a plan to files.

use fusescope_dependence::bounds;
use fusescope_ir::{Node, Program, find};
use fusescope_planner::Plan;
use fusescope_poly::{DEFAULT_BUDGET, Solver};

use crate::manifest::Manifest;
use crate::manifest::build::{Built, build};
use crate::print::launcher::Launcher;
use crate::print::namer::identifier;
use crate::rewrite::Draft;
use crate::target::Target;
use crate::{Backend, Error, Tuning, map, print};

/// How to write kernels. Start from [`EmitOptions::default`] and set the fields that you need.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmitOptions {
    /// Keeps the order of reductions and turns off fused multiply-add.
    pub exact: bool,
    /// The launch shape; [`Tuning::CARD`] if there is none.
    pub shape: Option<Tuning>,
    /// What the names of files and kernels start with, once made safe; the function's name if there is none.
    pub stem: Option<String>,
}

/// One function's kernels, and what a host needs to launch them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Bundle {
    /// The kernels' source, the JSON manifest, then any header and constants.
    pub files: Vec<File>,
    #[doc(hidden)]
    pub manifest: Manifest,
}

/// A file of a [`Bundle`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// Only ASCII letters, digits, `_` and `.`.
    pub name: String,
    /// UTF-8 text, unless the name ends in `.bin`.
    pub contents: Vec<u8>,
}

impl Bundle {
    /// The kernels' source.
    pub fn source(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.files[0].contents)
    }
}

/// Writes the kernels of `plan`, which was made from `program` for the `gpu` target.
#[doc(hidden)]
pub fn emit(program: &Program, plan: &Plan, backend: Backend, options: &EmitOptions) -> Result<Bundle, Error> {
    check(program)?;
    write(&plan.fused, backend, options)
}

/// Refuses what no kernel can do.
pub(crate) fn check(program: &Program) -> Result<(), Error> {
    if let Some(Node::Opaque(opaque)) = find(&program.body, &|node| matches!(node, Node::Opaque(_))) {
        return Err(Error::refused(opaque.at, format!("no kernel can run '{}': {}", opaque.name, opaque.reason)));
    }
    match bounds::check(program, &Solver::new(DEFAULT_BUDGET)).first() {
        Some(violation) => Err(Error::refused(violation.at, violation.message(program))),
        None => Ok(()),
    }
}

/// The kernels of a fused program, whose original has passed [`check`].
pub(crate) fn write(fused: &Program, backend: Backend, options: &EmitOptions) -> Result<Bundle, Error> {
    let target = Target { backend, shape: options.shape.unwrap_or(Tuning::CARD) };
    let stem = identifier(options.stem.as_ref().unwrap_or(&fused.name));
    let (mut draft, body) = Draft::new(fused, options.exact);
    let steps = map::steps(&mut draft, &target, body);
    let Built { manifest, kernels, constants, mut namer } = build(&draft, &target, &stem, &steps)?;
    let mut source = print::source(&manifest, &kernels);
    let json = serde_json::to_string_pretty(&manifest).expect("a manifest is plain data") + "\n";
    let mut others = vec![(format!("{stem}.json"), json)];
    if backend == Backend::Cuda {
        let launcher = Launcher::new(&manifest, &stem, &mut namer);
        source += &launcher.source();
        others.push((format!("{stem}.h"), launcher.header()));
    }
    let texts = std::iter::once((manifest.source.clone(), source)).chain(others);
    let files = texts.map(|(name, text)| File { name, contents: text.into_bytes() }).chain(constants).collect();
    Ok(Bundle { files, manifest })
}
