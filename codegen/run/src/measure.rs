//! Measures a device for the model of time, with probes that are none of the programs that it will price.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use fusescope_analysis::session::write_atomically;
use fusescope_cost::{Functions, Hardware, positive};
use fusescope_ir::{BinaryOp, ScalarType, UnaryOp, Value};
use fusescope_kernel::Error;
use fusescope_manifest::Feature;
use fusescope_transform::write::Writer;

use crate::Reporter;
use crate::device::{Device, host_vector_bytes};
use crate::probe::{self, Map};
use crate::session::Session;

/// Elements that any device has done at once, and elements that no cache holds.
const FEW: usize = 1 << 10;
const MANY: usize = 1 << 24;
/// A probe grows until it takes this many seconds, so that a simulator is measured quickly too.
const LONG_ENOUGH: f64 = 2e-3;
/// Independent sums that hide each other's latency, and the multiply-adds of each.
const CHAINS: usize = 6;
const STEPS: usize = 32;
/// The calls of a function for one element.
const CALLS: usize = 4;
const PROBES: usize = 11;

/// What an earlier measurement has left, or else a new one.
pub fn cached<D: Device>(device: &mut D, reporter: &mut Reporter) -> Result<Hardware, Error> {
    let stored = cache_file(device).and_then(|path| std::fs::read(path).ok());
    stored.and_then(|json| serde_json::from_slice(&json).ok()).map_or_else(|| afresh(device, reporter), Ok)
}

/// Also replaces what is cached.
pub fn afresh<D: Device>(device: &mut D, reporter: &mut Reporter) -> Result<Hardware, Error> {
    let hardware = Bench { device, reporter, done: 0, launch: 0.0 }.hardware()?;
    if let Some(path) = cache_file(device) {
        // Without a cache, the next run only measures again.
        let json = serde_json::to_vec_pretty(&hardware).expect("it is plain data");
        _ = path.parent().map(std::fs::create_dir_all);
        _ = write_atomically(&path, &json);
    }
    Ok(hardware)
}

fn cache_file<D: Device>(device: &D) -> Option<PathBuf> {
    let folder = std::env::var_os("FUSESCOPE_CACHE").map(PathBuf::from);
    let identity = (env!("CARGO_PKG_VERSION"), &device.info().name, device.target(), device.limits().units);
    let name = format!("machine-{:016x}.json", BuildHasherDefault::<DefaultHasher>::default().hash_one(identity));
    Some(folder.or_else(|| Some(dirs::cache_dir()?.join("fusescope")))?.join(name))
}

struct Bench<'a, 'r, D> {
    device: &'a mut D,
    reporter: &'a mut Reporter<'r>,
    done: usize,
    /// In seconds.
    launch: f64,
}

impl<D: Device> Bench<'_, '_, D> {
    fn hardware(mut self) -> Result<Hardware, Error> {
        let (info, limits, target) = (self.device.info().clone(), self.device.limits().clone(), self.device.target());
        // What a driver does not tell is taken from a usual machine of its kind.
        let usual = if info.is_cpu { Hardware::cpu() } else { Hardware::card("", 32, [0; 2], 4, [0; 2]) };
        let cores = std::thread::available_parallelism().ok().filter(|_| info.is_cpu).map(|it| it.get() as u64);
        let cache_bytes = limits.cache_bytes.filter(|bytes| *bytes > 0).map_or(usual.cache_bytes, positive);

        self.launch = self.seconds(ScalarType::F32, FEW, 32, &|_, value| value)?;
        let cache_bandwidth = 8.0 * self.rate(ScalarType::F32, cache_bytes.get() as usize / 32, &|_, value| value)?;
        let memory_bandwidth = 8.0 * self.rate(ScalarType::F32, MANY, &|_, value| value)?;
        let operations = (2 * CHAINS * STEPS) as f64;
        let f32_operations = operations * self.rate(ScalarType::F32, MANY, &multiply_adds)?;
        let f64_operations = match limits.features.contains(&Feature::F64) {
            true => operations * self.rate(ScalarType::F64, MANY / 2, &multiply_adds)?,
            false => f32_operations / 2.0,
        };
        let mut cost = |function: Map| {
            let calls = CALLS as f64 * self.rate(ScalarType::F32, MANY, &|it, value| calls(it, value, function))?;
            Ok::<_, Error>((f32_operations / 2.0 / calls).ceil() as u32)
        };
        let functions = Functions {
            divide: cost(&|it, value| it.unary(UnaryOp::Sqrt, value))?,
            exp: cost(&|it, value| it.unary(UnaryOp::Exp, value))?,
            log: cost(&|it, value| it.unary(UnaryOp::Log, value))?,
            erf: cost(&|it, value| it.unary(UnaryOp::Erf, value))?,
            tanh: cost(&|it, value| it.unary(UnaryOp::Tanh, value))?,
            sin: cost(&|it, value| it.unary(UnaryOp::Sin, value))?,
        };
        let launch = if info.is_cpu { self.launch.max(self.wait(f32_operations / operations)?) } else { self.launch };
        Ok(Hardware {
            name: info.name,
            backend: target.backend,
            shape: target.shape,
            units: limits.units.or(cores).map_or(usual.units, positive),
            launch_nanoseconds: (launch * 1e9) as u64,
            memory_bandwidth: positive(memory_bandwidth as u64),
            cache_bytes,
            cache_bandwidth: positive(cache_bandwidth.max(memory_bandwidth) as u64),
            vector_bytes: if info.is_cpu { positive(host_vector_bytes()) } else { usual.vector_bytes },
            f32_operations: positive(f32_operations as u64),
            f64_operations: positive(f64_operations as u64),
            functions,
            ..usual
        })
    }

