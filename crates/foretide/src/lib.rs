//! Forecasts that keep learning, on a CPU.
//!
//! A [`Panel`] is a table understood as series on a calendar. [`Forecaster::fit`] chooses and trains models on it,
//! [`Forecaster::forecast`] looks ahead, and [`Forecaster::update`] takes new rows and learns from them.
//! [`backtest`] replays the past to show how well that works. [`features`] adds forecasts to events, and [`events`]
//! learns from those.
//!
//! ```
//! use foretide::{Forecaster, Panel, Settings};
//!
//! let settings = Settings { horizon: Some(24), effort: 0.1, ..Settings::default() };
//! let model = Forecaster::fit(Panel::example(), &settings, &())?;
//! let table = model.forecast(&[80.0])?.table()?;
//!
//! assert_eq!(table.rows(), 3 * 24);
//! assert!(table.column("auto-hi-80").is_some());
//! # Ok::<(), foretide::Error>(())
//! ```
//!
//! Work runs on the current [rayon] pool. Call from inside `ThreadPool::install` to limit its threads.

mod anomalies;
mod backtest;
mod checks;
pub mod cluster;
mod decomposition;
mod distribution;
mod ensemble;
mod evaluate;
pub mod explain;
mod features;
mod forecast;
mod forecaster;
mod history;
mod inspection;
mod models;
mod network;
mod observer;
mod online;
mod origin;
mod pretrained;
mod request;
mod ridge;
mod saved;
mod scores;
mod settings;
mod stream;
mod totals;
mod trees;
mod validation;

pub use anomalies::{Anomalies, Expected, Judged, Judgement, Monitor, USUAL_THRESHOLD, anomalies};
pub use backtest::{Backtest, Folds, backtest};
pub use decomposition::{Finding, FindingKind};
pub use evaluate::{Evaluation, Protocol, Round, Split, evaluate};
pub use explain::{Explaining, Explanation};
pub use features::{Features, Join, PastForecast, features};
pub use forecast::{Band, Forecast, Quantile};
pub use forecaster::{Forecaster, Update};
pub use foretide_data as data;
pub use foretide_data::{Error, ErrorKind, Note, Panel, Reading, Result, Table};
pub use foretide_events as events;
pub use inspection::{Inspection, SeriesSummary};
pub use models::Model;
pub use observer::Observer;
pub use origin::Origin;
pub use request::{Point, Request, check_levels};
pub use scores::{Grouping, Score};
pub use settings::{Learner, Settings};
pub use stream::{Scoreboard, Snapshot};
