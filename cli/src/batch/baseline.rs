//! Holds reports against an earlier run's JSON, to find lost fusions, and grown traffic or time.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::path::{Component, Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use fusescope_analyzer::report::{self, FORMAT, Report};
use fusescope_words::duration;
use fusescope_words::printable;
use serde::Deserialize;

use crate::failure::{Failure, Result};

pub struct Baseline {
    files: HashMap<PathBuf, Vec<Function>>,
    /// One input against one report: they are compared whatever their names.
    one_to_one: bool,
}

/// The part of a report's JSON that is compared.
#[derive(Deserialize)]
struct Earlier {
    format: u32,
    file: String,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    chunk: usize,
    nests: Vec<Nest>,
    plan: Plan,
}

#[derive(Deserialize)]
struct Nest {
    fingerprint: Option<String>,
}

#[derive(Deserialize)]
struct Plan {
    groups: Vec<Vec<usize>>,
    inner: Vec<Vec<usize>>,
    bytes_after: Option<u64>,
    machine: Option<String>,
    seconds_after: Option<f64>,
    /// Absent from the plans of the model that counted bytes and not time.
    missing_sizes: Option<Vec<String>>,
}

/// What has become worse, in words.
#[derive(Default)]
pub struct Regressions {
    pub errors: Vec<String>,
    /// Differences that the older model may be the cause of.
    pub warnings: Vec<String>,
}

impl Baseline {
    pub fn read(path: &Path, inputs: usize) -> Result<Self> {
        let file = File::open(path).map_err(|error| Failure::at(path, error))?;
        let reader = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
        let refuse = |why| Failure::at(path, format!("not the output of `analyze --format json`: {why}"));
        let mut files = HashMap::new();
        for earlier in serde_json::Deserializer::from_reader(reader).into_iter::<Earlier>() {
            let earlier = earlier.map_err(|error| refuse(error.to_string()))?;
            if earlier.format != FORMAT {
                return Err(Failure::at(path, format!("its format is {}, and ours is {FORMAT}", earlier.format)));
            }
            files.insert(key(&earlier.file), earlier.functions);
        }
        if files.is_empty() {
            return Err(refuse("it is empty".to_owned()));
        }
        Ok(Self { one_to_one: inputs == 1 && files.len() == 1, files })
    }

    /// `None` if the baseline does not have this file.
    pub fn regressions(&self, report: &Report) -> Option<Regressions> {
        let earlier = if self.one_to_one { self.files.values().next() } else { self.files.get(&key(&report.file)) }?;
        // Nested modules may repeat a name; such functions pair up in order.
        let mut unpaired: HashMap<_, Vec<_>> = HashMap::new();
        for before in earlier.iter().rev() {
            unpaired.entry((before.chunk, &before.name)).or_default().push(before);
        }
        let mut all = Regressions::default();
        for now in &report.functions {
            let Some(before) = unpaired.get_mut(&(now.chunk, &now.name)).and_then(Vec::pop) else { continue };
            let placed = |line, what: String| printable(&format!("{}:{line}: @{}: {what}", report.file, now.name));
            let is_older = before.plan.missing_sizes.is_none();
            let found = if is_older { &mut all.warnings } else { &mut all.errors };
            for (first, second) in lost_fusions(before, now) {
                let what = format!("nests {first} and {second} were fused in the baseline, and no longer are");
                found.push(placed(now.nests[second].line, what));
            }
            if let Some((was, is)) = before.plan.bytes_after.zip(now.plan.bytes_after).filter(|(was, is)| is > was) {
                found.push(placed(now.line, format!("traffic grew from {was} bytes in the baseline to {is}")));
            }
            let times = before.plan.seconds_after.zip(now.plan.seconds_after);
            // JSON need not keep a number's last digits.
            let grew = |(was, is): &(f64, f64)| before.plan.machine == now.plan.machine && *is > was * (1.0 + 1e-9);
            if let Some((was, is)) = times.filter(grew) {
                let what = format!("predicted time grew from {} in the baseline to {}", duration(was), duration(is));
                found.push(placed(now.line, what));
            }
            let Plan { groups, inner, bytes_after, .. } = &before.plan;
            if is_older && (groups, inner, bytes_after) != (&now.plan.groups, &now.plan.inner, &now.plan.bytes_after) {
                let what = "the plan or its figures differ from a baseline that an older cost model made; \
                            make a new baseline with `analyze --format json`";
                found.push(placed(now.line, what.to_owned()));
            }
        }
        Some(all)
    }
}

fn key(file: &str) -> PathBuf {
    Path::new(file).components().filter(|part| *part != Component::CurDir).collect()
}

/// For each earlier group that has come apart, two of its nests that are now in different loops.
fn lost_fusions(before: &Function, now: &report::Function) -> Vec<(usize, usize)> {
    let mut homes = vec![BTreeSet::new(); now.nests.len()];
    for (group, members) in now.plan.groups.iter().chain(&now.plan.inner).enumerate() {
        for &member in members {
            homes[member].insert(group);
        }
    }
    let successors = successors(&before.nests, &now.nests);
    let split = |group: &Vec<usize>| {
        let living = group.iter().filter_map(|&nest| *successors.get(nest)?);
        let mut members: Vec<_> = living.filter(|nest| !now.plan.removed.contains(nest)).collect();
        // A recomputed producer has several homes; a nest with one tells where the group went.
        members.sort_by_key(|&nest| homes[nest].len());
        let (&anchor, others) = members.split_first()?;
        let &apart = others.iter().find(|&&nest| homes[nest].is_disjoint(&homes[anchor]))?;
        Some((anchor.min(apart), anchor.max(apart)))
    };
    before.plan.groups.iter().chain(&before.plan.inner).filter_map(split).collect()
}

/// What each earlier nest has become: the nest with its fingerprint. If as many nests are left over on both sides,
/// they were edited, and pair up in order.
fn successors(before: &[Nest], now: &[report::Nest]) -> Vec<Option<usize>> {
    let mut unclaimed: HashMap<_, _> = now.iter().map(|nest| (&nest.fingerprint, nest.id)).collect();
    let mut successors: Vec<_> = before.iter().map(|nest| unclaimed.remove(nest.fingerprint.as_ref()?)).collect();
    if before.len() == now.len() {
        let edited: BTreeSet<_> = unclaimed.into_values().collect();
        for (successor, nest) in successors.iter_mut().filter(|successor| successor.is_none()).zip(edited) {
            *successor = Some(nest);
        }
    }
    successors
}
