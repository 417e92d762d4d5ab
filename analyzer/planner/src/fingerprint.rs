//! Names for nests that survive edits elsewhere in the file.
//!
//! Sessions store these, so the text that is hashed, and the hash, must never change.

use std::fmt::Write;

use rustc_hash::FxHashMap;

use fusescope_ir::{Atom, BufferId, Index, Loop, Node, Op, Program, Subscript, VarId, walk};

/// One for each nest, in the order of their ids. Nests of equal content are told apart by the names of their
/// buffers where those are words, and then by their order.
pub fn fingerprints(program: &Program) -> Vec<String> {
    let mut seen: FxHashMap<u64, usize> = FxHashMap::default();
    let name = |nest: &Loop| {
        let hash = fnv(&Content::of(program, nest));
        let count = seen.entry(hash).or_default();
        *count += 1;
        if *count == 1 { format!("{hash:016x}") } else { format!("{hash:016x}-{count}") }
    };
    program.nest_loops().into_iter().map(name).collect()
}

/// FNV-1a: unlike the standard hasher, it is the same in every release.
fn fnv(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A nest as text, with variables and buffers numbered by first use.
struct Content<'p> {
    program: &'p Program,
    vars: Vec<VarId>,
    buffers: Vec<BufferId>,
    text: String,
}

fn number<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|other| *other == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}

impl<'p> Content<'p> {
    fn of(program: &'p Program, nest: &Loop) -> String {
        let mut content = Self { program, vars: Vec::new(), buffers: Vec::new(), text: String::new() };
        content.header(nest);
        walk(&nest.body, &mut |node| content.node(node));
        content.text
    }

    fn word(&mut self, word: impl std::fmt::Display) {
        let _ = write!(self.text, "{word} ");
    }

    fn header(&mut self, inner: &Loop) {
        let var = number(&mut self.vars, inner.var);
        self.word(format_args!("for {var} {}", inner.step));
        self.index(&inner.lower);
        self.index(&inner.upper);
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Loop(inner) => self.header(inner),
            Node::If(branch) => branch.condition.for_each_index(&mut |index| self.index(index)),
            Node::Call(call) => self.word(&call.callee),
            Node::Opaque(opaque) => self.word(&opaque.name),
            Node::Allocate(_) | Node::Define(_) => {}
            Node::Statement(statement) => {
                // Constants are left out: they are often defined outside the nest.
                for instruction in statement.body.iter() {
                    match instruction.op {
                        Op::Unary(op, _) => self.word(format_args!("{op:?}")),
                        Op::Binary(op, ..) => self.word(format_args!("{op:?}")),
                        _ => {}
                    }
                }
                for access in &statement.accesses {
                    self.word(if access.is_write() { "store" } else { "load" });
                    self.buffer(access.buffer);
                    access.subscripts.iter().filter_map(Subscript::as_affine).for_each(|index| self.index(index));
                }
            }
        }
    }

    fn buffer(&mut self, buffer: BufferId) {
        let position = number(&mut self.buffers, buffer);
        // Printers renumber `%7` and `%alloc_3` whenever anything before them changes.
        let name = self.program.buffers[buffer].name.as_str();
        let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let name = if stem.ends_with(['%', '_']) { stem.trim_end_matches('_') } else { name };
        self.word(format_args!("{position}{name}"));
    }

    fn index(&mut self, index: &Index) {
        self.word(index.constant_term());
        for (atom, coefficient) in index.terms() {
            self.word(coefficient);
            match atom {
                Atom::Var(var) => {
                    let var = number(&mut self.vars, *var);
                    self.word(format_args!("v{var}"));
                }
                Atom::FloorDiv(_, divisor) => self.word(format_args!("/{divisor}")),
                Atom::Mod(_, divisor) => self.word(format_args!("%{divisor}")),
                _ => self.word("m"),
            }
            atom.operands().iter().for_each(|operand| self.index(operand));
        }
    }
}
