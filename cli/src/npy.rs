//! NumPy's array files.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::path::Path;

use fusescope_interp::Array;
use fusescope_ir::ScalarType;
use npyz::half::f16;
use npyz::{DType, FixedSizeBytes, NpyFile, NpyHeader, Order, TypeChar, TypeStr, WriteOptions, WriterBuilder};

/// NumPy's own reader stops at the same length.
const LONGEST_HEADER: usize = 10_000;

/// Reads an array of `element`, in either byte order and either layout.
pub fn read(path: &Path, element: ScalarType) -> io::Result<Array> {
    // A pipe or a device might never end.
    if !path.metadata()?.is_file() {
        return Err(invalid("it is not a regular file".to_owned()));
    }
    let mut reader = BufReader::new(File::open(path)?);
    screen_header(&mut reader)?;
    reader.rewind()?;
    let header = NpyHeader::from_reader(&mut reader)?;
    let stored = match header.dtype() {
        DType::Plain(stored) if holds(&stored, element) => stored,
        other => {
            let (other, wanted) = (other.descr(), descr(element));
            return Err(invalid(format!(
                "it holds {other}, but the function has {element} there: save it with .astype('{wanted}')"
            )));
        }
    };
    let shape: Vec<_> = header.shape().iter().map(|&extent| extent as usize).collect();
    let size = reader.get_ref().metadata()?.len().saturating_sub(reader.stream_position()?) as usize;
    if shape.iter().try_fold(element.bytes(), |size, &extent| size.checked_mul(extent)) != Some(size) {
        return Err(invalid(format!("it has {size} bytes of data, which does not fit its shape {shape:?}")));
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size)?;
    decode(NpyFile::with_header(header.clone(), reader), &stored, &mut bytes)?;
    let array = narrowed(Array { element, shape, bytes })?;
    Ok(if header.order() == Order::Fortran { row_major(&array, header.strides()) } else { array })
}

