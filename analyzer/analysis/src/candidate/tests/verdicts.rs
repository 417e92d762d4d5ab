//! Runs two nests in their fused order, and looks for pairs of accesses that change places.

use fusescope_ir::{Id, Loop, NestId, walk};
use fusescope_legality::frame::{DESTINATION, SOURCE};
use fusescope_legality::{LoopChoice, Schedule};

use super::run::{EventPair, Run};
use super::{Tally, count};
use crate::report::{Candidate, Verdict, Witness};

/// Two nests, and the loops that they share.
pub struct Fusion<'r, 'p> {
    run: &'r Run<'p>,
    loops: [Vec<&'p Loop>; 2],
}

impl<'r, 'p> Fusion<'r, 'p> {
    pub fn new(run: &'r Run<'p>, candidate: &Candidate) -> Self {
        let mut all = Vec::new();
        walk(&run.program.body, &mut |node| all.extend(node.as_loop()));
        let find = |var: &_| *all.iter().find(|it| it.var == *var).expect("a loop of the program");
        Self { run, loops: candidate.details.spines.each_ref().map(|spine| spine.iter().map(find).collect()) }
    }

    pub fn aligned(&self, depth: usize) -> Schedule {
        let dimension = |at: usize| self.loops.iter().map(|it| Some(LoopChoice::plain(at, it[at].var))).collect();
        Schedule { dimensions: (0..depth).map(dimension).collect() }
    }

    /// When an event runs in the fused loops.
    fn time(&self, side: usize, event: usize, schedule: &Schedule) -> Vec<i64> {
        let (run, mut time) = (self.run, Vec::new());
        for choice in schedule.of(side) {
            let it = self.loops[side][choice.position];
            let Some(value) = run.value_of(event, it.var) else {
                time.push(if run.precedes(event, it) { i64::MIN } else { i64::MAX });
                break;
            };
            time.push((choice.scale * value + run.evaluate(event, &choice.offset)).div_euclid(choice.strip));
        }
        time
    }

