//! Operations that keep their text.

use fusescope_ir::source::{Location, OpId};
use fusescope_ir::{BufferId, Node, for_each_buffer};
use fusescope_mlir::lexer::{Kind, Token, tokens};
use fusescope_mlir::{Definition, Operation, Type, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kept::Kept;
use super::values::{is_memref, is_tensor};
use super::writer::{Key, PROLOGUE, TOP, Typed, group};
use super::{Meaning, Raised, Raiser};

/// `("%r", 1)` of `%r#1`.
fn numbered(name: &str) -> (&str, u32) {
    name.split_once('#').map_or((name, 0), |(group, number)| (group, number.parse().unwrap_or(0)))
}

impl Raiser<'_> {
    /// Takes in the values that the block starts with.
    pub(super) fn bind_arguments(&mut self) {
        self.parameters().iter().for_each(|argument| self.argument(*argument));
        let Some(region) = self.source.region else { return };
        region.entering.iter().for_each(|value| self.argument(*value));
        let inside: FxHashSet<OpId> = self.source.all_operations().iter().map(|op| op.id()).collect();
        let tree = self.tree;
        tree.walk(self.program.at.op, &mut |op| {
            let arguments = op.regions.iter().flat_map(|region| &region.blocks).flat_map(|block| &block.arguments);
            for value in op.results.iter().chain(arguments).filter(|_| !inside.contains(&op.id())) {
                self.out.declare(PROLOGUE, group(&tree[*value].name));
            }
        });
    }

    fn argument(&mut self, argument: ValueId) {
        let value = Typed { name: self.tree[argument].name.to_string(), ty: self.tree.type_of(argument).clone() };
        self.out.declare(PROLOGUE, &value.name);
        if let Some(Meaning::Buffer(buffer)) = self.origins.values.get(&argument)
            && value.ty.container().is_some()
            && !is_memref(&value.ty)
        {
            self.hold(*buffer, value.clone());
        }
        let key = self.key(argument);
        self.out.remember(PROLOGUE, key, value);
    }

    /// An operation of the function's own block whose nodes fusion left alone.
    pub(super) fn keep(&mut self, kept: &Kept) -> Raised {
        kept.exported.iter().for_each(|buffer| self.donate(*buffer));
        let mut blanks = Vec::new();
        for value in &kept.unread {
            let key = self.key(*value);
            if self.out.recall(&key).is_none() {
                blanks.push((*value, self.empty(*value)?.name));
            }
        }
        self.run(kept.op, &blanks, &kept.written)
    }

    /// A call or an opaque operation.
    pub(super) fn anchor(&mut self, at: Location, node: &Node) -> Raised {
        let mut written = Vec::new();
        for_each_buffer(std::slice::from_ref(node), &mut |buffer, is_write| written.extend(is_write.then_some(buffer)));
        written.sort_unstable();
        written.dedup();
        if let Some(region) = self.source.region.filter(|region| region.op == at.op) {
            let named = |value: &ValueId| Typed {
                name: self.tree[*value].name.to_string(),
                ty: self.tree.type_of(*value).clone(),
            };
            // Tensors and vectors are held already.
            written.retain(|buffer| self.survey.is_scalar(*buffer));
            return self.note_results(&region.unknown, &region.unknown.iter().map(named).collect::<Vec<_>>(), &written);
        }
        let op = &self.tree[at.op];
        // A callee may return a buffer that it never wrote.
        let made = op.results.iter().filter_map(|result| match self.origins.values.get(result) {
            Some(Meaning::Buffer(buffer)) if self.origins.buffers.get(buffer) == Some(result) => Some(*buffer),
            _ => None,
        });
        written.extend(made);
        for buffer in written.iter().filter(|buffer| self.origins.lent_in_place.contains(&(at.op, **buffer))) {
            self.lend_in_place(*buffer)?;
        }
        self.check_affine_operands(op)?;
        self.run(op, &[], &written)
    }

    /// Fails unless the values that the affine operations in a region take from outside are still dimensions and symbols.
    fn check_affine_operands(&mut self, op: &Operation) -> Raised {
        let (tree, mut waiting, mut seen) = (self.tree, Vec::<&ValueId>::new(), FxHashSet::default());
        tree.walk(op.id(), &mut |inner| match inner.name.strip_prefix("affine.") {
            None | Some("apply" | "min" | "max" | "yield" | "linearize_index" | "delinearize_index") => {}
            Some("store" | "vector_store") => waiting.extend(inner.operands.iter().skip(1)),
            Some("for") => waiting.extend(inner.operands.iter().rev().skip(inner.results.len())),
            Some(_) => waiting.extend(&inner.operands),
        });
        while let Some(value) = waiting.pop() {
            let (Definition::Result(definer, _) | Definition::Argument(definer, _)) = tree[*value].definition else {
                continue;
            };
            let is_inner = definer >= op.id();
            let recipe = if is_inner { tree.producer(*value) } else { self.source.recipe(*value) };
            match (recipe, self.origins.values.get(value)) {
                _ if *tree.type_of(*value) != Type::Index || !seen.insert(*value) => {}
                (Some(recipe), _) => waiting.extend(&recipe.operands),
                (None, Some(Meaning::Index(index)))
                    if !is_inner && !self.map(std::slice::from_ref(index))?.is_affine() =>
                {
                    return Err(format!("{} would no longer be a dimension or a symbol", tree[*value].name));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Quotes an operation, and notes where it leaves the buffers that it writes.
    fn run(&mut self, op: &Operation, given: &[(ValueId, String)], written: &[BufferId]) -> Raised {
        let level = self.out.level();
        let results = self.copy_text(op, level, given)?;
        let uses_tensors =
            |value: &ValueId| self.tree.type_of(*value).container().is_some() && !is_memref(self.tree.type_of(*value));
        self.storage.epoch += u32::from(self.tree.free_values(&[op.id()]).iter().chain(&op.results).any(uses_tensors));
        self.note_results(&op.results, &results, written)?;
        self.bind(op, level, results);
        Ok(())
    }

    /// Notes where the buffers are that an operation has written. Its `results` are the new names of `values`.
    fn note_results(&mut self, values: &[ValueId], results: &[Typed], written: &[BufferId]) -> Raised {
        let level = self.out.level();
        for buffer in written {
            let is_whole =
                |(result, _): &(&ValueId, &Typed)| self.origins.values.get(result) == Some(&Meaning::Buffer(*buffer));
            let result = values.iter().zip(results).find(is_whole).map(|(_, value)| value.clone());
            match (result, self.origins.extents.get(buffer)) {
                (_, Some((result, dimension))) if values.contains(result) => {
                    let position = values.iter().position(|other| other == result).unwrap_or(0);
                    let extent = self.extent(level, &results[position], *dimension)?;
                    self.scalars.insert(*buffer, Some(extent));
                }
                (Some(value), _) if value.ty.container().is_none() => {
                    let signless = self.retyped(level, value, &self.program.buffers[*buffer].element.into());
                    self.scalars.insert(*buffer, Some(signless));
                }
                (Some(value), _) if !is_memref(&value.ty) => self.hold(*buffer, value),
                _ => self.will_write(*buffer)?,
            }
        }
        Ok(())
    }

    /// Writes an operation's text in a scope, with `given` names for some of its operands.
    pub(super) fn quote(&mut self, op: &Operation, level: usize, given: &[(ValueId, String)]) -> Raised {
        let results = self.copy_text(op, level, given)?;
        // Bufferization may share memory between a tensor and its reshape.
        self.storage.epoch += u32::from(level >= TOP && op.operands.iter().any(|v| is_tensor(self.tree.type_of(*v))));
        self.bind(op, level, results);
        Ok(())
    }

    fn bind(&mut self, op: &Operation, level: usize, results: Vec<Typed>) {
        for (result, value) in op.results.iter().zip(results) {
            let key = self.key(*result);
            self.out.remember(level, key, value);
        }
    }

    /// Under which key a value is remembered.
    pub(super) fn key(&mut self, value: ValueId) -> Key {
        let ty = self.tree.type_of(value);
        let is_array = ty.container().is_some() && !is_memref(ty);
        let buffer = self.origins.values.get(&value).and_then(Meaning::buffer).filter(|_| is_array);
        Key::Value(value, buffer.map_or(0, |buffer| self.version(buffer)))
    }

    /// Returns the results. Names change only where the operation's new surroundings have taken them.
    fn copy_text(&mut self, op: &Operation, level: usize, given: &[(ValueId, String)]) -> Raised<Vec<Typed>> {
        let tree = self.tree;
        let given: FxHashMap<ValueId, &String> = given.iter().map(|(value, name)| (*value, name)).collect();
        let mut operands = FxHashMap::default();
        for value in tree.free_values(&[op.id()]) {
            let name =
                given.get(&value).map_or_else(|| self.value(value).map(|it| it.name), |name| Ok((*name).clone()))?;
            operands.insert(numbered(&tree[value].name), name);
        }
        // The new text of a region may use any argument of the function.
        for argument in self.parameters().iter().filter(|_| self.source.replacements.touch(op.extent)) {
            operands.entry(numbered(&tree[*argument].name)).or_insert_with(|| tree[*argument].name.to_string());
        }
        let source = self.source.replacements.text(tree, op.extent, &mut Vec::new());
        let mut own: FxHashMap<&str, String> = FxHashMap::default();
        let mut results = Vec::with_capacity(op.results.len());
        for result in op.results.iter().map(|result| &tree[*result]) {
            let old = group(&result.name);
            let new = own.entry(old).or_insert_with(|| self.out.claim(level, old));
            results.push(Typed { name: format!("{new}{}", &result.name[old.len()..]), ty: result.ty.clone() });
        }
        let (mut text, mut copied) = (String::with_capacity(source.len()), 0);
        for token in tokens(&source).filter(|token| token.kind == Kind::Value) {
            let suffix = source[token.end()..].strip_prefix('#').unwrap_or_default();
            let digits = &suffix[..suffix.bytes().take_while(u8::is_ascii_digit).count()];
            let (name, end) = match operands.get(&(token.text, digits.parse().unwrap_or(0))) {
                Some(name) => (name, token.end() + digits.len() + usize::from(!digits.is_empty())),
                None => {
                    (&*own.entry(token.text).or_insert_with(|| self.inner_name(op, level, token.text)), token.end())
                }
            };
            text.push_str(&source[copied..token.start]);
            // In `%r#1`, the last token is the number.
            let last_token = text.len() + name.rfind('#').unwrap_or(0);
            text.push_str(name);
            let length = text.len();
            // `%0-1` is a difference, but `%t0-1` is one name.
            text.extend(source[end..].chars().next());
            let would_merge = Token::at(&text, last_token).end() > length;
            text.truncate(length);
            text.extend(would_merge.then_some(' '));
            copied = end;
        }
        self.out.line_at(level, &(text + &source[copied..]));
        self.quoted.insert(op.id());
        Ok(results)
    }

    /// For a name that quoted text defines, other than a result's.
    fn inner_name(&mut self, op: &Operation, level: usize, name: &str) -> String {
        // Without a region, it belongs to the lines that bring an old spelling up to date.
        if op.regions.is_empty() || self.out.is_visible(name) {
            return self.out.fresh(level, name);
        }
        self.out.note(name);
        name.to_owned()
    }
}
