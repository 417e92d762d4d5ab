//! The interpreter against LLVM, and its refusals.

use fusescope_analysis::compare;
use fusescope_generate::{program, tensor_program};
use fusescope_interp::{self as interp, Argument, Array, Inputs, Params, RunError, RunErrorKind};
use fusescope_ir::ScalarType;
use fusescope_lower::document::Document;

use crate::llvm::{self, Call};
use crate::support::{files, params, read, seeds, shared, sizes};

/// How many programs LLVM compiles at once.
const BATCH: usize = 100;

struct Case {
    name: String,
    document: Document,
    inputs: Inputs,
}

impl Case {
    fn new(name: String, text: &str, given: Vec<Option<Array>>) -> Self {
        let document = read(text);
        let program = &document.functions[0].program;
        let inputs = Inputs::choose(program, &sizes(program)[0], given, 0);
        Self { inputs: inputs.unwrap_or_else(|error| panic!("{name}: {error}")), name, document }
    }
}

fn assert_same_as_llvm(cases: impl Iterator<Item = Case>) {
    let (mut cases, mut faults) = (cases.peekable(), Vec::new());
    while cases.peek().is_some() {
        let batch: Vec<Case> = cases.by_ref().take(BATCH).collect();
        let run = |case: &Case| {
            let outputs = interp::run(&case.document.functions[0].program, &case.inputs);
            outputs.unwrap_or_else(|error| panic!("{}: {error}\n{}", case.name, case.document.text()))
        };
        let ours: Vec<_> = batch.iter().map(run).collect();
        let calls = batch.iter().zip(&ours);
        let calls: Vec<_> =
            calls.map(|(case, expected)| Call { document: &case.document, inputs: &case.inputs, expected }).collect();
        for ((case, call), theirs) in batch.iter().zip(&calls).zip(llvm::run(&calls).unwrap_or_default()) {
            let difference = compare::outputs(call.program(), call.expected, &theirs);
            faults.extend(difference.map(|difference| format!("{}: {difference}", case.name)));
        }
    }
    assert!(faults.is_empty(), "the interpreter is first, and LLVM second:\n{}", faults.join("\n"));
}

#[test]
fn generated_loops_give_what_llvm_gives() {
    assert_same_as_llvm(seeds(50).map(|seed| Case::new(format!("seed {seed}"), &program(seed), Vec::new())));
}

#[test]
fn generated_tensor_programs_give_what_llvm_gives() {
    assert_same_as_llvm(seeds(40).map(|seed| Case::new(format!("seed {seed}"), &tensor_program(seed), Vec::new())));
}

#[test]
fn polybench_gives_what_llvm_gives() {
    let Some(folder) = shared("corpus/polybench/symbolic") else { return };
    assert_same_as_llvm(files(&folder).into_iter().map(|(name, text)| Case::new(name, &text, Vec::new())));
}

fn scalar_type(name: &str) -> ScalarType {
    match name {
        "f16" => ScalarType::F16,
        "f32" => ScalarType::F32,
        "f64" => ScalarType::F64,
        _ => ScalarType::Int(name[1..].parse().unwrap()),
    }
}

/// The bits of values at which operations tend to go wrong.
fn awkward(ty: ScalarType) -> Vec<u64> {
    let floats = [0.0, -0.0, 1.0, -1.0, 0.1, 0.5, -2.5, 3.5, 7.0, 100.3, 6e-8, 1e-40, 65504.0, 3e38];
    let floats = floats.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]);
    let top = 1u64 << (ty.bits() - 1);
    match ty {
        ScalarType::F16 => floats.map(|value| half::f16::from_f64(value).to_bits().into()).collect(),
        ScalarType::F32 => floats.map(|value| (value as f32).to_bits().into()).collect(),
        ScalarType::F64 => floats.map(f64::to_bits).collect(),
        _ => [0, 1, 2, 3, 7, 100, -1, -2, -7]
            .map(i64::cast_unsigned)
            .into_iter()
            .chain([top, top + 1, top - 1])
            .collect(),
    }
}

/// Applies `code`, which makes `%r` of `%x` and `%y`, to each pair of awkward values on which it `is_defined`.
fn table(from: &str, to: &str, code: &str, is_defined: impl Fn(f64, f64) -> bool) -> Case {
    let element = scalar_type(from);
    let array = |bits: Vec<u64>| Array::from_bits(element, vec![bits.len()], bits.into_iter());
    let values = array(awkward(element));
    let pairs = (0..values.len()).flat_map(|x| (0..values.len()).map(move |y| (x, y)));
    let pairs = pairs.filter(|(x, y)| is_defined(values.value(*x), values.value(*y)));
    let (xs, ys): (Vec<u64>, Vec<u64>) = pairs.map(|(x, y)| (values.bits(x), values.bits(y))).unzip();
    let (count, input, output) =
        (xs.len(), format!("memref<{}x{from}>", xs.len()), format!("memref<{}x{to}>", xs.len()));
    let text = format!(
        "func.func @f(%xs: {input}, %ys: {input}, %rs: {output}) {{
          affine.for %i = 0 to {count} {{
            %x = affine.load %xs[%i] : {input}
            %y = affine.load %ys[%i] : {input}
            {code}
            affine.store %r, %rs[%i] : {output}
          }}
          return
        }}\n"
    );
    Case::new(code.to_owned(), &text, vec![Some(array(xs)), Some(array(ys))])
}

