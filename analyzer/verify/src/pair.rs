//! Lines two functions up: what they are given, and what their caller sees.

use std::collections::BTreeMap;

use fusescope_interp::{Array, parameter_type};
use fusescope_ir::{
    Buffer, BufferId, BufferKind, Contents, Id, Index, Node, Output, ParameterKind, Program, VarId, VariableKind, find,
    for_each_buffer,
};
use fusescope_words::joined;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::Listing;

/// Larger constants are not decoded.
const LARGEST_CONSTANT: i64 = 1 << 28;

/// What a buffer holds when it comes to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initial {
    Unwritten,
    /// An array that both programs may have, by its position among the pair's `inputs`.
    Input(usize),
    /// These bits in every element.
    Splat(u64),
}

pub struct Input {
    pub name: String,
    /// That of a constant.
    pub data: Option<Array>,
}

pub struct Side<'a> {
    pub listing: &'a Listing<'a>,
    /// Its results are all that the caller sees, in the order of the pair's `visible`.
    pub program: Program,
    initial: FxHashMap<BufferId, Initial>,
    /// Each integer parameter and `?` extent, in the first program's variables.
    pub symbols: FxHashMap<VarId, Index>,
}

pub struct Pair<'a> {
    pub sides: [Side<'a>; 2],
    pub inputs: Vec<Input>,
    /// The names of the results, then of the memref arguments and the mutable globals.
    pub visible: Vec<String>,
    pub result_count: usize,
    /// Constants that are elided without a name have been paired by their order.
    pub guesses_constants: bool,
    /// Why no proof can hold, though a run may still show a difference.
    pub obstacle: Option<String>,
}

impl Side<'_> {
    pub fn initial(&self, buffer: BufferId) -> Initial {
        self.initial.get(&buffer).copied().unwrap_or(Initial::Unwritten)
    }

    /// An index over symbols alone, in the first program's variables.
    pub fn shared(&self, index: &Index) -> Option<Index> {
        let is_closed = !index.any_var(&mut |var| !self.symbols.contains_key(&var));
        is_closed.then(|| index.substitute(&|var| self.symbols.get(&var).cloned()))
    }

    /// The buffer of each argument that has one, with its position.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, BufferId)> {
        arguments(&self.program)
    }
}

fn arguments(program: &Program) -> impl Iterator<Item = (usize, BufferId)> {
    program.parameters.iter().enumerate().filter_map(|(position, parameter)| match parameter.kind {
        ParameterKind::Buffer(buffer) => Some((position, buffer)),
        _ => None,
    })
}

impl<'a> Pair<'a> {
    /// Fails, with the reason, if they cannot be compared at all.
    pub fn new(functions: [(&'a Listing<'a>, &Program); 2]) -> Result<Self, String> {
        functions.iter().try_for_each(|(listing, program)| require_modelled(listing, program))?;
        let [first, second] = functions.map(|(_, program)| program);
        let mut programs = [first.clone(), with_results_returned(second, first)];
        if !have_one_signature(&programs[0], &programs[1]) {
            return Err(format!("the signature was {}, and is {}", signature(first), signature(second)));
        }
        let result_count = first.results.len();
        let mut visible: Vec<String> = (0..result_count).map(|position| format!("result{position}")).collect();
        let seen = arguments(first).zip(arguments(&programs[1]).collect::<Vec<_>>());
        for ((position, ours), (_, theirs)) in seen.filter(|((_, ours), _)| first.buffers[*ours].live_out) {
            visible.push(first.parameters[position].name.clone());
            programs.iter_mut().zip([ours, theirs]).for_each(|(program, buffer)| give_back(program, buffer));
        }
        let mut listings = functions.into_iter().map(|(listing, _)| listing);
        let sides = programs.map(|program| {
            let (listing, symbols) = (listings.next().expect("there are two"), symbols(&program, first));
            Side { listing, program, initial: FxHashMap::default(), symbols }
        });
        let inputs = first.parameters.iter().map(|it| Input { name: it.name.clone(), data: None }).collect();
        let mut pair = Self { sides, inputs, visible, result_count, guesses_constants: false, obstacle: None };
        pair.share_globals()?;
        (0..2).try_for_each(|side| pair.name_inputs(side))?;
        pair.obstacle = pair.obstacle.take().or_else(|| pair.sides.iter().find_map(overlap));
        Ok(pair)
    }

