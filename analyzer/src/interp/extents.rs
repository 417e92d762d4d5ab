//! Chooses the `?` extents that nothing has set.

use std::collections::{BTreeMap, BTreeSet};

use crate::ir::{Node, Program, VarId, VariableKind, walk};
use crate::range::{Interval, Intervals};

/// Sets every extent that `symbols` lacks, and returns those.
pub fn choose(program: &Program, symbols: &mut BTreeMap<VarId, i64>) -> Vec<VarId> {
    let unset = program
        .variables
        .iter()
        .filter(|(var, it)| matches!(it.kind, VariableKind::Extent(..)) && !symbols.contains_key(var));
    let unset: Vec<VarId> = unset.map(|(var, _)| var).collect();
    symbols.extend(unset.iter().map(|var| (*var, 1)));
    cover(program, symbols, &unset);
    let mut driving = BTreeSet::new();
    walk(&program.body, &mut |node| {
        node.as_loop().iter().for_each(|it| it.upper.for_each_var(&mut |var| _ = driving.insert(var)))
    });
    for var in &unset {
        if driving.contains(var) && symbols[var] == 1 {
            symbols.insert(*var, 7);
            cover(program, symbols, &unset);
        }
    }
    unset
}

fn cover(program: &Program, symbols: &mut BTreeMap<VarId, i64>, unset: &[VarId]) {
    let mut intervals = Intervals::default();
    symbols.iter().for_each(|(var, value)| intervals.set(*var, Interval::point(*value)));
    walk(&program.body, &mut |node| match node {
        Node::Loop(inner) => intervals.enter(inner),
        Node::Statement(statement) => {
            for access in &statement.accesses {
                for (subscript, extent) in access.subscripts.iter().zip(&program.buffers[access.buffer].shape) {
                    let Some(var) = extent.as_var().filter(|var| unset.contains(var)) else { continue };
                    let needed = subscript.as_affine().and_then(|it| intervals.of(it).max.checked_add(1));
                    symbols.insert(var, symbols[&var].max(needed.unwrap_or(super::data::INTEGER_LIMIT)));
                }
            }
        }
        _ => {}
    });
}
