//! What is known of one function, as plain data. Serialised, a [`Verdict`] is one line of `verify --format json`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use fusescope_interp::{Array, signed};
use fusescope_ir::ScalarType;
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub function: String,
    /// `None` for two files, and for passes that a dump leaves out.
    pub pass: Option<String>,
    pub result: Outcome,
    pub scope: Option<Scope>,
    pub witness: Option<Box<Witness>>,
    /// Why the result is unknown, or how the programs differ where no two values can show it.
    pub reason: Option<String>,
    /// The chunk of the second file, or of the dump.
    pub chunk: usize,
    /// With [`Scope::TheseSizes`], each choice of sizes, under the names that `--param` takes.
    pub sizes: Vec<BTreeMap<String, i64>>,
    /// What a proof assumes, and why it does not reach further.
    pub notes: Vec<String>,
    /// The two differ at most in layout, locations and the names of values.
    #[serde(skip)]
    pub is_unchanged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// The same bits for all data. NaN matches NaN.
    Proved,
    /// The interpreter has seen a difference.
    Differs,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Scope {
    #[serde(rename = "all sizes")]
    AllSizes,
    #[serde(rename = "these sizes")]
    TheseSizes,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Witness {
    /// An argument, a global, or `result0`, `result1`, ….
    pub buffer: String,
    pub element: Vec<i64>,
    /// `None` where the second program fails to run, or gives a result of another shape.
    pub expected: Option<Number>,
    pub got: Option<Number>,
    /// Where the computations part, in the second program and in the first.
    pub line: u32,
    pub expected_line: u32,
    /// The inputs of the run, in words.
    pub data: String,
    /// The same two places, the first program's first.
    #[serde(skip)]
    pub marks: [Mark; 2],
}

/// A piece of one of the sources, and what is said of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    /// The position among the sources.
    pub file: usize,
    pub line: u32,
    pub span: Range<usize>,
    pub label: String,
}

/// One element's value. JSON has no NaN or infinity, so those are strings there.
#[derive(Clone, Debug, PartialEq)]
pub struct Number(Array);

impl Number {
    pub(crate) fn new(ty: ScalarType, bits: u64) -> Self {
        Self(Array::from_bits(ty, Vec::new(), std::iter::once(bits)))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.text(0))
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (array, value) = (&self.0, self.0.value(0));
        match array.element {
            ScalarType::BOOL => serializer.serialize_u64(array.bits(0)),
            ty if !ty.is_float() => serializer.serialize_i64(signed(array.bits(0), ty.bits())),
            _ if !value.is_finite() => serializer.collect_str(self),
            ScalarType::F64 => serializer.serialize_f64(value),
            _ => serializer.serialize_f32(value as f32),
        }
    }
}

impl Verdict {
    /// Its function, pass and chunk are left for the caller to fill in.
    pub(crate) fn new(result: Outcome, scope: Option<Scope>) -> Self {
        let (function, sizes, notes, is_unchanged) = Default::default();
        Self { function, pass: None, result, scope, witness: None, reason: None, chunk: 0, sizes, notes, is_unchanged }
    }

    pub(crate) fn unknown(reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::new(Outcome::Unknown, None) }
    }

    pub(crate) fn for_all_sizes(notes: Vec<String>) -> Self {
        Self { notes, ..Self::new(Outcome::Proved, Some(Scope::AllSizes)) }
    }
}
