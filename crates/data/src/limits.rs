//! Bounds on input, set well above real use, so that a mistake is refused before it exhausts memory.

use crate::{Error, Result};

/// The most rows in a table.
pub const ROWS: usize = 1_000_000_000;
/// The most columns in a table.
pub const COLUMNS: usize = 1_000_000;
/// The most bytes in one row of a text file.
pub const ROW_BYTES: usize = 64 << 20;
/// The most steps in one forecast of one series.
pub const HORIZON: usize = 1_000_000;
/// The most values in a panel, counting covariates and unobserved steps.
pub(crate) const GRID: usize = 2_000_000_000;

/// The most values in a forecast or a backtest, counting the bounds of its intervals.
pub const FORECAST: usize = 200_000_000;
/// Compressed input may unpack to this many bytes, plus this many times its own size.
pub(crate) const UNPACKED_BYTES: u64 = 64 << 20;
/// See [`UNPACKED_BYTES`].
pub(crate) const UNPACKED_RATIO: u64 = 100;
/// The gap that later rows may leave grows with the length of the history, up to this many steps of it.
pub(crate) const STEPS_THAT_EXCUSE_A_GAP: usize = 100_000;

/// The longest run of empty steps believed of a series with this many rows. A longer one is taken for a mistyped time.
pub fn longest_gap(rows: usize) -> u64 {
    20_000 + 100 * rows as u64
}

/// The most values that a panel may hold when its table supplies `cells` of them and the rest are gaps.
pub fn grid_for(cells: usize) -> usize {
    cells.saturating_mul(200).clamp(50_000_000, GRID)
}

/// Whether a stored step is small enough to do sums with, as one from a damaged file might not be.
pub fn is_step(step: i64) -> bool {
    step.unsigned_abs() < 1 << 60
}

/// Refuses work that needs more memory than the system would grant, before it is begun.
pub fn check_memory(what: &str, bytes: usize) -> Result<()> {
    // Memory that is reserved and never touched costs nothing.
    let mut probe = Vec::<u8>::new();
    let is_granted = probe.try_reserve_exact(bytes).is_ok();
    std::hint::black_box(probe);
    let refusal =
        || format!("{what} would take about {} MB, more than there is; work on a part at a time", bytes >> 20);
    if is_granted { Ok(()) } else { Err(Error::limit(refusal())) }
}

/// Refuses compressed input that has grown further than real data does, and would exhaust memory.
pub(crate) fn check_unpacked(unpacked: u64, packed: u64) -> Result<()> {
    if unpacked > UNPACKED_BYTES + UNPACKED_RATIO * packed {
        let fault = format!("this unpacks to over {UNPACKED_RATIO} times its size, which is past the limit");
        return Err(Error::limit(format!("{fault}; if it is real data, save it without compression")));
    }
    Ok(())
}

/// Refuses a count of things that is past its limit.
pub fn check(what: &str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        return Err(Error::limit(format!("{found} {what} is past the limit of {limit}; work on a part at a time")));
    }
    Ok(())
}
