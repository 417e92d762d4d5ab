//! The `scf` dialect.

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::{COLON, Forms, TERMINATOR, func, type_of};
use crate::lexer::Kind;
use crate::{Block, Region, Type};

const IN_PARALLEL: &str = "scf.forall.in_parallel";
const WHILE_BODY: &[Piece] = &[Body(None), Word("do"), Body(None), func::KEYWORD_ATTRIBUTES];

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("scf", "for", &[Flag("unsigned", "unsignedCmp"), With(for_head), Body(Some("scf.yield")), Attributes]),
    ("scf", "if", &[With(condition), Arrow, With(|p, d| branches(p, d, "scf.yield"))]),
    ("scf", "parallel", &[
        With(induction_variables), Word("="), Indices("()"), Word("to"), Indices("()"), Word("step"), Indices("()"),
        Optional(&[Word("init"), Bracketed("()")]), Arrow, With(parallel_body), Attributes, Segments,
    ]),
    ("scf", "reduce", &[With(reductions), Attributes]),
    ("scf", "reduce.return", &[Operand, Attributes, COLON, type_of(0)]),
    ("scf", "forall", &[With(forall_head), With(forall_body), Attributes, Segments]),
    ("scf", "forall.in_parallel", &[Body(None), With(fill_region), Attributes]),
    ("scf", "while", &[With(while_head), With(|p, d| p.pieces(d, WHILE_BODY))]),
    ("scf", "condition", &[Bracketed("()"), Attributes, With(forwarded_values)]),
    ("scf", "execute_region", &[Arrow, Flag("no_inline", "no_inline"), Body(None), Attributes]),
    ("scf", "yield", TERMINATOR),
];

pub(super) fn induction_variables<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let names = parser.list("()", |parser| parser.take(Kind::Value, "a loop variable"))?;
    draft.arguments.extend(names.into_iter().map(|name| (name, Type::Index)));
    Ok(())
}

/// `(%argument = %initial, …)`. Each argument has the type of its initial value.
pub(super) fn assignments<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let initial = parser.list("()", |parser| {
        let name = parser.take(Kind::Value, "the name of an argument")?;
        parser.expect("=")?;
        let value = parser.operand()?;
        draft.arguments.push((name, parser.tree.type_of(value).clone()));
        Ok(value)
    })?;
    draft.add_segment(&initial);
    Ok(())
}

/// `keyword(%argument = %initial, …) -> types`, if the keyword is there.
pub(super) fn carried_values<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>, keyword: &str) -> Parsed {
    if !parser.eat(keyword) {
        draft.add_segment(&[]);
        return Ok(());
    }
    let (first_operand, first_argument) = (draft.op.operands.len(), draft.arguments.len());
    assignments(parser, draft)?;
    parser.expect("->")?;
    let start = parser.token.start;
    draft.result_types = parser.result_types()?;
    for ((_, ty), written) in draft.arguments[first_argument..].iter_mut().zip(&draft.result_types) {
        *ty = written.clone();
    }
    parser.check_types(&draft.op.operands[first_operand..], &draft.result_types, start)
}

/// `{…} else {…}`
pub(super) fn branches<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>, terminator: &str) -> Parsed {
    parser.region_ending_in(draft, terminator)?;
    if parser.eat("else") {
        parser.region_ending_in(draft, terminator)?;
    } else {
        draft.op.regions.push(Region::default());
    }
    parser.attributes(draft)
}

fn condition(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let start = parser.token.start;
    let truth = parser.operand()?;
    draft.add_segment(&[truth]);
    parser.check_type(truth, &Type::BOOL, start)
}

fn for_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let variable = parser.take(Kind::Value, "the loop's variable")?;
    draft.arguments.push((variable, Type::Index));
    parser.pieces(draft, &[Word("="), Operand, Word("to"), Operand, Word("step"), Operand])?;
    carried_values(parser, draft, "iter_args")?;
    if parser.eat(":") {
        draft.arguments[0].1 = parser.ty()?;
    }
    draft.op.operands[..3].iter().try_for_each(|bound| parser.check_type(*bound, &draft.arguments[0].1, variable.start))
}

fn parallel_body<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.region(draft)?;
    match parser.last_inside(draft) {
        Some(last) if &*last.name == "scf.reduce" => {}
        // The loop once ended in a `yield`.
        Some(last) if &*last.name == "scf.yield" => {
            let (id, extent) = (last.id(), last.extent);
            parser.update(extent, "");
            parser.tree.operations[id.0 as usize].name = parser.name("scf.reduce");
            // A reduction stood just before it, and is today the terminator.
            if let Some(block) = draft.op.regions.last_mut().and_then(|region| region.blocks.last_mut())
                && let [.., before, _] = block.operations[..]
                && &*parser.tree[before].name == "scf.reduce"
            {
                block.operations.pop();
            }
        }
        _ => drop(parser.imply(draft, "scf.reduce", Vec::new())),
    }
    Ok(())
}

/// `(%a, %b : types) {…}, {…}`, which was once `(%a) : type {…}`.
fn reductions<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if parser.at("(") {
        parser.pieces(draft, &[Word("("), Operands])?;
        if parser.at(")") {
            let bracket = parser.advance().span();
            parser.update(bracket, "");
            parser.pieces(draft, &[OperandTypes])?;
            parser.update(parser.here(), ")");
        } else {
            parser.pieces(draft, &[OperandTypes, Word(")")])?;
        }
        parser.separated(|parser| parser.region(draft))?;
    }
    Ok(())
}

#[rustfmt::skip]
fn forall_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    induction_variables(parser, draft)?;
    if parser.eat("in") {
        draft.add_segment(&[]);
        parser.mixed(draft, "()", "staticUpperBound")?;
        draft.add_segment(&[]);
        parser.set_integers(draft, "staticLowerBound", vec![0; draft.arguments.len()]);
        parser.set_integers(draft, "staticStep", vec![1; draft.arguments.len()]);
    } else {
        parser.pieces(draft, &[
            Word("="), Mixed("()", "staticLowerBound"), Word("to"), Mixed("()", "staticUpperBound"),
            Word("step"), Mixed("()", "staticStep"),
        ])?;
    }
    carried_values(parser, draft, "shared_outs")
}

fn forall_body<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    parser.region(draft)?;
    if parser.last_inside(draft).is_none_or(|last| *last.name != *IN_PARALLEL) {
        let terminator = parser.imply(draft, IN_PARALLEL, Vec::new());
        parser.tree.operations[terminator.0 as usize].regions.push(Region { blocks: vec![Block::default()] });
    }
    Ok(())
}

fn fill_region(_: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.op.regions.iter_mut().for_each(|region| region.blocks.resize(region.blocks.len().max(1), Block::default()));
    Ok(())
}

fn while_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if parser.at("(") {
        assignments(parser, draft)?;
    }
    parser.pieces(draft, &[COLON, Signature])
}

fn forwarded_values(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let values = parser.operands()?;
    draft.add_segment(&values);
    parser.types_of(&values)
}
