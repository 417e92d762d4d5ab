//! The model of time, as reports show it.

use fusescope_analysis::samples;
use fusescope_analyzer::report::{Function, Kernel};
use fusescope_analyzer::{Options, Target};

use crate::support::{POINTWISE, report};

const CONVOLUTIONS: &str = include_str!("priced/conv_relu_conv.mlir");
const LAYER: &str = include_str!("priced/transformer_layer.mlir");

const SETUPS: [(Target, &str); 3] = [(Target::Cpu, "cpu"), (Target::Gpu, "cpu"), (Target::Gpu, "h100")];

fn priced(text: &str, (target, machine): (Target, &str)) -> Function {
    let mut options = Options::default();
    (options.target, options.machine) = (target, Some(machine.parse().unwrap()));
    report(text, &options).functions.swap_remove(0)
}

fn kernels(function: &Function) -> &[Kernel] {
    function.plan.kernels.as_ref().unwrap()
}

#[track_caller]
fn assert_close(one: f64, other: f64, scale: f64) {
    assert!((one - other).abs() <= 1e-9 * scale, "{one} is not {other}");
}

#[test]
fn kernels_and_savings_add_up_to_the_totals() {
    let sized = samples::ALL.iter().filter(|it| it.name != "symbolic_sizes").map(|it| it.source);
    for (text, setup) in sized.chain([CONVOLUTIONS]).flat_map(|text| SETUPS.map(|setup| (text, setup))) {
        let function = priced(text, setup);
        let plan = &function.plan;
        let [before, after, floor] = [plan.seconds_before, plan.seconds_after, plan.seconds_floor].map(Option::unwrap);
        assert!(0.0 < floor && floor <= after && after <= before * (1.0 + 1e-5), "@{} {setup:?}", function.name);
        assert_close(kernels(&function).iter().map(|it| it.seconds).sum(), after, before);
        assert_eq!(Some(kernels(&function).iter().map(|it| it.bytes).sum()), plan.bytes_after);

        let fused = || function.pairs().filter_map(|depths| depths[0].plan.as_ref()).filter(|it| it.fused);
        assert_close(fused().filter_map(|it| it.figures.seconds_saved).sum(), before - after, before);
        let bytes: i64 = fused().filter_map(|it| it.figures.bytes_saved).sum();
        assert_eq!(bytes, plan.bytes_before.unwrap() as i64 - plan.bytes_after.unwrap() as i64, "@{}", function.name);
    }
}

#[test]
fn a_time_loop_multiplies_the_kernels_inside_it() {
    let jacobi = samples::find("jacobi").unwrap().source.replace("37x53", "2050x2050");
    let jacobi = jacobi.replace("1 to 36", "1 to 2049").replace("1 to 52", "1 to 2049");
    for setup in SETUPS {
        let [few, many] = ["0 to 4", "0 to 40"].map(|steps| priced(&jacobi.replace("0 to 4", steps), setup).plan);
        let growth = many.seconds_after.unwrap() / few.seconds_after.unwrap();
        assert!((9.9..10.1).contains(&growth), "{growth} {setup:?}");
        assert_eq!(many.bytes_before, few.bytes_before.map(|bytes| 10 * bytes), "{setup:?}");
    }
}

#[test]
fn contractions_keep_their_tiles() {
    for text in [CONVOLUTIONS, LAYER] {
        for machine in ["h100", "rtx4090", "cpu"] {
            let function = priced(text, (Target::Gpu, machine));
            let contractions: Vec<_> =
                function.nests.iter().filter(|nest| nest.op.contains("matmul") || nest.op.contains("conv")).collect();
            assert!(contractions.len() > 1);
            for nest in contractions {
                let homes = kernels(&function).iter().filter(|kernel| kernel.nests.contains(&nest.id));
                // A second kernel adds up the parts of a deep sum.
                let shapes: Vec<_> = homes.map(|it| &*it.shape).collect();
                assert!(matches!(shapes[..], ["tiles"] | ["tiles", _]), "line {} on {machine}: {shapes:?}", nest.line);
            }
        }
    }
}

#[test]
fn large_passes_fill_a_card() {
    for text in [include_str!("priced/cross_entropy_big.mlir"), include_str!("priced/two_full_sums.mlir")] {
        let function = priced(text, (Target::Gpu, "h100"));
        let large: Vec<_> = kernels(&function).iter().filter(|kernel| kernel.bytes > 1 << 20).collect();
        let is_near_bandwidth = |kernel: &Kernel| kernel.bytes as f64 / kernel.seconds > 1.5e12;
        assert!(!large.is_empty() && large.iter().all(|it| it.groups >= 132 && is_near_bandwidth(it)), "{large:?}");
    }
}

#[test]
fn a_product_moves_the_bytes_of_a_tiled_one() {
    for setup in SETUPS {
        let function = priced(include_str!("priced/matmul_traffic.mlir"), setup);
        // The operands hold 96 MiB. Each row would fetch all 32 MiB of the right one again: 128 GiB.
        assert!((96 << 20..4 << 30).contains(&function.plan.bytes_after.unwrap()), "{:?}", function.plan);
        // The count is sampled where the last tiles are short.
        let operations: u64 = kernels(&function).iter().map(|it| it.operations).sum();
        assert!((0.98..1.05).contains(&(operations as f64 / 2f64.powi(37))), "{operations} on {setup:?}");
    }
}

#[test]
fn a_stream_takes_its_bytes_over_the_bandwidth() {
    let text = POINTWISE.replace("4096", "268435456");
    for (machine, bandwidth) in [("h100", 3.35e12), ("a100", 2.039e12)] {
        let function = priced(&text, (Target::Gpu, machine));
        let [kernel] = kernels(&function) else { panic!("{:?}", function.plan) };
        assert_close(kernel.seconds, 3e-6 + kernel.bytes as f64 / bandwidth, kernel.seconds);
    }
}

#[test]
fn kernels_of_one_structure_name_the_first() {
    let function = priced(include_str!("priced/two_full_sums.mlir"), (Target::Gpu, "h100"));
    assert_eq!(kernels(&function).iter().map(|it| it.like).collect::<Vec<_>>(), [0, 1, 2, 0, 4, 2]);
}

#[test]
fn a_missing_size_is_named_and_nothing_is_guessed() {
    let plan = priced(samples::find("symbolic_sizes").unwrap().source, SETUPS[2]).plan;
    assert_eq!(plan.missing_sizes, ["rows", "columns"]);
    assert_eq!((plan.seconds_after, plan.kernels, plan.machine), (None, None, None));
}
