//! Programs as trees of titled boxes.

use std::collections::VecDeque;
use std::ops::Range;

use fusescope_analysis::loops::LoopKinds;
use fusescope_analyzer::report::{Candidate, LoopKind};
use fusescope_ir::{self as ir, BufferKind, Loop, LoopOrigin, Node, Program};
use fusescope_words as words;

use super::pseudocode;

/// What a colour stands for. The theme is applied only when drawing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Quiet,
    Source,
    Destination,
    Warning,
}

#[derive(Debug)]
pub enum Block {
    Frame {
        title: String,
        kind: Option<LoopKind>,
        tone: Tone,
        inside: Vec<Block>,
    },
    /// `nest` is the one that a statement comes from.
    Lines {
        lines: Vec<String>,
        tone: Tone,
        nest: Option<usize>,
    },
}

impl Block {
    pub fn note(text: String, tone: Tone) -> Self {
        Self::Lines { lines: vec![text], tone, nest: None }
    }

    pub fn frame(title: String, tone: Tone, inside: Vec<Block>) -> Self {
        Self::Frame { title, kind: None, tone, inside }
    }
}

#[derive(Clone, Copy)]
pub struct Builder<'a> {
    pub program: &'a Program,
    pub kinds: &'a LoopKinds,
    /// For each statement, the innermost nest around it.
    pub owners: &'a [Option<usize>],
    /// The statements to colour.
    pub tones: &'a [(Range<u32>, Tone)],
}

/// The bounds of a slice's loops, in text order, each after its variable's name.
type Cuts<'a> = VecDeque<(&'a String, &'a [String; 2])>;