/// Refuses what `npyz` does not: it allocates whatever length a header claims, takes exponential time over nested
/// brackets, and multiplies extents unchecked.
fn screen_header(reader: &mut impl Read) -> io::Result<()> {
    let mut start = Vec::new();
    reader.take(12 + LONGEST_HEADER as u64).read_to_end(&mut start)?;
    let (length, rest) = match start.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([_, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return Err(invalid("it is not a NumPy array file".to_owned())),
    };
    let cut = || invalid(format!("its header of {length} bytes is cut short, or longer than {LONGEST_HEADER}"));
    let text = String::from_utf8_lossy(rest.get(..length as usize).ok_or_else(cut)?);
    if text.matches(['{', '(', '[']).count() > 2 {
        return Err(invalid("it is not a plain array of numbers".to_owned()));
    }
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let mut extents = words.filter(|word| word.starts_with(|it: char| it.is_ascii_digit()));
    let count = extents.try_fold(1i64, |count, extent| count.checked_mul(extent.parse::<i64>().ok()?.max(1)));
    count.map(drop).ok_or_else(|| invalid("its shape is too large".to_owned()))
}

/// Appends each element, little-endian.
fn decode(file: NpyFile<impl Read>, stored: &TypeStr, bytes: &mut Vec<u8>) -> io::Result<()> {
    fn each<T: npyz::Deserialize, const N: usize>(
        file: NpyFile<impl Read>,
        bytes: &mut Vec<u8>,
        encode: impl Fn(T) -> [u8; N],
    ) -> io::Result<()> {
        file.data().map_err(io::Error::other)?.try_for_each(|value| value.map(|value| bytes.extend(encode(value))))
    }
    match (stored.type_char(), stored.size_field()) {
        (TypeChar::Float, 2) => each(file, bytes, f16::to_le_bytes),
        (TypeChar::Float, 4) => each(file, bytes, f32::to_le_bytes),
        (TypeChar::Float, _) => each(file, bytes, f64::to_le_bytes),
        (TypeChar::Int, 1) => each(file, bytes, i8::to_le_bytes),
        (TypeChar::Int, 2) => each(file, bytes, i16::to_le_bytes),
        (TypeChar::Int, 4) => each(file, bytes, i32::to_le_bytes),
        (TypeChar::Int, _) => each(file, bytes, i64::to_le_bytes),
        (TypeChar::Uint, 1) => each(file, bytes, u8::to_le_bytes),
        (TypeChar::Uint, 2) => each(file, bytes, u16::to_le_bytes),
        (TypeChar::Uint, 4) => each(file, bytes, u32::to_le_bytes),
        (TypeChar::Uint, _) => each(file, bytes, u64::to_le_bytes),
        (TypeChar::Bool, _) => each(file, bytes, |value: bool| [value.into()]),
        _ => each(file, bytes, |value: FixedSizeBytes<2>| value.0),
    }
}

/// NumPy extends the sign of an integer that does not fill its bytes, and kernels expect zeros there.
fn narrowed(stored: Array) -> io::Result<Array> {
    let (element, width) = (stored.element, 8 * stored.element.bytes() as u32);
    if element.bits() == width {
        return Ok(stored);
    }
    let whole = Array { element: ScalarType::Int(width as u8), ..stored };
    let values = (0..whole.len()).map(|at| signed(&whole, at));
    let range = -1 << (element.bits() - 1)..=i64::MAX >> (63 - element.bits());
    if let Some(value) = values.clone().find(|value| !range.contains(value)) {
        return Err(invalid(format!("it holds {value}, which does not fit the argument's {element}")));
    }
    Ok(Array::from_bits(element, whole.shape.clone(), values.map(|value| (value & range.end()) as u64)))
}

fn signed(array: &Array, position: usize) -> i64 {
    let unused = 64 - array.element.bits();
    (array.bits(position) << unused) as i64 >> unused
}

pub fn encode(array: &Array) -> io::Result<Vec<u8>> {
    let (positions, bits) = (0..array.len(), |position| array.bits(position));
    match array.element {
        ScalarType::F8(_) => encode_as(array, positions.map(|at| bits(at) as u8)),
        ScalarType::F16 => encode_as(array, positions.map(|at| f16::from_bits(bits(at) as u16))),
        ScalarType::BF16 => encode_as(array, positions.map(|at| bits(at) as u16)),
        ScalarType::F32 => encode_as(array, positions.map(|at| f32::from_bits(bits(at) as u32))),
        ScalarType::F64 => encode_as(array, positions.map(|at| f64::from_bits(bits(at)))),
        ScalarType::BOOL => encode_as(array, positions.map(|at| bits(at) != 0)),
        integer => {
            let values = positions.map(|at| signed(array, at));
            match integer.bytes() {
                1 => encode_as(array, values.map(|value| value as i8)),
                2 => encode_as(array, values.map(|value| value as i16)),
                4 => encode_as(array, values.map(|value| value as i32)),
                _ => encode_as(array, values),
            }
        }
    }
}

fn encode_as<T: npyz::AutoSerialize>(array: &Array, values: impl Iterator<Item = T>) -> io::Result<Vec<u8>> {
    let shape: Vec<_> = array.shape.iter().map(|&extent| extent as u64).collect();
    let mut file = Vec::new();
    let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(&mut file).begin_nd()?;
    writer.extend(values)?;
    writer.finish()?;
    Ok(file)
}

/// MLIR's integers have no sign, so both kinds will do. NumPy has no bf16 or fp8, so those come as their bits.
fn holds(stored: &TypeStr, element: ScalarType) -> bool {
    let is_foreign = matches!(element, ScalarType::BF16 | ScalarType::F8(_));
    stored.num_bytes() == Some(element.bytes())
        && match stored.type_char() {
            TypeChar::Float => element.is_float() && !is_foreign,
            TypeChar::Int | TypeChar::Uint => !element.is_float() || is_foreign,
            TypeChar::Bool => element == ScalarType::BOOL,
            TypeChar::RawData => is_foreign,
            _ => false,
        }
}

fn descr(element: ScalarType) -> String {
    match element {
        ScalarType::BF16 => "bfloat16".to_owned(),
        ScalarType::F8(format) => format!("{} as uint8", format.name()),
        ScalarType::BOOL => "bool".to_owned(),
        _ => format!("{}{}", if element.is_float() { "float" } else { "int" }, 8 * element.bytes()),
    }
}

fn row_major(array: &Array, strides: &[u64]) -> Array {
    let stored_at = |position| array.subscripts(position).iter().zip(strides).map(|(i, &by)| i * by as usize).sum();
    Array::from_bits(array.element, array.shape.clone(), (0..array.len()).map(|at| array.bits(stored_at(at))))
}

fn invalid(message: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_back(file: &[u8], element: ScalarType) -> io::Result<Array> {
        let saved = tempfile::NamedTempFile::new()?;
        std::fs::write(&saved, file)?;
        read(saved.path(), element)
    }

    fn file_of(header: &str, data: &[u8]) -> Vec<u8> {
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
    }

    #[test]
    fn every_type_and_rank_survives() {
        use ScalarType::{BF16, F16, F32, F64, Index, Int};
        for element in [F16, BF16, F32, F64, Int(1), Int(4), Int(8), Int(16), Int(24), Int(32), Int(63), Int(64), Index]
        {
            for shape in [vec![], vec![0, 2], vec![2, 3]] {
                let values = (0..shape.iter().product::<usize>() as u64).map(|n| (!n) >> (64 - element.bits()));
                let array = Array::from_bits(element, shape, values);
                assert_eq!(read_back(&encode(&array).unwrap(), element).unwrap(), array);
            }
        }
    }

    #[test]
    fn transposed_big_endian_data_reads_as_numpy_shows_it() {
        let header = "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n";
        let array = read_back(&file_of(header, &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]), ScalarType::Int(16)).unwrap();
        assert_eq!(array, Array::from_bits(ScalarType::Int(16), vec![2, 3], 1..=6));
    }

    #[test]
    fn a_wrong_type_or_length_is_named() {
        let header = "{'descr': '<f8', 'fortran_order': False, 'shape': (2,), }\n";
        let fault = |data: &[u8], element| read_back(&file_of(header, data), element).unwrap_err().to_string();
        assert!(
            fault(&[0; 16], ScalarType::F32).ends_with("the function has f32 there: save it with .astype('float32')")
        );
        assert_eq!(fault(&[0; 9], ScalarType::F64), "it has 9 bytes of data, which does not fit its shape [2]");
    }

    #[test]
    fn a_header_that_would_exhaust_time_or_memory_is_refused() {
        let fault = |file: &[u8]| read_back(file, ScalarType::F32).unwrap_err().to_string();
        assert!(fault(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{").contains("longer than 10000"));
        assert!(fault(&file_of(&"(".repeat(5000), &[])).contains("not a plain array"));
        let vast = "{'descr': '<f4', 'fortran_order': False, 'shape': (0, 4294967296, 4294967296, 2), }";
        assert_eq!(fault(&file_of(vast, &[])), "its shape is too large");
        assert_eq!(fault(b""), "it is not a NumPy array file");
    }

    #[test]
    fn a_value_too_large_for_a_narrow_integer_is_named() {
        let file = file_of("{'descr': '|i1', 'fortran_order': False, 'shape': (3,), }\n", &[0xf8, 15, 16]);
        assert_eq!(read_back(&file, ScalarType::Int(5)).unwrap().bytes, [24, 15, 16]);
        let fault = read_back(&file, ScalarType::Int(4)).unwrap_err();
        assert_eq!(fault.to_string(), "it holds 16, which does not fit the argument's i4");
    }
}
