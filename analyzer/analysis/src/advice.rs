//! Sums up a function's prices: its hot spots, what bounds them, and the changes that would gain most.

use std::collections::{BTreeMap, BTreeSet};

use fusescope_words::{bytes, counted, percent, shortened};

use crate::layers::{kernel_by_nest, likeness};
use crate::report::{Advice, Bound, Candidate, Function, HotSpot, Kernel, LoopKind, Peaks, Summary, Traffic, Verdict};

const MOST_ADVICE: usize = 3;

/// A gain below this share of the time is not worth a reader's attention.
const LEAST_GAIN: f64 = 0.02;

/// Inputs and weights dominate from this share of the traffic on.
const DOMINANT: f64 = 0.8;

/// Less traffic than this stays in any cache.
const MUCH_TRAFFIC: u64 = 64 << 20;

const LONGEST_REASON: usize = 160;

pub fn summary(function: &Function) -> Summary {
    let plan = &function.plan;
    let (Some(kernels), Some(peaks), Some(traffic), Some(seconds @ f64::MIN_POSITIVE..)) =
        (&plan.kernels, plan.peaks, plan.traffic, plan.seconds_after)
    else {
        return Summary::default();
    };
    let adviser = Adviser { function, kernels, peaks, traffic, seconds, are_loops: plan.unit() == "loop" };
    let all = [adviser.one_core(), adviser.small_grids(), adviser.launches()].into_iter().flatten();
    let all = all.chain(adviser.pairs()).filter(|it| it.seconds >= LEAST_GAIN * seconds);
    let mut advice: Vec<Advice> = all.chain(adviser.weights()).collect();
    advice.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    advice.truncate(MOST_ADVICE);
    Summary { conclusion: Some(adviser.conclusion()), hot_spots: hot_spots(function, kernels), advice }
}

fn hot_spots(function: &Function, kernels: &[Kernel]) -> Vec<HotSpot> {
    let (mut spots, mut kinds) = (BTreeMap::new(), BTreeMap::new());
    for (position, kernel) in kernels.iter().enumerate() {
        // In the first and the last layer, a kernel may hold a nest more than in the others.
        let counterpart = kernel.main.and_then(|main| function.repeat_of(main)).map(|it| (it.1, &kernel.shape));
        let kind = counterpart.map_or(kernel.like, |it| *kinds.entry(it).or_insert(kernel.like));
        let spot = spots.entry((kind, &kernel.label)).or_insert(HotSpot { kernels: Vec::new(), seconds: 0.0 });
        spot.kernels.push(position);
        spot.seconds += kernel.seconds;
    }
    let mut spots: Vec<HotSpot> = spots.into_values().collect();
    spots.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    spots
}

struct Adviser<'a> {
    function: &'a Function,
    kernels: &'a [Kernel],
    peaks: Peaks,
    traffic: Traffic,
    seconds: f64,
    are_loops: bool,
}

/// The kernels that one change would help.
struct Helped<'a> {
    count: usize,
    seconds: f64,
    most: &'a Kernel,
}

impl Helped<'_> {
    fn advice(&self, finding: String, change: &str) -> Advice {
        let nests = self.most.main.into_iter().collect();
        Advice { seconds: self.seconds, count: 1, nests, finding, change: change.to_owned() }
    }
}

