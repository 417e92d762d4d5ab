//! One candidate, for someone who has not met the polyhedral model.

use fusescope_ir::AccessKind;
use fusescope_ir::source::Location;
use fusescope_words::{joined, listed};

use super::{Mark, Note, Section};
use crate::candidate::wording::obstacle_name;
use crate::report::{self, Candidate, DependenceKind, Obstacle, Repair, Strategy, Verdict, Witness};

/// `heads` are the two nests in `text`. With `forward`, the candidate's slice is that of the later nest.
pub fn section(
    candidate: &Candidate,
    function: &report::Function,
    text: &str,
    heads: [Location; 2],
    forward: bool,
) -> Section {
    let names = [candidate.source, candidate.destination].map(|id| format!("nest {id}"));
    let mut writer = Writer { candidate, text, names, marks: Vec::new(), notes: Vec::new() };
    let headline = match (candidate.verdict, &candidate.repair) {
        (Verdict::Legal, _) => writer.legal(function),
        (Verdict::Unknown, _) => writer.unknown(),
        (_, repair) => writer.refused(repair.as_ref(), function),
    };
    if writer.marks.is_empty() {
        writer.marks.extend(heads.into_iter().zip(&writer.names).map(|(at, name)| Mark::new(at, name.clone(), true)));
    }
    writer.relaxed_repair();
    writer.slice(forward);
    Section { depth: candidate.depth, verdict: candidate.verdict, headline, marks: writer.marks, notes: writer.notes }
}

struct Writer<'a> {
    candidate: &'a Candidate,
    text: &'a str,
    names: [String; 2],
    marks: Vec<Mark>,
    notes: Vec<Note>,
}

