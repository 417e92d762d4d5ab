//! Every scalar operation, in every type, on ordinary and on special values.

use std::fmt::Write;

use fusescope_codegen::Backend;
use fusescope_interp::Array;
use fusescope_ir::ScalarType;
use half::{bf16, f16};

use crate::support::{Case, setups};

/// Applies each recipe, which computes `%r` from `%a` and `%b`, to every pair of the values.
fn table(ty: ScalarType, values: &[u64], recipes: &[String]) -> Case {
    let count = values.len() * values.len();
    let (row, all) = (format!("memref<{count}x{ty}>"), format!("memref<{}x{count}x{ty}>", recipes.len()));
    let mut text =
        format!("func.func @table_{ty}(%x: {row}, %y: {row}, %out: {all}) {{\naffine.for %i = 0 to {count} {{\n");
    writeln!(text, "%a = affine.load %x[%i] : {row}\n%b = affine.load %y[%i] : {row}").unwrap();
    for (number, recipe) in recipes.iter().enumerate() {
        let recipe = recipe.replace("%r", &format!("%r{number}")).replace("%t", &format!("%t{number}_"));
        writeln!(text, "{}\naffine.store %r{number}, %out[{number}, %i] : {all}", recipe.replace('T', &ty.to_string()))
            .unwrap();
    }
    let array = |pick: fn(usize, usize) -> usize| {
        Some(Array::from_bits(ty, vec![count], (0..count).map(|at| values[pick(at, values.len())])))
    };
    Case {
        arrays: vec![array(|at, length| at / length), array(|at, length| at % length)],
        ..Case::new(&(text + "}\nreturn\n}"))
    }
}

fn recipes(template: &str, names: &str) -> Vec<String> {
    names.split_whitespace().map(|name| template.replace("OP", name)).collect()
}