impl Adviser<'_> {
    fn share(&self, part: u64) -> f64 {
        part as f64 / self.traffic.total().max(1) as f64
    }

    fn conclusion(&self) -> String {
        let time = |bound| self.kernels.iter().filter(|it| it.bound == bound).map(|it| it.seconds).sum::<f64>();
        let starts = if self.are_loops { "The start of loops" } else { "The launch of kernels" };
        let bounds = [(Bound::Compute, "Arithmetic"), (Bound::Memory, "Memory traffic"), (Bound::Launch, starts)];
        let (bound, cause) = bounds.into_iter().max_by(|a, b| time(a.0).total_cmp(&time(b.0))).unwrap_or(bounds[0]);
        let cause = format!("{cause} bounds {} of the time", percent(time(bound) / self.seconds));
        let [inputs, temporaries] = [self.traffic.inputs, self.traffic.temporaries].map(|part| self.share(part));
        match bound {
            Bound::Launch if self.kernels.len() > 1 => format!("{cause}, so each fusion would save a start."),
            _ if inputs >= DOMINANT => format!(
                "Inputs and weights are {} of the traffic, so more fusion cannot help much. {cause}.",
                percent(inputs)
            ),
            Bound::Compute => format!("{cause}, and fusion removes none of that."),
            _ if self.traffic.temporaries == 0 => format!("{cause}, and no temporary is left to fuse away."),
            _ => format!("{cause}. Temporaries, which fusion can remove, are {} of the traffic.", percent(temporaries)),
        }
    }

    fn helped(&self, gain: impl Fn(&Kernel) -> Option<f64>) -> Option<Helped<'_>> {
        let gains = || self.kernels.iter().filter_map(|it| Some((it, gain(it).filter(|gain| *gain > 0.0)?)));
        let most = gains().rev().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
        Some(Helped { count: gains().count(), seconds: gains().map(|it| it.1).sum(), most })
    }

    /// What is left of a kernel's time above its launch and its roof.
    fn slack(&self, kernel: &Kernel) -> f64 {
        kernel.seconds - self.peaks.launch_seconds - self.peaks.least_seconds(kernel)
    }

    fn one_core(&self) -> Option<Advice> {
        let is_parallel = |kernel: &Kernel| {
            let mut around = std::iter::successors(kernel.main, |&nest| self.function.nests[nest].parent);
            around.any(|nest| self.function.nests[nest].loops.iter().any(|it| it.kind == LoopKind::Parallel))
        };
        let helped = self.helped(|it| (self.are_loops && is_parallel(it)).then(|| self.slack(it)))?;
        let (cores, machine) = (counted(self.peaks.units, "core"), self.function.plan.machine.as_deref()?);
        let finding = format!("One core runs {} that could use {cores}.", counted(helped.count, "loop"));
        let change =
            format!("Plan kernels, which are tiled and parallel: target gpu, with the machine {machine} or a card.");
        Some(helped.advice(finding, &change))
    }

    fn small_grids(&self) -> Option<Advice> {
        let idle = |kernel: &Kernel| 1.0 - kernel.groups as f64 / self.peaks.units as f64;
        let is_small = |it: &Kernel| !self.are_loops && it.bound != Bound::Launch && idle(it) > 0.0;
        let gain = |it: &Kernel| ((it.seconds - self.peaks.launch_seconds) * idle(it)).min(self.slack(it));
        let helped = self.helped(|it| is_small(it).then(|| gain(it)))?;
        let finding = format!(
            "The machine idles in {}: the worst has {} for {}.",
            counted(helped.count, "kernel"),
            counted(helped.most.groups, "work-group"),
            counted(self.peaks.units, "unit")
        );
        Some(helped.advice(finding, "Give them more parallel work: a larger batch, or outer loops that are parallel."))
    }

    fn launches(&self) -> Option<Advice> {
        let is_short = |it: &Kernel| !self.are_loops && it.bound == Bound::Launch;
        let helped = self.helped(|it| is_short(it).then(|| it.seconds - self.peaks.least_seconds(it)))?;
        let finding = format!("In {}, the launch takes longer than the work.", counted(helped.count, "kernel"));
        Some(helped.advice(finding, "Give each call more work, with a larger batch or larger sizes."))
    }

    /// They set the floor, so they are worth a word even where the plan is far above it.
    fn weights(&self) -> Option<Advice> {
        let dominate = self.share(self.traffic.inputs) >= DOMINANT && self.traffic.inputs >= MUCH_TRAFFIC;
        let gain = |it: &Kernel| (it.traffic.inputs as f64 / self.peaks.bytes_per_second).min(it.seconds) / 2.0;
        let helped = self.helped(|it| dominate.then(|| gain(it)))?;
        let finding = format!("Each call reads {} of inputs and weights.", bytes(self.traffic.inputs));
        Some(helped.advice(finding, "Store them in half as many bits, or share each read among a larger batch."))
    }

    /// One for each kind of pair that stays apart. One pair speaks for all between the same two kernels.
    fn pairs(&self) -> Vec<Advice> {
        let homes = kernel_by_nest(self.function);
        let gains = self.function.pairs().map(Candidate::foremost).filter_map(|it| {
            let kernels = [homes[it.source]?, homes[it.destination]?];
            Some((
                self.gain(it, kernels.map(|at| &self.kernels[at])).filter(|_| kernels[0] != kernels[1])?,
                kernels,
                it,
            ))
        });
        let mut gains: Vec<_> = gains.collect();
        gains.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut gaps, mut alike) = (BTreeSet::new(), BTreeMap::new());
        for (seconds, _, candidate) in gains.into_iter().filter(|it| gaps.insert(it.1)) {
            let kind = (likeness(self.function, [candidate.source, candidate.destination]), candidate.verdict);
            let advice = alike.entry(kind).or_insert_with(|| self.of_pair(candidate));
            (advice.seconds, advice.count) = (advice.seconds + seconds, advice.count + 1);
        }
        alike.into_values().collect()
    }

    fn gain(&self, candidate: &Candidate, kernels: [&Kernel; 2]) -> Option<f64> {
        let outcome = candidate.plan.as_ref();
        let (first, second) = (kernels[0].seconds, kernels[1].seconds);
        match candidate.verdict.is_possible() {
            _ if outcome.is_some_and(|it| it.fused) => None,
            // A pair was priced among the groups of its moment. A gain above all that it costs now is out of date.
            true => outcome?.figures.seconds_saved.filter(|saved| (f64::MIN_POSITIVE..first + second).contains(saved)),
            false => {
                let handed = self.function.handed_on(candidate.source, candidate.destination).filter(|it| *it > 0)?;
                let moved = handed.min(kernels[0].traffic.temporaries) + handed.min(kernels[1].bytes);
                let launch = if self.are_loops { 0.0 } else { self.peaks.launch_seconds };
                Some((moved as f64 / self.peaks.bytes_per_second + launch).min(first.min(second)))
            }
        }
    }

    fn of_pair(&self, candidate: &Candidate) -> Advice {
        let (source, destination) = (candidate.source, candidate.destination);
        let reason = shortened(candidate.reason.as_deref().unwrap_or_default(), LONGEST_REASON);
        let (finding, change) = match (candidate.verdict, &candidate.plan) {
            (Verdict::Legal | Verdict::Repairable, Some(outcome)) => (
                format!("stay apart: {}", outcome.why_apart().unwrap_or_default()),
                match self.function.decisions.iter().any(|it| !it.pinned && it.source == Some(source)) {
                    true => "Remove the forbid.".to_owned(),
                    false => format!("Pin them, as --pin {source},{destination} does, to see the whole effect."),
                },
            ),
            (Verdict::Illegal, _) => (
                format!("cannot fuse: {reason}"),
                "Rewrite one of them so that each iteration needs only what is already computed.".to_owned(),
            ),
            _ => (
                format!("may not be safe to fuse: {reason}"),
                "Rewrite that place with affine indices and operations that are modelled.".to_owned(),
            ),
        };
        let finding = format!("Nests {source} and {destination} {finding}.");
        Advice { seconds: 0.0, count: 0, nests: vec![source, destination], finding, change }
    }
}
