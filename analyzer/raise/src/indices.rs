//! Indices and conditions, in the affine dialect wherever its rules allow.

use fusescope_ir::{Atom, CastOp, Condition, Index, ScalarType, VarId, VariableKind};
use fusescope_mlir::printer::{inputs, list};
use fusescope_mlir::{Type, ValueId};

use super::writer::{Key, PROLOGUE, TOP, Typed};
use super::{Raised, Raiser};

/// The `index` value of a variable.
#[derive(Clone)]
pub struct Operand {
    pub name: String,
    /// The scope that defines it.
    pub level: usize,
    /// It is the variable of an affine loop.
    pub is_dimension: bool,
    /// Affine operations take it as a symbol, as they do what the function's own block defines.
    pub is_symbol: bool,
}

impl Operand {
    /// One that is neither a dimension nor a symbol.
    pub fn plain(name: String, level: usize) -> Self {
        Self { name, level, is_dimension: false, is_symbol: false }
    }
}

/// Indices without a minimum or a maximum, over variables that have values.
pub struct Map {
    results: Vec<Index>,
    dims: Vec<(VarId, Operand)>,
    symbols: Vec<(VarId, Operand)>,
}

impl Map {
    /// Whether affine loops, branches and accesses may use it.
    pub fn is_affine(&self) -> bool {
        self.dims.iter().all(|(_, operand)| operand.is_dimension)
    }

    /// Whether an `affine.for` may have it as a bound. LLVM 22 folds a bound `x mod n` to `n - 1` if it is that at the
    /// least `x` of the loops around.
    pub fn is_bound(&self) -> bool {
        self.is_affine() && (self.dims.is_empty() || !self.results.iter().any(is_remainder))
    }

    fn level(&self) -> usize {
        self.dims.iter().map(|(_, operand)| operand.level).max().unwrap_or(TOP)
    }

    fn spelled(&self, dim: impl Fn(usize, &str) -> String, symbol: impl Fn(usize, &str) -> String) -> Vec<String> {
        let name = |var| {
            let find = |among: &[(VarId, Operand)]| among.iter().position(|(other, _)| *other == var);
            let as_symbol = || find(&self.symbols).map(|at| symbol(at, &self.symbols[at].1.name));
            find(&self.dims).map(|at| dim(at, &self.dims[at].1.name)).or_else(as_symbol).unwrap_or_default()
        };
        self.results.iter().map(|result| result.text(&name)).collect()
    }

    /// As the subscripts of an `affine.load`.
    pub fn subscripts(&self) -> String {
        list(self.spelled(|_, name| name.to_owned(), |_, name| format!("symbol({name})")))
    }

    /// The inputs, the results and the operands.
    fn parts(&self) -> (String, Vec<String>, String) {
        let names = |operands: &[(VarId, Operand)]| list(operands.iter().map(|(_, operand)| &operand.name));
        let symbols = if self.symbols.is_empty() { String::new() } else { format!("[{}]", names(&self.symbols)) };
        let results = self.spelled(|at, _| format!("d{at}"), |at, _| format!("s{at}"));
        (inputs(self.dims.len(), self.symbols.len()), results, format!("({}){symbols}", names(&self.dims)))
    }

    fn applied(&self) -> String {
        let (inputs, results, operands) = self.parts();
        format!("affine_map<{inputs} -> ({})>{operands}", list(results))
    }

    /// As a bound of an `affine.for`. `extreme` says which of several results counts.
    pub fn bound(&self, extreme: &str) -> String {
        match (&self.results[..], &self.symbols[..]) {
            ([only], _) if only.as_constant().is_some() => only.constant_term().to_string(),
            ([only], [(_, symbol)]) if only.as_var().is_some() => symbol.name.clone(),
            ([_], _) => self.applied(),
            _ => format!("{extreme} {}", self.applied()),
        }
    }
}

/// Whether MLIR sees a remainder in the index, or a quotient of one.
fn is_remainder(index: &Index) -> bool {
    index.terms().iter().any(|(atom, _)| match atom {
        Atom::Mod(inner, divisor) => *index == inner.modulo(*divisor),
        Atom::FloorDiv(inner, divisor) => {
            let quotient = inner.floor_div(*divisor);
            *index == inner.plus_scaled(&quotient, -divisor) || *index == quotient && is_remainder(inner)
        }
        _ => false,
    })
}