fn always(_: f64, _: f64) -> bool {
    true
}

fn comparisons<'a>(op: &'a str, predicates: &'a str, ty: &'a str) -> impl Iterator<Item = Case> + 'a {
    let code = move |predicate| format!("%c = {op} {predicate}, %x, %y : {ty}\n%r = arith.extui %c : i1 to i8");
    predicates.split(' ').map(move |predicate| table(ty, "i8", &code(predicate), always))
}

#[test]
fn float_operations_round_as_llvm_does() {
    let mut cases = Vec::new();
    for ty in ["f16", "f32", "f64"] {
        for op in "addf subf mulf divf remf maximumf minimumf".split(' ') {
            cases.push(table(ty, ty, &format!("%r = arith.{op} %x, %y : {ty}"), always));
        }
        // These may give either of two zeros.
        for op in ["maxnumf", "minnumf"] {
            cases.push(table(ty, ty, &format!("%r = arith.{op} %x, %y : {ty}"), |x, y| x != 0.0 || y != 0.0));
        }
        for op in "absf ceil floor round roundeven trunc sqrt rsqrt exp exp2 log log2 log10 sin cos tanh".split(' ') {
            cases.push(table(ty, ty, &format!("%r = math.{op} %x : {ty}"), |_, y| y == 1.0));
        }
        for operation in ["math.powf %x, %y", "math.copysign %x, %y", "math.fma %x, %y, %x", "arith.negf %x"] {
            cases.push(table(ty, ty, &format!("%r = {operation} : {ty}"), always));
        }
    }
    cases.extend(comparisons("arith.cmpf", "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno", "f32"));
    assert_same_as_llvm(cases.into_iter());
}

#[test]
fn integer_operations_wrap_as_llvm_does() {
    let mut cases = Vec::new();
    for (ty, bits) in [("i8", 8), ("i32", 32), ("i64", 64)] {
        let mut add = |ops: &str, is_defined: &dyn Fn(f64, f64) -> bool| {
            cases.extend(ops.split(' ').map(|op| table(ty, ty, &format!("%r = arith.{op} %x, %y : {ty}"), is_defined)));
        };
        add("addi subi muli andi ori xori maxsi maxui minsi minui", &always);
        add("divui remui ceildivui", &|_, y| y != 0.0);
        add("divsi remsi ceildivsi floordivsi", &|x, y| y != 0.0 && (y != -1.0 || x > -100.0));
        add("shli shrsi shrui", &|_, y| (0.0..f64::from(bits)).contains(&y));
        for op in ["absi", "ctlz", "cttz", "ctpop"] {
            cases.push(table(ty, ty, &format!("%r = math.{op} %x : {ty}"), |_, y| y == 1.0));
        }
    }
    cases.extend(comparisons("arith.cmpi", "eq ne slt sle sgt sge ult ule ugt uge", "i8"));
    assert_same_as_llvm(cases.into_iter());
}

#[test]
fn casts_convert_as_llvm_does() {
    let total = "extf f16 f32,extf f32 f64,truncf f64 f32,truncf f32 f16,extsi i8 i32,extui i8 i64,trunci i64 i8,\
        sitofp i64 f32,sitofp i32 f16,sitofp i64 f64,uitofp i8 f32,uitofp i64 f32,uitofp i64 f64,bitcast f32 i32";
    let cast = |row: &str, fitting: Option<std::ops::Range<f64>>| {
        let [op, from, to] = row.split(' ').collect::<Vec<_>>()[..] else { unreachable!() };
        let is_defined = |x, y| y == 1.0 && fitting.as_ref().is_none_or(|fitting| fitting.contains(&x));
        table(from, to, &format!("%r = arith.{op} %x : {from} to {to}"), is_defined)
    };
    let partial = [cast("fptosi f32 i8", Some(-128.0..128.0)), cast("fptoui f64 i32", Some(0.0..4e9))];
    assert_same_as_llvm(total.split(',').map(|row| cast(row, None)).chain(partial));
}

