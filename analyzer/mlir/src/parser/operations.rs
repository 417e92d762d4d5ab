//! Operations in generic form, and the regions and blocks of every form.

use fusescope_ir::source::OpId;

use super::scope::Isolation;
use super::{Error, Parsed, Parser, dialects};
use crate::lexer::{Kind, Token, unquote};
use crate::{Attribute, Block, Definition, Operation, Region, Syntax, Type, ValueId};

/// How many results one name may stand for.
pub(super) const GROUP_LIMIT: u32 = 4096;

#[derive(Clone, Copy, Default)]
pub(super) struct Parent {
    op: Option<OpId>,
    pub(super) isolation: Isolation,
    /// Whether an unknown name inside may leave out its dialect.
    pub(super) lends_dialect: bool,
}

/// An operation while it is being read.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub(super) op: Operation,
    /// Each with the size of its group, if one is written.
    result_names: Vec<(Token<'a>, Option<u32>)>,
    pub(super) result_types: Vec<Type>,
    /// The text does not spell the result types, so their first use may correct them.
    pub(super) is_inferred: bool,
    /// The size of each group of operands so far.
    pub(super) segments: Vec<i64>,
    /// The arguments of the next region, where they are written outside it.
    pub(super) arguments: Vec<(Token<'a>, Type)>,
    /// Its name as it is written.
    pub(super) spelling: &'a str,
    /// Where to go on after an error: past the name, or past the last region.
    pub(super) resume: usize,
}

impl Draft<'_> {
    pub(super) fn named_results(&self) -> usize {
        self.result_names.iter().map(|(_, count)| count.unwrap_or(1) as usize).sum()
    }

    pub(super) fn add_segment(&mut self, operands: &[ValueId]) {
        self.segments.push(operands.len() as i64);
        self.op.operands.extend(operands);
    }
}

impl<'a> Parser<'a> {
    /// Fails only where no operation starts. Any later error is reported, and gives a broken operation.
    pub(super) fn operation(&mut self, parent: Parent) -> Parsed<OpId> {
        let mut draft = self.begin_operation(parent)?;
        let outcome = match draft.op.syntax {
            Syntax::Generic => self.generic_operation(&mut draft),
            _ => dialects::read(self, &mut draft, parent),
        };
        if let Err(error) = outcome.and_then(|()| self.end_operation(&mut draft)) {
            self.recover(&mut draft, error);
        }
        Ok(self.commit(&mut draft))
    }

