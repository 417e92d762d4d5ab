//! Decides what to try on a pair of functions, and what the attempts add up to.

use fusescope_interp::{RunErrorKind, type_text};
use fusescope_ir::source::Location;
use fusescope_ir::{Node, Program, StatementId, accesses, find};
use fusescope_words::joined;
use rustc_hash::FxHashSet;

use crate::pair::Pair;
use crate::refute::{self, Difference, Kind};
use crate::sizes::{self, Chooser, Sizes};
use crate::terms::{self, Cell, Comparison, Stop};
use crate::text::Listing;
use crate::{Mark, Number, Options, Outcome, Scope, Verdict, Witness, dataflow, races};

/// Up to this much work, terms are quicker than isl, and sizes that nobody asked for are worth a try.
const LITTLE_WORK: u64 = (1 << 23) / crate::work::SLOWDOWN;

/// Sizes to try where there is no proof for all: past the usual tiles and vectors, and then at the edge.
const OTHER_SIZES: [i64; 5] = [37, 13, 2, 1, 0];

/// Where isl has found a mismatch, its sizes may be those of a wrong guess. These leave every small remainder.
const SMALL_SIZES: std::ops::RangeInclusive<i64> = 3..=12;

/// What one choice of sizes shows.
enum Trial {
    /// Nothing in it depended on the sizes.
    AlwaysEqual,
    /// With the statements of the second program that ran.
    Equal(FxHashSet<StatementId>),
    Differs(Box<Verdict>),
    /// The first program is undefined there.
    Invalid(String),
    /// It is too much work, or past what terms can say.
    Untried(String),
    /// The terms differ, and no run has.
    Suspect(String),
}

struct Judge<'a> {
    pair: &'a Pair<'a>,
    chooser: Chooser<'a>,
    options: &'a Options,
}

/// `overlaps` says that a caller lets the arguments overlap, though neither program shows it.
pub fn functions<'a>(sides: [(&'a Listing<'a>, &Program); 2], overlaps: bool, options: &Options) -> Verdict {
    let verdict = Pair::new(sides).and_then(|mut pair| {
        let overlap = || overlaps.then(|| "a call in the module lets its arguments overlap".to_owned());
        pair.obstacle = pair.obstacle.take().or_else(overlap).or_else(|| races::obstacle(&pair));
        let verdict = Judge { pair: &pair, chooser: Chooser::new(&pair, &options.params), options }.verdict()?;
        let guess = |what| format!("constants are elided; if they hold the same data in the same order, {what}");
        match (verdict.result, pair.obstacle) {
            (Outcome::Proved, Some(obstacle)) => Err(obstacle),
            (Outcome::Proved, _) if pair.guesses_constants => Err(guess("the results are the same")),
            (_, _) if pair.guesses_constants => Err(guess("the results differ")),
            _ => Ok(verdict),
        }
    });
    verdict.unwrap_or_else(Verdict::unknown)
}

/// Whether the programs differ in that the second cannot run. Only then is nothing marked in the first.
fn is_undefined(verdict: &Verdict) -> bool {
    verdict.witness.as_ref().is_some_and(|witness| witness.marks[0].label.is_empty())
}

