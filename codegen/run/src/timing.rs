//! Times kernels against each other, and against a plain copy.

use std::time::{Duration, Instant};

use fusescope_ir::ScalarType;
use fusescope_kernel::Error;

use super::session::Session;
use super::{Reporter, Timings, probe};
use crate::device::Device;

/// Rounds of measurement: the fewest, and the most while there is time.
const ROUNDS: std::ops::RangeInclusive<usize> = 3..=31;
const PATIENCE: Duration = Duration::from_secs(2);

/// The sizes of the copy, which moves as many bytes as the kernels must, within these.
const COPY_BYTES: std::ops::RangeInclusive<u64> = 1 << 20..=128 << 20;

/// Runs once, and tells the milliseconds.
type Contender<'a, D> = &'a mut dyn FnMut(&mut D) -> Result<f64, Error>;

/// The median of each figure that `round` gives. A first round is not counted.
fn column_medians(
    mut round: impl FnMut() -> Result<Vec<f64>, Error>,
    mut before_round: impl FnMut(usize) -> Result<(), Error>,
) -> Result<Vec<f64>, Error> {
    before_round(0)?;
    let mut columns = vec![Vec::new(); round()?.len()];
    let start = Instant::now();
    for done in (0..*ROUNDS.end()).take_while(|done| done < ROUNDS.start() || start.elapsed() < PATIENCE) {
        before_round(done)?;
        columns.iter_mut().zip(round()?).for_each(|(column, time)| column.push(time));
    }
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    Ok(columns.into_iter().map(median).collect())
}

/// They take turns, so that a change in the machine's speed falls on all alike. The first two swap places in every
/// round, since a run finds the caches as the one before has left them.
fn medians<D>(
    device: &mut D,
    contenders: &mut [Contender<D>],
    before_round: impl FnMut(usize) -> Result<(), Error>,
) -> Result<Vec<f64>, Error> {
    let mut order: Vec<usize> = (0..contenders.len()).collect();
    let round = || {
        let mut times = vec![0.0; order.len()];
        order[..times.len().min(2)].reverse();
        for &position in &order {
            times[position] = contenders[position](device)?;
        }
        Ok(times)
    };
    column_medians(round, before_round)
}

/// The milliseconds of each kernel of the manifest, over all launches of it and its variant in one run.
pub fn per_kernel<D: Device>(
    device: &mut D,
    session: &mut Session<D>,
    reporter: &mut Reporter,
) -> Result<Vec<f64>, Error> {
    let (all, general) = (&session.manifest().kernels, session.manifest().general_kernels());
    let position = |name: &String| general.iter().position(|kernel| kernel.name == *name);
    let round = || {
        let mut times = vec![0.0; general.len()];
        session.restore(device)?;
        session.run_through(device, &mut |device, module, launch| {
            let kernel = all[launch.kernel].variant_of.as_ref().and_then(position).unwrap_or(launch.kernel);
            times[kernel] += device.time(|device| device.launch(module, launch))?;
            Ok(())
        })?;
        Ok(times)
    };
    column_medians(round, |done| reporter.at("timing each kernel", done, *ROUNDS.end()))
}

fn once<D: Device>(session: &mut Session<D>, device: &mut D) -> Result<f64, Error> {
    session.restore(device)?;
    device.time(|device| session.run(device))
}

pub fn median<D: Device>(device: &mut D, session: &mut Session<D>) -> Result<f64, Error> {
    Ok(medians(device, &mut [&mut |device| once(session, device)], |_| Ok(()))?[0])
}

/// Without `unfused`, the fused kernels are the unfused ones too.
pub fn bench<D: Device>(
    device: &mut D,
    fused: &mut Session<D>,
    unfused: Option<&mut Session<D>>,
    reporter: &mut Reporter,
) -> Result<Timings, Error> {
    let traffic = fused.least_traffic();
    let bytes = (traffic / 2).clamp(*COPY_BYTES.start(), *COPY_BYTES.end()).next_multiple_of(1 << 16) as usize;
    let (emitted, inputs) = probe::pointwise(&device.target(), ScalarType::F32, bytes / 4, &|_, value| value)?;
    let mut by_kernel = Session::new(device, &emitted, &inputs, Default::default())?;
    let (from, mut to) = (device.allocate(bytes, 1)?, device.allocate(bytes, 1)?);
    let mut unfused = unfused.map(|session| move |device: &mut D| once(session, device));
    let mut fused = |device: &mut D| once(fused, device);
    let mut by_kernel = |device: &mut D| once(&mut by_kernel, device);
    let mut by_driver = |device: &mut D| device.time(|device| device.copy(&from, &mut to, bytes));
    let mut contenders: Vec<Contender<D>> = vec![&mut fused, &mut by_kernel, &mut by_driver];
    contenders.splice(1..1, unfused.as_mut().map(|it| it as Contender<D>));
    let times = medians(device, &mut contenders, |round| reporter.at("timing", round, *ROUNDS.end()))?;
    let [.., unfused_ms, kernel_ms, driver_ms] = times[..] else { unreachable!("there are three contenders or four") };
    let fused_ms = times[0];
    let copy_gbps = 2.0 * bytes as f64 / kernel_ms.min(driver_ms) / 1e6;
    Ok(Timings { fused_ms, unfused_ms, copy_gbps, floor_ms: traffic as f64 / copy_gbps / 1e6 })
}
