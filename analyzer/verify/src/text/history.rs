//! Follows a module through the sections of a dump.

use std::ops::ControlFlow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::banners::Section;
use super::definition::{Definition, definitions};
use super::listing::Listing;
use super::version::{Symbols, Version, assembled, by_name, overlapping};
use super::{Event, Report, Source, tell_errors};
use crate::{Options, Verdict};

pub struct History<'a> {
    sources: &'a [Source<'a>],
    options: &'a Options,
    /// Each symbol as it was last printed.
    current: Symbols<'a>,
    /// Until the whole module has been seen, each symbol as it will first be printed.
    ahead: Symbols<'a>,
    is_whole_known: bool,
    has_inner_modules: bool,
    /// The symbols that stand in no inner module.
    outermost: FxHashSet<String>,
    /// The functions whose arguments some caller lets overlap.
    overlapping: FxHashSet<String>,
    /// For each function, the pass that a `Before` banner has announced and no `After` has answered.
    running: FxHashMap<String, String>,
}

impl<'a> History<'a> {
    pub fn new(sources: &'a [Source<'a>], options: &'a Options) -> Self {
        let (current, ahead, outermost, overlapping, running) = Default::default();
        let (is_whole_known, has_inner_modules) = (false, false);
        Self { sources, options, current, ahead, is_whole_known, has_inner_modules, outermost, overlapping, running }
    }

    pub fn start_from(&mut self, input: &Rc<Listing<'a>>) {
        let all: Vec<_> = (0..input.document.tree.chunks.len()).flat_map(|chunk| definitions(input, chunk)).collect();
        self.overlapping.extend(overlapping(input, &all));
        self.replace_all(input, &all);
    }

    /// A pass on functions may print a caller before its callee has been printed at all.
    pub fn look_ahead(&mut self, sections: &[Section]) {
        let mut first_seen = Vec::new();
        for section in sections {
            let listing = Rc::new(Listing::read(self.sources, vec![section.piece.clone()]));
            let mut new = definitions(&listing, 0);
            new.retain(|it| !self.ahead.contains_key(&it.name));
            self.ahead.extend(by_name(&new));
            first_seen.extend(new.into_iter().filter(|it| &*it.operation().name != "builtin.module"));
            if is_module(&listing) {
                break;
            }
        }
        if first_seen.iter().any(|it| !Rc::ptr_eq(&it.listing, &first_seen[0].listing)) {
            self.overlapping.extend(overlapping(&assembled(&first_seen), &first_seen));
        }
    }

    fn replace_all(&mut self, listing: &Listing, all: &[Rc<Definition<'a>>]) {
        let tree = &listing.document.tree;
        let tops = tree.chunks.iter().flat_map(|chunk| &chunk.operations);
        let mut below = tops.flat_map(|op| tree[*op].children());
        self.has_inner_modules =
            all.iter().any(|it| it.is_nested()) || below.any(|op| &*tree[op].name == "builtin.module");
        let is_outermost = |it: &&Rc<Definition>| !it.is_nested() && !it.operation().name.ends_with(".module");
        self.outermost = all.iter().filter(is_outermost).map(|it| it.name.clone()).collect();
        (self.current, self.ahead, self.is_whole_known) = (by_name(all), Symbols::default(), true);
    }

    /// A module that is inside another is printed just as the outermost is, so only what it holds tells them apart.
    fn is_whole(&self, listing: &Listing, printed: &[Rc<Definition>]) -> bool {
        let is_outer = || printed.iter().any(|it| it.is_nested() || self.outermost.contains(&it.name));
        is_module(listing) && !listing.document.has_errors() && (!self.has_inner_modules || is_outer())
    }

    fn version(&self, function: &Rc<Definition<'a>>) -> Version<'a> {
        Version::of(function, &[&self.current, &self.ahead])
    }

    pub fn follow(&mut self, section: &Section, report: Report) -> ControlFlow<()> {
        let listing = Rc::new(Listing::read(self.sources, vec![section.piece.clone()]));
        if self.options.chunk.is_none_or(|only| only == section.chunk) {
            tell_errors(&listing, 1, report)?;
        }
        let printed = definitions(&listing, 0);
        self.overlapping.extend(overlapping(&listing, &printed));
        let (mut new, is_whole) = (by_name(&printed), self.is_whole(&listing, &printed));
        let is_picked = |it: &&Rc<Definition>| it.function.is_some() && self.options.selects(&it.name, section.chunk);
        let functions = printed.iter().filter(is_picked).map(|function| {
            let (old, namesakes) = (self.current.get(&function.name), &new[&function.name]);
            let earlier = old.map(|old| match namesakes.iter().position(|it| Rc::ptr_eq(it, function)) {
                Some(position) if old.len() == namesakes.len() => Ok(self.version(&old[position])),
                _ => Err("several functions have this name, and the dump does not say which this is"),
            });
            (function, earlier)
        });
        let functions: Vec<_> = functions.collect();
        let is_lost = |it: &&Rc<Definition>| {
            let has_body = |now: &Vec<Rc<Definition>>| now.iter().any(|it| it.function.is_some());
            is_whole && !it.is_private() && !new.get(&it.name).is_some_and(has_body)
        };
        let mut lost: Vec<_> = self.current.values().flatten().filter(is_picked).filter(is_lost).cloned().collect();
        lost.sort_by(|a, b| a.name.cmp(&b.name));
        let was_whole_known = self.is_whole_known;
        if is_whole {
            self.replace_all(&listing, &printed);
        } else {
            new.retain(|name, all| self.current.get(name).is_none_or(|old| old.len() <= all.len()));
            self.current.extend(new);
        }
        for (function, earlier) in functions {
            let (name, now) = (&function.name, self.version(function));
            let pass = self.pass_that_made(name, section);
            let verdict = match earlier {
                // A function that a pass has made is judged through its callers.
                None if was_whole_known || section.is_before => continue,
                None => {
                    report(Event::Unjudged { function: name.clone(), pass: section.pass.clone() })?;
                    continue;
                }
                Some(Ok(earlier)) if pass.is_none() && earlier.is_spelled_like(&now) => continue,
                Some(Ok(earlier)) => earlier.compare(&now, self.overlapping.contains(name), self.options),
                Some(Err(reason)) => Verdict::unknown(reason),
            };
            report(Event::Verdict(Verdict { function: name.clone(), pass, chunk: section.chunk, ..verdict }))?;
        }
        for function in lost {
            let (pass, function) = (self.pass_that_made(&function.name, section), function.name.clone());
            let verdict = Verdict::unknown("the module no longer has a function of this name");
            report(Event::Verdict(Verdict { function, pass, chunk: section.chunk, ..verdict }))?;
        }
        ControlFlow::Continue(())
    }

    /// What a `Before` banner heads is the work of the pass that was announced last.
    fn pass_that_made(&mut self, function: &str, section: &Section) -> Option<String> {
        if section.is_before {
            return self.running.insert(function.to_owned(), section.pass.clone());
        }
        self.running.remove(function);
        Some(section.pass.clone())
    }
}

fn is_module(listing: &Listing) -> bool {
    let tree = &listing.document.tree;
    matches!(tree.chunks.first().map(|chunk| &chunk.operations[..]), Some([op]) if &*tree[*op].name == "builtin.module")
}