impl Writer<'_> {
    fn note(&mut self, topic: &'static str, text: String) {
        self.notes.push(Note::new(topic, text));
    }

    /// `the outer loop`, `the 2 outer loops`.
    fn shared(&self) -> String {
        match self.candidate.depth {
            1 => "their outer loop".to_owned(),
            depth => format!("their {depth} outer loops"),
        }
    }

    fn mark_accesses(&mut self) {
        let details = &self.candidate.details;
        for ((kind, at), name) in details.accesses.into_iter().flatten().zip(&self.names) {
            let verb = if kind == AccessKind::Write { "writes" } else { "reads" };
            let aside = self.other_name(at, &details.buffer);
            self.marks.push(Mark::new(at, format!("{name} {verb} {}{aside}", details.buffer), true));
        }
    }

    fn legal(&mut self, function: &report::Function) -> String {
        self.mark_accesses();
        let ([source, destination], buffers) = (&self.names, listed(&self.candidate.buffers));
        let mut why = match (self.candidate.sibling, buffers.is_empty()) {
            _ if self.candidate.details.is_trivial => {
                format!("What they would share runs only once, so all of {source} still runs before {destination}.")
            }
            (true, true) => {
                "The nests touch no element in common, so any order is right, and fusing saves no memory traffic."
                    .to_owned()
            }
            (true, false) => format!(
                "Both nests read {buffers}, and neither writes an element that the other touches, so any order is right. \
                 Fused, they make one pass over that data instead of two."
            ),
            _ => format!(
                "For each value of its variable, the fused loop runs what {source} does at that value, then what \
                 {destination} does. Wherever both touch an element of {buffers}, {source} still gets there first."
            ),
        };
        if !self.share_their_ranges(function) {
            why += " Each nest still runs only at the values that its own loops take.";
        }
        if self.candidate.details.has_gap {
            why += " What stands between them can move above or below the fused loop.";
        }
        self.note("why", why);
        format!("the nests can share {}, iteration by iteration", self.shared())
    }

    fn share_their_ranges(&self, function: &report::Function) -> bool {
        let [source, destination] = [self.candidate.source, self.candidate.destination].map(|id| &function.nests[id]);
        let mut loops = source.loops.iter().zip(&destination.loops).take(self.candidate.depth - source.level);
        loops.all(|(a, b)| (&a.lower, &a.upper, a.step) == (&b.lower, &b.upper, b.step))
    }

    fn unknown(&mut self) -> String {
        let candidate = self.candidate;
        if let Some(obstacle) = &candidate.obstacle {
            self.obstacle(obstacle);
            let doubt = obstacle.doubt.as_deref().unwrap_or("what happens there is not known before the program runs");
            self.note("why", format!("Fusing might change the result, and that cannot be ruled out: {doubt}."));
            return format!("{} may have to run between the nests", obstacle_name(obstacle));
        }
        match &candidate.witness {
            Some(witness) => {
                self.flip(witness);
                let why = match witness.certain {
                    true => "A repair is needed, and none could be shown to be safe.",
                    false => "Whether that really happens is not known before the program runs.",
                };
                self.note("why", why.to_owned());
            }
            None => self.mark_accesses(),
        }
        candidate.reason.clone().unwrap_or_default()
    }

    fn refused(&mut self, repair: Option<&Repair>, function: &report::Function) -> String {
        let candidate = self.candidate;
        if let Some(obstacle) = &candidate.obstacle {
            self.obstacle(obstacle);
        }
        if let Some(witness) = candidate.witness.as_ref().filter(|_| !candidate.details.witness_is_tie) {
            self.flip(witness);
        }
        let Some(repair) = repair else {
            self.note("repair", self.no_repair(function));
            return match &candidate.obstacle {
                Some(obstacle) => format!("{} must run between the nests", obstacle_name(obstacle)),
                None => format!("sharing {} would change the result", self.shared()),
            };
        };
        // A split is made first, and a shift last.
        let mut strategies = repair.strategies.clone();
        strategies.sort_by_key(|strategy| (*strategy != Strategy::Split, *strategy == Strategy::Shift));
        let meanings = strategies.into_iter().filter_map(|strategy| self.meaning(strategy));
        let sentences: Vec<String> = [capitalized(&repair.text) + "."].into_iter().chain(meanings).collect();
        self.note("repair", sentences.join(" "));
        repair.text.clone()
    }

    fn relaxed_repair(&mut self) {
        let Some(repair) = &self.candidate.relaxed_repair else { return };
        let text = format!(
            "{}. Since exp(x - m) is exp(x - m0) * exp(m0 - m), a sum can use the maximum so far, m0, and need not \
             wait for the last one, m. Rescaling fuses the nests deeper, but it changes rounding, so the verdict \
             stands, and --exact and `fuse` never use it.",
            capitalized(&repair.text)
        );
        self.note("relaxed repair", text);
    }

    fn mark_witness(&mut self, witness: &Witness, names: [&str; 2]) {
        for (end, (name, verb)) in names.into_iter().zip(witness.verbs()).enumerate() {
            let at = witness.ends[end].at;
            let aside = match &witness.ends[end].callee {
                Some(callee) => format!(", in its call of @{callee}"),
                None if witness.is_value => String::new(),
                None => self.other_name(at, &witness.buffer).to_owned(),
            };
            let label =
                format!("{name} {} {}{}{aside}", does(witness, end, verb), witness.cell(), witness.iteration(end));
            let mark = Mark::new(at, label, end == 1);
            let says_as_much =
                |other: &Mark| other.span == mark.span && other.label.replace("overwrite", "write") == mark.label;
            if !self.marks.iter().any(says_as_much) {
                self.marks.push(mark);
            }
        }
    }

    /// An aside for an operation that reaches a buffer without naming it, as through a view.
    fn other_name(&self, at: Location, buffer: &str) -> &'static str {
        let spelled = self.text.get(at.span.range()).unwrap_or_default();
        let mut words = spelled.split(|it: char| !it.is_alphanumeric() && !"%_.$#-".contains(it));
        let is_memory = spelled.contains("memref<");
        if is_memory && !words.any(|word| word == buffer) { ", under another name" } else { "" }
    }

    fn flip(&mut self, witness: &Witness) {
        let [source, destination] = self.names.clone();
        self.mark_witness(witness, [&source, &destination]);
        let ([earlier, later], cell) = (witness.verbs(), witness.cell());
        let harm = match witness.kind {
            DependenceKind::Flow if witness.is_value => "use a value that is not finished".to_owned(),
            DependenceKind::Flow => format!("read the element before {source} has made that write"),
            DependenceKind::Anti => format!("overwrite the element before {source} has read the old value"),
            _ => format!("write first, and the element would end up with what {source} writes"),
        };
        let (earlier, later) = (does(witness, 0, earlier), does(witness, 1, later));
        let (first, second, when) = (witness.iteration(0), witness.iteration(1), witness.condition());
        let would = if witness.certain { "would" } else { "might" };
        let lead = if when.is_empty() { "As written".to_owned() } else { format!("As written, and{when}") };
        let text = format!(
            "{lead}, {source} {earlier} {cell}{first}, and later {destination} {later} it{second}. A fused loop runs both \
             nests for one value of its variable before it takes the next, so {destination} {would} get there first: it \
             {would} {harm}."
        );
        self.note("problem", text);
    }

    fn obstacle(&mut self, obstacle: &Obstacle) {
        let name = obstacle_name(obstacle);
        let short = if obstacle.nest.is_some() { name.clone() } else { format!("line {}", obstacle.line) };
        let [source, destination] = self.names.clone();
        let mut sentences = vec![format!("{} stands between the nests.", capitalized_nest(&name))];
        let ties = [(&obstacle.after_source, &source, 0), (&obstacle.before_destination, &destination, 1)];
        for (witness, nest, side) in ties {
            let (moves, relation) = [("above", "depends on"), ("below", "must come before")][side];
            let Some(witness) = witness else {
                let tie = "a size or an operation that is not modelled ties it to that nest";
                sentences.push(format!("It cannot move {moves} {nest}: {tie}."));
                continue;
            };
            let line = witness.ends[side].at.line;
            let other = if obstacle.direct[side] { nest.clone() } else { format!("line {line}") };
            let aside =
                if obstacle.direct[side] { String::new() } else { format!(", and line {line} {relation} {nest}") };
            self.mark_witness(witness, if side == 0 { [&other, &short] } else { [&short, &other] });
            let ([earlier, later], cell) = (witness.verbs(), witness.cell());
            let (earlier, later) = (does(witness, 0, earlier), does(witness, 1, later));
            let tie = match side {
                0 => format!("it {later} {cell}, which {other} {earlier} first"),
                _ => format!("it {earlier} {cell}, which {other} {later} afterwards"),
            };
            let safely = if witness.certain { "" } else { " safely" };
            sentences.push(format!("It cannot{safely} move {moves} {nest}: {tie}{}{aside}.", witness.condition()));
        }
        if obstacle.nest.is_none() && self.marks.iter().all(|mark| mark.line != obstacle.line) {
            self.marks.push(Mark::new(obstacle.at, "this stands between the nests".to_owned(), true));
        }
        self.note("in the way", sentences.join(" "));
    }

    fn no_repair(&self, function: &report::Function) -> String {
        let ([source, destination], candidate) = (&self.names, self.candidate);
        match &candidate.obstacle {
            Some(Obstacle { nest: Some(id), .. }) => {
                let refused =
                    [(candidate.source, *id), (*id, candidate.destination)].into_iter().find(|&(first, second)| {
                        function
                            .candidates_of(first, second)
                            .iter()
                            .any(|it| it.depth == candidate.depth && !it.verdict.is_possible())
                    });
                let cause =
                    refused.map(|(first, second)| format!(": nests {first} and {second} do not fuse at this depth"));
                format!("None. What stands between cannot join the fused loop either{}.", cause.unwrap_or_default())
            }
            Some(_) => "None. It is not a loop nest, so it cannot join the fused loop either.".to_owned(),
            None => format!(
                "None. No fixed delay of {destination} is long enough while the two loops still overlap. No interchange \
                 or reversal helps without changing a result, and no part of {source} can safely be run again by itself."
            ),
        }
    }

    fn meaning(&self, strategy: Strategy) -> Option<String> {
        let [source, _] = &self.names;
        Some(match strategy {
            Strategy::Shift => {
                "A shift by n delays a nest: what it did at the value v of the loop's variable, it does at \
                                v + n. By then, all that it depends on has run."
                    .to_owned()
            }
            Strategy::Interchange => {
                "An interchange swaps which loop is outside; here it changes no result.".to_owned()
            }
            Strategy::Reverse => {
                "A reversed loop runs from its last iteration to its first; here that changes no result.".to_owned()
            }
            Strategy::Split => "A split makes several nests of one, which together do what it did.".to_owned(),
            Strategy::Tile => "Both nests then move through memory at the same rate.".to_owned(),
            Strategy::Recompute | Strategy::Inline => {
                let stays = self
                    .candidate
                    .obstacle
                    .as_ref()
                    .map(|_| " The nest itself also stays where it is, since what is in the way needs it.");
                format!(
                    "Running part of {source} again gives the same values, at the price of repeated work.{}",
                    stays.unwrap_or_default()
                )
            }
            _ => return None,
        })
    }

    fn slice(&mut self, forward: bool) {
        let candidate = self.candidate;
        let (cut, host) = (&self.names[usize::from(forward)], &self.names[usize::from(!forward)]);
        if candidate.buffers.is_empty() {
            return;
        }
        let fixed = joined(candidate.destination_loops.iter().enumerate().map(|(at, name)| format!("{name} = d{at}")));
        let loops = candidate.source_loops.iter().zip(&candidate.bounds).zip(&candidate.details.is_single);
        let needed = joined(loops.map(|((name, [lower, upper]), &is_single)| match is_single {
            true => format!("{name} = {lower}"),
            false => format!("{lower} <= {name} < {upper}"),
        }));
        let relation = match (candidate.sibling, forward) {
            (true, _) => "shares data only with",
            (_, true) => "is needed only by",
            (_, false) => "depends only on",
        };
        let any = listed((0..candidate.destination_loops.len()).map(|at| format!("d{at}")));
        let loose = if candidate.tight { "" } else { " These bounds may be wider than needed." };
        let slice = format!(
            "For any {any}, the iteration {fixed} of {host} {relation} iterations of {cut} with {needed}.{loose}"
        );
        let ([depth, position], end) = (candidate.insert_point, if forward { "end" } else { "start" });
        let innermost = candidate.destination_loops.last().map_or("", String::as_str);
        let if_possible = if candidate.verdict.is_possible() { "" } else { "if they could fuse, " };
        let insert = format!(
            "({depth}, {position}): {if_possible}that slice would go at the {end} of the body of loop {innermost} of {host}."
        );
        self.note("slice", slice);
        self.note("insert point", insert);
    }
}

/// `writes`, or `may write` for an end that depends on data.
fn does(witness: &Witness, end: usize, verb: &str) -> String {
    if witness.ends[end].exact { format!("{verb}s") } else { format!("may {verb}") }
}

fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map(|first| first.to_uppercase().chain(characters).collect()).unwrap_or_default()
}

/// The name of an operation keeps its spelling.
fn capitalized_nest(name: &str) -> String {
    if name.starts_with("nest ") { capitalized(name) } else { format!("The {name}") }
}
