//! `foretide._native`: the library's calls, taking Arrow streams and JSON options. The Python package gives them their
//! public form.

mod anomalies;
mod cluster;
mod commands;
mod errors;
mod events;
mod forecaster;
mod job;
mod options;
mod plots;
mod tables;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::anomalies::{anomalies, plot_anomalies};
    #[pymodule_export]
    use crate::cluster::{Census, Global, Plan, Tally, check_goal, tickets};
    #[pymodule_export]
    use crate::commands::{backtest, evaluate, example, features, forecast, inspect, load, main, our_name_for};
    #[pymodule_export]
    use crate::events::EventLearner;
    #[pymodule_export]
    use crate::forecaster::Forecaster;
    #[pymodule_export]
    use crate::plots::{Plot, plot_backtest};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const USUAL_THRESHOLD: f64 = foretide::USUAL_THRESHOLD;
}
