//! Refuses what the host lacks the memory for.

use fusescope_ir::ScalarType;
use fusescope_ir::source::Location;

use super::{RunError, RunErrorKind};

/// Below this, asking the system costs more than the run.
const NEGLIGIBLE_BYTES: u128 = 16 << 20;

/// The size of an array. It saturates far above any memory, and far below where sums of sizes would overflow.
pub fn bytes(element: ScalarType, shape: impl IntoIterator<Item = usize>) -> u128 {
    shape.into_iter().fold(element.bytes() as u128, |size, extent| size.saturating_mul(extent as u128).min(1 << 96))
}

pub fn require(bytes: u128, at: Location) -> Result<(), RunError> {
    if bytes <= NEGLIGIBLE_BYTES {
        return Ok(());
    }
    // A host that reports nothing is given the benefit of the doubt.
    let Ok(mut system) = sysinfo::System::new() else { return Ok(()) };
    system.refresh_memory();
    let in_container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    let available = system.available_memory().min(in_container);
    if bytes <= available.into() {
        return Ok(());
    }
    let (needed, available) = (fusescope_words::bytes(bytes as i128), fusescope_words::bytes(available));
    let message = format!("the run needs {needed} of memory, and the host has {available} available");
    Err(RunError::new(RunErrorKind::Memory, at, message))
}
