//! A function as it stands at one moment, with all that it refers to.

use std::rc::Rc;

use fusescope_ir::{BufferKind, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::Definition;
use super::listing::Listing;
use crate::{Options, Verdict, judge};

/// Nested modules may repeat a name.
pub type Symbols<'a> = FxHashMap<String, Vec<Rc<Definition<'a>>>>;

pub fn by_name<'a>(definitions: &[Rc<Definition<'a>>]) -> Symbols<'a> {
    let mut symbols = Symbols::default();
    definitions.iter().for_each(|it| symbols.entry(it.name.clone()).or_default().push(it.clone()));
    symbols
}

/// The function comes first.
pub struct Version<'a>(Vec<Rc<Definition<'a>>>);

impl<'a> Version<'a> {
    /// The first of `tables` that has a symbol defines it.
    pub fn of(function: &Rc<Definition<'a>>, tables: &[&Symbols<'a>]) -> Self {
        let (mut all, mut seen, mut next) = (vec![function.clone()], FxHashSet::default(), 0);
        while let Some(user) = all.get(next).cloned() {
            for name in user.mentions().iter().filter(|name| seen.insert((*name).clone())) {
                let found = tables.iter().find_map(|table| table.get(name)).into_iter().flatten();
                all.extend(found.filter(|it| !Rc::ptr_eq(it, function)).cloned());
            }
            next += 1;
        }
        Self(all)
    }

    pub fn is_spelled_like(&self, other: &Self) -> bool {
        let is_same = |(ours, theirs): (&Rc<Definition>, _)| Rc::ptr_eq(ours, theirs) || ours.is_spelled_like(theirs);
        self.0.len() == other.0.len() && self.0.iter().zip(&other.0).all(is_same)
    }

    /// A document that holds it whole, and its position among the functions there. A pass on functions prints each
    /// alone, so its callees and globals may have to be fetched from earlier chunks.
    fn lowered(&self) -> Result<(Rc<Listing<'a>>, usize), String> {
        let function = &self.0[0];
        let (listing, position) = match self.0.iter().all(|it| Rc::ptr_eq(&it.listing, &function.listing)) {
            true => (function.listing.clone(), function.function.unwrap_or(usize::MAX)),
            false => (Rc::new(assembled(&self.0)), 0),
        };
        if let Some(error) = listing.document.diagnostics.iter().find(|it| it.is_error()) {
            let at = fusescope_ir::source::Location { span: error.span, line: error.line, ..Default::default() };
            return Err(format!("{} cannot be read: {}", listing.cite(at), error.message));
        }
        let has_body = position < listing.document.functions.len();
        if has_body { Ok((listing, position)) } else { Err("the function has lost its body".to_owned()) }
    }

    /// `overlaps` says that a caller, which neither version holds, lets the function's arguments overlap.
    pub fn compare(&self, after: &Self, overlaps: bool, options: &Options) -> Verdict {
        let is_readable = |version: &Self| !version.0[0].listing.document.has_errors();
        if is_readable(self) && is_readable(after) && self.is_spelled_like(after) {
            let verdict = match self.0.iter().any(|it| it.is_elided()) {
                true => Verdict::unknown("the text is the same, but it elides the data of a constant"),
                false => Verdict::for_all_sizes(Vec::new()),
            };
            return Verdict { is_unchanged: true, ..verdict };
        }
        match self.lowered().and_then(|first| Ok([first, after.lowered()?])) {
            Ok(sides) => {
                let sides = sides.each_ref().map(|(it, position)| (&**it, &it.document.functions[*position].program));
                judge::functions(sides, overlaps, options)
            }
            Err(reason) => Verdict::unknown(reason),
        }
    }
}

/// One document of definitions from several chunks. There must be one at least.
pub fn assembled<'a>(definitions: &[Rc<Definition<'a>>]) -> Listing<'a> {
    let mut pieces = Vec::new();
    for piece in definitions.iter().flat_map(|it| &it.preamble.pieces) {
        if !pieces.contains(piece) {
            pieces.push(piece.clone());
        }
    }
    pieces.extend(definitions.iter().map(|it| it.piece()));
    Listing::read(definitions[0].listing.sources, pieces)
}

/// The functions whose arguments a call in this listing lets overlap. `definitions` are those that it holds.
pub fn overlapping(listing: &Listing, definitions: &[Rc<Definition>]) -> Vec<String> {
    let overlaps = |program: &&Program| {
        program.buffers.iter().any(|(_, it)| it.alias_class.is_some() && matches!(it.kind, BufferKind::Argument(_)))
    };
    // An opaque operation may also make buffers overlap, but only for as long as it is there.
    let is_called = |name: &String| definitions.iter().any(|it| it.name != *name && it.mentions().contains(name));
    let programs = listing.document.functions.iter().map(|function| &function.program);
    programs.filter(overlaps).map(|program| program.name.clone()).filter(is_called).collect()
}
