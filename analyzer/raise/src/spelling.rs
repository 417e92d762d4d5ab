//! Where LLVM 22 and LLVM 24 spell one operation in ways that the other refuses.

use std::ops::Range;

use fusescope_mlir::lexer::{Kind, Token, tokens};

/// A version of LLVM, for the way in which it spells operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Llvm {
    /// As in `memref.alloc() {alignment = 64 : i64}` and `linalg.exp`.
    V22,
    /// As in `memref.alloc() alignment = 64` and `linalg.elementwise <exp>`.
    V24,
}

impl std::str::FromStr for Llvm {
    type Err = &'static str;

    fn from_str(version: &str) -> Result<Self, Self::Err> {
        match version {
            "22" => Ok(Self::V22),
            "24" => Ok(Self::V24),
            _ => Err("the versions whose spelling is known are 22 and 24"),
        }
    }
}

/// The named operations that LLVM 24 has only as kinds of `linalg.elementwise`.
const ELEMENTWISE: &str = "abs add ceil div div_unsigned erf exp floor log max min mul negf powf reciprocal round rsqrt \
    select sqrt square sub tanh";

/// The properties that have left the dictionary, in the order in which they are written.
const PROPERTIES: [&str; 2] = ["alignment", "nontemporal"];

/// A piece of text that only one version reads, and what the other has in its place.
struct Difference {
    version: Llvm,
    bytes: Range<usize>,
    otherwise: String,
}

/// The version that a text is written for, if anything in it tells.
pub fn version_of(text: &str) -> Option<Llvm> {
    differences(text).next().map(|difference| difference.version)
}

pub fn respelled(text: &str, version: Llvm) -> Vec<(Range<usize>, String)> {
    differences(text).filter(|it| it.version != version).map(|it| (it.bytes, it.otherwise)).collect()
}

fn differences(text: &str) -> impl Iterator<Item = Difference> {
    tokens(text).filter(|token| token.kind == Kind::Word).filter_map(|name| match name.text.split_once('.')? {
        ("linalg", "elementwise") => kind(text, name),
        ("linalg", named) if ELEMENTWISE.split_whitespace().any(|it| it == named) => {
            let sign = if matches!(named, "max" | "min") { "_signed" } else { "" };
            let otherwise = format!("linalg.elementwise <{named}{sign}>");
            Some(Difference { version: Llvm::V22, bytes: name.start..name.end(), otherwise })
        }
        ("memref", "alloc" | "alloca" | "realloc" | "global" | "load" | "store")
        | ("vector", "load" | "store" | "maskedload" | "maskedstore" | "gather" | "scatter")
        | ("vector", "expandload" | "compressstore") => properties(text, name),
        _ => None,
    })
}

fn following<'a>(text: &'a str, token: Token<'a>) -> impl Iterator<Item = Token<'a>> {
    std::iter::successors(Some(token.next(text)), |token| Some(token.next(text))).take_while(|it| it.kind != Kind::End)
}

fn kind(text: &str, name: Token) -> Option<Difference> {
    let next: Vec<Token> = following(text, name).take(6).collect();
    let (version, last, otherwise) = match next.iter().map(|token| token.text).collect::<Vec<_>>()[..] {
        ["kind", "=", _, "<", kind, ">"] => (Llvm::V22, next[5], format!(" <{kind}>")),
        ["<", kind, ">", ..] => (Llvm::V24, next[2], format!(" kind=#linalg.elementwise_kind<{kind}>")),
        _ => return None,
    };
    Some(Difference { version, bytes: name.end()..last.end(), otherwise })
}

/// An operation's tokens outside all brackets, up to its type; for a global, to its end. A bracket stands for its
/// group, with the commas directly inside and the closing bracket.
fn header<'a>(text: &'a str, name: Token<'a>) -> Vec<(Token<'a>, Vec<Token<'a>>)> {
    let (mut header, mut depth, mut end) = (Vec::<(Token, Vec<Token>)>::new(), 0, name.end());
    for token in following(text, name) {
        let is_end = match name.text {
            "memref.global" => {
                let starts_operation =
                    token.kind == Kind::Value || token.kind == Kind::Word && token.text.contains('.');
                starts_operation || token.text == "loc" || text[end..token.start].contains(['\n', '\r'])
            }
            _ => token.text == ":",
        };
        let closes = matches!(token.text, ")" | "]" | "}" | ">");
        match header.last_mut() {
            _ if depth == 0 && (is_end || closes) => break,
            _ if depth == 0 => header.push((token, Vec::new())),
            Some((_, marks)) if depth == 1 && (closes || token.text == ",") => marks.push(token),
            _ => {}
        }
        depth += i32::from(matches!(token.text, "(" | "[" | "{" | "<")) - i32::from(closes);
        end = token.end();
    }
    header
}

fn properties(text: &str, name: Token) -> Option<Difference> {
    let header = header(text, name);
    let is_property = |word: &str| PROPERTIES.contains(&word);
    let first = header.iter().position(|(token, _)| token.text == "{" || is_property(token.text))?;
    let (mut found, mut others, mut version) = (Vec::new(), Vec::new(), Llvm::V22);
    let mut rest = &header[first..];
    loop {
        rest = match rest {
            [(key, _), (sign, _), (value, _), rest @ ..] if sign.text == "=" && is_property(key.text) => {
                version = Llvm::V24;
                found.push((key.text, value.text));
                rest
            }
            [(key, _), (open, _), rest @ ..] if open.text == "(" && is_property(key.text) => {
                version = Llvm::V24;
                found.push((key.text, open.next(text).text));
                rest
            }
            [(open, marks)] if open.text == "{" => {
                for (before, after) in [open].into_iter().chain(marks).zip(marks) {
                    let key = before.next(text);
                    match is_property(key.text) {
                        true => found.push((key.text, key.next(text).next(text).text)),
                        false => others.extend(
                            Some(text[before.end()..after.start].trim().to_owned()).filter(|it| !it.is_empty()),
                        ),
                    }
                }
                break;
            }
            [] => break,
            _ => return None,
        };
    }
    found.sort_unstable();
    let mut words = Vec::new();
    for (key, value) in &found {
        match (version, name.text) {
            (Llvm::V24, _) => {
                others.push(format!("{key} = {value}{}", if *key == "alignment" { " : i64" } else { "" }))
            }
            (_, "memref.load" | "memref.store") => words.push(format!("{key}({value})")),
            _ => words.push(format!("{key} = {value}")),
        }
    }
    others.sort_unstable();
    words.extend((!others.is_empty()).then(|| format!("{{{}}}", others.join(", "))));
    let (last, marks) = header.last()?;
    let bytes = header[first].0.start..marks.last().unwrap_or(last).end();
    (!found.is_empty()).then(|| Difference { version, bytes, otherwise: words.join(" ") })
}
