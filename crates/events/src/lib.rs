//! Learning from a stream of timestamped events whose behaviour follows cycles, in one pass and in bounded memory.
//!
//! A [`Learner`] takes tables of events, of any size from one row up. It predicts each event before it learns from it,
//! so its [`Scores`] are honest, and it can be saved and resumed at any point.
//!
//! ```
//! use foretide_data::{Format, Table};
//! use foretide_events::{Learner, Settings};
//!
//! let mut log = String::from("time,dish,ordered\n");
//! for day in 1..=28 {
//!     log += &format!("2024-02-{day:02} 08:00,toast,1\n2024-02-{day:02} 08:00,soup,0\n");
//!     log += &format!("2024-02-{day:02} 19:00,toast,0\n2024-02-{day:02} 19:00,soup,1\n");
//! }
//! let mut learner = Learner::new(Settings::new("ordered"))?;
//! learner.learn(&Table::from_bytes(log.as_bytes(), Format::Csv)?)?;
//!
//! let tonight = Table::from_bytes(b"time,dish\n2024-02-29 19:00,toast\n2024-02-29 19:00,soup\n", Format::Csv)?;
//! let chances = learner.predict(&tonight)?;
//! assert!(chances.values()[0] < 0.5 && chances.values()[1] > 0.5);
//! # Ok::<(), foretide_data::Error>(())
//! ```

mod clock;
mod cycles;
mod engine;
mod event;
mod giveaways;
mod hours;
mod learner;
mod models;
mod moments;
mod periodogram;
mod predictions;
mod reader;
mod reservoir;
mod rows;
mod schema;
mod scores;
mod settings;
mod staleness;
mod stream;
mod terms;

pub use learner::{CycleShape, Learner};
pub use predictions::Predictions;
pub use scores::{Progress, Scores, StaleScores};
pub use settings::{MOST_CLASSES, MOST_FEATURES, Method, Settings, Task};
pub use stream::Scored;
