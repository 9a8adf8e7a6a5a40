//! The data layer of Foretide: tables in and out, calendars, and panels of series.
//!
//! A [`Table`] holds the cells of a file or data frame. A [`Panel`] holds what they mean: series on one regular
//! [`Calendar`], with their covariates. Its [`Layout`] remembers how the table was understood, so that later rows are
//! read the same way and forecasts are written in the input's own terms.
//!
//! ```
//! use foretide_data::{Format, Panel, Reading, Table};
//!
//! let export = "Monthly sales\n\nMonth;Sales\nJan 2024;1.200,5\nFeb 2024;1.310\nApr 2024;990,25\n";
//! let table = Table::from_bytes(export.as_bytes(), Format::Csv)?;
//! let panel = Panel::from_table(&table, None, &Reading::default(), &mut Vec::new())?;
//!
//! let sales = &panel.series[0];
//! assert_eq!(sales.values[..2], [1200.5, 1310.0]);
//! assert!(sales.values[2].is_nan());
//! assert_eq!(panel.layout.calendar.label(sales.end()), "2024-05-01");
//! # Ok::<(), foretide_data::Error>(())
//! ```

mod atomic;
mod calendar;
mod error;
mod formats;
pub mod fourier;
pub mod holidays;
pub mod limits;
pub mod model_file;
mod note;
mod panel;
mod parse;
pub mod store;
mod table;
pub mod words;

pub use atomic::{check_writable, write_atomically};
pub use calendar::{Calendar, ClockChange, Span, Zone};
pub use error::{Error, ErrorKind, Result};
pub use formats::{Batches, Encoding, Format};
pub use note::{About, Note, Setting, setting};
pub use panel::{
    Absent, ColumnSummary, Covariate, Duplicates, Key, Layout, Matches, Panel, Reading, Role, Run, Series, TimeColumns,
    Vintage, category,
};
pub use parse::{DateOrder, Decimal};
pub use table::{Column, Table, Value};
