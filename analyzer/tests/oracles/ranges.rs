//! Integer ranges: they hold every value that a run gives, and are never wider than MLIR's.

use fusescope_interp::{self as interp, Inputs, Params};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::support::{for_each_program, mlir_ranges, our_ranges, read, seeds};

const STEPS: usize = 6;

/// A chain of `i8` operations on two loop variables. `observe` spells what becomes of each result.
fn chain(seed: u64, observe: fn(usize) -> String) -> String {
    let mut random = SmallRng::seed_from_u64(seed);
    let mut lines = Vec::new();
    let mut values = vec!["%x".to_owned(), "%y".to_owned()];
    for (name, var) in [("x", "i"), ("y", "j")] {
        let (factor, offset) = (*[1, 1, 2, -1, 9].choose(&mut random).unwrap(), random.random_range(-130..130));
        let offset = if random.random() { offset } else { offset % 5 };
        lines.push(format!("%{name}0 = affine.apply affine_map<(d0) -> (d0 * {factor} + {offset})>(%{var})"));
        lines.push(format!("%{name} = arith.index_cast %{name}0 : index to i8"));
    }
    for step in 0..STEPS {
        let [a, b] = [(); 2].map(|()| values.choose(&mut random).unwrap().clone());
        let mut pick = |words: &'static str| *words.split(' ').collect::<Vec<_>>().choose(&mut random).unwrap();
        lines.push(match pick("plain plain plain divide shift select cast") {
            "plain" => format!("%v{step} = arith.{} {a}, {b} : i8", pick("addi subi muli andi ori xori maxsi maxui minsi minui")),
            "divide" => format!(
                "%c{step} = arith.constant {} : i8\n%v{step} = arith.{} {a}, %c{step} : i8",
                pick("1 2 3 7 -3 100"),
                pick("divsi divui remsi remui ceildivsi ceildivui floordivsi")
            ),
            "shift" => format!(
                "%c{step} = arith.constant {} : i8\n%d{step} = arith.andi {b}, %c{step} : i8\n%v{step} = arith.{} {a}, %d{step} : i8",
                pick("1 3 7"),
                pick("shli shrsi shrui")
            ),
            "select" => format!(
                "%c{step} = arith.cmpi {}, {a}, {b} : i8\n%v{step} = arith.select %c{step}, %x, {b} : i8",
                pick("eq ne slt sle sgt sge ult ule ugt uge")
            ),
            _ => format!("%c{step} = arith.trunci {a} : i8 to i5\n%v{step} = arith.{} %c{step} : i5 to i8", pick("extsi extui")),
        });
        lines.push(observe(step));
        values.push(format!("%v{step}"));
    }
    let loops = "affine.for %i = 0 to 7 {\naffine.for %j = 0 to 5 {";
    format!("func.func @f(%seen: memref<{STEPS}x7x5xi8>) {{\n{loops}\n{}\n}}\n}}\nreturn\n}}\n", lines.join("\n"))
}

fn store(step: usize) -> String {
    format!("affine.store %v{step}, %seen[{step}, %i, %j] : memref<{STEPS}x7x5xi8>")
}

fn reflect(step: usize) -> String {
    format!("%r{step} = test.reflect_bounds %v{step} : i8")
}

/// `umin`, `umax`, `smin` and `smax`.
fn ends(range: &str) -> [i128; 4] {
    range.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn a_range_holds_every_value_of_a_run() {
    let both = |seed| chain(seed, store) + "// -----\n" + &chain(seed, reflect);
    for_each_program(300, both, |text| {
        let program = &read(text).functions[0].program;
        let outputs = interp::run(program, &Inputs::choose(program, &Params::new(), Vec::new(), 0).unwrap()).unwrap();
        let (seen, ranges) = (outputs.arguments[0].as_ref().unwrap(), our_ranges(text));
        for position in 0..seen.len() {
            let step = seen.subscripts(position)[0];
            let ([umin, umax, smin, smax], value) = (ends(&ranges[step]), seen.value(position) as i128);
            if !(umin..=umax).contains(&seen.bits(position).into()) || !(smin..=smax).contains(&value) {
                return Err(format!("%v{step} takes the value {value}, outside {}", ranges[step]));
            }
        }
        Ok(())
    });
}

#[test]
fn no_range_is_wider_than_mlirs() {
    // MLIR's range of a `ceildivsi` leaves out the quotient of the least integer.
    let texts: Vec<String> = seeds(300).map(|seed| chain(seed, reflect).replace("ceildivsi", "divsi")).collect();
    let Some(theirs) = mlir_ranges(&texts.join("// -----\n")) else { return };
    assert_eq!(theirs.len(), texts.len() * STEPS);
    let mut wider = Vec::new();
    for (text, theirs) in texts.iter().zip(theirs.chunks(STEPS)) {
        let is_wider = |(ours, theirs): &(&String, &String)| {
            let (ours, theirs) = (ends(ours), ends(theirs));
            ours[0] < theirs[0] || ours[1] > theirs[1] || ours[2] < theirs[2] || ours[3] > theirs[3]
        };
        let ours = our_ranges(text);
        wider.extend(
            ours.iter()
                .zip(theirs)
                .enumerate()
                .find(|(_, pair)| is_wider(pair))
                .map(|found| format!("{text}{found:?}")),
        );
    }
    assert!(wider.is_empty(), "{} are wider:\n{}", wider.len(), wider[..wider.len().min(4)].join("\n"));
}

#[test]
fn loops_branches_and_extents() {
    let text = "func.func @f(%A: memref<?x9xf32>, %flag: i1) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c5 = arith.constant 5 : index
      %columns = memref.dim %A, %c1 : memref<?x9xf32>
      %sum = scf.for %i = %c1 to %columns step %c1 iter_args(%partial = %c0) -> index {
        %0 = test.reflect_bounds %i : index
        %wrapped = affine.apply affine_map<(d0) -> ((d0 - 20) mod 4)>(%i)
        %1 = test.reflect_bounds %wrapped : index
        %next = arith.addi %partial, %i : index
        scf.yield %next : index
      }
      %either = scf.if %flag -> index { scf.yield %c1 : index } else { scf.yield %c5 : index }
      %2 = test.reflect_bounds %either : index
      %3 = test.reflect_bounds %sum : index
      return
    }";
    let unknown = [0, u64::MAX.into(), i64::MIN.into(), i64::MAX.into()];
    let found: Vec<_> = our_ranges(text).iter().map(|range| ends(range)).collect();
    assert_eq!(found, [[1, 8, 1, 8], [0, 3, 0, 3], [1, 5, 1, 5], unknown]);
}
