//! A small language in which most custom forms can be written down.

use super::operations::Draft;
use super::{Error, Parsed, Parser};
use crate::lexer::Kind;
use crate::{Attribute, DYNAMIC, Type, ValueId};

/// Reads a piece of an operation.
pub(super) type Reader = for<'a> fn(&mut Parser<'a>, &mut Draft<'a>) -> Parsed;

/// One step of a custom form. Each piece that reads operands makes one segment of them.
#[derive(Clone, Copy)]
pub(super) enum Piece {
    /// A keyword or punctuation.
    Word(&'static str),
    Operand,
    /// Any number, with commas between them.
    Operands,
    /// Any number, between these brackets.
    Bracketed(&'static str),
    /// The same, of type `index`.
    Indices(&'static str),
    /// Indices and integers between these brackets. The attribute lists the integers, and marks the other places.
    Mixed(&'static str, &'static str),
    /// These pieces, if the first of them is there.
    Optional(&'static [Piece]),
    /// A keyword that may be there, and the unit attribute that it sets.
    Flag(&'static str, &'static str),
    /// The value of the attribute of this name.
    Any(&'static str),
    Symbol(&'static str),
    Integer(&'static str, &'static Type),
    Integers(&'static str),
    /// One of these keywords, kept as its position.
    Case(&'static str, &'static [&'static str]),
    /// `<…>`, kept as the attribute that starts with this text.
    Angled(&'static str, &'static str),
    /// A dictionary, if one is there.
    Attributes,
    /// A type: which operands have it, and which result follows from it.
    Typed(Of, Gives),
    /// A result that has no type in the text.
    Implicit(&'static Type),
    /// `(operand types) -> result types`
    Signature,
    /// `-> result types`, if it is there.
    Arrow,
    /// `: types` of all operands, if there are any.
    OperandTypes,
    /// A region, with the terminator that it may leave out.
    Body(Option<&'static str>),
    /// Sets `operandSegmentSizes`.
    Segments,
    With(Reader),
}

#[derive(Clone, Copy)]
pub(super) enum Of {
    None,
    /// The operand at this position.
    At(usize),
    /// The operands from this position on.
    From(usize),
    /// The second operand, with the first as one of its elements.
    Target,
}

#[derive(Clone, Copy)]
pub(super) enum Gives {
    Nothing,
    Same,
    Element,
    /// An `i1` for each element.
    Truth,
}

impl<'a> Parser<'a> {
    pub(super) fn pieces(&mut self, draft: &mut Draft<'a>, pieces: &[Piece]) -> Parsed {
        for piece in pieces {
            // Pieces that hold regions stay out of `piece`, whose large frame would be stacked at every level.
            match *piece {
                Piece::With(read) => read(self, draft),
                Piece::Body(None) => self.region(draft),
                Piece::Body(Some(terminator)) => self.region_ending_in(draft, terminator),
                _ => self.piece(draft, *piece),
            }?;
        }
        Ok(())
    }

    fn piece(&mut self, draft: &mut Draft<'a>, piece: Piece) -> Parsed {
        match piece {
            Piece::Word(word) => self.expect(word)?,
            Piece::Operand => draft.add_segment(&[self.operand()?]),
            Piece::Operands => draft.add_segment(&self.operands()?),
            Piece::Bracketed(brackets) => draft.add_segment(&self.list(brackets, Self::operand)?),
            Piece::Indices(brackets) => draft.add_segment(&self.list(brackets, Self::index_operand)?),
            Piece::Mixed(brackets, name) => self.mixed(draft, brackets, name)?,
            Piece::Optional(pieces) => self.optional(draft, pieces)?,
            Piece::Flag(word, name) if self.eat(word) => self.set(draft, name, Attribute::Unit),
            Piece::Attributes => self.attributes(draft)?,
            Piece::Typed(of, gives) => self.typed(draft, of, gives)?,
            Piece::Implicit(ty) => draft.result_types.push(ty.clone()),
            Piece::Signature => self.signature(draft)?,
            Piece::Arrow if self.eat("->") => draft.result_types = self.result_types()?,
            Piece::OperandTypes => self.types_of(&draft.op.operands)?,
            Piece::Segments => self.set_segments(draft),
            _ => self.attribute_piece(draft, piece)?,
        }
        Ok(())
    }

    fn attribute_piece(&mut self, draft: &mut Draft, piece: Piece) -> Parsed {
        let (name, value) = match piece {
            Piece::Any(name) => (name, self.attribute()?),
            Piece::Symbol(name) => (name, self.symbol()?),
            Piece::Integer(name, ty) => (name, Attribute::integer(self.integer()?, ty.clone())),
            Piece::Integers(name) => (name, Attribute::Integers(Type::int(64), self.list("[]", Self::integer)?.into())),
            Piece::Case(name, cases) => (name, Attribute::integer(self.case(cases)?, Type::int(64))),
            Piece::Angled(name, prefix) if self.at("<") => {
                let inside = self.skip_brackets()?;
                (name, Attribute::Other(self.name(&format!("{prefix}<{}>", &self.source[inside.range()]))))
            }
            Piece::Angled(..) => return Err(self.expected("`<`")),
            _ => return Ok(()),
        };
        self.set(draft, name, value);
        Ok(())
    }

    /// The position of the keyword at hand, which older versions put in quotes.
    pub(super) fn case(&mut self, cases: &[&str]) -> Parsed<i64> {
        let word = self.token.text.trim_matches('"');
        let position = cases.iter().position(|case| *case == word);
        let position = position.ok_or_else(|| self.expected(&format!("one of {}", cases.join(", "))))?;
        self.advance();
        Ok(position as i64)
    }

    /// Any number of operands. A value that starts the next operation is not one of them.
    pub(super) fn operands(&mut self) -> Parsed<Vec<ValueId>> {
        if self.token.kind != Kind::Value || self.starts_line() && self.operation_follows() {
            return Ok(Vec::new());
        }
        self.separated(Self::operand)
    }

    /// `: types`, unless there are no values.
    pub(super) fn types_of(&mut self, values: &[ValueId]) -> Parsed {
        if values.is_empty() {
            return Ok(());
        }
        self.expect(":")?;
        let start = self.token.start;
        let types = self.types()?;
        self.check_types(values, &types, start)
    }

    pub(super) fn mixed(&mut self, draft: &mut Draft, brackets: &str, name: &str) -> Parsed {
        let mut operands = Vec::new();
        let entries = self.list(brackets, |parser| match parser.token.kind {
            Kind::Value => parser.index_operand().map(|value| operands.push(value)).map(|()| DYNAMIC),
            _ => parser.integer(),
        })?;
        draft.add_segment(&operands);
        self.set_integers(draft, name, entries);
        Ok(())
    }

    fn optional(&mut self, draft: &mut Draft<'a>, pieces: &[Piece]) -> Parsed {
        let is_present = match pieces.first() {
            Some(Piece::Word(word)) => self.at(word),
            Some(Piece::Indices(brackets) | Piece::Bracketed(brackets)) => self.at(&brackets[..1]),
            Some(Piece::Case(_, cases)) => cases.contains(&self.token.text),
            _ => false,
        };
        if is_present {
            return self.pieces(draft, pieces);
        }
        let is_segment = |piece: &&Piece| matches!(piece, Piece::Operand | Piece::Indices(_) | Piece::Bracketed(_));
        draft.segments.extend(pieces.iter().filter(is_segment).map(|_| 0));
        Ok(())
    }

    pub(super) fn typed(&mut self, draft: &mut Draft, of: Of, gives: Gives) -> Parsed {
        let start = self.token.start;
        let ty = self.ty()?;
        let operands = &draft.op.operands;
        let typed = match of {
            Of::None => Some(&[][..]),
            Of::At(position) => operands.get(position..=position),
            Of::From(position) => operands.get(position..),
            Of::Target => operands.get(1..=1),
        };
        for value in typed.ok_or_else(|| Error::new(self.since(start), "no operand has this type"))? {
            self.check_type(*value, &ty, start)?;
        }
        if let Of::Target = of {
            self.check_type(operands[0], ty.element(), start)?;
        }
        draft.result_types.extend(match gives {
            Gives::Nothing => None,
            Gives::Same => Some(ty),
            Gives::Element => Some(ty.element().clone()),
            Gives::Truth => Some(ty.with_element(Type::BOOL)),
        });
        Ok(())
    }
}
