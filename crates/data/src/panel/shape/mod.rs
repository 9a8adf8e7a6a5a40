//! Bringing a table to the one shape that the rest reads: a row for each time, with no totals or remarks among them.

mod across;
mod summaries;

pub(super) use across::{lengthen, lengthen_later};
pub(super) use summaries::{drop_coarser_periods, drop_footer, drop_summary_rows};