/// Loops long enough to run in several batches of lanes, with what must keep them from it.
#[test]
fn long_loops_keep_the_order_of_their_iterations() {
    let bodies = [
        ("%A[%i + 1]", "%A[%i + 2]"),
        ("%A[%i + 2]", "%A[%i + 1]"),
        ("%A[%i]", "%A[%i]"),
        ("%A[699 - %i]", "%A[%i]"),
        ("%A[%i floordiv 2]", "%A[%i floordiv 2]"),
        ("%A[%i + %j]", "%A[%i + %j]"),
        ("%A[%j]", "%A[%j]"),
        ("%B[%i mod 7]", "%A[%i]"),
        ("%B[699 - %i]", "%A[%i + %j]"),
    ];
    let case = |(from, to)| {
        let text = format!(
            "func.func @f(%A: memref<700xf32>, %B: memref<700xf32>) {{
              affine.for %i = 0 to 690 {{
                %row = memref.alloca() : memref<3xf32>
                affine.for %j = 0 to 3 {{
                  %0 = affine.load %B[%i + %j] : memref<700xf32>
                  affine.store %0, %row[%j] : memref<3xf32>
                }}
                affine.for %j = 0 to 3 {{
                  affine.if affine_set<(d0, d1) : (d0 mod 100 - d1 - 9 >= 0)>(%i, %j) {{
                    %0 = affine.load {from} : memref<700xf32>
                    %1 = affine.load %row[2 - %j] : memref<3xf32>
                    %2 = arith.subf %1, %0 : f32
                    affine.store %2, {to} : memref<700xf32>
                  }}
                }}
              }}
              return
            }}\n"
        );
        Case::new(format!("{from} to {to}"), &text, Vec::new())
    };
    assert_same_as_llvm(bodies.into_iter().map(case));
}

fn refusal(text: &str, params: &Params) -> RunError {
    let program = &read(text).functions[0].program;
    Inputs::choose(program, params, Vec::new(), 0).and_then(|inputs| interp::run(program, &inputs)).unwrap_err()
}

const FILL: &str = "func.func @f(%A: memref<300xf32>, %x: f32, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %x, %A[%i] : memref<300xf32>
  }
  return
}";

#[test]
fn leaving_a_buffer_names_the_first_iteration_that_does() {
    let error = refusal(FILL, &params(&[("n", 1000)]));
    assert_eq!(error.message, "write to %A[300] is outside its shape [300], when %i = 300");
    assert_eq!((error.kind, error.at.line), (RunErrorKind::Undefined, 3));
}

#[test]
fn a_senseless_param_is_refused() {
    let error = refusal(FILL, &Params::from([("n".to_owned(), "many".to_owned())]));
    assert_eq!(error.message, "--param n=many: expected a value of type index");
}

#[test]
fn dividing_by_zero_is_refused() {
    let text = "func.func @f(%a: i32, %b: i32) -> i32 {\n %0 = arith.divsi %a, %b : i32\n return %0 : i32\n}";
    assert_eq!(refusal(text, &params(&[("b", 0)])).message, "division by zero");
}

#[test]
fn opaque_code_is_refused() {
    let text = "func.func @f(%A: memref<4xf32>) {\n \"other.op\"(%A) : (memref<4xf32>) -> ()\n return\n}";
    let error = refusal(text, &Params::new());
    assert_eq!((error.kind, error.at.line), (RunErrorKind::Opaque, 2));
}

#[test]
fn more_memory_than_the_host_has_is_refused_with_the_size() {
    let error = refusal(&FILL.replace("300", "1099511627776"), &Params::new());
    assert_eq!(error.kind, RunErrorKind::Memory);
    assert!(error.message.starts_with("the run needs 8 TiB"), "{error}");
}

#[test]
fn an_unset_extent_is_the_smallest_that_covers_its_accesses() {
    let text = FILL.replace("300", "?").replace("[%i]", "[%i * 2 + 3]");
    let program = &read(&text).functions[0].program;
    let inputs = Inputs::choose(program, &params(&[("n", 10)]), Vec::new(), 0).unwrap();
    assert!(matches!(&inputs.arguments[0], Argument::Array(array) if array.shape == [22]));
    assert_eq!(inputs.chosen, [("x", "1.25"), ("A.0", "22")].map(|(name, value)| (name.to_owned(), value.to_owned())));
}

#[test]
fn an_unset_size_fits_the_arrays_that_are_given() {
    let program = &read(&FILL.replace("300", "?")).functions[0].program;
    let given = Array::from_bits(ScalarType::F32, vec![3], [0; 3].into_iter());
    let inputs = Inputs::choose(program, &Params::new(), vec![Some(given)], 0).unwrap();
    assert_eq!((&inputs.arguments[2], &*inputs.chosen[1].1), (&Argument::Scalar(3), "3"));
}
