//! Names the scalars of a manifest, and turns indices into formulas over them.

use std::collections::HashMap;

use fusescope_ir::{Atom, BufferKind, Index, ParameterKind, Program, VarId, VariableKind};

use super::{Formula, Scalar, ScalarOrigin};
use crate::Namer;

/// A value that the host knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    /// By position in the function's signature.
    Parameter(usize),
    Variable(VarId),
}

impl Symbol {
    pub fn of(program: &Program, var: VarId) -> Self {
        match program.variables[var].kind {
            VariableKind::Parameter(position) => Self::Parameter(position),
            _ => Self::Variable(var),
        }
    }

    pub fn label(self, program: &Program) -> String {
        match self {
            Self::Parameter(position) => program.parameters[position].name.clone(),
            Self::Variable(var) => match program.variables[var].kind {
                VariableKind::Extent(buffer, dimension) => {
                    format!("{}_extent{dimension}", program.buffers[buffer].name)
                }
                _ => program.variables[var].name.clone(),
            },
        }
    }
}

#[derive(Default)]
pub struct Symbols {
    /// Shared by the scalars, buffers and kernels of a manifest.
    pub namer: Namer,
    pub scalars: Vec<Scalar>,
    positions: HashMap<Symbol, usize>,
}

impl Symbols {
    pub fn name(&mut self, program: &Program, symbol: Symbol) -> String {
        let position = *self.positions.entry(symbol).or_insert_with(|| {
            let (ty, origin) = match symbol {
                Symbol::Parameter(argument) if let ParameterKind::Scalar(ty) = program.parameters[argument].kind => {
                    (ty.to_string(), ScalarOrigin::Argument { argument })
                }
                Symbol::Variable(var)
                    if let VariableKind::Extent(buffer, dimension) = program.variables[var].kind
                        && let BufferKind::Argument(argument) = program.buffers[buffer].kind =>
                {
                    ("index".to_owned(), ScalarOrigin::Extent { argument, dimension })
                }
                _ => ("index".to_owned(), ScalarOrigin::Step),
            };
            self.scalars.push(Scalar { name: self.namer.fresh(&symbol.label(program)), ty, origin });
            self.scalars.len() - 1
        });
        self.scalars[position].name.clone()
    }

    pub fn formula(&mut self, program: &Program, index: &Index) -> Formula {
        let terms =
            index.terms().iter().map(|(atom, factor)| Formula::product([self.atom(program, atom), (*factor).into()]));
        Formula::sum(terms.chain([index.constant_term().into()]))
    }

    fn atom(&mut self, program: &Program, atom: &Atom) -> Formula {
        let mut operands: Vec<_> = atom.operands().iter().map(|operand| self.formula(program, operand)).collect();
        match atom {
            Atom::Var(var) => Formula::Scalar(self.name(program, Symbol::of(program, *var))),
            Atom::FloorDiv(_, divisor) => Formula::FloorDiv(Box::new(operands.remove(0)), *divisor),
            Atom::Mod(_, divisor) => Formula::Mod(Box::new(operands.remove(0)), *divisor),
            Atom::Min(_) => Formula::least(operands),
            Atom::Max(_) => Formula::most(operands),
            Atom::Overflow => i64::MAX.into(),
        }
    }
}
