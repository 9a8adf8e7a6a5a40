//! The charting layer of Foretide. It knows nothing of models.
//!
//! A [`Chart`] says what to draw. A [`Figure`] draws some charts as SVG, as PNG or as text for a terminal. A [`Page`]
//! puts them, with other [`Block`]s, in one interactive HTML file that needs no network.
//!
//! ```
//! use foretide_charts::{Axis, Block, Chart, Colour, Figure, Mark, Page};
//!
//! let chart = Chart::new("Rain", Axis::numbers("day"), vec![1.0, 2.0, 3.0])
//!     .with(Mark::line("mm", Colour::Blue, vec![4.0, f64::NAN, 2.5]));
//!
//! assert!(Figure::new("Weather", "", vec![chart.clone()]).svg().contains(">Rain<"));
//! assert!(Page::new("Weather", "", vec![Block::Chart(chart)]).html().starts_with("<!doctype html>"));
//! ```

mod block;
mod canvas;
mod chart;
mod colour;
mod figure;
mod font;
mod packing;
mod page;
mod png;
mod terminal;
mod ticks;

pub use block::{Bar, Block, Column, Gallery, HeatMap, Scale, Stat};
pub use chart::{Axis, Chart, Mark};
pub use colour::Colour;
pub use figure::Figure;
pub use page::{Page, SCRIPT, style};
