//! Deals the blocks of a band out to programs.

use fusescope_ir::{Index, VarId, has_define};
use fusescope_manifest::Symbols;
use fusescope_mapping::{Style, Task};
use fusescope_transform::{Axis, bound};

use super::{Lowering, Mask};
use crate::code::{Op, Type, Value};

/// Programs go down so many rows of a product's blocks before the next column, so that their factors stay in the cache.
const GROUP_ROWS: i64 = 8;

impl Lowering<'_> {
    pub(super) fn enter_grid(&mut self, task: &Task, host: &mut Symbols) {
        let (mut counts, mut cut) = (Vec::new(), Vec::new());
        for axis in &task.band.axes {
            let count = self.rewriter.simplify(&Index::max_of([axis.count.clone(), 0.into()]));
            let dimension = self.form.loops.get(&axis.var).copied();
            let is_single = axis.count.as_constant().is_some_and(|count| match dimension {
                Some(dimension) => (1..=self.kernel.sizes(dimension)[0]).contains(&count),
                None => count == 1,
            });
            if !is_single {
                self.kernel.grid.push((host.formula(&self.rewriter.program, &count), dimension));
                counts.push(self.block_count(&axis.count, dimension));
                cut.push(axis.var);
            }
        }
        let is_large =
            |axis: &Axis| cut.contains(&axis.var) && self.rewriter.most(&axis.count).is_none_or(|it| it > 1024);
        let is_grouped = task.style == Style::Tiles && task.band.axes.iter().rev().take(2).all(is_large);
        let numbers = self.block_numbers(counts, is_grouped);
        for axis in &task.band.axes {
            let number = cut.iter().position(|it| *it == axis.var).map(|position| numbers[position]);
            let mut start = number.unwrap_or_else(|| self.number(self.index, 0));
            if let Some(&dimension) = self.form.loops.get(&axis.var) {
                let size = self.block_size(dimension);
                start = self.operate("*", start, size);
            }
            self.enter(axis, start);
        }
    }

    pub(super) fn block_size(&mut self, dimension: usize) -> Value {
        self.add(Op::BlockSize(dimension), self.index)
    }

    fn block_count(&mut self, count: &Index, dimension: Option<usize>) -> Value {
        let count = self.index(count);
        let Some(size) = dimension.map(|dimension| self.block_size(dimension)) else { return count };
        self.call("tl.cdiv", &[count, size])
    }

    /// Which block this program has along each axis, which have so many.
    fn block_numbers(&mut self, mut counts: Vec<Value>, is_grouped: bool) -> Vec<Value> {
        let program = self.add(Op::Program, Type::Signed(32));
        let (mut rest, mut numbers) = (self.convert(program, self.index), Vec::new());
        self.label(rest, "program");
        let sides = counts.split_off(if is_grouped { counts.len() - 2 } else { counts.len() });
        if let [rows, columns] = sides[..] {
            counts.push(self.operate("*", rows, columns));
        }
        for (position, count) in counts.into_iter().enumerate().rev() {
            numbers.insert(0, if position == 0 { rest } else { self.operate("%", rest, count) });
            rest = self.operate("//", rest, count);
        }
        if let ([rows, columns], Some(block)) = (&sides[..], numbers.pop_if(|_| is_grouped)) {
            let each = self.operate_with("*", *columns, GROUP_ROWS);
            let [group, within] = ["//", "%"].map(|operator| self.operate(operator, block, each));
            let first = self.operate_with("*", group, GROUP_ROWS);
            let [left, most] = [self.operate("-", *rows, first), self.number(self.index, GROUP_ROWS)];
            let height = self.call("tl.minimum", &[left, most]);
            let [row, column] = ["%", "//"].map(|operator| self.operate(operator, within, height));
            for (value, label) in
                [(each, "group_size"), (within, "in_group"), (first, "first_row"), (height, "group_rows")]
            {
                self.label(value, label);
            }
            numbers.extend([self.operate("+", first, row), column]);
        }
        numbers
    }

    /// Gives a loop's variable its value, which for a block is that of each point from `start` on.
    pub(super) fn enter(&mut self, axis: &Axis, start: Value) {
        let Some(&dimension) = self.form.loops.get(&axis.var) else { return self.bind(axis.var, start) };
        let range = self.shaped(Op::Range(dimension), Type::Signed(32), 1 << dimension);
        let range = self.convert(range, self.index);
        let position = self.operate("+", start, range);
        self.bind(axis.var, position);
        self.around |= 1 << dimension;
        let (count, [smallest, largest]) = (self.rewriter.simplify(&axis.count), self.kernel.sizes(dimension));
        let end = self.index(&count);
        // A loop that is one block runs even if it has no iterations.
        let runs_anyway = self.is_one_block(axis) && self.rewriter.ranges.of(&count).min < smallest;
        if self.dimensions(end) != 0 || runs_anyway || !bound::is_multiple(&count, largest) {
            let value = self.operate("<", position, end);
            self.label(value, &format!("{}_mask", self.rewriter.name(axis.var)));
            self.masks.push(Mask { value, end: (self.dimensions(end) == 0).then_some(count) });
        }
    }

    pub(super) fn is_one_block(&self, axis: &Axis) -> bool {
        let smallest = self.form.loops.get(&axis.var).map_or(0, |dimension| self.kernel.sizes(*dimension)[0]);
        smallest > 0 && self.rewriter.ranges.of(&axis.count).max <= smallest
    }

    pub(super) fn bind(&mut self, var: VarId, value: Value) {
        self.label(value, self.rewriter.name(var));
        self.positions.insert(var, value);
    }

    /// The host allocates it, and cannot know what the kernel reads from memory.
    pub(super) fn check_scratch(&mut self, task: &Task) {
        for scratch in
            self.form.scratch.iter().map(|it| self.rewriter.buffer(*it)).filter(|_| has_define(&task.band.body))
        {
            if scratch.shape.iter().any(|extent| extent.any_var(&mut |var| self.positions.contains_key(&var))) {
                self.at = scratch.at;
                self.refuse(&format!("cannot allocate {}, whose size depends on data", scratch.name));
            }
        }
    }
}