    /// A mutable global is an input and an output of both, though only one may touch it.
    fn share_globals(&mut self) -> Result<(), String> {
        let mut globals: BTreeMap<String, [Option<BufferId>; 2]> = BTreeMap::new();
        for (side, Side { program, .. }) in self.sides.iter().enumerate() {
            for (id, buffer) in program.buffers.iter().filter(|(_, buffer)| is_mutable_global(buffer)) {
                if globals.entry(buffer.name.clone()).or_default()[side].replace(id).is_some() {
                    return Err(format!("several globals are called {}", buffer.name));
                }
            }
        }
        for (name, ids) in globals {
            let mut found = self.sides.iter().zip(ids).filter_map(|(it, id)| Some(it.program.buffers[id?].clone()));
            let (Some(global), other) = (found.next(), found.next()) else { continue };
            if let Some(other) = other {
                if (other.element, &other.shape) != (global.element, &global.shape) {
                    return Err(format!("the type of {name} has changed"));
                }
                if initial_bytes(&other) != initial_bytes(&global) {
                    self.obstacle = Some(format!("the initial value of {name} has changed"));
                }
            }
            for (side, id) in self.sides.iter_mut().zip(ids) {
                let id = id.unwrap_or_else(|| side.program.buffers.push(global.clone()));
                give_back(&mut side.program, id);
                side.initial.insert(id, Initial::Input(self.inputs.len()));
            }
            self.visible.push(name.clone());
            self.inputs.push(Input { name, data: None });
        }
        Ok(())
    }

    /// Says what each argument and constant holds. Constants with the same data are one input.
    fn name_inputs(&mut self, side: usize) -> Result<(), String> {
        let Side { listing, program, initial, .. } = &mut self.sides[side];
        let mut used: FxHashSet<BufferId> = program.results.iter().map(|result| result.buffer).collect();
        for_each_buffer(&program.body, &mut |buffer, _| _ = used.insert(buffer));
        let mut unnamed: FxHashMap<String, usize> = FxHashMap::default();
        for id in (0..program.buffers.len()).map(BufferId::new) {
            let ty = parameter_type(program, ParameterKind::Buffer(id));
            let buffer = &mut program.buffers[id];
            let input = match &mut buffer.kind {
                BufferKind::Argument(position) => {
                    initial.insert(id, Initial::Input(*position));
                    continue;
                }
                _ if initial.contains_key(&id) || !used.contains(&id) => continue,
                BufferKind::Initialized(Contents::Elided(name)) => {
                    if name.starts_with("__elided__") {
                        let count = unnamed.entry(ty.clone()).or_default();
                        (*name, *count, self.guesses_constants) = (format!("__elided__{count}:{ty}"), *count + 1, true);
                    }
                    Input { name: format!("{name}<{ty}>"), data: None }
                }
                BufferKind::Initialized(_) => {
                    let data = constant(buffer).map_err(|why| format!("{}: {why}", listing.cite(buffer.at)))?;
                    let width = data.element.bytes();
                    if !data.is_empty() && data.bytes[width..] == data.bytes[..data.bytes.len() - width] {
                        initial.insert(id, Initial::Splat(data.bits(0)));
                        continue;
                    }
                    Input { name: buffer.name.clone(), data: Some(data) }
                }
                _ => continue,
            };
            let is_same = |it: &Input| it.data == input.data && (it.data.is_some() || it.name == input.name);
            let known = self.inputs.iter().position(is_same);
            initial.insert(id, Initial::Input(known.unwrap_or(self.inputs.len())));
            self.inputs.extend(known.is_none().then_some(input));
        }
        Ok(())
    }

    /// Whether the second program takes arguments of every shape that the first takes.
    pub fn takes_all_shapes(&self) -> bool {
        let [first, second] = &self.sides;
        first.arguments().zip(second.arguments()).all(|((_, ours), (_, theirs))| {
            let theirs = second.program.buffers[theirs].shape.iter().map(|extent| second.shared(extent));
            theirs.eq(first.program.buffers[ours].shape.iter().cloned().map(Some))
        })
    }
}

fn require_modelled(listing: &Listing, program: &Program) -> Result<(), String> {
    if let Some(Node::Opaque(opaque)) = find(&program.body, &|node| matches!(node, Node::Opaque(_))) {
        let (place, reason) = (listing.cite(opaque.at), listing.relined(&opaque.reason));
        return Err(format!("`{}` at {place} is opaque: {reason}", opaque.name));
    }
    let mut returned = program.results.iter().map(|result| &program.buffers[result.buffer]);
    match returned.find(|buffer| matches!(buffer.kind, BufferKind::Foreign)) {
        Some(buffer) => Err(format!("the type of {} at {} is not modelled", buffer.name, listing.cite(buffer.at))),
        None => Ok(()),
    }
}

