//! A conjunction as the two matrices that isl reads fastest.

use fusescope_ir::{Atom, Condition, Index};
use isl_rs::{BasicSet, Context, DimType, Mat, Space, Val};

use crate::{Answer, Disjunction, Unknown};

/// Columns and their coefficients. Column 0 is the constant, the variables follow, and then the quotients.
type Row = Vec<(usize, i64)>;

pub struct Conjunction {
    dimensions: usize,
    /// The dividend and the divisor of each quotient.
    quotients: Vec<(Index, i64)>,
    equalities: Vec<Row>,
    inequalities: Vec<Row>,
    pub open: Vec<Disjunction>,
}

impl Conjunction {
    pub fn new(dimensions: usize) -> Self {
        Self { dimensions, quotients: Vec::new(), equalities: Vec::new(), inequalities: Vec::new(), open: Vec::new() }
    }

    pub fn add(&mut self, condition: &Condition) -> Answer<()> {
        match condition {
            Condition::All(parts) => return parts.iter().try_for_each(|part| self.add(part)),
            Condition::Any(parts) => self.open.push(parts.clone()),
            Condition::AtLeastZero(index) | Condition::Zero(index) => match first_extreme(index) {
                Some(extreme) => self.open.push(by_choice(condition, extreme)),
                None => {
                    let row = self.row(index, 1)?;
                    let is_equality = matches!(condition, Condition::Zero(_));
                    if is_equality { &mut self.equalities } else { &mut self.inequalities }.push(row);
                }
            },
        }
        Ok(())
    }

    /// `factor · index`. A column may appear more than once.
    fn row(&mut self, index: &Index, factor: i64) -> Answer<Row> {
        let times = |a: i64, b: i64| a.checked_mul(b).ok_or(Unknown::Overflow);
        let mut row = vec![(0, times(index.constant_term(), factor)?)];
        for (atom, coefficient) in index.terms() {
            let coefficient = times(*coefficient, factor)?;
            match atom {
                Atom::Var(var) => row.push((1 + var.0 as usize, coefficient)),
                Atom::FloorDiv(inner, divisor) => row.push((self.quotient(inner, *divisor)?, coefficient)),
                Atom::Mod(inner, divisor) => {
                    row.extend(self.row(inner, coefficient)?);
                    row.push((self.quotient(inner, *divisor)?, times(coefficient, -divisor)?));
                }
                Atom::Min(_) | Atom::Max(_) | Atom::Overflow => return Err(Unknown::Overflow),
            }
        }
        Ok(row)
    }

    /// The column `q` with `divisor · q <= dividend < divisor · (q + 1)`.
    fn quotient(&mut self, dividend: &Index, divisor: i64) -> Answer<usize> {
        let first = 1 + self.dimensions;
        if let Some(known) = self.quotients.iter().position(|it| it.0 == *dividend && it.1 == divisor) {
            return Ok(first + known);
        }
        let (mut above, mut below) = (self.row(dividend, 1)?, self.row(dividend, -1)?);
        let column = first + self.quotients.len();
        self.quotients.push((dividend.clone(), divisor));
        above.push((column, -divisor));
        below.extend([(column, divisor), (0, divisor - 1)]);
        self.inequalities.extend([above, below]);
        Ok(column)
    }

    pub fn to_isl(&self, context: &Context, space: Space) -> Answer<BasicSet> {
        let width = 1 + self.dimensions + self.quotients.len();
        let matrix = |rows: &[Row]| {
            let mut matrix = Mat::alloc(context, 0, width as u32)?.add_zero_rows(rows.len() as u32)?;
            let mut dense = vec![0i64; width];
            for (position, row) in rows.iter().enumerate() {
                for &(column, coefficient) in row {
                    dense[column] = dense[column].checked_add(coefficient).ok_or(Unknown::Overflow)?;
                }
                for &(column, _) in row {
                    let (entry, at) = (std::mem::take(&mut dense[column]), (position as i32, column as i32));
                    matrix = match i32::try_from(entry) {
                        Ok(0) => matrix,
                        Ok(small) => matrix.set_element_si(at.0, at.1, small)?,
                        Err(_) => matrix.set_element_val(at.0, at.1, Val::int_from_si(context, entry)?)?,
                    };
                }
            }
            Answer::Ok(matrix)
        };
        let (equalities, inequalities) = (matrix(&self.equalities)?, matrix(&self.inequalities)?);
        let [a, b, c, d] = [DimType::Cst, DimType::Param, DimType::Set, DimType::Div];
        Ok(BasicSet::from_constraint_matrices(space, equalities, inequalities, a, b, c, d)?)
    }
}

fn first_extreme(index: &Index) -> Option<&Atom> {
    index.terms().iter().find_map(|(atom, _)| match atom {
        Atom::Min(_) | Atom::Max(_) => Some(atom),
        _ => atom.operands().iter().find_map(first_extreme),
    })
}

/// The constraint for each operand that the minimum or maximum can equal.
fn by_choice(constraint: &Condition, extreme: &Atom) -> Disjunction {
    fn chosen(index: &Index, extreme: &Atom, choice: &Index) -> Index {
        index.rebuild(&|atom| match atom == extreme {
            true => choice.clone(),
            false => atom.map_operands(|operand| chosen(operand, extreme, choice)),
        })
    }
    let case = |choice: &Index| {
        let wins = |other| match extreme {
            Atom::Min(_) => Condition::at_most(choice, other),
            _ => Condition::at_most(other, choice),
        };
        Condition::all(extreme.operands().iter().map(wins))
            .and(constraint.map_indices(&|index| chosen(index, extreme, choice)))
    };
    extreme.operands().iter().map(case).collect()
}
