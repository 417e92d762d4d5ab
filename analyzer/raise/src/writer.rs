//! Nested scopes of text, the names that they define, and what has been computed in them.
//!
//! A scope's text is handed to its parent only when it closes, so a line can still be added to any scope around the
//! current one: it lands just before the operation that is open there.

use rustc_hash::{FxHashMap, FxHashSet};

use fusescope_ir::source::OpId;
use fusescope_ir::{BufferId, Index, ScalarType};
use fusescope_mlir::{Tree, Type, ValueId};

/// The start of the function's block, for constants and stack memory.
pub const PROLOGUE: usize = 0;
/// The rest of the function's block.
pub const TOP: usize = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Constant(u64, ScalarType),
    Index(Index),
    /// The text of an operation that has no effect.
    Pure(String),
    /// A value of the source, and the version of the buffer behind it.
    Value(ValueId, u32),
    /// A buffer's own memory, and how often that has been left behind.
    Memory(BufferId, u32),
    /// A version of a buffer as a tensor.
    Tensor(BufferId, u32),
    /// A buffer's tensor as a memref, and how many operations on tensors had been quoted by then.
    ReadOnly(BufferId, u32),
}

#[derive(Clone, Debug)]
pub struct Typed {
    pub name: String,
    pub ty: Type,
}

#[derive(Default)]
struct Scope {
    text: String,
    names: Vec<String>,
    keys: Vec<Key>,
    /// The clock when it opened.
    opened: usize,
}

pub struct Writer<'a> {
    indent: &'a str,
    newline: &'static str,
    scopes: Vec<Scope>,
    /// The source's names, which new names avoid so that the operations that keep their text keep their names.
    reserved: FxHashSet<&'a str>,
    visible: FxHashSet<String>,
    /// The clock when each name was last defined.
    defined: FxHashMap<String, usize>,
    clock: usize,
    suffixes: FxHashMap<String, usize>,
    known: FxHashMap<Key, Typed>,
}

/// `%r` of `%r#1`.
pub fn group(name: &str) -> &str {
    name.split_once('#').map_or(name, |(group, _)| group)
}

impl<'a> Writer<'a> {
    pub fn new(tree: &'a Tree, function: OpId, indent: &'a str, newline: &'static str) -> Self {
        let mut reserved = FxHashSet::default();
        tree.walk(function, &mut |op| {
            let arguments = op.regions.iter().flat_map(|region| &region.blocks).flat_map(|block| &block.arguments);
            reserved.extend(op.results.iter().chain(arguments).map(|value| group(&tree[*value].name)));
        });
        let scopes = vec![Scope::default(), Scope::default()];
        let (visible, defined, suffixes, known) = Default::default();
        Self { indent, newline, scopes, reserved, visible, defined, clock: 0, suffixes, known }
    }

    /// The prologue, and the rest of the function's block.
    pub fn finish(mut self) -> (String, String) {
        let rest = self.close();
        (self.close(), rest)
    }

    pub fn level(&self) -> usize {
        self.scopes.len() - 1
    }

    pub fn length(&self, level: usize) -> usize {
        self.scopes[level].text.len()
    }

    pub fn open(&mut self) {
        self.clock += 1;
        self.scopes.push(Scope { opened: self.clock, ..Scope::default() });
    }

    fn close(&mut self) -> String {
        let scope = self.scopes.pop().unwrap_or_default();
        scope.names.iter().for_each(|name| _ = self.visible.remove(name));
        scope.keys.iter().for_each(|key| _ = self.known.remove(key));
        scope.text
    }

    /// Closes the current scope, and gives its text in braces.
    pub fn region(&mut self) -> String {
        let text = self.close();
        format!("{{{}{text}{}}}", self.newline, self.margin(self.level()))
    }

    fn margin(&self, level: usize) -> String {
        self.indent.to_owned() + &"  ".repeat(level.saturating_sub(TOP))
    }

    pub fn line_at(&mut self, level: usize, line: &str) {
        let margin = self.margin(level);
        self.scopes[level].text.extend([&margin, line, self.newline]);
    }

    pub fn line(&mut self, line: &str) {
        self.line_at(self.level(), line);
    }

    /// A block's label stands as far out as the operation that holds it.
    pub fn label(&mut self, label: &str) {
        let (level, margin) = (self.level(), self.margin(self.level() - 1));
        self.scopes[level].text.extend([&margin, label, self.newline]);
    }

    /// Writes an operation with one result, and returns that result's new name.
    pub fn define_at(&mut self, level: usize, stem: &str, operation: &str) -> String {
        let name = self.fresh(level, stem);
        self.line_at(level, &format!("{name} = {operation}"));
        name
    }

    pub fn define(&mut self, operation: &str) -> String {
        self.define_at(self.level(), "%v", operation)
    }

    pub fn is_visible(&self, name: &str) -> bool {
        self.visible.contains(name)
    }

    /// Notes a name that is defined in a region of quoted text, and so is never visible here.
    pub fn note(&mut self, name: &str) {
        self.defined.insert(name.to_owned(), self.clock);
    }

    pub fn declare(&mut self, level: usize, name: &str) {
        self.note(name);
        self.visible.insert(name.to_owned());
        self.scopes[level].names.push(name.to_owned());
    }

    /// Defines a name of the source in a scope, or one like it where it is taken.
    pub fn claim(&mut self, level: usize, name: &str) -> String {
        let is_defined_further_in = |inner: &Scope| self.defined.get(name).is_some_and(|when| *when >= inner.opened);
        let is_taken = self.is_visible(name) || self.scopes.get(level + 1).is_some_and(is_defined_further_in);
        if is_taken || !self.reserved.contains(name) && !is_plain(name) {
            return self.fresh(level, name);
        }
        self.declare(level, name);
        name.to_owned()
    }

    /// Defines a name that nothing else in the function has.
    pub fn fresh(&mut self, level: usize, stem: &str) -> String {
        let word: String = stem.chars().skip(1).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let stem = format!("%{}{word}", if word.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "t" });
        let suffix = self.suffixes.entry(stem.clone()).or_default();
        let name = loop {
            let name = match *suffix {
                count if stem == "%v" => format!("%v{count}"),
                0 => stem.clone(),
                count => format!("{stem}_{count}"),
            };
            *suffix += 1;
            if !self.reserved.contains(&*name) && !self.defined.contains_key(&name) {
                break name;
            }
        };
        self.declare(level, &name);
        name
    }

    pub fn recall(&self, key: &Key) -> Option<Typed> {
        self.known.get(key).cloned()
    }

    /// Until the scope closes.
    pub fn remember(&mut self, level: usize, key: Key, value: Typed) -> Typed {
        self.scopes[level].keys.push(key.clone());
        self.known.insert(key, value.clone());
        value
    }
}

fn is_plain(name: &str) -> bool {
    let word = name.strip_prefix('%').unwrap_or_default();
    word.starts_with(|c: char| c.is_ascii_alphabetic()) && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
