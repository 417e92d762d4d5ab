//! Decodes constants, when a run asks for them.

use fusescope_ir::source::OpId;
use fusescope_ir::{Contents, ScalarType, round_to_odd};

use super::{Elements, ElementsData, Number, Tree, Type};

/// The longest list of integers that is read as soon as it is parsed.
pub(super) const FEW: usize = 64;

const ELIDED: &str = "__elided__";

impl Number {
    /// Its bits as a value of this type, extended with zeros.
    pub fn bits(self, ty: ScalarType) -> u64 {
        match (self, ty) {
            (Self::Integer(value), _) => value as u64 & (u64::MAX >> (64 - ty.bits())),
            (Self::Float(value), ScalarType::F8(format)) => format.encode(value).into(),
            (Self::Float(value), ScalarType::F16) => half::f16::from_f32(round_to_odd(value)).to_bits().into(),
            (Self::Float(value), ScalarType::BF16) => half::bf16::from_f32(round_to_odd(value)).to_bits().into(),
            (Self::Float(value), ScalarType::F32) => (value as f32).to_bits().into(),
            (Self::Float(value), ScalarType::F64) => value.to_bits(),
            (Self::Float(value), _) => Self::Integer(value as i64).bits(ty),
        }
    }
}

impl Elements {
    fn count(&self) -> Option<usize> {
        self.ty.shape()?.iter().try_fold(1usize, |count, extent| count.checked_mul(usize::try_from((*extent)?).ok()?))
    }

    pub(super) fn few_integers(&self) -> Option<Vec<i64>> {
        match &self.data {
            _ if matches!(self.ty.element(), Type::Float(_)) => None,
            ElementsData::Few(values) => Some(values.clone()),
            ElementsData::Splat(Number::Integer(value)) => {
                self.count().filter(|count| *count <= FEW).map(|count| vec![*value; count])
            }
            _ => None,
        }
    }
}

impl Tree {
    /// The data of a constant that is an attribute of `owner`.
    pub fn contents(&self, owner: OpId, elements: &Elements) -> Contents {
        let start = self[owner].extent.start;
        let chunk = &self.chunks[self.chunks.partition_point(|chunk| chunk.span.start <= start) - 1];
        let blob = match &elements.data {
            ElementsData::Resource(name) if chunk.resources.contains_key(name) => chunk.resources.get(name).copied(),
            // MLIR prints this one name for all that it elides, so the position tells them apart.
            ElementsData::Resource(name) if &name[..] == ELIDED => return Contents::Elided(format!("{name}:{start}")),
            ElementsData::Resource(name) => return Contents::Elided(name.to_string()),
            _ => None,
        };
        let (text, elements) = (self.text.clone(), elements.clone());
        Contents::new(move || decode(&text, &elements, blob.map_or("", |span| &text[span.range()])))
    }
}

fn decode(text: &str, elements: &Elements, blob: &str) -> Result<Vec<u8>, String> {
    let ty = elements.ty.element().scalar().ok_or("the constant's element type is not supported")?;
    let count = elements.count().ok_or("the constant has no fixed size")?;
    let size = count.checked_mul(ty.bytes()).ok_or("the constant is too large")?;
    let bytes_of = |number: Number| number.bits(ty).to_le_bytes().into_iter().take(ty.bytes());
    let bytes = match &elements.data {
        ElementsData::Splat(number) => repeated(&bytes_of(*number).collect::<Vec<_>>(), size)?,
        ElementsData::Few(values) => values.iter().flat_map(|value| bytes_of(Number::Integer(*value))).collect(),
        ElementsData::List(span) => {
            let mut bytes = Vec::new();
            for word in literals(&text[span.range()]) {
                bytes.extend(bytes_of(literal(word, elements.ty.element())?));
            }
            bytes
        }
        ElementsData::Hex(span) => match from_hex(&text[span.range()])? {
            packed if ty == ScalarType::BOOL && packed.len() == count.div_ceil(8) => {
                (0..count).map(|position| packed[position / 8] >> (position % 8) & 1).collect()
            }
            one if one.len() == ty.bytes() && ty == ScalarType::BOOL => repeated(&[one[0] & 1], size)?,
            one if one.len() == ty.bytes() => repeated(&one, size)?,
            all => all,
        },
        // A blob starts with four bytes that give its alignment.
        ElementsData::Resource(_) => from_hex(blob.get(8..).unwrap_or_default())?,
        ElementsData::Undecodable => return Err("the file does not hold the constant's elements".to_owned()),
    };
    if bytes.len() != size {
        return Err(format!("the constant holds {} bytes, but its type needs {size}", bytes.len()));
    }
    Ok(bytes)
}

fn repeated(element: &[u8], size: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).map_err(|_| format!("the constant needs {size} bytes of memory"))?;
    bytes.extend(element.iter().cycle().take(size));
    Ok(bytes)
}

fn from_hex(digits: &str) -> Result<Vec<u8>, String> {
    let digit = |byte: u8| char::from(byte).to_digit(16);
    let pairs = digits.as_bytes().chunks(2).map(|pair| Some((digit(pair[0])? << 4 | digit(*pair.get(1)?)?) as u8));
    pairs.collect::<Option<_>>().ok_or_else(|| "the constant is not a whole number of hexadecimal bytes".to_owned())
}

/// The entries of nested lists.
pub(super) fn literals(list: &str) -> impl Iterator<Item = &str> {
    let code = list.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code));
    code.flat_map(|line| line.split(['[', ']', ','])).map(str::trim).filter(|word| !word.is_empty())
}

/// The number that a word spells, if it can have this type.
pub(super) fn literal(word: &str, ty: &Type) -> Result<Number, String> {
    let wrong = |why: &str| format!("`{}` {why}", &word[..word.floor_char_boundary(40)]);
    let (is_negative, digits) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest.trim_start()));
    let is_float = matches!(ty, Type::Float(_));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok(),
        None if is_float != digits.contains('.') => {
            return Err(wrong(&format!("is not a literal of type `{ty}`; a float, and only a float, has a point")));
        }
        None if is_float => {
            let value: f64 = digits.parse().map_err(|_| wrong("is not a number"))?;
            return Ok(Number::Float(if is_negative { -value } else { value }));
        }
        None => digits.parse().or_else(|_| digits.parse::<bool>().map(u64::from)).ok(),
    };
    let bits = ty.scalar().map_or(64, ScalarType::bits);
    let largest = if is_negative { 1 << (bits - 1) } else { u64::MAX >> (64 - bits) };
    let magnitude = magnitude.filter(|magnitude| *magnitude <= largest);
    let value = magnitude.ok_or_else(|| wrong(&format!("is not a value of type `{ty}`")))? as i64;
    Ok(Number::Integer(if is_negative { value.wrapping_neg() } else { value }))
}