    /// What a launch adds once it has work for every core, since those that finish first fall asleep.
    fn wait(&mut self, elements_per_second: f64) -> Result<f64, Error> {
        const PARTS: usize = 16;
        let length = ((elements_per_second * LONG_ENOUGH) as usize / PARTS).next_power_of_two().min(MANY / PARTS);
        let part = self.seconds(ScalarType::F32, length, PARTS as u32, &multiply_adds)?;
        Ok(part - self.seconds(ScalarType::F32, PARTS * length, 1, &multiply_adds)? / PARTS as f64)
    }

    /// Elements in a second, over at most so many.
    fn rate(&mut self, element: ScalarType, most: usize, map: Map) -> Result<f64, Error> {
        self.done += 1;
        let most = most.min(self.device.limits().buffer_bytes as usize / element.bytes());
        let mut length = FEW << 4;
        loop {
            let seconds = self.seconds(element, length, 4, map)?;
            let work = (seconds - self.launch).max(seconds / 2.0);
            if length >= most || seconds > LONG_ENOUGH {
                return Ok(length as f64 / work);
            }
            length = ((length as f64 * 4.0 * LONG_ENOUGH / work) as usize).next_power_of_two().min(most);
        }
    }

    /// Of one launch among several in a row: the best of a few rounds, which other work has disturbed least.
    fn seconds(&mut self, element: ScalarType, length: usize, launches: u32, map: Map) -> Result<f64, Error> {
        self.reporter.at("measuring the device", self.done, PROBES)?;
        let (emitted, inputs) = probe::pointwise(&self.device.target(), element, length, map)?;
        let mut session = Session::new(self.device, &emitted, &inputs, Default::default())?;
        let mut best = f64::INFINITY;
        for _ in 0..4 {
            let milliseconds = self.device.time(|device| (0..launches).try_for_each(|_| session.run(device)))?;
            best = best.min(milliseconds / 1e3 / f64::from(launches));
        }
        Ok(best.max(1e-9))
    }
}

fn multiply_adds(writer: &mut Writer, value: Value) -> Value {
    let mut sums = powers(writer, value, CHAINS);
    for step in 0..CHAINS * STEPS {
        let product = writer.binary(BinaryOp::MulF, sums[step % CHAINS], value);
        sums[step % CHAINS] = writer.binary(BinaryOp::AddF, product, value);
    }
    sum(writer, sums)
}

fn calls(writer: &mut Writer, value: Value, function: Map) -> Value {
    let results = powers(writer, value, CALLS).into_iter().map(|argument| function(writer, argument)).collect();
    sum(writer, results)
}

/// The value times 1, 2, 4, and so on, so that no compiler takes two of them for one.
fn powers(writer: &mut Writer, value: Value, count: usize) -> Vec<Value> {
    std::iter::successors(Some(value), |&last| Some(writer.binary(BinaryOp::AddF, last, last))).take(count).collect()
}

fn sum(writer: &mut Writer, values: Vec<Value>) -> Value {
    values[1..].iter().fold(values[0], |sum, &value| writer.binary(BinaryOp::AddF, sum, value))
}
