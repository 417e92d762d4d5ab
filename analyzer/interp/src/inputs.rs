//! The arguments of a run.

use std::collections::BTreeMap;

use fusescope_ir::{Buffer, BufferKind, ParameterKind, Program, ScalarType, VarId, VariableKind};

use super::data::Data;
use super::params::{self, Params, Setting};
use super::{Array, RunError, RunErrorKind, extents, host, number, type_text};

/// As a float it is finite and far from seeded data, so a missed initialisation shows.
const UNWRITTEN: u8 = 0x43;
const FIRST_INTEGER: u64 = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The value's bits in its own type, extended with zeros.
    Scalar(u64),
    Array(Array),
    /// Of a type that only opaque operations use.
    Other,
}

/// They suit any program with the same signature.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    /// By position in the signature.
    pub arguments: Vec<Argument>,
    /// Seeded data for the constants that the file elides, by the name of their data.
    pub constants: BTreeMap<String, Array>,
    /// The scalars and extents that nothing had set, each as the `NAME` and `VALUE` of a `--param`.
    pub chosen: Vec<(String, String)>,
    /// Every byte of a cell that nothing has written.
    pub unwritten: u8,
}

impl Inputs {
    /// Completes what the user gave. `given` holds arrays by position, of rank 0 for scalars, and may be short.
    pub fn choose(
        program: &Program,
        params: &Params,
        mut given: Vec<Option<Array>>,
        seed: u64,
    ) -> Result<Self, RunError> {
        given.resize(program.parameters.len(), None);
        let mut settings = params::settings(program, params)?;
        for (position, array) in given.iter().enumerate() {
            array.iter().try_for_each(|array| adopt(program, position, array, &mut settings))?;
        }
        let (symbols, chosen) = complete(program, &mut settings);
        let shape = |buffer: &Buffer| -> Vec<usize> {
            let extents = buffer.shape.iter().map(|extent| extent.evaluate(&|var| symbols.get(&var).copied()));
            extents.map(|extent| extent.unwrap_or(0) as usize).collect()
        };
        let seeded = program.buffers.iter().map(|(_, buffer)| buffer);
        let seeded = seeded.filter(|buffer| {
            buffer.elided().is_some() || matches!(buffer.kind, BufferKind::Argument(at) if given[at].is_none())
        });
        // The run makes its own copy of each memref.
        let bytes = seeded.map(|buffer| host::bytes(buffer.element, shape(buffer)) << u8::from(buffer.live_out));
        host::require(bytes.sum(), program.at)?;
        let data = Data::suited_to(program, &symbols, seed);
        let arguments = program.parameters.iter().zip(given).enumerate().map(|(position, (parameter, array))| {
            match parameter.kind {
                ParameterKind::Scalar(_) => Argument::Scalar(settings[&Setting::Scalar(position)]),
                ParameterKind::Buffer(id) => {
                    let buffer = &program.buffers[id];
                    Argument::Array(array.unwrap_or_else(|| data.array(position, id, buffer.element, shape(buffer))))
                }
                ParameterKind::Other => Argument::Other,
            }
        });
        let mut constants = BTreeMap::new();
        for (id, buffer) in program.buffers.iter() {
            let (Some(name), stream) = (buffer.elided(), program.parameters.len() + constants.len()) else { continue };
            constants.entry(name.to_owned()).or_insert_with(|| data.array(stream, id, buffer.element, shape(buffer)));
        }
        let inputs = Self { arguments: arguments.collect(), constants, chosen, unwritten: UNWRITTEN };
        inputs.check(program).map(|()| inputs)
    }

    /// The value of each integer parameter and `?` extent.
    pub fn symbols(&self, program: &Program) -> BTreeMap<VarId, i64> {
        params::symbols(program, |setting| match setting {
            Setting::Scalar(position) => match self.arguments.get(position)? {
                Argument::Scalar(bits) => Some(*bits),
                _ => None,
            },
            Setting::Extent(var) => {
                let VariableKind::Extent(buffer, dimension) = program.variables[var].kind else { return None };
                let BufferKind::Argument(position) = program.buffers[buffer].kind else { return None };
                let Argument::Array(array) = self.arguments.get(position)? else { return None };
                array.shape.get(dimension).map(|extent| *extent as u64)
            }
        })
    }

    /// Fails unless each argument fits the signature.
    pub(super) fn check(&self, program: &Program) -> Result<(), RunError> {
        let symbols = self.symbols(program);
        for (position, parameter) in program.parameters.iter().enumerate() {
            match (parameter.kind, self.arguments.get(position)) {
                (ParameterKind::Scalar(_), Some(Argument::Scalar(_))) | (ParameterKind::Other, Some(_)) => {}
                (ParameterKind::Buffer(buffer), Some(Argument::Array(array))) => {
                    let buffer = &program.buffers[buffer];
                    let extents = buffer.shape.iter().map(|extent| extent.evaluate(&|var| symbols.get(&var).copied()));
                    if array.element != buffer.element || !extents.eq(array.shape.iter().map(|n| Some(*n as i64))) {
                        return Err(misfit(program, position, array));
                    }
                }
                _ => {
                    let message = format!("{} has no argument of its type", parameter.name);
                    return Err(RunError::new(RunErrorKind::Input, program.at, message));
                }
            }
        }
        Ok(())
    }
}