fn floats(ty: ScalarType, values: &[f64]) -> Vec<u64> {
    let bits = |value: &f64| match ty {
        ScalarType::F16 => f16::from_f64(*value).to_bits().into(),
        ScalarType::BF16 => bf16::from_f64(*value).to_bits().into(),
        ScalarType::F32 => (*value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    values.iter().map(bits).collect()
}

pub fn special_floats(ty: ScalarType) -> Case {
    let values = [0.0, -0.0, 1.5, -2.5, 0.5, 3.0, 1e-5, 300.0, -0.333, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    let recipes = [
        recipes("%r = arith.OP %a, %b : T", "addf subf mulf maximumf minimumf maxnumf minnumf"),
        recipes("%r = OP %a : T", "arith.negf math.absf math.ceil math.floor math.trunc"),
        recipes("%t = arith.constant 0.0 : T\n%r = arith.OP %a, %t : T", "maximumf minimumf"),
        recipes(
            "%t = arith.cmpf OP, %a, %b : T\n%r = arith.uitofp %t : i1 to T",
            "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno",
        ),
    ];
    table(ty, &floats(ty, &values), &recipes.concat())
}

pub fn functions(ty: ScalarType) -> Case {
    let values = [0.01, -0.03, 0.2, -0.5, 0.75, 0.9, -0.97, 0.5];
    let any = "exp exp2 expm1 log1p erf erfc sin cos tan asin acos atan sinh cosh tanh asinh atanh cbrt round";
    let recipes = [
        recipes("%r = math.OP %a : T", any),
        recipes("%t = math.absf %a : T\n%r = math.OP %t : T", "sqrt rsqrt log log2 log10"),
        recipes(
            "%t0 = arith.constant 2.5 : T\n%t1 = arith.addf %a, %t0 : T\n%r = math.OP %t1 : T",
            "acosh erf round roundeven",
        ),
        recipes("%r = OP %a, %b : T", "arith.divf math.atan2 math.copysign"),
        recipes("%t = arith.constant 0.375 : T\n%r = arith.OP %a, %t : T", "remf"),
        recipes("%t = math.absf %a : T\n%r = math.OP %t, %b : T", "powf"),
        recipes("%t = arith.constant OP : T\n%r = math.powf %a, %t : T", "2.0 3.0 0.0"),
        recipes("%t = arith.constant OP : i32\n%r = math.fpowi %a, %t : T, i32", "2 -3"),
        recipes("%r = math.OP %a, %b, %a : T", "fma"),
    ];
    table(ty, &floats(ty, &values), &recipes.concat())
}

pub fn integers(bits: u8) -> Case {
    let values = [1i64, 2, 3, 7, -2, -3, -7, 100, -100, i64::MAX >> (64 - bits), i64::MIN >> (64 - bits), 5];
    let predicates = "eq ne slt sle sgt sge ult ule ugt uge";
    let recipes = [
        recipes(
            "%r = arith.OP %a, %b : T",
            "addi subi muli divsi divui ceildivsi ceildivui floordivsi remsi remui maxsi maxui minsi minui andi ori xori",
        ),
        recipes(
            "%t0 = arith.constant 7 : T\n%t1 = arith.andi %b, %t0 : T\n%r = arith.OP %a, %t1 : T",
            "shli shrsi shrui",
        ),
        recipes("%r = math.OP %a : T", if bits > 32 { "absi" } else { "absi ctlz cttz ctpop" }),
        recipes("%t = arith.cmpi OP, %a, %b : T\n%r = arith.extsi %t : i1 to T", predicates),
        recipes(
            "%t0 = arith.trunci %a : T to i1\n%t1 = arith.trunci %b : T to i1\n%t2 = arith.OP %t0, %t1 : i1\n%r = arith.select %t2, %a, %b : T",
            "andi ori xori addi",
        ),
        recipes("%t = arith.trunci %a : T to i5\n%r = arith.OP %t : i5 to T", "extsi extui"),
        recipes(
            "%t0 = arith.trunci %a : T to i7\n%t1 = arith.OP %t0 : i7 to f32\n%r = arith.fptosi %t1 : f32 to T",
            "sitofp uitofp",
        ),
        recipes("%t = arith.OP %i : index to T\n%r = arith.subi %a, %t : T", "index_cast"),
    ];
    let values = values.map(|value| value as u64 & (u64::MAX >> (64 - bits)));
    table(ScalarType::Int(bits), &values, &recipes.concat())
}

/// There and back, with ties, overflows and subnormal numbers.
pub fn through_8_bits(ty: ScalarType) -> Case {
    let values = [
        0.0,
        -0.0,
        1.0625,
        1.0625000001,
        -1.1875,
        -1.1874999999,
        0.003,
        -2e-5,
        448.0,
        465.0,
        -6e4,
        62e3,
        f64::INFINITY,
        f64::NAN,
    ];
    let recipe = "%t0 = arith.truncf %a : T to OP\n%r = arith.extf %t0 : OP to T";
    table(ty, &floats(ty, &values), &recipes(recipe, "f8E4M3FN f8E5M2"))
}

#[test]
fn floats_keep_their_special_values() {
    for ty in [ScalarType::F32, ScalarType::F16, ScalarType::BF16, ScalarType::F64] {
        special_floats(ty).passes_on_each_backend();
    }
}

#[test]
fn functions_are_accurate() {
    functions(ScalarType::F32).passes_on_each_backend();
    let doubles = functions(ScalarType::F64);
    setups()
        .filter(|(backend, _)| *backend != Backend::Wgsl)
        .take(1)
        .for_each(|(backend, shape)| doubles.passes_on(backend, shape));
}

#[test]
fn the_exponential_is_right_over_its_whole_range() {
    let ends = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 88.72, 88.73, -87.4, -103.0, -110.0, 1e30];
    let values: Vec<_> = (0..55).map(|step| f64::from(step) * 3.17 - 86.0).chain(ends).collect();
    let case = table(ScalarType::F32, &floats(ScalarType::F32, &values), &recipes("%r = math.OP %b : T", "exp"));
    for (backend, shape) in setups().take(1) {
        let verdict = fusescope_run::verify(&case.program, &case.emit(backend, shape), &case.inputs()).unwrap();
        assert!(verdict.max_error < 3e-7, "{verdict:?}");
    }
}

#[test]
fn integers_wrap_in_their_own_width() {
    [8, 64].into_iter().for_each(|bits| integers(bits).passes_on_each_backend());
}

#[test]
fn integer_powers() {
    let values = [0, 1, 2, 3, 9, u32::MAX.into(), (-2i32 as u32).into()];
    table(ScalarType::Int(32), &values, &recipes("%r = math.OP %a, %b : T", "ipowi")).passes_on_each_backend();
}

/// Each of the 256 values is widened, and narrowed again at 16 steps towards its double, which include the ties.
#[test]
fn eight_bit_floats_convert_as_in_the_interpreter() {
    let text = "func.func @f() -> (tensor<256x16xf32>, tensor<256x16xT>) {
      %wide = tensor.empty() : tensor<256x16xf32>
      %narrow = tensor.empty() : tensor<256x16xT>
      %sixteenth = arith.constant 0.0625 : f32
      %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
                             iterator_types = [\"parallel\", \"parallel\"]}
          outs(%wide, %narrow : tensor<256x16xf32>, tensor<256x16xT>) {
      ^bb0(%a: f32, %b: T):
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %bits = arith.index_cast %i : index to i8
        %byte = arith.bitcast %bits : i8 to T
        %value = arith.extf %byte : T to f32
        %count = arith.index_cast %j : index to i32
        %steps = arith.sitofp %count : i32 to f32
        %share = arith.mulf %steps, %sixteenth : f32
        %more = math.fma %value, %share, %value : f32
        %rounded = arith.truncf %more : f32 to T
        linalg.yield %value, %rounded : f32, T
      } -> (tensor<256x16xf32>, tensor<256x16xT>)
      return %r#0, %r#1 : tensor<256x16xf32>, tensor<256x16xT>
    }";
    for format in ["f8E4M3FN", "f8E5M2"] {
        Case::new(&text.replace('T', format)).passes_on_each_backend();
    }
}
