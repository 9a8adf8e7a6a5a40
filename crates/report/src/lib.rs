//! Pictures and pages of forecasts, backtests and explanations.
//!
//! ```
//! use foretide::{Forecaster, Model, Panel, Settings};
//! use foretide_report::{ForecastPlot, LEVELS, Plot};
//!
//! let settings = Settings { model: Model::Ridge, ..Settings::default() };
//! let model = Forecaster::fit(Panel::example(), &settings, &())?;
//! let forecast = model.forecast(&LEVELS)?;
//!
//! let svg = ForecastPlot::new(&forecast, model.series()).figure().svg();
//! assert!(svg.contains(">JFK<"));
//! # Ok::<(), foretide::Error>(())
//! ```

mod anomalies;
mod backtest;
mod explanation;
mod forecast;
mod learner;
mod learning;
mod plot;

pub use anomalies::AnomalyPlot;
pub use backtest::BacktestPlot;
pub use explanation::explanation_page;
pub use forecast::{ForecastPlot, history_chart};
pub use foretide_charts as charts;
pub use learner::{LearnerFacts, LearnerPlot, loss_chart};
pub use learning::learning_blocks;
pub use plot::{Format, Plot};

/// The intervals to draw when the user names none, in percent.
pub const LEVELS: [f64; 2] = [80.0, 95.0];
