//! Which forecasts to add to events.

use foretide_data::{Reading, limits};
use serde::{Deserialize, Serialize};

use crate::checks::{refusal, within};
use crate::{Forecast, Result, check_levels};

/// Which forecasts to add to events, and how to match them. The default adds every step's forecast, and no bounds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Join {
    /// The steps to add, where 1 is the step in which the event falls. By default, all up to the horizon.
    pub steps: Vec<usize>,
    /// Quantiles to add beside each forecast, such as 0.9.
    pub quantiles: Vec<f64>,
    /// Intervals whose bounds to add, in percent.
    pub levels: Vec<f64>,
    /// Use the forecasts of this many steps earlier, for decisions that are made ahead or rows that come late.
    pub lead: usize,
    /// Whether rows are readings, known as soon as their time has passed. Step 1 is then the next reading. By default
    /// a row describes the period up to the next, as a day's sales do, and is known once that has ended.
    pub instants: bool,
    /// How to read the events, as [`Layout::match_events`](foretide_data::Layout::match_events) describes.
    pub reading: Reading,
}

/// One number that is taken from a forecast at a step.
pub(super) struct Statistic {
    pub(super) suffix: String,
    /// An interval's level, and whether this is its upper bound. `None` for the forecast itself.
    pub(super) bound: Option<(f64, bool)>,
}

impl Statistic {
    pub(super) fn level(&self) -> Option<f64> {
        self.bound.map(|(level, _)| level)
    }

    pub(super) fn of<'f>(&self, forecast: &'f Forecast) -> &'f [f64] {
        let band = forecast.bands().iter().find(|band| Some(band.level) == self.level());
        match band.zip(self.bound) {
            Some((band, (_, true))) => &band.high,
            Some((band, (_, false))) => &band.low,
            None => forecast.values(),
        }
    }
}

impl Join {
    /// Checks all that can be checked without data, given the horizon if that is known.
    ///
    /// # Errors
    /// Names the first step, quantile or level that is out of range.
    pub fn check(&self, horizon: Option<usize>) -> Result<()> {
        within("the lead", self.lead, 0..=limits::HORIZON)?;
        self.steps.iter().try_for_each(|&step| within("a step", step, 1..=horizon.unwrap_or(limits::HORIZON)))?;
        self.statistics().map(drop)
    }

    /// The steps to add, ascending.
    pub(super) fn steps(&self, horizon: usize) -> Vec<usize> {
        let mut steps = if self.steps.is_empty() { (1..=horizon).collect() } else { self.steps.clone() };
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    /// What is added for each step: the forecast, its quantiles, and its intervals' bounds.
    pub(super) fn statistics(&self) -> Result<Vec<Statistic>> {
        let mut statistics = vec![Statistic { suffix: String::new(), bound: None }];
        let mut quantiles = self.quantiles.clone();
        quantiles.sort_by(f64::total_cmp);
        quantiles.dedup();
        for quantile in quantiles {
            let percent = (quantile * 1e8).round() / 1e6;
            let level = (2.0 * percent - 100.0).abs();
            if level != 0.0 && check_levels(&[level]).is_err() {
                let rule = "a quantile is above 0 and below 1, and is 0.5 or at least 0.005 away from that";
                return Err(refusal(format!("{rule}, such as 0.9, not {quantile}")));
            }
            let bound = (level != 0.0).then_some((level, percent > 50.0));
            statistics.push(Statistic { suffix: format!("_q{percent}"), bound });
        }
        for level in check_levels(&self.levels)? {
            let bound = |(side, upper)| Statistic { suffix: format!("_{side}_{level}"), bound: Some((level, upper)) };
            statistics.extend([("lo", false), ("hi", true)].map(bound));
        }
        check_levels(&Vec::from_iter(statistics.iter().filter_map(Statistic::level)))?;
        Ok(statistics)
    }
}
