//! Which numbers are wanted from a forecast's distribution.

use serde::{Deserialize, Serialize};

use crate::checks::{named, refusal, within};
use crate::{Origin, Result};

const MOST_LEVELS: usize = 100;
const MOST_PATHS: usize = 100_000;

named! {
    /// What a forecast's own column holds.
    Point, "point forecast" {
        /// The mean where the model found intermittent demand, and otherwise the median.
        #[default]
        Auto = "auto",
        /// The value that is as likely too high as too low. It has the least absolute error.
        Median = "median",
        /// The expected value. Means add up over steps and series.
        Mean = "mean",
    }
}

/// What to forecast. By default it is the point forecast alone.
///
/// ```
/// use foretide::{Forecaster, Request};
///
/// let model = Forecaster::fit_values(&[3.0, 5.0, 4.0, 6.0, 5.0, 7.0], 2)?;
/// let totals = model.forecast_with(&Request { quantiles: vec![0.9], cumulative: true, ..Request::default() })?;
/// assert!(totals.quantiles()[0].values[1] > totals.values()[1]);
/// # Ok::<(), foretide::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// Levels of the intervals, in percent.
    pub levels: Vec<f64>,
    /// Quantiles, each between 0 and 1.
    pub quantiles: Vec<f64>,
    /// What the point forecast is.
    pub point: Point,
    /// Whether each number is for the total from the first step through its own.
    pub cumulative: bool,
    /// How many sample paths to draw for each series. They take the place of the intervals and quantiles.
    pub paths: usize,
    /// Where the forecasts start.
    pub origin: Origin,
}

fn ascending(numbers: &[f64], noun: &str) -> Result<Vec<f64>> {
    let mut numbers = numbers.to_vec();
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    if numbers.len() > MOST_LEVELS {
        Err(refusal(format!("ask for at most {MOST_LEVELS} {noun}")))
    } else {
        Ok(numbers)
    }
}

/// Checks the levels of some intervals, and returns them in ascending order, each once.
///
/// # Errors
/// If one is not a percentage from 1 to below 100, or there are more than 100.
pub fn check_levels(levels: &[f64]) -> Result<Vec<f64>> {
    if let Some(level) = levels.iter().find(|level| !(1.0..100.0).contains(*level)) {
        return Err(refusal(format!("a level is a percentage from 1 to below 100, such as 80, not {level}")));
    }
    ascending(levels, "levels")
}

impl Request {
    /// The point forecast, with an interval at each of these levels.
    pub fn levels(levels: &[f64]) -> Self {
        Self { levels: levels.to_vec(), ..Self::default() }
    }

    /// The same request with its levels and quantiles in ascending order, each once.
    ///
    /// # Errors
    /// If a number is out of range, or paths are asked for beside intervals or quantiles.
    pub fn checked(&self) -> Result<Self> {
        if let Some(share) = self.quantiles.iter().find(|&&share| !(share > 0.0 && share < 1.0)) {
            return Err(refusal(format!("a quantile lies between 0 and 1, such as 0.9, not {share}")));
        }
        within("the number of paths", self.paths, 0..=MOST_PATHS)?;
        if self.paths > 0 && self.columns() > 1 {
            return Err(refusal("paths have a table of their own; ask for levels and quantiles separately".into()));
        }
        Ok(Self {
            levels: check_levels(&self.levels)?,
            quantiles: ascending(&self.quantiles, "quantiles")?,
            ..self.clone()
        })
    }

    /// The share of outcomes below each level's lower and upper bound, and then below each quantile.
    pub(crate) fn probabilities(&self) -> Vec<f64> {
        let bounds = self.levels.iter().flat_map(|level| [0.5 - level / 200.0, 0.5 + level / 200.0]);
        bounds.chain(self.quantiles.iter().copied()).collect()
    }

    fn columns(&self) -> usize {
        1 + 2 * self.levels.len() + self.quantiles.len()
    }

    /// How many numbers it takes for one step of one series.
    pub fn numbers_per_step(&self) -> usize {
        self.columns() + self.paths
    }
}
