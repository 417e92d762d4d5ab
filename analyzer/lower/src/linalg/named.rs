//! The table of named operations.

use fusescope_ir::UnaryOp;
use fusescope_mlir::{AffineExpr, AffineMap, AffineOp};

/// What a named operation does at one point of its loops.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Payload {
    /// Adds the product of two inputs, each less its zero point if it has one, to the output.
    Contract,
    /// Combines the output with the first input.
    Pool(Arithmetic),
    Copy,
    Unary(UnaryOp),
    Binary(Arithmetic),
    Reciprocal,
    Square,
    Select,
    Random,
}

/// An operation on two numbers of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
    Pow,
}

/// Each row has a name, the loops in order, and the subscripts of each operand. A loop is a letter. `D`, `H` and `W`
/// are windows: `d`, `h` or `w` times a stride, plus `z`, `y` or `x` times a dilation. `.` is a scalar. `_q` and
/// `quantized_` add two zero points to the inputs; a pooling's name ends in the way that it combines.
#[rustfmt::skip]
const LAYOUTS: &[(&str, &str, &str)] = &[
    ("dot",                           "k",         "k k ."),
    ("matvec",                        "mk",        "mk k m"),
    ("vecmat",                        "nk",        "k kn n"),
    ("matmul",                        "mnk",       "mk kn mn"),
    ("mmt4d",                         "mnkijl",    "mkil nkjl mnij"),
    ("batch_matvec",                  "bmk",       "bmk bk bm"),
    ("batch_vecmat",                  "bnk",       "bk bkn bn"),
    ("batch_matmul",                  "bmnk",      "bmk bkn bmn"),
    ("batch_reduce_matmul",           "bmnk",      "bmk bkn mn"),
    ("batch_mmt4d",                   "bmnkijl",   "bmkil bnkjl bmnij"),
    ("conv_1d",                       "wx",        "W x w"),
    ("conv_2d",                       "hwyx",      "HW yx hw"),
    ("conv_3d",                       "dhwzyx",    "DHW zyx dhw"),
    ("conv_1d_nwc_wcf",               "nwfxc",     "nWc xcf nwf"),
    ("conv_1d_ncw_fcw",               "nfwcx",     "ncW fcx nfw"),
    ("conv_2d_nhwc_hwcf",             "nhwfyxc",   "nHWc yxcf nhwf"),
    ("conv_2d_nhwc_fhwc",             "nhwfyxc",   "nHWc fyxc nhwf"),
    ("conv_2d_nchw_fchw",             "nfhwcyx",   "ncHW fcyx nfhw"),
    ("conv_2d_ngchw_fgchw",           "ngfhwcyx",  "ngcHW fgcyx ngfhw"),
    ("conv_2d_ngchw_gfchw",           "ngfhwcyx",  "ngcHW gfcyx ngfhw"),
    ("conv_2d_nhwgc_gfhwc",           "nhwgfyxc",  "nHWgc gfyxc nhwgf"),
    ("conv_3d_ndhwc_dhwcf",           "ndhwfzyxc", "nDHWc zyxcf ndhwf"),
    ("conv_3d_ncdhw_fcdhw",           "nfdhwczyx", "ncDHW fczyx nfdhw"),
    ("depthwise_conv_1d_nwc_wc",      "nwcx",      "nWc xc nwc"),
    ("depthwise_conv_1d_ncw_cw",      "nwcx",      "ncW cx ncw"),
    ("depthwise_conv_1d_nwc_wcm",     "nwcmx",     "nWc xcm nwcm"),
    ("depthwise_conv_2d_nhwc_hwc",    "nhwcyx",    "nHWc yxc nhwc"),
    ("depthwise_conv_2d_nchw_chw",    "nhwcyx",    "ncHW cyx nchw"),
    ("depthwise_conv_2d_nhwc_hwcm",   "nhwcmyx",   "nHWc yxcm nhwcm"),
    ("depthwise_conv_3d_ndhwc_dhwc",  "ndhwzyxc",  "nDHWc zyxc ndhwc"),
    ("depthwise_conv_3d_ncdhw_cdhw",  "ndhwzyxc",  "ncDHW czyx ncdhw"),
    ("depthwise_conv_3d_ndhwc_dhwcm", "ndhwmzyxc", "nDHWc zyxcm ndhwcm"),
    ("pooling_nwc",                   "nwcx",      "nWc x nwc"),
    ("pooling_ncw",                   "ncwx",      "ncW x ncw"),
    ("pooling_nhwc",                  "nhwcyx",    "nHWc yx nhwc"),
    ("pooling_nchw",                  "nchwyx",    "ncHW yx nchw"),
    ("pooling_ndhwc",                 "ndhwczyx",  "nDHWc zyx ndhwc"),
    ("fill_rng_2d",                   "mn",        ". . . mn"),
];

