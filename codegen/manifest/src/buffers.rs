//! Gives each buffer of a program its place in a manifest. A temporary takes over one that is no longer needed.

use std::collections::{BTreeSet, HashMap};

use fusescope_ir::{BufferId, BufferKind, Program};

use super::symbols::Symbols;
use super::{Buffer, BufferOrigin, Formula};

#[derive(Default)]
pub struct Buffers {
    pub entries: Vec<Buffer>,
    positions: HashMap<BufferId, usize>,
    /// Temporaries whose last use is past.
    idle: BTreeSet<usize>,
}

impl Buffers {
    pub fn get(&mut self, buffer: BufferId) -> Option<&mut Buffer> {
        self.entries.get_mut(*self.positions.get(&buffer)?)
    }

    /// A new entry. `outer` are extents before the buffer's own.
    pub fn add(
        &mut self,
        program: &Program,
        symbols: &mut Symbols,
        id: BufferId,
        origin: BufferOrigin,
        outer: Option<Formula>,
    ) -> &mut Buffer {
        let entry = describe(program, symbols, id, origin, outer);
        let name = symbols.namer.fresh(&program.buffers[id].name);
        self.positions.insert(id, self.entries.len());
        self.entries.push(Buffer { name, ..entry });
        self.entries.last_mut().expect("it was just added")
    }

    /// Puts a temporary in the smallest idle one that surely has room, if there is one.
    pub fn reuse(&mut self, program: &Program, symbols: &mut Symbols, id: BufferId) -> bool {
        let wanted = describe(program, symbols, id, BufferOrigin::Temporary, None);
        let has_room = |position: &usize| {
            let Buffer { bytes, element, .. } = &self.entries[*position];
            let sizes = bytes.as_number().zip(wanted.bytes.as_number());
            *element == wanted.element && (*bytes == wanted.bytes || sizes.is_some_and(|(has, needs)| has >= needs))
        };
        let best = self.idle.iter().copied().filter(has_room).min_by_key(|it| self.entries[*it].bytes.as_number());
        let Some(position) = best else { return false };
        self.idle.remove(&position);
        self.positions.insert(id, position);
        self.entries[position].holds.extend(wanted.holds);
        true
    }

    pub fn release(&mut self, buffer: BufferId) {
        let position = self.positions.get(&buffer).copied();
        self.idle.extend(position.filter(|position| self.entries[*position].origin == BufferOrigin::Temporary));
    }
}

/// Without a name.
fn describe(
    program: &Program,
    symbols: &mut Symbols,
    id: BufferId,
    origin: BufferOrigin,
    outer: Option<Formula>,
) -> Buffer {
    let source = &program.buffers[id];
    let extents = source.shape.iter().map(|extent| match symbols.formula(program, extent) {
        extent if matches!(source.kind, BufferKind::Argument(_)) => extent,
        extent => Formula::most([extent, 0.into()]),
    });
    let shape: Vec<_> = outer.into_iter().chain(extents).collect();
    Buffer {
        name: String::new(),
        holds: vec![source.name.clone()],
        origin,
        element: source.element.to_string(),
        bytes: Formula::product(shape.iter().cloned().chain([(source.element.bytes() as i64).into()])),
        shape,
        read: false,
        written: false,
        may_overlap: source.alias_class.is_some(),
    }
}