    fn begin_operation(&mut self, parent: Parent) -> Parsed<Box<Draft<'a>>> {
        let mut draft = Box::<Draft>::default();
        draft.op.extent.start = self.token.start as u32;
        if self.token.kind == Kind::Value {
            draft.result_names = self.separated(Self::result_name)?;
            self.expect("=")?;
        }
        match self.token.kind {
            Kind::Word => {}
            Kind::String => draft.op.syntax = Syntax::Generic,
            _ => return Err(self.expected("an operation")),
        }
        let name = self.advance();
        self.scope.user = OpId(self.tree.operations.len() as u32);
        self.tree.operations.push(Operation::default());
        draft.op.at = self.lines.locate(self.scope.user, name.span());
        draft.op.parent = parent.op;
        (draft.spelling, draft.resume) = (name.text, name.end());
        Ok(draft)
    }

    fn result_name(&mut self) -> Parsed<(Token<'a>, Option<u32>)> {
        let name = self.take(Kind::Value, "the name of a result")?;
        if !self.eat(":") {
            return Ok((name, None));
        }
        let count = u32::try_from(self.integer()?).ok().filter(|count| (1..=GROUP_LIMIT).contains(count));
        let wrong = || Error::new(self.since(name.start), format!("a name stands for 1 to {GROUP_LIMIT} results"));
        Ok((name, Some(count.ok_or_else(wrong)?).filter(|count| *count > 1)))
    }

    fn end_operation(&mut self, draft: &mut Draft) -> Parsed {
        let (named, made) = (draft.named_results(), draft.result_types.len());
        if named != made && named > 0 {
            let message = format!("`{}` has {made} results here, but {named} are named", draft.op.name);
            return Err(Error::new(draft.op.at.span, message));
        }
        draft.op.at.span.end = self.previous_end as u32;
        if let Some(inside) = self.location()? {
            self.locations.uses.push((draft.op.id(), inside));
        }
        Ok(())
    }

    fn recover(&mut self, draft: &mut Draft<'a>, error: Error) {
        self.report(error);
        draft.op.syntax = Syntax::Broken;
        draft.arguments.clear();
        self.seek(draft.resume);
        if self.unknown_operation(draft).is_err() {
            self.skip_to_operation(self.token.start);
        }
        draft.result_types.resize(draft.named_results(), Type::Unknown);
        draft.op.at.span.end = self.previous_end as u32;
    }

    fn commit(&mut self, draft: &mut Draft<'a>) -> OpId {
        let id = draft.op.id();
        let mut names = draft
            .result_names
            .iter()
            .flat_map(|&(name, count)| (0..count.unwrap_or(1)).map(move |number| (name, count.map(|_| number))));
        draft.op.results.reserve_exact(draft.result_types.len());
        for (position, ty) in draft.result_types.drain(..).enumerate() {
            let definition = Definition::Result(id, position);
            draft.op.results.push(match names.next() {
                Some((name, number)) => self.define(name, number, ty, definition),
                None => self.new_value("%unnamed", ty, definition),
            });
        }
        if draft.is_inferred || !draft.op.is_understood() {
            self.scope.guessed.extend(&draft.op.results);
        }
        draft.op.extent.end = self.previous_end as u32;
        self.tree.operations[id.0 as usize] = std::mem::take(&mut draft.op);
        id
    }

    /// Skips at least the token at `start`, and stops where an operation or the end of a block may be.
    pub(super) fn skip_to_operation(&mut self, start: usize) {
        if self.token.start == start {
            self.advance();
        }
        while self.token.kind != Kind::End && !(self.starts_line() && (self.at("}") || self.operation_follows())) {
            self.advance();
        }
    }

    fn generic_operation(&mut self, draft: &mut Draft<'a>) -> Parsed {
        self.generic_head(draft)?;
        if self.at("(") {
            self.list("()", |parser| parser.region(draft))?;
        }
        self.attributes(draft)?;
        self.expect(":")?;
        self.signature(draft)?;
        dialects::update_generic(self, draft);
        Ok(())
    }

    fn generic_head(&mut self, draft: &mut Draft) -> Parsed {
        draft.op.name = self.name(&unquote(draft.spelling));
        draft.op.operands = self.list("()", Self::operand)?;
        if self.at("[") {
            draft.op.successors = self.list("[]", |parser| Ok(parser.take(Kind::Label, "a block")?.text.into()))?;
        }
        if self.eat("<") {
            if let Attribute::Dictionary(properties) = self.attribute()? {
                (draft.op.attributes, draft.op.property_count) = (properties.to_vec(), properties.len());
            }
            self.expect(">")?;
        }
        Ok(())
    }

    /// `(operand types) -> result types`
    pub(super) fn signature(&mut self, draft: &mut Draft) -> Parsed {
        let start = self.token.start;
        let function = match self.token.kind {
            Kind::Bang => match self.ty()? {
                Type::Function(function) => (*function).clone(),
                _ => return Err(Error::new(self.since(start), "expected a function type")),
            },
            _ => self.function_type()?,
        };
        draft.result_types = function.results;
        self.check_types(&draft.op.operands, &function.inputs, start)
    }

    /// A dictionary of attributes, if one follows.
    pub(super) fn attributes(&mut self, draft: &mut Draft) -> Parsed {
        if self.at("{") {
            draft.op.attributes.extend(self.dictionary()?);
        }
        Ok(())
    }

    pub(super) fn set(&mut self, draft: &mut Draft, name: &str, value: Attribute) {
        draft.op.attributes.push((self.name(name), value));
    }

    pub(super) fn set_integers(&mut self, draft: &mut Draft, name: &str, values: Vec<i64>) {
        self.set(draft, name, Attribute::Integers(Type::int(64), values.into()));
    }

    pub(super) fn set_segments(&mut self, draft: &mut Draft) {
        if draft.op.attribute("operandSegmentSizes").is_none() {
            self.set(draft, "operandSegmentSizes", Attribute::Integers(Type::int(32), draft.segments[..].into()));
        }
    }

    /// `%name: type {attributes} loc(…)`
    pub(super) fn argument(&mut self) -> Parsed<(Token<'a>, Type)> {
        let name = self.take(Kind::Value, "the name of an argument")?;
        self.expect(":")?;
        Ok((name, self.annotated_type()?))
    }

    pub(super) fn annotated_type(&mut self) -> Parsed<Type> {
        let ty = self.ty()?;
        if self.at("{") {
            self.dictionary()?;
        }
        self.location().map(|_| ty)
    }

    /// Adds a region, whose first block takes the draft's waiting arguments.
    pub(super) fn region(&mut self, draft: &mut Draft<'a>) -> Parsed {
        if !self.at("{") {
            return Err(self.expected("`{`"));
        }
        let outer = self.enter_region(dialects::isolation(&draft.op));
        draft.op.regions.push(Region::default());
        let outcome = self.nested(|parser| parser.blocks(draft));
        self.leave_region(outer);
        draft.resume = self.previous_end;
        outcome
    }

    fn blocks(&mut self, draft: &mut Draft<'a>) -> Parsed {
        let open = self.advance();
        let (isolation, lends_dialect) = (dialects::isolation(&draft.op), dialects::lends_dialect(&draft.op));
        let parent = Parent { op: Some(draft.op.id()), isolation, lends_dialect };
        let mut blocks = Vec::with_capacity(1);
        if !draft.arguments.is_empty() || !self.at("}") && self.token.kind != Kind::Label {
            blocks.push(self.new_block(draft, None));
        }
        while !self.at("}") && self.token.kind != Kind::End {
            let start = self.token.start;
            let outcome = match blocks.last_mut() {
                Some(block) if self.token.kind != Kind::Label => {
                    self.operation(parent).map(|op| block.operations.push(op))
                }
                _ => self.labelled_block(draft, &mut blocks, open.start),
            };
            if let Err(error) = outcome {
                self.report(error);
                self.skip_to_operation(start);
                draft.op.syntax = Syntax::Broken;
            }
        }
        if let Some(region) = draft.op.regions.last_mut() {
            region.blocks = blocks;
        }
        if self.eat("}") { Ok(()) } else { Err(self.unclosed_region(draft)) }
    }

    fn unclosed_region(&self, draft: &Draft) -> Error {
        self.expected(&format!("the `}}` of `{}` on line {}", draft.op.name, draft.op.at.line))
    }

    fn labelled_block(&mut self, draft: &mut Draft<'a>, blocks: &mut Vec<Block>, region_start: usize) -> Parsed {
        let label = self.take(Kind::Label, "a block")?;
        if !blocks.is_empty() {
            self.scope.frame.early_uses_from = Some(region_start);
        }
        let arguments = if self.at("(") { self.list("()", Self::argument) } else { Ok(Vec::new()) };
        let outcome = arguments.map(|arguments| draft.arguments = arguments);
        blocks.push(self.new_block(draft, Some(label.text)));
        outcome.and_then(|()| self.expect(":"))
    }

    fn new_block(&mut self, draft: &mut Draft<'a>, label: Option<&str>) -> Block {
        let id = draft.op.id();
        let named = std::mem::take(&mut draft.arguments).into_iter().enumerate();
        let arguments =
            named.map(|(position, (name, ty))| self.define(name, None, ty, Definition::Argument(id, position)));
        Block { arguments: arguments.collect(), label: label.map(|label| self.name(label)), operations: Vec::new() }
    }

    /// Adds an operation that the draft's custom form implies to the end of its last region.
    pub(super) fn imply(&mut self, draft: &mut Draft, name: &str, operands: Vec<ValueId>) -> OpId {
        let id = OpId(self.tree.operations.len() as u32);
        let at = fusescope_ir::source::Location { op: id, ..draft.op.at };
        let (name, extent, parent) = (self.name(name), at.span, Some(draft.op.id()));
        let syntax = Syntax::Implied;
        self.tree.operations.push(Operation { name, at, extent, parent, syntax, operands, ..Operation::default() });
        if let Some(region) = draft.op.regions.last_mut() {
            if region.blocks.is_empty() {
                region.blocks.push(Block::default());
            }
            region.blocks.last_mut().into_iter().for_each(|block| block.operations.push(id));
        }
        id
    }

    /// The last operation of the draft's last region.
    pub(super) fn last_inside(&self, draft: &Draft) -> Option<&Operation> {
        Some(&self.tree[*draft.op.regions.last()?.blocks.last()?.operations.last()?])
    }

    /// A region whose terminator may be left out.
    pub(super) fn region_ending_in(&mut self, draft: &mut Draft<'a>, terminator: &str) -> Parsed {
        self.region(draft)?;
        if self.last_inside(draft).is_none_or(|last| *last.name != *terminator) {
            self.imply(draft, terminator, Vec::new());
        }
        Ok(())
    }
}
