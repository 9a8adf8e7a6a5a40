//! All that was decided about a table.

use std::fmt;

use foretide_data::{ColumnSummary, Layout, Panel, Series, Table};
use rayon::prelude::*;
use serde::Serialize;

use crate::history::{Cleaning, History};
use crate::{Finding, Result, Settings};

/// How many series, and how many columns of one role, are displayed.
const LISTED: usize = 10;
const FINDINGS_LISTED: usize = 40;

/// How a table was understood. It displays as a short report.
#[derive(Clone, Debug, Serialize)]
pub struct Inspection {
    /// The calendar, in words.
    pub calendar: String,
    /// The periods, in steps.
    pub seasons: Vec<usize>,
    /// The steps that are forecast if no horizon is given.
    pub default_horizon: usize,
    /// What each column is used for.
    pub columns: Vec<ColumnSummary>,
    /// What each series holds.
    pub series: Vec<SeriesSummary>,
    /// The calendar events, shocks and shifts that `auto` finds in them.
    pub findings: Vec<Finding>,
}

/// The extent, gaps and range of one series.
#[derive(Clone, Debug, Serialize)]
pub struct SeriesSummary {
    /// Its name.
    pub name: String,
    /// The time of its first step.
    pub first: String,
    /// The time of its last step.
    pub last: String,
    /// The steps from the first to the last.
    pub steps: usize,
    /// Those with no value.
    pub missing: usize,
    /// The longest run of them.
    pub longest_gap: usize,
    /// Its least value.
    pub min: f64,
    /// The mean of its values.
    pub mean: f64,
    /// Its greatest value.
    pub max: f64,
}

impl SeriesSummary {
    fn of(series: &Series, layout: &Layout) -> Self {
        let mut min = f64::INFINITY;
        let mut max = f64::NEG_INFINITY;
        let mut sum = 0.0;
        let mut missing = 0;
        let mut gap = 0;
        let mut longest_gap = 0;
        for &value in &series.values {
            if value.is_nan() {
                (missing, gap, longest_gap) = (missing + 1, gap + 1, longest_gap.max(gap + 1));
            } else {
                (sum, gap) = (sum + value, 0);
                min = if value < min { value } else { min };
                max = if value > max { value } else { max };
            }
        }
        let steps = series.values.len();
        let [first, last] = [series.start, series.end() - 1].map(|step| layout.label(&series.key, step));
        let mean = sum / (steps - missing) as f64;
        Self { name: series.key.to_string(), first, last, steps, missing, longest_gap, min, mean, max }
    }
}

impl Inspection {
    /// Describes a panel.
    pub fn of(panel: &Panel) -> Self {
        Self::with(panel, &Settings::default()).expect("the default settings are valid")
    }

    /// Describes a panel as a fit with these settings would see it.
    ///
    /// # Errors
    /// As [`Settings::check`].
    pub fn with(panel: &Panel, settings: &Settings) -> Result<Self> {
        settings.check()?;
        let layout = &panel.layout;
        let seasons = settings.seasons_of(panel);
        let history =
            History::new(panel.clone(), seasons.clone(), Cleaning::for_panel(panel, &seasons, settings.cleaning())?);
        Ok(Self {
            calendar: layout.calendar.to_string(),
            seasons,
            default_horizon: layout.calendar.default_horizon(),
            columns: layout.columns(),
            series: panel.series.par_iter().map(|series| SeriesSummary::of(series, layout)).collect(),
            findings: history.tracks().iter().flat_map(|track| history.findings_of(track)).collect(),
        })
    }

    /// A row for each series.
    pub fn table(&self) -> Table {
        series_table(&self.series)
    }
}

fn series_table(series: &[SeriesSummary]) -> Table {
    let integers = |of: fn(&SeriesSummary) -> usize| series.iter().map(|series| of(series) as i64).collect();
    let numbers = |of: fn(&SeriesSummary) -> f64| series.iter().map(of).collect();
    let mut table = Table::new();
    table.push_text("series", series.iter().map(|series| &series.name));
    table.push_text("first", series.iter().map(|series| &series.first));
    table.push_text("last", series.iter().map(|series| &series.last));
    table.push_integers("steps", integers(|series| series.steps));
    table.push_integers("missing", integers(|series| series.missing));
    table.push_integers("longest_gap", integers(|series| series.longest_gap));
    table.push_numbers("min", numbers(|series| series.min));
    table.push_numbers("mean", numbers(|series| series.mean));
    table.push_numbers("max", numbers(|series| series.max));
    table
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seasons: Vec<_> = self.seasons.iter().map(usize::to_string).collect();
        let total = |of: fn(&SeriesSummary) -> usize| self.series.iter().map(of).sum::<usize>();
        writeln!(f, "Series    {}", self.series.len())?;
        writeln!(f, "Steps     {} in all, {} missing", total(|series| series.steps), total(|series| series.missing))?;
        writeln!(f, "Calendar  {}", self.calendar)?;
        writeln!(f, "Seasons   {}", if seasons.is_empty() { "none".into() } else { seasons.join(", ") + " steps" })?;
        writeln!(f, "Horizon   {} steps by default\n", self.default_horizon)?;

        let by_role = self.columns.chunk_by(|a, b| a.role == b.role);
        let listed: Vec<_> = by_role.flat_map(|columns| columns.iter().take(LISTED)).collect();
        let mut columns = Table::new();
        columns.push_text("column", listed.iter().map(|column| &column.name));
        columns.push_text("role", listed.iter().map(|column| column.role));
        columns.push_text("read as", listed.iter().map(|column| &column.read_as));
        write!(f, "{columns}")?;
        more(f, self.columns.len() - listed.len())?;

        write!(f, "\n{}", series_table(&self.series[..self.series.len().min(LISTED)]))?;
        more(f, self.series.len().saturating_sub(LISTED))?;

        let listed = &self.findings[..self.findings.len().min(FINDINGS_LISTED)];
        if !listed.is_empty() {
            write!(f, "\n{}", Finding::table(listed))?;
        }
        more(f, self.findings.len() - listed.len())
    }
}

fn more(f: &mut fmt::Formatter<'_>, unlisted: usize) -> fmt::Result {
    if unlisted == 0 { Ok(()) } else { writeln!(f, "… and {unlisted} more") }
}
