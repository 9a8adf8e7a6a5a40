//! The facts in plain words.

use foretide_data::words::{count, decimal, number};
use foretide_data::{Calendar, Series};

use super::{Explanation, SeriesExplanation, Source, mean};

pub(super) fn of_model(facts: &Explanation, fit: &str, lacks_future: bool) -> Vec<String> {
    let ahead = facts.learning.calendar.duration(facts.forecast.horizon() as f64);
    let periods: Vec<&str> = facts.periods.iter().map(|period| period.label.as_str()).collect();
    let cycles = match &periods[..] {
        [] => "found no cycle".into(),
        [only] => format!("found a cycle of {only}"),
        [others @ .., last] => format!("found cycles of {} and {last}", others.join(", ")),
    };
    let mut sentences = vec![
        format!("The model forecasts {} {ahead} ahead, and {cycles}.", count(facts.series_count, "series")),
        format!("In brief: {fit}."),
    ];
    if let Some(total) = facts.learning.total.as_ref().filter(|total| total.frozen > 0.0 && total.seasonal_naive > 0.0)
    {
        let against = |other: f64| match (100.0 * (total.learning / other - 1.0)).round() {
            0.0 => "the same as".into(),
            change => format!("{}% {}", change.abs(), if change < 0.0 { "below" } else { "above" }),
        };
        let frozen = against(total.frozen);
        let naive = against(total.seasonal_naive);
        sentences.push(format!(
            "On the rows since, its error has been {frozen} a frozen copy's and {naive} the seasonal naive forecast's."
        ));
    }
    if lacks_future {
        sentences.push("Known covariates lack values for the horizon, so here they repeat their last.".into());
    }
    sentences
}

/// The index and value of the weight that is largest in size.
fn peak(weights: &[f64]) -> Option<(usize, f64)> {
    weights.iter().copied().enumerate().rev().max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
}

pub(super) fn of_series(facts: &SeriesExplanation, series: &Series, calendar: &Calendar) -> Vec<String> {
    let horizon = facts.forecast.len();
    let duration = |steps: usize| calendar.duration(steps as f64);
    let recent = &series.values[series.values.len().saturating_sub(horizon)..];
    let ahead = mean(facts.forecast.iter().copied());
    let behind = mean(recent.iter().copied());
    // Enough digits to tell the two apart, unless they differ by next to nothing.
    let places = |size: f64| 2 - size.abs().log10().floor().clamp(-300.0, 300.0) as i32;
    let size = if ahead == 0.0 && behind == 0.0 { 100.0 } else { ahead.abs().max(behind.abs()) };
    let places = (places(ahead - behind) - 2).clamp(places(size), places(size) + 2);
    let mut level =
        format!("{} is forecast to average {} over the next {}", facts.name, decimal(ahead, places), duration(horizon));
    if recent.iter().any(|value| !value.is_nan()) {
        level += &format!(", against {} over the last {}", decimal(behind, places), duration(recent.len()));
    }
    let mut sentences = vec![level + "."];
    let events = facts.components.iter().find(|part| part.name == "events").and_then(|part| peak(&part.values));
    if let Some((step, most)) = events.filter(|(_, most)| *most != 0.0) {
        let verb = if most < 0.0 { "lower" } else { "raise" };
        let size = number(most.abs());
        sentences.push(format!("Events {verb} it by as much as {size}, at {}.", facts.times[step]));
    }
    if facts.drivers.first().is_none_or(|driver| driver.size == 0.0) {
        sentences.push("Nothing moves the forecast from that level.".into());
        return sentences;
    }
    if let Some(((age, by_age), (lag, by_lag))) = peak(&facts.time_weights).zip(peak(&facts.lag_weights)) {
        let lagged = format!("the value {} before each step (weight {})", duration(lag + 1), decimal(by_lag, 2));
        let fixed =
            if age == 0 { "its last value".into() } else { format!("the value {} before the last", duration(age)) };
        let fixed = format!("{fixed} (weight {})", decimal(by_age, 2));
        // One heavy value spreads its weight over a horizon of lags. A lag that stands out from those is news.
        let stands_out = horizon > 1 && by_lag.abs() > (3.0 * by_age.abs() / horizon as f64).max(0.1);
        sentences.push(match by_lag.abs() > by_age.abs() {
            true => format!("It leans most on {lagged}."),
            false if stands_out => format!("It leans most on {fixed}, and also on {lagged}."),
            false => format!("It leans most on {fixed}."),
        });
    }
    for (source, kind) in [(Source::Channel, "other series"), (Source::Covariate, "covariates")] {
        if let Some(driver) = facts.drivers.iter().find(|driver| driver.source == source && driver.size > 0.0) {
            let name = &driver.name;
            let most = peak(&driver.effect).map_or(0.0, |(_, most)| most);
            let size = number(driver.size);
            let verb = if most < 0.0 { "lowers" } else { "raises" };
            let most = number(most.abs());
            sentences.push(format!(
                "Of the {kind}, {name} matters most: it moves the forecast by {size} on average, and {verb} it by as \
                 much as {most}."
            ));
        }
    }
    sentences
}