impl Builder<'_> {
    pub fn blocks(self, nodes: &[Node]) -> Vec<Block> {
        self.cut_blocks(nodes, &mut Cuts::new())
    }

    pub fn nest(self, head: &Loop) -> Block {
        self.cut_loop(head, &mut Cuts::new())
    }

    /// The destination, with the source's slice at the candidate's insert point. `level` loops stand around both.
    pub fn sliced(self, [source, destination]: [&Loop; 2], candidate: &Candidate, level: usize) -> Block {
        let mut cuts: Cuts = candidate.source_loops.iter().zip(&candidate.bounds).skip(level).collect();
        let title = format!("slice of nest {}", candidate.source);
        let slice = Block::frame(title, Tone::Source, vec![self.cut_loop(source, &mut cuts)]);
        self.host(destination, level, candidate, slice)
    }

    fn host(self, it: &Loop, level: usize, candidate: &Candidate, slice: Block) -> Block {
        let mut inside: Vec<Block> = Vec::new();
        match self.next_host(it, level + 1, candidate) {
            Some((position, inner)) => {
                inside.extend(self.blocks(&it.body[..position]));
                inside.push(self.host(inner, level + 1, candidate, slice));
                inside.extend(self.blocks(&it.body[position + 1..]));
            }
            None => {
                inside.extend(self.blocks(&it.body));
                inside.insert(candidate.insert_point[1].min(inside.len()), slice);
            }
        }
        Block::frame(self.title(it, &format!("{} = d{level}", self.name(it)), None), Tone::Plain, inside)
    }

    /// Of loops with one name, it is the one in which the nests meet.
    fn next_host<'l>(self, it: &'l Loop, level: usize, candidate: &Candidate) -> Option<(usize, &'l Loop)> {
        let name = candidate.destination_loops.get(level)?;
        let meets = |inner: &Loop| {
            let mut meets = false;
            ir::walk(&inner.body, &mut |node| {
                let Node::Statement(statement) = node else { return };
                meets |= statement
                    .accesses
                    .iter()
                    .any(|it| candidate.buffers.contains(&self.program.buffers[it.buffer].name));
            });
            meets
        };
        let loops = it.body.iter().enumerate().filter_map(|(position, node)| Some((position, node.as_loop()?)));
        loops.filter(|(_, inner)| self.name(inner) == *name).min_by_key(|(_, inner)| !meets(inner))
    }

    fn name(self, it: &Loop) -> String {
        self.program.variables[it.var].name.clone()
    }

    fn title(self, it: &Loop, variable: &str, bounds: Option<&[String; 2]>) -> String {
        let own = || [&it.lower, &it.upper].map(|end| self.program.index_text(end));
        let [lower, upper] = bounds.cloned().unwrap_or_else(own);
        let step = if it.step == 1 { String::new() } else { format!(" step {}", it.step) };
        format!("for {variable} in {lower} .. {upper}{step}")
    }

    fn cut_loop(self, it: &Loop, cuts: &mut Cuts) -> Block {
        let name = self.name(it);
        let cut = cuts.pop_front_if(|(variable, _)| **variable == name && it.origin != LoopOrigin::Lanes);
        Block::Frame {
            title: self.title(it, &name, cut.map(|(_, bounds)| bounds)),
            kind: self.kinds.get(&it.var).copied().filter(|_| cut.is_none()),
            tone: if cut.is_some() { Tone::Source } else { Tone::Plain },
            inside: self.cut_blocks(&it.body, cuts),
        }
    }

    fn cut_blocks(self, nodes: &[Node], cuts: &mut Cuts) -> Vec<Block> {
        let program = self.program;
        let mut blocks = Vec::new();
        for node in nodes {
            match node {
                Node::Loop(inner) => blocks.push(self.cut_loop(inner, cuts)),
                Node::If(branch) => {
                    let test = branch.condition.text(&|var| program.variables[var].name.clone());
                    blocks.push(Block::frame(format!("if {test}"), Tone::Quiet, self.cut_blocks(&branch.then, cuts)));
                    if !branch.otherwise.is_empty() {
                        blocks.push(Block::frame("else".into(), Tone::Quiet, self.cut_blocks(&branch.otherwise, cuts)));
                    }
                }
                Node::Statement(statement) => {
                    let tone = self.tones.iter().find(|(ids, _)| ids.contains(&statement.id.0));
                    let (lines, tone) = (pseudocode::lines(program, statement), tone.map_or(Tone::Plain, |it| it.1));
                    let nest = self.owners.get(statement.id.0 as usize).copied().flatten();
                    blocks.extend((!lines.is_empty()).then_some(Block::Lines { lines, tone, nest }));
                }
                Node::Allocate(buffer) => blocks.extend(self.allocation(&program.buffers[*buffer])),
                Node::Define(it) => {
                    let text = format!("{} = {}", program.variables[it.symbol].name, program.buffers[it.from].name);
                    blocks.push(Block::note(text, Tone::Quiet));
                }
                Node::Call(call) => {
                    let inside = self.cut_blocks(&call.body, cuts);
                    blocks.push(Block::frame(format!("call @{}", call.callee), Tone::Quiet, inside));
                }
                Node::Opaque(it) => blocks.push(Block::note(format!("{} (not modelled)", it.name), Tone::Warning)),
            }
        }
        blocks
    }

    fn allocation(self, buffer: &ir::Buffer) -> Option<Block> {
        let shape = |buffer: &ir::Buffer| match buffer.shape.is_empty() {
            true => buffer.element.to_string(),
            false => {
                let extents = buffer.shape.iter().map(|extent| self.program.index_text(extent));
                format!("{}[{}]", buffer.element, words::joined(extents))
            }
        };
        let was = buffer.replaces.map(|old| shape(&self.program.buffers[old])).filter(|old| *old != shape(buffer));
        let is_news = was.is_some() || !matches!(buffer.kind, BufferKind::Register);
        let was = was.map(|old| format!(", was {old}")).unwrap_or_default();
        is_news.then(|| Block::note(format!("local {}: {}{was}", buffer.name, shape(buffer)), Tone::Quiet))
    }
}