impl<'a> Raiser<'a> {
    pub(super) fn new_variable(&mut self) -> VarId {
        self.variable_count += 1;
        VarId(self.variable_count - 1)
    }

    pub(super) fn parameters(&self) -> &'a [ValueId] {
        let entry = self.tree[self.program.at.op].regions.first().and_then(|region| region.blocks.first());
        entry.map_or(&[], |block| &block.arguments)
    }

    pub(super) fn parameter(&self, position: usize) -> Raised<ValueId> {
        Ok(*self.parameters().get(position).ok_or("it uses a parameter that it does not have")?)
    }

    fn variable(&mut self, var: VarId) -> Raised<Operand> {
        if let Some(operand) = self.variables.get(&var) {
            return Ok(operand.clone());
        }
        let variable = self.program.variables.get(var).ok_or("an index uses an unknown variable")?;
        let name = match (self.source.ambient.get(&Key::Index(var.into())), variable.kind) {
            (Some(value), _) => self.value(*value)?.name,
            (None, VariableKind::Parameter(position)) => {
                let argument = self.value(self.parameter(position)?)?;
                let ty = argument.ty.scalar().ok_or("a size is not an integer")?;
                let signless = self.retyped(PROLOGUE, argument, &ty.into());
                self.cast(PROLOGUE, CastOp::Signed, signless, ty, ScalarType::Index)
            }
            (None, VariableKind::Extent(buffer, dimension)) => {
                let argument = self.origins.buffers.get(&buffer).ok_or("an extent belongs to no argument")?;
                let argument = self.value(*argument)?;
                self.extent(PROLOGUE, &argument, dimension)?
            }
            (None, _) => return Err(format!("{} is needed before it has a value", variable.name)),
        };
        let operand = Operand { is_symbol: self.source.region.is_none(), ..Operand::plain(name, TOP) };
        self.variables.insert(var, operand.clone());
        Ok(operand)
    }

    pub(super) fn extent(&mut self, level: usize, of: &Typed, dimension: usize) -> Raised<String> {
        let dialect = if super::values::is_memref(&of.ty) { "memref" } else { "tensor" };
        let dimension = self.constant(dimension as u64, ScalarType::Index)?;
        Ok(self.out.define_at(level, "%size", &format!("{dialect}.dim {}, {dimension} : {}", of.name, of.ty)))
    }

    /// Computes each minimum and maximum, and puts a variable in its place.
    fn flattened(&mut self, index: &Index) -> Raised<Index> {
        if index.is_linear() {
            return Ok(index.clone());
        }
        let mut sum = Index::from(index.constant_term());
        for (atom, coefficient) in index.terms() {
            let term = match atom {
                Atom::Var(var) => Index::from(*var),
                Atom::FloorDiv(inner, divisor) => self.flattened(inner)?.floor_div(*divisor),
                Atom::Mod(inner, divisor) => self.flattened(inner)?.modulo(*divisor),
                Atom::Min(choices) | Atom::Max(choices) => {
                    let operation = if matches!(atom, Atom::Min(_)) { "min" } else { "max" };
                    let map = self.map(choices)?;
                    let name = self.apply(operation, &map, atom.map_operands(Index::clone));
                    let var = self.new_variable();
                    self.variables.insert(
                        var,
                        Operand {
                            is_symbol: map.dims.is_empty() && self.source.region.is_none(),
                            ..Operand::plain(name, map.level())
                        },
                    );
                    var.into()
                }
                Atom::Overflow => return Err("an index overflows 64 bits".to_owned()),
            };
            sum = sum.plus_scaled(&term, *coefficient);
        }
        Ok(sum)
    }

    pub(super) fn map(&mut self, indices: &[Index]) -> Raised<Map> {
        let results = indices.iter().map(|index| self.flattened(index)).collect::<Raised<Vec<_>>>()?;
        let mut vars = Vec::new();
        results.iter().for_each(|result| result.for_each_var(&mut |var| vars.push(var)));
        vars.sort_unstable();
        vars.dedup();
        let operands = vars.into_iter().map(|var| Ok((var, self.variable(var)?))).collect::<Raised<Vec<_>>>()?;
        let (symbols, dims) = operands.into_iter().partition(|(_, operand)| operand.is_symbol);
        Ok(Map { results, dims, symbols })
    }

    /// Computes a map once, as far out as its operands exist.
    fn apply(&mut self, operation: &str, map: &Map, meaning: Index) -> String {
        let key = Key::Index(meaning);
        let known = self.out.recall(&key).unwrap_or_else(|| {
            let name = self.out.define_at(map.level(), "%v", &format!("affine.{operation} {}", map.applied()));
            self.out.remember(map.level(), key, Typed { name, ty: Type::Index })
        });
        known.name
    }

    /// The outermost scope in which the indices can be computed.
    pub(super) fn level_of(&mut self, indices: &[Index]) -> Raised<usize> {
        Ok(self.map(indices)?.level())
    }

    pub(super) fn index(&mut self, index: &Index) -> Raised<String> {
        if let Some(constant) = index.as_constant() {
            return self.constant(constant as u64, ScalarType::Index);
        }
        let map = self.map(std::slice::from_ref(index))?;
        match map.results[0].as_var() {
            Some(var) => Ok(self.variable(var)?.name),
            None => Ok(self.apply("apply", &map, index.clone())),
        }
    }

    pub(super) fn indices<'i>(&mut self, indices: impl IntoIterator<Item = &'i Index>) -> Raised<String> {
        Ok(list(indices.into_iter().map(|index| self.index(index)).collect::<Raised<Vec<_>>>()?))
    }

    /// The set and operands of an `affine.if`, if one can say the condition.
    pub(super) fn affine_set(&mut self, condition: &Condition) -> Raised<Option<String>> {
        let constraints = condition.conjuncts().iter().map(|part| match part {
            _ if self.order_of_symbols(part).is_some() => None,
            Condition::AtLeastZero(index) => Some((index.clone(), ">=")),
            Condition::Zero(index) => Some((index.clone(), "==")),
            _ => None,
        });
        let Some((indices, signs)) = constraints.collect::<Option<(Vec<_>, Vec<_>)>>() else { return Ok(None) };
        let map = self.map(&indices)?;
        let (inputs, results, operands) = map.parts();
        let constraints = list(results.iter().zip(signs).map(|(result, sign)| format!("{result} {sign} 0")));
        Ok(map.is_affine().then(|| format!("affine_set<{inputs} : ({constraints})>{operands}")))
    }

    /// The predicate and operands of a condition that only compares two integers from outside. Their difference, which
    /// an affine set would compute, may not fit 64 bits.
    fn order_of_symbols(&self, condition: &Condition) -> Option<(&'static str, [Index; 2])> {
        let Condition::AtLeastZero(index) = condition else { return None };
        let ([(Atom::Var(high), 1), (Atom::Var(low), -1)] | [(Atom::Var(low), -1), (Atom::Var(high), 1)]) =
            *index.terms()
        else {
            return None;
        };
        let kind = |var| self.program.variables.get(var).map(|variable| variable.kind);
        let is_given = |var| matches!(kind(var), Some(VariableKind::Parameter(_) | VariableKind::Defined));
        let predicate = match index.constant_term() {
            0 => "sge",
            -1 => "sgt",
            _ => return None,
        };
        (is_given(high) && is_given(low)).then(|| (predicate, [high.into(), low.into()]))
    }

    /// The condition as an `i1`.
    pub(super) fn truth(&mut self, condition: &Condition) -> Raised<String> {
        let (parts, join) = match condition {
            Condition::AtLeastZero(index) | Condition::Zero(index) => {
                let predicate = if matches!(condition, Condition::Zero(_)) { "eq" } else { "sge" };
                let (predicate, sides) =
                    self.order_of_symbols(condition).unwrap_or((predicate, [index.clone(), 0.into()]));
                let operands = self.indices(&sides)?;
                return Ok(self.out.define(&format!("arith.cmpi {predicate}, {operands} : index")));
            }
            Condition::All(parts) => (parts, "andi"),
            Condition::Any(parts) => (parts, "ori"),
        };
        let parts = parts.iter().map(|part| self.truth(part)).collect::<Raised<Vec<_>>>()?;
        let joined = parts.into_iter().reduce(|a, b| self.out.define(&format!("arith.{join} {a}, {b} : i1")));
        joined.map_or_else(|| self.constant(condition.is_true().into(), ScalarType::BOOL), Ok)
    }
}
