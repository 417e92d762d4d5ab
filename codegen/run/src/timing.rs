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

/// They take turns, so that a change in the machine's speed falls on all alike.
fn medians<D, const N: usize>(
    device: &mut D,
    mut contenders: [Contender<D>; N],
    before_round: impl FnMut(usize) -> Result<(), Error>,
) -> Result<[f64; N], Error> {
    let times = column_medians(|| contenders.iter_mut().map(|contender| contender(device)).collect(), before_round)?;
    Ok(std::array::from_fn(|position| times[position]))
}

/// The milliseconds of each kernel of the manifest, over all of its launches in one run of the function.
pub fn per_kernel<D: Device>(
    device: &mut D,
    session: &mut Session<D>,
    reporter: &mut Reporter,
) -> Result<Vec<f64>, Error> {
    let round = || {
        let mut times = vec![0.0; session.manifest().kernels.len()];
        session.restore(device)?;
        session.run_through(device, &mut |device, module, launch| {
            times[launch.kernel] += device.time(|device| device.launch(module, launch))?;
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
    medians(device, [&mut |device| once(session, device)], |_| Ok(())).map(|[time]| time)
}

pub fn bench<D: Device>(
    device: &mut D,
    [fused, unfused]: [&mut Session<D>; 2],
    reporter: &mut Reporter,
) -> Result<Timings, Error> {
    let traffic = fused.least_traffic();
    let bytes = (traffic / 2).clamp(*COPY_BYTES.start(), *COPY_BYTES.end()).next_multiple_of(1 << 16) as usize;
    let (emitted, inputs) = probe::pointwise(&device.target(), ScalarType::F32, bytes / 4, &|_, value| value)?;
    let mut by_kernel = Session::new(device, &emitted, &inputs, Default::default())?;
    let (from, mut to) = (device.allocate(bytes, 1)?, device.allocate(bytes, 1)?);
    let contenders: [Contender<D>; 4] = [
        &mut |device| once(fused, device),
        &mut |device| once(unfused, device),
        &mut |device| once(&mut by_kernel, device),
        &mut |device| device.time(|device| device.copy(&from, &mut to, bytes)),
    ];
    let [fused_ms, unfused_ms, kernel_ms, driver_ms] =
        medians(device, contenders, |round| reporter.at("timing", round, *ROUNDS.end()))?;
    let copy_gbps = 2.0 * bytes as f64 / kernel_ms.min(driver_ms) / 1e6;
    Ok(Timings { fused_ms, unfused_ms, copy_gbps, floor_ms: traffic as f64 / copy_gbps / 1e6 })
}