/// Undoes `--buffer-results-to-out-params`: the memrefs that it appends to the arguments are results again.
fn with_results_returned(program: &Program, original: &Program) -> Program {
    let (mut program, count) = (program.clone(), original.parameters.len());
    let is_static = |buffer: &BufferId| program.buffers[*buffer].shape.iter().all(|it| it.as_constant().is_some());
    let appended = arguments(&program).filter(|(position, _)| *position >= count).map(|(_, buffer)| buffer);
    let appended: Vec<BufferId> = appended.filter(is_static).collect();
    let is_even = appended.len() == original.results.len() && count + appended.len() == program.parameters.len();
    if is_even && program.results.is_empty() {
        program.parameters.truncate(count);
        for buffer in appended {
            program.buffers[buffer].kind = BufferKind::Local;
            program.body.insert(0, Node::Allocate(buffer));
            give_back(&mut program, buffer);
        }
    }
    program
}

fn give_back(program: &mut Program, buffer: BufferId) {
    program.results.push(Output { buffer, shape: program.buffers[buffer].shape.clone() });
}

/// A tensor may have become a memref, and a `?` a number or the other way round.
fn have_one_signature(first: &Program, second: &Program) -> bool {
    let may_be_equal = |(a, b): (&Index, &Index)| a.as_constant().zip(b.as_constant()).is_none_or(|(a, b)| a == b);
    let is_alike = |kinds: (ParameterKind, ParameterKind)| match kinds {
        (ParameterKind::Buffer(ours), ParameterKind::Buffer(theirs)) => {
            let (ours, theirs) = (&first.buffers[ours], &second.buffers[theirs]);
            (ours.element, ours.shape.len()) == (theirs.element, theirs.shape.len())
                && ours.shape.iter().zip(&theirs.shape).all(may_be_equal)
        }
        (ours, theirs) => ours == theirs,
    };
    let results = |program: &Program| -> Vec<_> {
        program.results.iter().map(|it| (program.buffers[it.buffer].element, it.shape.len())).collect()
    };
    first.parameters.len() == second.parameters.len()
        && first.parameters.iter().zip(&second.parameters).all(|(ours, theirs)| is_alike((ours.kind, theirs.kind)))
        && results(first) == results(second)
}

fn signature(program: &Program) -> String {
    let parameters = program.parameters.iter().map(|parameter| parameter_type(program, parameter.kind));
    let results = program.results.iter().map(|result| parameter_type(program, ParameterKind::Buffer(result.buffer)));
    format!("({}) -> ({})", joined(parameters), joined(results))
}

fn symbols(program: &Program, first: &Program) -> FxHashMap<VarId, Index> {
    let in_first = |kind: VariableKind| match kind {
        VariableKind::Parameter(_) => Some(first.variables.iter().find(|(_, it)| it.kind == kind)?.0.into()),
        VariableKind::Extent(buffer, dimension) => {
            let BufferKind::Argument(position) = program.buffers[buffer].kind else { return None };
            let ParameterKind::Buffer(theirs) = first.parameters.get(position)?.kind else { return None };
            first.buffers[theirs].shape.get(dimension).cloned()
        }
        VariableKind::Loop | VariableKind::Defined => None,
    };
    program.variables.iter().filter_map(|(var, variable)| Some((var, in_first(variable.kind)?))).collect()
}

fn is_mutable_global(buffer: &Buffer) -> bool {
    buffer.live_out && matches!(buffer.kind, BufferKind::Initialized(_))
}

fn initial_bytes(global: &Buffer) -> Option<Vec<u8>> {
    constant(global).ok().map(|data| data.bytes)
}

fn constant(buffer: &Buffer) -> Result<Array, String> {
    let BufferKind::Initialized(contents) = &buffer.kind else { return Err("it is no constant".to_owned()) };
    let shape: Option<Vec<i64>> = buffer.shape.iter().map(Index::as_constant).collect();
    let shape = shape.ok_or("the constant has no fixed size")?;
    let count = shape.iter().fold(1i64, |count, extent| count.saturating_mul(*extent));
    if count > LARGEST_CONSTANT {
        return Err(format!("the constant has more than {LARGEST_CONSTANT} elements"));
    }
    let shape = shape.into_iter().map(|extent| extent as usize).collect();
    let data = Array { element: buffer.element, shape, bytes: contents.decode()? };
    if data.len() as i64 == count { Ok(data) } else { Err("the constant's data does not fit its shape".to_owned()) }
}

/// Both provers give each buffer memory of its own.
fn overlap(side: &Side) -> Option<String> {
    let mut found = None;
    for_each_buffer(&side.program.body, &mut |buffer, is_written| {
        let buffer = &side.program.buffers[buffer];
        if is_written && buffer.alias_class.is_some() {
            found.get_or_insert_with(|| {
                format!("{} at {} may overlap another buffer", buffer.name, side.listing.cite(buffer.at))
            });
        }
    });
    found
}
