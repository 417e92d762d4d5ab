//! The `affine` dialect.

use fusescope_ir::{BinaryOp, Condition, Index, LoopOrigin};
use fusescope_mlir::{AffineExpr, AffineMap, AffineOp, Attribute, Operation, ValueId};

use super::arith::atomic_kind;
use super::build::Scalar;
use super::operands::{attribute, body, integers, leading, map, result, senseless};
use super::{Lowered, Lowering, malformed, opaque, require};

impl<'a> Lowering<'a> {
    pub fn affine(&mut self, op: &'a Operation, name: &str) -> Lowered {
        match name {
            "for" => self.affine_for(op),
            "parallel" => self.affine_parallel(op),
            "if" => self.affine_if(op),
            "load" | "vector_load" => self.affine_load(op),
            "store" | "vector_store" => self.affine_store(op),
            "apply" | "min" => self.affine_extreme(op, BinaryOp::MinSI),
            "max" => self.affine_extreme(op, BinaryOp::MaxSI),
            "delinearize_index" => self.delinearize(op),
            "linearize_index" => self.linearize(op),
            "prefetch" => Ok(()),
            _ => Err(opaque::unknown(op)),
        }
    }

    /// The results of a map, whose `inputs` are its dimensions and then its symbols.
    pub fn evaluate(&mut self, map: &AffineMap, inputs: &[Scalar]) -> Lowered<Vec<Scalar>> {
        require(inputs.len() == map.dims + map.symbols, "its map does not take as many operands as it has")?;
        map.results.iter().map(|expr| self.expression(expr, inputs.split_at(map.dims))).collect()
    }

    fn expression(&mut self, expr: &AffineExpr, inputs: (&[Scalar], &[Scalar])) -> Lowered<Scalar> {
        let missing = || malformed("its map names an operand that it does not have");
        let (op, left, right) = match expr {
            AffineExpr::Dim(position) => return inputs.0.get(*position).copied().ok_or_else(missing),
            AffineExpr::Symbol(position) => return inputs.1.get(*position).copied().ok_or_else(missing),
            AffineExpr::Constant(value) => return Ok(self.ir.index(*value)),
            AffineExpr::Binary(op, left, right) => {
                (*op, self.expression(left, inputs)?, self.expression(right, inputs)?)
            }
        };
        self.affine_operation(op, left, right)
    }

    pub fn affine_operation(&mut self, op: AffineOp, left: Scalar, right: Scalar) -> Lowered<Scalar> {
        let ir = &mut self.ir;
        let exact = match (op, ir.as_affine(left), ir.as_affine(right), ir.as_integer(right)) {
            (AffineOp::Mod | AffineOp::FloorDiv | AffineOp::CeilDiv, _, _, Some(divisor)) if divisor <= 0 => {
                return Err(malformed(format!("its map divides by {divisor}")));
            }
            (AffineOp::Add, Some(left), Some(right), _) => Some(left + right),
            (AffineOp::Mul, Some(left), _, Some(factor)) => Some(left * factor),
            _ => None,
        };
        require(!exact.is_some_and(|index| index.is_overflowed()), "its map overflows 64 bits")?;
        Ok(match op {
            AffineOp::Add => ir.exact(BinaryOp::AddI, left, right),
            AffineOp::Mul => ir.exact(BinaryOp::MulI, left, right),
            AffineOp::FloorDiv => ir.exact(BinaryOp::FloorDivSI, left, right),
            AffineOp::CeilDiv => ir.exact(BinaryOp::CeilDivSI, left, right),
            AffineOp::Mod => ir.modulo(left, right),
        })
    }

    fn mapped(&mut self, op: &Operation, name: &str, operands: &[ValueId]) -> Lowered<Vec<Scalar>> {
        let inputs = self.indices(operands)?;
        self.evaluate(map(op, name)?, &inputs)
    }

    fn mapped_bounds(&mut self, op: &Operation, name: &str, operands: &mut &[ValueId]) -> Lowered<Vec<Index>> {
        let count = map(op, name).map(|map| map.dims + map.symbols)?;
        let results = self.mapped(op, name, operands.split_off(..count).ok_or_else(|| senseless(name))?)?;
        Ok(results.into_iter().map(|result| self.ir.bound(result)).collect())
    }

    fn affine_extreme(&mut self, op: &Operation, pick: BinaryOp) -> Lowered {
        let choices = self.mapped(op, "map", &op.operands)?.into_iter();
        let extreme = choices.reduce(|a, b| self.ir.exact(pick, a, b)).ok_or_else(|| senseless("map"))?;
        self.give(op, extreme)
    }

    fn affine_subscripts(&mut self, op: &Operation, operands: &[ValueId]) -> Lowered<Vec<Scalar>> {
        let subscripts = self.mapped(op, "map", operands)?;
        Ok(subscripts.into_iter().map(|subscript| self.ir.subscript(subscript, true)).collect())
    }

    fn affine_load(&mut self, op: &Operation) -> Lowered {
        let ([memref], operands) = leading(op)?;
        let subscripts = self.affine_subscripts(op, operands)?;
        if op.name.ends_with("vector_load") {
            let vector = self.load_vector(result(op)?, memref, &subscripts)?;
            return self.give(op, vector);
        }
        let element = self.element_of(memref, &subscripts)?;
        self.give(op, element)
    }

    fn affine_store(&mut self, op: &Operation) -> Lowered {
        let ([value, memref], operands) = leading(op)?;
        let (view, subscripts) = (self.memory(memref)?, self.affine_subscripts(op, operands)?);
        if op.name.ends_with("vector_store") {
            return self.store_vector(value, memref, &subscripts);
        }
        self.set_element(&view, &subscripts, value)
    }