impl Judge<'_> {
    fn verdict(&self) -> Result<Verdict, String> {
        let usual = self.chooser.choose(&Sizes::new())?;
        let first = match (self.chooser.work(&usual) <= LITTLE_WORK).then(|| self.trial(&usual)) {
            Some(Trial::Differs(verdict)) => return Ok(*verdict),
            Some(Trial::AlwaysEqual) => return Ok(Verdict::for_all_sizes(Vec::new())),
            Some(Trial::Invalid(reason)) => return Err(reason),
            first => first,
        };
        let doubt = match &first {
            Some(Trial::Suspect(_)) => dataflow::Doubt::default(),
            _ => match dataflow::prove(self.pair, &usual, self.options.budget) {
                Ok(notes) if self.pair.obstacle.is_none() => return Ok(Verdict::for_all_sizes(notes)),
                outcome => outcome.err().unwrap_or_default(),
            },
        };
        let mut trials = vec![(first.unwrap_or_else(|| self.trial(&usual)), usual)];
        let small = SMALL_SIZES.filter(|_| !doubt.sizes.is_empty()).collect::<Vec<_>>();
        let hinted = doubt.sizes.into_iter().filter(|(var, _)| self.chooser.steering.contains(var)).collect();
        for wanted in [hinted].into_iter().chain(OTHER_SIZES.map(|least| self.chooser.around(least))) {
            self.add_trial(&wanted, LITTLE_WORK, &mut trials);
        }
        for least in small {
            self.add_trial(&self.chooser.around(least), LITTLE_WORK / 8, &mut trials);
        }
        // The body of a loop that is unrolled many times runs at none of those.
        for var in &self.chooser.steering {
            if self.idle_statement(&trials).is_some() {
                self.add_trial(&Sizes::from([(*var, self.chooser.past_steps())]), 2 * terms::MOST_STEPS, &mut trials);
            }
        }
        self.conclusion(trials, doubt.reason)
    }

    fn add_trial(&self, wanted: &Sizes, most_work: u64, trials: &mut Vec<(Trial, Sizes)>) {
        let is_settled = matches!(trials.last(), Some((Trial::Differs(verdict), _)) if !is_undefined(verdict));
        let Some(Ok(sizes)) = (!is_settled && !wanted.is_empty()).then(|| self.chooser.choose(wanted)) else { return };
        if trials.iter().all(|(_, tried)| *tried != sizes) && self.chooser.work(&sizes) <= most_work {
            trials.push((self.trial(&sizes), sizes));
        }
    }

    /// One of the second program's that has run in no trial.
    fn idle_statement(&self, trials: &[(Trial, Sizes)]) -> Option<Location> {
        let has_run = |id| trials.iter().any(|(trial, _)| matches!(trial, Trial::Equal(ran) if ran.contains(&id)));
        let is_idle = |node: &Node| matches!(node, Node::Statement(statement) if !has_run(statement.id));
        find(&self.pair.sides[1].program.body, &is_idle).map(Node::at)
    }

    /// The first trial is at the sizes that the user gave, or the usual ones. `doubt` is why all sizes have no proof.
    fn conclusion(&self, trials: Vec<(Trial, Sizes)>, doubt: String) -> Result<Verdict, String> {
        let mut proof = Verdict::new(Outcome::Proved, Some(Scope::TheseSizes));
        let (mut failure, mut edge, idle) = (None, None, self.idle_statement(&trials));
        for (position, (trial, sizes)) in trials.into_iter().enumerate() {
            match trial {
                Trial::AlwaysEqual => return Ok(Verdict::for_all_sizes(Vec::new())),
                Trial::Equal(_) => proof.sizes.push(self.chooser.named(&sizes)),
                // Compilers take for granted that a loop's bounds do not cross. That would drown what the user seeks.
                Trial::Differs(verdict)
                    if position > 0 && self.chooser.is_degenerate(&sizes) && is_undefined(&verdict) =>
                {
                    edge.get_or_insert_with(|| format!("{}{}", self.at(&sizes), verdict.reason.unwrap_or_default()));
                }
                Trial::Differs(verdict) => return Ok(*verdict),
                Trial::Suspect(reason) => _ = failure.get_or_insert_with(|| format!("{}{reason}", self.at(&sizes))),
                Trial::Invalid(reason) if position == 0 => failure = Some(reason),
                Trial::Untried(reason) if position == 0 && doubt.is_empty() => failure = Some(reason),
                Trial::Untried(reason) if position == 0 => {
                    failure = Some(format!("{reason}; and there is no proof for all sizes, since {doubt}"));
                }
                Trial::Invalid(_) | Trial::Untried(_) => {}
            }
        }
        proof.notes.extend(edge.or_else(|| Some(format!("there is no proof for all sizes, since {doubt}"))));
        proof
            .notes
            .extend(idle.map(|at| format!("{} runs at none of these sizes", self.pair.sides[1].listing.cite(at))));
        failure.map_or(Ok(proof), Err)
    }

    /// Such as `at n=4, `, with the sizes that steer.
    fn at(&self, sizes: &Sizes) -> String {
        let steering = sizes.iter().filter(|(var, _)| self.chooser.steering.contains(var));
        let named = self.chooser.named(&steering.map(|(var, size)| (*var, *size)).collect());
        let list = joined(named.iter().map(|(name, size)| format!("{name}={size}")));
        if list.is_empty() { list } else { format!("at {list}, ") }
    }

    fn trial(&self, sizes: &Sizes) -> Trial {
        let [first, second] = &self.pair.sides;
        let shapes = self.pair.sides.each_ref().map(|side| {
            let values = sizes::values(side, sizes);
            let extents = side.arguments().flat_map(|(_, buffer)| &side.program.buffers[buffer].shape);
            extents.map(|extent| extent.evaluate(&|var| values[var.0 as usize])).collect::<Vec<_>>()
        });
        if shapes[0] != shapes[1] {
            return Trial::Untried("the second program does not take arguments of the first's shapes".to_owned());
        }
        let work = self.chooser.work(sizes);
        let mut comparison = match work <= 2 * terms::MOST_STEPS {
            true => Comparison::new(self.pair, sizes),
            false => Err((0, Stop::Limit)),
        };
        let without_witness = match comparison.as_mut().map(|it| (it.difference(), it)) {
            Ok((None, it)) => {
                let is_general = self.chooser.steering.is_empty() && it.stays_within_reach();
                return match is_general && self.pair.takes_all_shapes() {
                    true => Trial::AlwaysEqual,
                    false => Trial::Equal(std::mem::take(&mut it.ran)),
                };
            }
            Ok((Some(cell), _)) => Err(cell),
            Err((0, Stop::Outside { at, buffer, element })) => {
                let (place, name) = (first.listing.cite(*at), &first.program.buffers[*buffer].name);
                return Trial::Invalid(format!("{}{place} leaves its buffer, at {name}{element:?}", self.at(sizes)));
            }
            Err((_, Stop::Outside { at, .. })) => {
                Ok(Trial::Suspect(format!("{} leaves its buffer", second.listing.cite(*at))))
            }
            Err((side, Stop::Stuck(at, what))) => {
                Ok(Trial::Untried(format!("the operation at {} {what}", self.pair.sides[*side].listing.cite(*at))))
            }
            Err((_, Stop::Limit)) => Ok(Trial::Untried(format!(
                "a run on terms would pass its limit of {} steps or {} terms",
                terms::MOST_STEPS,
                terms::MOST_TERMS
            ))),
        };
        match refute::search(self.pair, &self.chooser.params(sizes), work, self.options.seed) {
            Ok(Some(difference)) => Trial::Differs(Box::new(self.differs(difference, comparison, sizes))),
            Err(error) if error.kind == RunErrorKind::Undefined => {
                Trial::Invalid(format!("{} cannot run: {}", first.listing.cite(error.at), error.message))
            }
            _ => without_witness.unwrap_or_else(|cell| {
                let [before, after] = self.parting(comparison.ok(), cell).map(|mark| self.cite(&mark));
                let name = &self.pair.visible[cell.output];
                Trial::Suspect(format!(
                    "{name} is computed in another way at {after} than at {before}, but no data that was tried shows it"
                ))
            }),
        }
    }

    fn cite(&self, mark: &Mark) -> String {
        format!("{}:{}", self.pair.sides[0].listing.sources[mark.file].name, mark.line)
    }

    /// Without terms, all that is known is where each program last writes the buffer.
    fn parting(&self, comparison: Option<Comparison>, cell: Cell) -> [Mark; 2] {
        comparison.and_then(|mut it| it.parting(cell)).unwrap_or_else(|| {
            [(0, "before"), (1, "after")].map(|(side, when)| {
                let (listing, program) = (self.pair.sides[side].listing, &self.pair.sides[side].program);
                let buffer = program.results[cell.output].buffer;
                match accesses(&program.body).into_iter().rfind(|it| it.is_write() && it.buffer == buffer) {
                    Some(write) => listing.mark(write.at, format!("{when}, the buffer is last written here")),
                    None => listing.mark(program.at, format!("{when}, the buffer is never written")),
                }
            })
        })
    }

    fn differs(&self, found: Difference, comparison: Result<Comparison, (usize, Stop)>, sizes: &Sizes) -> Verdict {
        let [first, second] = &self.pair.sides;
        let (mut element, mut values, mut reason) = (Vec::new(), [None, None], None);
        let (buffer, marks) = match found.kind {
            Kind::Element(cell, arrays) => {
                element = arrays[0].subscripts(cell.position).into_iter().map(|it| it as i64).collect();
                values = arrays.map(|array| Some(Number::new(array.element, array.bits(cell.position))));
                (self.pair.visible[cell.output].clone(), self.parting(comparison.ok(), cell))
            }
            Kind::Shape(output, arrays) => {
                let [before, after] = arrays.map(|array| type_text(array.element, &array.shape));
                let name = self.pair.visible[output].clone();
                reason = Some(format!("{name} should be {before}, and is {after}"));
                (name, self.parting(None, Cell { output, position: 0 }))
            }
            Kind::Undefined(error) => {
                if let Err((_, Stop::Outside { at, element: outside, .. })) = comparison {
                    element = if at == error.at { outside } else { element };
                }
                let access = accesses(&second.program.body).into_iter().find(|access| access.at == error.at);
                reason = Some(format!("{} is undefined: {}", second.listing.cite(error.at), error.message));
                let marks =
                    [first.listing.mark(first.program.at, ""), second.listing.mark(error.at, "after, this fails")];
                (access.map(|access| second.program.buffers[access.buffer].name.clone()).unwrap_or_default(), marks)
            }
        };
        let ([expected, got], [expected_line, line]) = (values, marks.each_ref().map(|mark| mark.line));
        Verdict {
            witness: Some(Box::new(Witness {
                buffer,
                element,
                expected,
                got,
                line,
                expected_line,
                data: found.data,
                marks,
            })),
            reason,
            sizes: (!sizes.is_empty()).then(|| self.chooser.named(sizes)).into_iter().collect(),
            ..Verdict::new(Outcome::Differs, Some(Scope::TheseSizes))
        }
    }
}
