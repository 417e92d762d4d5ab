//! A dialect as a table of its operations.

use fusescope_mlir::Operation;

use super::{Lowered, Lowering, accounting, opaque};

/// The names of operations, the properties that they may have, how many regions they may have, and their meaning.
pub type Row = (&'static str, &'static str, usize, for<'a> fn(&mut Lowering<'a>, &'a Operation) -> Lowered);

/// The operations of a dialect, if it has a table.
pub fn of(dialect: &str) -> Option<&'static [Row]> {
    match dialect {
        "stablehlo" | "mhlo" => Some(super::stablehlo::OPERATIONS),
        "chlo" => Some(super::stablehlo::CHLO_OPERATIONS),
        "sdy" => Some(super::stablehlo::SHARDY_OPERATIONS),
        "tosa" => Some(super::tosa::OPERATIONS),
        _ => None,
    }
}

/// The name of an operation without its dialect.
pub fn short_name(op: &Operation) -> &str {
    op.name.split_once('.').unwrap_or_default().1
}

pub fn lower<'a>(this: &mut Lowering<'a>, op: &'a Operation, rows: &[Row]) -> Lowered {
    let lists = |words: &str, word: &str| words.split_ascii_whitespace().any(|other| other == word);
    let (_, properties, regions, lower) =
        rows.iter().find(|row| lists(row.0, short_name(op))).ok_or_else(|| opaque::unknown(op))?;
    accounting::check_parts(op, |name| lists(properties, name), *regions)?;
    lower(this, op)
}