    fn affine_for(&mut self, op: &'a Operation) -> Lowered {
        let mut operands = &op.operands[..];
        let lower = self.mapped_bounds(op, "lowerBoundMap", &mut operands)?;
        let upper = self.mapped_bounds(op, "upperBoundMap", &mut operands)?;
        require(!lower.is_empty() && !upper.is_empty(), "a bound of it has no result")?;
        let (block, step) = (body(op, 0)?, attribute(op, "step", Attribute::as_integer)?);
        let (counter, carried) = block.arguments.split_first().ok_or_else(|| malformed("it has no loop variable"))?;
        let slots = self.carry(op, operands, carried)?;
        let bounds = [Index::max_of(lower), Index::min_of(upper)];
        let open = self.enter_counted(*counter, bounds, step, LoopOrigin::Written)?;
        self.carried_body(op, block, &slots, vec![open])
    }

    fn affine_parallel(&mut self, op: &'a Operation) -> Lowered {
        let mut operands = &op.operands[..];
        let lower = grouped(op, "lowerBoundsGroups", self.mapped_bounds(op, "lowerBoundsMap", &mut operands)?)?;
        let upper = grouped(op, "upperBoundsGroups", self.mapped_bounds(op, "upperBoundsMap", &mut operands)?)?;
        let (block, steps) = (body(op, 0)?, integers(op, "steps")?);
        let counts = [lower.len(), upper.len(), steps.len()];
        require(counts == [block.arguments.len(); 3], "its bounds and steps do not match its loop variables")?;
        let reducing = |kind: &Attribute| atomic_kind(kind).flatten();
        let kinds: Vec<BinaryOp> =
            attribute(op, "reductions", |kinds| kinds.as_array()?.iter().map(reducing).collect())?;
        require(kinds.len() == op.results.len(), "its reductions do not match its results")?;
        let mut registers = Vec::new();
        for (kind, result) in kinds.iter().zip(&op.results) {
            let ty = self.tree.type_of(*result).scalar().ok_or_else(|| self.unmodelled_type(*result))?;
            let identity = self.identity(*kind, ty);
            registers.push(self.register_with(*result, identity));
        }
        let mut loops = Vec::new();
        for (((counter, lower), upper), step) in block.arguments.iter().zip(lower).zip(upper).zip(steps) {
            let bounds = [Index::max_of(lower), Index::min_of(upper)];
            loops.push(self.enter_counted(*counter, bounds, step, LoopOrigin::WrittenParallel)?);
        }
        let yielded = &self.block(block)?.operands;
        self.reduce_into(op, &registers, yielded, loops, |this, position, a, b| this.combine(kinds[position], a, b))
    }

    fn affine_if(&mut self, op: &'a Operation) -> Lowered {
        let (set, inputs) = (attribute(op, "condition", Attribute::as_set)?, self.indices(&op.operands)?);
        require(inputs.len() == set.dims + set.symbols, "its set does not take as many operands as it has")?;
        let mut parts = Vec::new();
        for constraint in &set.constraints {
            let value = self.expression(&constraint.expr, inputs.split_at(set.dims))?;
            let index = self.ir.bound(value);
            parts.push(if constraint.is_equality { Condition::zero(index) } else { Condition::at_least_zero(index) });
        }
        self.conditional(op, Condition::all(parts))
    }

    /// The extents of all but the outermost of `count` coordinates.
    fn inner_basis(&mut self, op: &Operation, given: &[ValueId], count: usize) -> Lowered<Vec<Scalar>> {
        let mut basis = self.mixed(&integers(op, "static_basis")?, given)?;
        let surplus = (basis.len() + 1).checked_sub(count).filter(|surplus| count > 0 && *surplus <= 1);
        let is_positive = basis.iter().all(|extent| self.ir.as_integer(*extent).is_none_or(|extent| extent > 0));
        Ok(basis.split_off(surplus.filter(|_| is_positive).ok_or_else(|| senseless("static_basis"))?))
    }

    fn delinearize(&mut self, op: &Operation) -> Lowered {
        let ([flat], given) = leading(op)?;
        let mut coordinates = self.indices(&[flat])?;
        for extent in self.inner_basis(op, given, op.results.len())?.into_iter().rev() {
            let (quotient, rest) = self.ir.split(coordinates[0], extent);
            coordinates.splice(..1, [quotient, rest]);
        }
        self.define_all(&op.results, coordinates)
    }

    fn linearize(&mut self, op: &Operation) -> Lowered {
        let [coordinates, given] = super::operands::segments(op)?;
        let (basis, coordinates) = (self.inner_basis(op, given, coordinates.len())?, self.indices(coordinates)?);
        let inner = coordinates[1..].iter().zip(basis);
        let flat = inner.fold(coordinates[0], |flat, (next, extent)| self.ir.plus_product(*next, flat, extent));
        self.give(op, flat)
    }
}

/// Bounds, split into those of each loop.
fn grouped(op: &Operation, name: &str, bounds: Vec<Index>) -> Lowered<Vec<Vec<Index>>> {
    let mut rest = &bounds[..];
    let mut take = |count: i64| rest.split_off(..usize::try_from(count).ok().filter(|count| *count > 0)?);
    integers(op, name)?.into_iter().map(|count| take(count).map(<[_]>::to_vec).ok_or_else(|| senseless(name))).collect()
}