/// The values that [`Inputs::choose`] gives the integer parameters and `?` extents, without making any data.
pub fn choose_symbols(program: &Program, params: &Params) -> Result<BTreeMap<VarId, i64>, RunError> {
    Ok(complete(program, &mut params::settings(program, params)?).0)
}

/// Sets what is unset. Returns each symbol's value, and what [`Inputs::chosen`] holds.
fn complete(program: &Program, settings: &mut BTreeMap<Setting, u64>) -> (BTreeMap<VarId, i64>, Vec<(String, String)>) {
    let scalars = choose_scalars(program, settings);
    let mut symbols = params::symbols(program, |setting| settings.get(&setting).copied());
    let guessed: BTreeMap<VarId, Setting> = program
        .variables
        .iter()
        .filter_map(|(var, variable)| {
            let is_its = |position: usize| variable.kind == VariableKind::Parameter(position);
            Some((
                var,
                Setting::Scalar(scalars.iter().find(|scalar| is_its(scalar.0) && symbols.get(&var) > Some(&1))?.0),
            ))
        })
        .collect();
    let extents = extents::choose(program, &mut symbols, &guessed.keys().copied().collect::<Vec<_>>());
    settings.extend(guessed.iter().map(|(var, setting)| (*setting, symbols[var] as u64)));
    let scalars = scalars.into_iter().map(|(position, ty)| (Setting::Scalar(position), ty));
    let scalars = scalars.map(|(setting, ty)| (setting, number::text(ty, settings[&setting])));
    // An extent that must equal another has given its place in the shape to that one.
    let is_in_its_shape = |var: &VarId| match program.variables[*var].kind {
        VariableKind::Extent(buffer, at) => {
            program.buffers[buffer].shape.get(at).is_none_or(|it| it.as_var() == Some(*var))
        }
        _ => true,
    };
    let extents =
        extents.into_iter().filter(is_in_its_shape).map(|var| (Setting::Extent(var), symbols[&var].to_string()));
    let chosen = scalars.chain(extents).map(|(setting, text)| (params::name(program, setting), text)).collect();
    (symbols, chosen)
}

/// Takes a scalar's value, or an array's `?` extents, from a given array.
fn adopt(program: &Program, position: usize, array: &Array, set: &mut BTreeMap<Setting, u64>) -> Result<(), RunError> {
    let adopted = match program.parameters[position].kind {
        ParameterKind::Scalar(ty) if array.element == ty && array.len() == 1 => {
            vec![(Setting::Scalar(position), array.bits(0))]
        }
        ParameterKind::Buffer(buffer) if program.buffers[buffer].shape.len() == array.shape.len() => {
            let extents = program.buffers[buffer].shape.iter().zip(&array.shape);
            extents.filter_map(|(extent, size)| Some((Setting::Extent(extent.as_var()?), *size as u64))).collect()
        }
        _ => return Err(misfit(program, position, array)),
    };
    for (setting, bits) in adopted {
        if set.insert(setting, bits).is_some_and(|earlier| earlier != bits) {
            let name = params::name(program, setting);
            let message = format!("the input for argument {position} disagrees with the value already given to {name}");
            return Err(RunError::new(RunErrorKind::Input, program.at, message));
        }
    }
    Ok(())
}

fn misfit(program: &Program, position: usize, array: &Array) -> RunError {
    let parameter = &program.parameters[position];
    let (given, wanted) = (type_text(array.element, &array.shape), parameter_type(program, parameter.kind));
    let message = format!("the input for argument {position} is {given}, but {} is {wanted}", parameter.name);
    RunError::new(RunErrorKind::Input, program.at, message)
}

/// Such as `f32` or `?x8xf32`.
pub fn parameter_type(program: &Program, kind: ParameterKind) -> String {
    match kind {
        ParameterKind::Scalar(ty) => ty.to_string(),
        ParameterKind::Buffer(buffer) => {
            let buffer = &program.buffers[buffer];
            let extents = buffer.shape.iter().map(|it| it.as_constant().map_or("?x".to_owned(), |n| format!("{n}x")));
            extents.chain([buffer.element.to_string()]).collect()
        }
        ParameterKind::Other => "of a type that cannot be run".to_owned(),
    }
}

/// Gives the unset scalars small values that differ from each other and from the set ones, and lists their positions.
fn choose_scalars(program: &Program, settings: &mut BTreeMap<Setting, u64>) -> Vec<(usize, ScalarType)> {
    let mut chosen = Vec::new();
    let (mut integers, mut quarters) = (FIRST_INTEGER.., FIRST_INTEGER..);
    for (position, parameter) in program.parameters.iter().enumerate() {
        let setting = Setting::Scalar(position);
        let (ParameterKind::Scalar(ty), false) = (parameter.kind, settings.contains_key(&setting)) else { continue };
        let is_new = |bits: &u64| !settings.values().any(|taken| taken == bits);
        let bits = match ty {
            ScalarType::BOOL => Some(1),
            _ if ty.is_float() => quarters.by_ref().map(|n| number::encode_float(ty, n as f64 / 4.0)).find(is_new),
            _ => integers.find(is_new).map(|bits| number::truncate(bits, ty.bits())),
        };
        settings.insert(setting, bits.unwrap_or_default());
        chosen.push((position, ty));
    }
    chosen
}