/// The loop over positions and the loop over the filter, for each window.
const WINDOWS: [(char, char, char); 3] = [('D', 'd', 'z'), ('H', 'h', 'y'), ('W', 'w', 'x')];

/// A row of the table.
pub struct Layout {
    loops: &'static str,
    operands: &'static str,
    has_zero_points: bool,
    pub payload: Payload,
}

impl Layout {
    /// `name` has no `_unsigned`.
    pub fn of(name: &str) -> Option<Self> {
        let quantized = name.strip_suffix("_q").or_else(|| name.strip_prefix("quantized_"));
        let (stem, payload) = match name.rsplit_once('_') {
            Some((stem, "sum")) if name.starts_with("pooling") => (stem, Payload::Pool(Arithmetic::Add)),
            Some((stem, "max")) if name.starts_with("pooling") => (stem, Payload::Pool(Arithmetic::Max)),
            Some((stem, "min")) if name.starts_with("pooling") => (stem, Payload::Pool(Arithmetic::Min)),
            _ if name.starts_with("pooling") => return None,
            _ if name == "fill_rng_2d" => (name, Payload::Random),
            _ => (quantized.unwrap_or(name), Payload::Contract),
        };
        let (_, loops, operands) = LAYOUTS.iter().find(|row| row.0 == stem)?;
        Some(Self { loops, operands, has_zero_points: quantized.is_some(), payload })
    }

    fn windows(&self) -> impl Iterator<Item = (char, char, char)> {
        WINDOWS.into_iter().filter(|window| self.operands.contains(window.0))
    }

    pub fn window_count(&self) -> usize {
        self.windows().count()
    }

    /// There must be a stride and a dilation for each window.
    pub fn maps(&self, strides: &[i64], dilations: &[i64]) -> Vec<AffineMap> {
        let scaled = |letter: char, factor: i64| {
            let dimension = AffineExpr::Dim(self.loops.find(letter).unwrap_or_default());
            if factor == 1 {
                dimension
            } else {
                AffineExpr::binary(AffineOp::Mul, dimension, AffineExpr::Constant(factor))
            }
        };
        let subscript = |letter: char| match self.windows().enumerate().find(|(_, window)| window.0 == letter) {
            Some((at, (_, position, tap))) => {
                AffineExpr::binary(AffineOp::Add, scaled(position, strides[at]), scaled(tap, dilations[at]))
            }
            None => scaled(letter, 1),
        };
        let mut operands: Vec<&str> = self.operands.split(' ').collect();
        if self.has_zero_points {
            operands.splice(2..2, ["."; 2]);
        }
        let results = |letters: &str| letters.trim_matches('.').chars().map(subscript).collect();
        operands
            .into_iter()
            .map(|letters| AffineMap { dims: self.loops.len(), symbols: 0, results: results(letters) })
            .collect()
    }
}

/// An operation on one element of each operand, by its name or by its `kind`, without `_signed` or `_unsigned`.
#[rustfmt::skip]
pub fn elementwise(name: &str) -> Option<Payload> {
    use {Arithmetic::*, Payload::{Binary, Unary}, UnaryOp::*};
    Some(match name {
        "copy" | "fill" => Payload::Copy,
        "abs" => Unary(AbsF), "ceil" => Unary(Ceil), "floor" => Unary(Floor), "round" => Unary(Round),
        "negf" => Unary(NegF), "exp" => Unary(Exp), "log" => Unary(Log), "sqrt" => Unary(Sqrt), "rsqrt" => Unary(Rsqrt),
        "tanh" => Unary(Tanh), "erf" => Unary(Erf), "reciprocal" => Payload::Reciprocal, "square" => Payload::Square,
        "add" => Binary(Add), "sub" => Binary(Sub), "mul" => Binary(Mul), "div" => Binary(Div), "max" => Binary(Max),
        "min" => Binary(Min), "powf" => Binary(Pow), "select" => Payload::Select,
        _ => return None,
    })
}
