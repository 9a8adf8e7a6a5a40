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
pub const GRID: usize = 2_000_000_000;

/// The longest run of empty steps believed of a series with this many rows. A longer one is taken for a mistyped time.
pub fn longest_gap(rows: usize) -> u64 {
    20_000 + 100 * rows as u64
}

/// The most values that a panel may hold when its table supplies `cells` of them and the rest are gaps.
pub(crate) fn grid_for(cells: usize) -> usize {
    cells.saturating_mul(200).clamp(50_000_000, GRID)
}

pub(crate) fn check(what: &str, found: usize, limit: usize) -> Result<()> {
    if found > limit {
        return Err(Error::limit(format!("{found} {what} is past the limit of {limit}; work on a part at a time")));
    }
    Ok(())
}
