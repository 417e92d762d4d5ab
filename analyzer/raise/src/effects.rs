//! Operations whose effects a program does not hold: assertions, scopes of stack memory, and writes to the memory of a
//! tensor argument. Each is printed again or reported.

use fusescope_ir::{BufferId, Node, VarId, for_each_buffer};
use fusescope_mlir::Operation;
use fusescope_mlir::diagnostic::Diagnostic;
use rustc_hash::FxHashMap;

use super::source::Source;
use super::writer::TOP;
use super::{Meaning, Raised, Raiser};

/// The assertions of the function's own block, last first, each with how many nodes of `body` must run before it.
pub fn assertions<'a>(source: &Source<'a>, body: &[Node]) -> Vec<(usize, &'a Operation)> {
    let mut all =
        source.operations().filter(|op| &*op.name == "cf.assert" && !source.anchors.contains(&op.id())).peekable();
    if all.peek().is_none() {
        return Vec::new();
    }
    let (mut written, mut defined) = (FxHashMap::<BufferId, usize>::default(), FxHashMap::<VarId, usize>::default());
    for (count, node) in (1..).zip(body) {
        for_each_buffer(std::slice::from_ref(node), &mut |buffer, is_write| {
            written.extend(is_write.then_some((buffer, count)))
        });
        if let Node::Define(define) = node {
            defined.insert(define.symbol, count);
        }
    }
    let placed = |op: &'a Operation| {
        let mut count = 0;
        let mut follow = |earlier: Option<&usize>| count = count.max(earlier.copied().unwrap_or(0));
        for value in source.ingredients(op.operands.clone())? {
            match source.origins.values.get(&value) {
                Some(Meaning::Index(index)) => index.for_each_var(&mut |var| follow(defined.get(&var))),
                meaning => follow(meaning.and_then(Meaning::buffer).and_then(|buffer| written.get(&buffer))),
            }
        }
        Some((count, op))
    };
    let mut placed: Vec<_> = all.filter_map(placed).collect();
    placed.sort_by_key(|(count, op)| std::cmp::Reverse((*count, op.id())));
    placed
}

impl Raiser<'_> {
    /// Whether the operation's text has been written, alone or as part of another's.
    fn is_quoted(&self, op: &Operation) -> bool {
        std::iter::successors(Some(op.id()), |op| self.tree[*op].parent).any(|op| self.quoted.contains(&op))
    }

    /// After every read of the arguments' old contents, which bufferization would otherwise refuse.
    pub(super) fn write_back(&mut self) -> Raised {
        for op in self.origins.write_backs.iter().map(|op| &self.tree[*op]) {
            match op.results[..] {
                _ if self.is_quoted(op) => {}
                _ if op.parent != Some(self.source.owner) => {
                    return Err(format!(
                        "line {} writes the memory of a tensor argument from inside a region",
                        op.at.line
                    ));
                }
                [memref] if &*op.name == "bufferization.to_buffer" => {
                    let copy = self.value(memref)?;
                    self.quote(op, TOP, &[])?;
                    let own = self.value(memref)?;
                    self.out.line(&format!("memref.copy {}, {} : {} to {}", copy.name, own.name, copy.ty, own.ty));
                }
                _ => self.quote(op, TOP, &[])?,
            }
        }
        Ok(())
    }

    /// One warning for each kind of operation that the new text lacks, at the first of them.
    pub(super) fn omissions(&self) -> Vec<Diagnostic> {
        let kinds = [
            ("cf.assert", "new loops do not make its check"),
            ("vector.contract", "scalar operations take its place"),
            ("vector.multi_reduction", "scalar operations take its place"),
            ("vector.reduction", "scalar operations take its place"),
            ("memref.alloca_scope", "its buffers are allocated once, or freed where it ended"),
        ];
        let all = self.source.all_operations();
        let omission = |(name, consequence): (&str, &str)| {
            let lost = all.iter().filter(|op| *op.name == *name && !self.is_quoted(op));
            let lost: Vec<_> = lost.map(|op| op.at).collect();
            let others = if lost.len() > 1 {
                format!(", like {} more in @{}", lost.len() - 1, self.program.name)
            } else {
                String::new()
            };
            Some(Diagnostic::warning(*lost.first()?, format!("this `{name}` is left out{others}: {consequence}")))
        };
        kinds.into_iter().filter_map(omission).chain(self.lost_by_loops()).collect()
    }

    fn lost_by_loops(&self) -> impl Iterator<Item = Diagnostic> {
        let lineages = &self.survey.lineages;
        let serialised = lineages.serialised.iter().map(|op| &self.tree[*op]).map(|op| {
            let why = "once fused, its iterations depend on each other";
            Diagnostic::warning(op.at, format!("a loop of this `{}` becomes sequential: {why}", op.name))
        });
        let overruled = lineages.overruled.iter().map(|(op, name)| {
            let why = "a later nest says otherwise, or it is no longer true";
            Diagnostic::warning(self.tree[*op].at, format!("the fused loop lacks this loop's `{name}`: {why}"))
        });
        serialised.chain(overruled)
    }
}