    pub fn flips(&self, [a, b]: EventPair, schedule: &Schedule) -> bool {
        self.time(DESTINATION, b, schedule) < self.time(SOURCE, a, schedule)
    }
}

pub fn check(run: &Run, candidate: &Candidate, tally: &mut Tally) {
    assert_eq!(candidate.reason.is_none(), candidate.verdict == Verdict::Legal);
    assert!(
        candidate.verdict == Verdict::Unknown || candidate.witness.is_some() != (candidate.verdict == Verdict::Legal)
    );
    let aligned = Fusion::new(run, candidate).aligned(candidate.depth - run.level(candidate.source));
    if candidate.verdict == Verdict::Legal {
        assert_keeps_order(run, candidate, &aligned);
        assert_nothing_between(run, candidate);
        count(tally, "legal");
    }
    if candidate.details.schedule.depth() > 0 {
        assert_keeps_order(run, candidate, &candidate.details.schedule);
        count(tally, "rearrangement");
    }
    if candidate.verdict == Verdict::Illegal && candidate.obstacle.is_none() && run.is_only_one() {
        assert_no_plain_shift(run, candidate, aligned.clone());
        count(tally, "illegal");
    }
    for witness in candidate.obstacle.iter().flat_map(|it| [&it.after_source, &it.before_destination]).flatten() {
        let run = run.with(&witness.symbols);
        let on_line =
            |line| (0..run.events.len()).filter(|&it| run.events[it].access.at.line == line).collect::<Vec<_>>();
        let event_pairs = run.event_pairs(&on_line(witness.source_line), &on_line(witness.destination_line));
        assert!(event_pairs.iter().any(|&[a, b]| a < b && shows(&run, witness, [a, b])));
        count(tally, "obstacle");
    }
    if let Some(witness) = candidate.witness.as_ref().filter(|_| !candidate.details.witness_is_tie) {
        let run = run.with(&witness.symbols);
        let fusion = Fusion::new(&run, candidate);
        let mut flipped = run.dependences(candidate.source, candidate.destination);
        flipped.retain(|&event_pair| fusion.flips(event_pair, &aligned));
        assert!(flipped.iter().any(|&event_pair| shows(&run, witness, event_pair)));
        let least = flipped.iter().map(|&[a, b]| (!run.is_exact([a, b]), run.iteration(a), run.iteration(b))).min();
        let shown = (!witness.certain, &witness.source[..], &witness.destination[..]);
        assert!(least == Some(shown) || !run.is_only_one(), "{least:?} comes first");
        count(tally, "witness");
    }
}

fn shows(run: &Run, witness: &Witness, [a, b]: EventPair) -> bool {
    let is_there = |event: usize| {
        run.events[event].element.iter().zip(&witness.element).all(|(seen, shown)| seen.is_none_or(|it| it == *shown))
    };
    (run.iteration(a), run.iteration(b)) == (&witness.source[..], &witness.destination[..])
        && (run.buffer(a), run.kind([a, b]), run.is_exact([a, b]))
            == (&witness.buffer, Some(witness.kind), witness.certain)
        && [a, b].map(|event| run.events[event].access.at.line) == [witness.source_line, witness.destination_line]
        && is_there(a)
        && is_there(b)
}

fn assert_keeps_order(run: &Run, candidate: &Candidate, schedule: &Schedule) {
    let (fusion, level) = (Fusion::new(run, candidate), run.level(candidate.source));
    let flipped =
        run.dependences(candidate.source, candidate.destination).into_iter().find(|&it| fusion.flips(it, schedule));
    assert!(flipped.is_none(), "{:?} flips", flipped.map(|it| it.map(|event| run.iteration(event))));
    for (side, nest) in [(SOURCE, candidate.source), (DESTINATION, candidate.destination)] {
        if schedule.of(side).eq(fusion.aligned(schedule.depth()).of(side)) {
            continue;
        }
        for [a, b] in run.dependences(nest, nest).into_iter().filter(|[a, b]| a < b) {
            let [first, second] = [a, b].map(|event| fusion.time(side, event, schedule));
            assert!(first <= second, "nest {nest} at level {level} loses its own order");
        }
    }
}

/// No single nest or statement depends on the source and has the destination depend on it.
fn assert_nothing_between(run: &Run, candidate: &Candidate) {
    let [source, destination] = [candidate.source, candidate.destination].map(|id| &run.program.nests[NestId::new(id)]);
    let is_between = |event: &usize| {
        (source.statements.end..destination.statements.start).contains(&run.events[*event].statement.id.0)
    };
    let between: Vec<usize> = (0..run.events.len()).filter(is_between).collect();
    let unit = |event: usize| run.loops(event).get(source.level).map(|it| it.var).ok_or(run.events[event].statement.id);
    let tied = |nest: usize| {
        let event_pairs = run.event_pairs(&between, &run.of(nest)).into_iter().filter(|&it| run.kind(it).is_some());
        let within = event_pairs.filter(|&[a, b]| run.iteration(a)[..source.level] == run.iteration(b)[..source.level]);
        within.map(|[event, _]| unit(event)).collect::<std::collections::BTreeSet<_>>()
    };
    assert!(tied(candidate.source).is_disjoint(&tied(candidate.destination)));
}

/// No shift of the outer loop alone keeps the order while two iterations of each nest still overlap.
fn assert_no_plain_shift(run: &Run, candidate: &Candidate, mut schedule: Schedule) {
    let (fusion, level) = (Fusion::new(run, candidate), run.level(candidate.source));
    let dependences = run.dependences(candidate.source, candidate.destination);
    let [source, destination] = [candidate.source, candidate.destination].map(|nest| {
        let values: Vec<i64> = run.of(nest).into_iter().map(|event| run.iteration(event)[level]).collect();
        [values.iter().min(), values.iter().max()].map(|end| *end.expect("a witness runs"))
    });
    let stride = fusion.loops.iter().map(|loops| loops[0].step).max().unwrap_or(1);
    if schedule.depth() > 1 || level > 0 {
        return;
    }
    for shift in 1..=source[1] - destination[0] {
        schedule.dimensions[0][DESTINATION].as_mut().unwrap().offset = shift.into();
        let overlaps = source[0].max(destination[0] + shift) + stride <= source[1].min(destination[1] + shift);
        assert!(!overlaps || dependences.iter().any(|&it| fusion.flips(it, &schedule)), "shift {shift}");
    }
}
