//! The `gpu` dialect. Its functions are read with those of `func`.

use super::super::format::Piece::{self, *};
use super::super::operations::Draft;
use super::super::{Parsed, Parser};
use super::{COLON, Forms, INDEX_RESULT, RESULT, TERMINATOR, func, type_of};
use crate::lexer::{Kind, Token};
use crate::{Attribute, Type, ValueId};

const UPPER_BOUND: Piece = Optional(&[Word("upper_bound"), Integer("upper_bound", &Type::Index)]);
const DEPENDENCIES: Piece = With(dependencies);

#[rustfmt::skip]
pub(super) const FORMS: Forms = &[
    ("gpu", "thread_id block_id block_dim grid_dim global_id cluster_id cluster_dim cluster_block_id cluster_dim_blocks",
        &[With(dimension), UPPER_BOUND, Attributes, INDEX_RESULT]),
    ("gpu", "lane_id", &[UPPER_BOUND, Attributes, INDEX_RESULT]),
    ("gpu", "subgroup_id num_subgroups subgroup_size", &[UPPER_BOUND, Attributes, COLON, RESULT]),
    ("gpu", "module", &[
        With(func::name), Optional(&[Word("<"), Any("offloadingHandler"), Word(">")]), With(targets),
        func::KEYWORD_ATTRIBUTES, Body(None),
    ]),
    ("gpu", "launch", &[DEPENDENCIES, With(launch_head), Body(None), Attributes, Segments]),
    ("gpu", "alloc", &[
        DEPENDENCIES, Flag("host_shared", "hostShared"), Indices("()"), Optional(&[Indices("[]")]), Attributes, COLON,
        RESULT, With(token_last), Segments,
    ]),
    ("gpu", "dealloc", &[DEPENDENCIES, Operand, Attributes, COLON, With(|parser, _| parser.ty().map(drop))]),
    ("gpu", "host_register", &[Operand, Attributes, COLON, type_of(0)]),
    ("gpu", "terminator yield", TERMINATOR),
];

fn dimension(parser: &mut Parser, draft: &mut Draft) -> Parsed {
    let axes = ["x", "y", "z"];
    let axis = axes[parser.case(&axes)? as usize];
    parser.set(draft, "dimension", Attribute::Other(format!("#gpu<dim {axis}>").into()));
    Ok(())
}

fn targets<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if parser.at("[") { parser.pieces(draft, &[Any("targets")]) } else { Ok(()) }
}

/// `async [%token, …]`
fn dependencies<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    if parser.eat("async") {
        draft.result_types.push(Type::Other("!gpu.async.token".into()));
    }
    parser.pieces(draft, &[Optional(&[Bracketed("[]")])])
}

fn token_last(_: &mut Parser, draft: &mut Draft) -> Parsed {
    draft.result_types.reverse();
    Ok(())
}

#[derive(Default)]
struct Level<'a> {
    ids: Vec<Token<'a>>,
    sizes: Vec<(Token<'a>, ValueId)>,
}

/// `blocks(%x, %y, %z) in (%size_x = %a, %size_y = %b, %size_z = %c)`
fn level<'a>(parser: &mut Parser<'a>, keyword: &str) -> Parsed<Level<'a>> {
    parser.expect(keyword)?;
    let ids = parser.list("()", |parser| parser.take(Kind::Value, "the name of an id"))?;
    parser.expect("in")?;
    let sizes = parser.list("()", |parser| {
        let name = parser.take(Kind::Value, "the name of a size")?;
        parser.expect("=")?;
        Ok((name, parser.index_operand()?))
    })?;
    if (ids.len(), sizes.len()) != (3, 3) {
        return Err(super::Error::new(parser.here(), format!("`{keyword}` needs three ids and three sizes")));
    }
    Ok(Level { ids, sizes })
}

#[rustfmt::skip]
fn launch_head<'a>(parser: &mut Parser<'a>, draft: &mut Draft<'a>) -> Parsed {
    let clusters = if parser.at("clusters") { level(parser, "clusters")? } else { Level::default() };
    let (blocks, threads) = (level(parser, "blocks")?, level(parser, "threads")?);
    for level in [&blocks, &threads, &clusters] {
        (0..3).for_each(|axis| draft.add_segment(level.sizes.get(axis).map(|size| size.1).as_slice()));
    }
    let sizes = |level: &Level<'a>| level.sizes.iter().map(|size| size.0).collect();
    let names = [blocks.ids.clone(), threads.ids.clone(), sizes(&blocks), sizes(&threads), clusters.ids.clone(), sizes(&clusters)];
    draft.arguments = names.into_iter().flatten().map(|name| (name, Type::Index)).collect();
    parser.pieces(draft, &[
        Optional(&[Word("dynamic_shared_memory_size"), Operand]),
        Optional(&[Word("module"), Word("("), Symbol("module"), Word(")")]),
        Optional(&[Word("function"), Word("("), Symbol("function"), Word(")")]),
        With(func::attributions),
    ])
}
