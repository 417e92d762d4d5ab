//! What the names in `--param NAME=VALUE` mean.
//!
//! An argument answers to its own name, with or without the `%`, and to `argN` by position, unless another has that
//! name. A `?` extent answers to its argument's name, a dot and its dimension from 0: `A.1`, `arg0.1`.

use std::collections::BTreeMap;

use fusescope_ir::{BufferKind, ParameterKind, Program, ScalarType, VarId, VariableKind};

use super::{RunError, RunErrorKind, number};

/// Values by name. One file's functions share them, so each ignores the names that it lacks.
pub type Params = BTreeMap<String, String>;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Setting {
    /// The scalar at this position of the signature.
    Scalar(usize),
    Extent(VarId),
}

fn bare(name: &str) -> &str {
    name.trim().trim_start_matches('%')
}

fn position(program: &Program, name: &str) -> Option<usize> {
    let named = program.parameters.iter().position(|parameter| bare(&parameter.name) == name);
    named.or_else(|| name.strip_prefix("arg")?.parse().ok().filter(|position| *position < program.parameters.len()))
}

fn resolve(program: &Program, name: &str) -> Option<(Setting, ScalarType)> {
    let name = bare(name);
    if let Some(position) = position(program, name)
        && let ParameterKind::Scalar(ty) = program.parameters[position].kind
    {
        return Some((Setting::Scalar(position), ty));
    }
    let dotted = name.rsplit_once('.').and_then(|(argument, dimension)| {
        let ParameterKind::Buffer(buffer) = program.parameters[position(program, argument)?].kind else { return None };
        program.buffers[buffer].shape.get(dimension.parse::<usize>().ok()?)?.as_var()
    });
    let as_reported = || {
        let mut extents = program.variables.iter().filter(|(_, it)| matches!(it.kind, VariableKind::Extent(..)));
        extents.find(|(_, extent)| bare(&extent.name) == name).map(|(var, _)| var)
    };
    Some((Setting::Extent(dotted.or_else(as_reported)?), ScalarType::Index))
}

/// Whether `--param` can set something of this name in the program.
pub fn has_param(program: &Program, name: &str) -> bool {
    resolve(program, name).is_some()
}

/// Fails if a value does not fit what it sets, or if two names of one thing disagree.
pub fn check_params(program: &Program, params: &Params) -> Result<(), RunError> {
    settings(program, params).map(drop)
}

/// The name by which `--param` sets something.
pub(super) fn name(program: &Program, setting: Setting) -> String {
    match setting {
        Setting::Scalar(position) => bare(&program.parameters[position].name).to_owned(),
        Setting::Extent(var) => match program.variables[var].kind {
            VariableKind::Extent(buffer, dimension) if let BufferKind::Argument(at) = program.buffers[buffer].kind => {
                format!("{}.{dimension}", bare(&program.parameters[at].name))
            }
            _ => bare(&program.variables[var].name).to_owned(),
        },
    }
}

fn parse(program: &Program, name: &str, text: &str) -> Option<Result<(Setting, u64), RunError>> {
    let (setting, ty) = resolve(program, name)?;
    let (bits, wanted) = match setting {
        Setting::Scalar(_) => (number::parse(ty, text), format!("a value of type {ty}")),
        Setting::Extent(_) => (number::parse(ty, text).filter(|bits| *bits as i64 >= 0), "a size".to_owned()),
    };
    let refusal =
        || RunError::new(RunErrorKind::Param, program.at, format!("--param {name}={text}: expected {wanted}"));
    Some(bits.map(|bits| (setting, bits)).ok_or_else(refusal))
}

/// The bits of everything that `params` sets.
pub(super) fn settings(program: &Program, params: &Params) -> Result<BTreeMap<Setting, u64>, RunError> {
    let mut settings = BTreeMap::new();
    for parsed in params.iter().filter_map(|(name, text)| parse(program, name, text)) {
        let (setting, bits) = parsed?;
        if settings.insert(setting, bits).is_some_and(|earlier| earlier != bits) {
            let message = format!("--param gives {} two different values", name(program, setting));
            return Err(RunError::new(RunErrorKind::Param, program.at, message));
        }
    }
    Ok(settings)
}

/// The symbols that have a setting.
pub(super) fn symbols(program: &Program, bits_of: impl Fn(Setting) -> Option<u64>) -> BTreeMap<VarId, i64> {
    let value = |var: VarId, kind: VariableKind| match kind {
        VariableKind::Extent(..) => Some(bits_of(Setting::Extent(var))? as i64),
        VariableKind::Parameter(position) if let ParameterKind::Scalar(ty) = program.parameters[position].kind => {
            Some(number::signed(bits_of(Setting::Scalar(position))?, ty.bits()))
        }
        _ => None,
    };
    program.variables.iter().filter_map(|(var, variable)| Some((var, value(var, variable.kind)?))).collect()
}

/// The name by which `--param` sets a symbol, or else the source's name for it.
pub fn symbol_name(program: &Program, var: VarId) -> String {
    match program.variables[var].kind {
        VariableKind::Parameter(position) => name(program, Setting::Scalar(position)),
        VariableKind::Extent(..) => name(program, Setting::Extent(var)),
        _ => program.variables[var].name.clone(),
    }
}

/// The symbols that `params` sets. Values that make no sense set nothing.
pub fn symbol_values(program: &Program, params: &Params) -> BTreeMap<VarId, i64> {
    let settings: BTreeMap<_, _> = params.iter().filter_map(|(name, text)| parse(program, name, text)?.ok()).collect();
    symbols(program, |setting| settings.get(&setting).copied())
}
