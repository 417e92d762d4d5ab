//! Loops and branches, with the scalars that they carry.

use fusescope_ir::source::{Location, Span};
use fusescope_ir::{Branch, BufferId, CastOp, Define, Loop, Node, ScalarType, for_each_buffer};
use fusescope_mlir::printer::list;

use super::buffers::ENDLESS;
use super::indices::Operand;
use super::lineage::dictionary;
use super::survey::has_anchor;
use super::writer::TOP;
use super::{Form, Raised, Raiser};

impl Raiser<'_> {
    pub(super) fn node(&mut self, node: &Node) -> Raised {
        match node {
            Node::Loop(inner) if self.style.form == Form::Linalg => self.generic(inner),
            Node::Loop(inner) => self.for_loop(inner),
            Node::If(branch) if branch.condition.is_true() => self.block(&branch.then),
            Node::If(branch) => self.branch(branch),
            Node::Statement(statement) => self.statement(statement),
            Node::Allocate(buffer) => {
                self.allocate(*buffer);
                Ok(())
            }
            Node::Define(define) => self.define_symbol(define),
            Node::Call(call) => self.anchor(call.at, node),
            Node::Opaque(opaque) => self.anchor(opaque.at, node),
        }
    }

    pub(super) fn block(&mut self, block: &[Node]) -> Raised {
        block.iter().try_for_each(|node| self.node(node))?;
        for node in block {
            if let Node::Allocate(buffer) = node {
                self.scalars.remove(buffer);
            }
        }
        Ok(())
    }

    /// Writes the current scope's nodes and terminator, closes it, and gives its text.
    pub(super) fn region_ending(&mut self, block: &[Node], end: impl FnOnce(&mut Self) -> Raised) -> Raised<String> {
        let (level, outer) = (self.out.level(), self.anchored);
        if has_anchor(block) {
            self.anchored = level;
        }
        self.block(block)?;
        self.anchored = outer;
        self.release(level, usize::MAX);
        end(self)?;
        Ok(self.out.region())
    }

    fn region(&mut self, block: &[Node], dialect: &str, carried: &[BufferId]) -> Raised<String> {
        self.region_ending(block, |this| {
            if !carried.is_empty() {
                let values = list(this.scalars_in(carried)?);
                this.out.line(&format!("{dialect}.yield {values} : {}", this.types(carried)));
            }
            Ok(())
        })
    }

    /// Readies what the blocks write, and returns the scalars among it.
    fn carried(&mut self, blocks: &[&[Node]]) -> Raised<Vec<BufferId>> {
        let mut written = Vec::new();
        for block in blocks {
            for_each_buffer(block, &mut |buffer, is_write| written.extend(is_write.then_some(buffer)));
        }
        written.sort_unstable();
        written.dedup();
        written.iter().try_for_each(|buffer| self.will_write(*buffer))?;
        written.retain(|buffer| self.scalars.contains_key(buffer));
        Ok(written)
    }

    pub(super) fn scalars_in(&mut self, buffers: &[BufferId]) -> Raised<Vec<String>> {
        buffers.iter().map(|buffer| self.scalar(*buffer)).collect()
    }

    pub(super) fn types(&self, buffers: &[BufferId]) -> String {
        list(buffers.iter().map(|buffer| self.program.buffers[*buffer].element))
    }

    /// Names new values for scalars in the current scope.
    fn renew(&mut self, buffers: &[BufferId]) -> Vec<String> {
        let names = buffers.iter().map(|buffer| {
            let name = self.out.fresh(self.out.level(), &self.program.buffers[*buffer].name);
            self.scalars.insert(*buffer, Some(name.clone()));
            name
        });
        names.collect()
    }

    /// Writes an operation whose results are the scalars that it carried.
    pub(super) fn conclude(&mut self, carried: &[BufferId], head: &str, regions: &str) {
        let line = match list(self.renew(carried)) {
            none if none.is_empty() => format!("{head} {regions}"),
            results => format!("{results} = {head} -> ({}) {regions}", self.types(carried)),
        };
        self.out.line(&line);
    }

    fn for_loop(&mut self, inner: &Loop) -> Raised {
        let carried = self.carried(&[&inner.body])?;
        if let Some((origin, _)) = self.parallel_origin(inner).filter(|_| self.reduces_all(inner, &carried)) {
            return self.parallel_loop(inner, origin, &carried);
        }
        let initial = self.scalars_in(&carried)?;
        let (lower, upper) = (self.map(&inner.lower.max_choices())?, self.map(&inner.upper.min_choices())?);
        let is_symbol = self.source.symbolic_counters.contains(&inner.var) && has_anchor(&inner.body);
        let is_affine = lower.is_bound() && upper.is_bound() && !is_symbol;
        let (dialect, range) = if is_affine {
            let step = if inner.step == 1 { String::new() } else { format!(" step {}", inner.step) };
            ("affine", format!("{} to {}{step}", lower.bound("max"), upper.bound("min")))
        } else {
            let (lower, upper) = (self.index(&inner.lower)?, self.index(&inner.upper)?);
            ("scf", format!("{lower} to {upper} step {}", self.index(&inner.step.into())?))
        };
        self.out.open();
        let level = self.out.level();
        let name = self.out.claim(level, &self.program.variables[inner.var].name);
        let mut head = format!("{dialect}.for {name} = {range}");
        self.variables.insert(inner.var, Operand { is_dimension: is_affine, ..Operand::plain(name, level) });
        if !carried.is_empty() {
            let pairs = self.renew(&carried).into_iter().zip(initial).map(|(name, first)| format!("{name} = {first}"));
            head += &format!(" iter_args({})", list(pairs));
        }
        let said =
            self.survey.lineages.loops.get(&inner.var).into_iter().flat_map(|it| it.attributes.values().cloned());
        let body = self.region(&inner.body, dialect, &carried)? + &dictionary(said) + self.location(inner.at);
        self.variables.remove(&inner.var);
        self.conclude(&carried, &head, &body);
        Ok(())
    }

    /// The `loc(…)` that ends an operation of the source, with the blank before it.
    pub(super) fn location(&self, at: Location) -> &str {
        let op = &self.tree[at.op];
        self.tree.text().get(Span { start: op.at.span.end, end: op.extent.end }.range()).unwrap_or_default()
    }

    fn branch(&mut self, branch: &Branch) -> Raised {
        let carried = self.carried(&[&branch.then, &branch.otherwise])?;
        let before: Vec<_> = carried.iter().map(|buffer| (*buffer, self.scalars[buffer].clone())).collect();
        let (dialect, condition) = match self.affine_set(&branch.condition)? {
            Some(set) => ("affine", set),
            None => ("scf", self.truth(&branch.condition)?),
        };
        self.out.open();
        let mut regions = self.region(&branch.then, dialect, &carried)?;
        if !branch.otherwise.is_empty() || !carried.is_empty() {
            self.scalars.extend(before);
            self.out.open();
            regions = regions + " else " + &self.region(&branch.otherwise, dialect, &carried)?;
        }
        self.conclude(&carried, &format!("{dialect}.if {condition}"), &regions);
        Ok(())
    }

    fn define_symbol(&mut self, define: &Define) -> Raised {
        let (level, ty) = (self.out.level(), self.program.buffers[define.from].element);
        let held = self.load(define.from, &[])?;
        let mut name = self.cast(level, CastOp::Signed, held, ty, ScalarType::Index);
        // Fusion adds to the sides of a minimum or a maximum, which must not wrap.
        if self.origins.clamped.contains(&define.symbol) {
            for (operation, limit) in [("maxsi", -ENDLESS), ("minsi", ENDLESS)] {
                let limit = self.index(&limit.into())?;
                name = self.out.define(&format!("arith.{operation} {name}, {limit} : index"));
            }
        }
        let is_symbol = level <= TOP && self.source.region.is_none();
        self.variables.insert(define.symbol, Operand { is_symbol, ..Operand::plain(name, level) });
        Ok(())
    }
}
