//! Forecasting all series from one time.

use foretide_data::setting::ORIGIN;
use foretide_data::{Layout, Panel, Series};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::checks::refusal;
use crate::history::excerpt;

/// Where forecasts start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Origin {
    /// After each series' own last row.
    #[default]
    Own,
    /// After the newest row of any series.
    Latest,
    /// After this time.
    After(String),
}

impl From<String> for Origin {
    fn from(text: String) -> Self {
        match text.trim().to_lowercase().as_str() {
            "own" => Self::Own,
            "latest" => Self::Latest,
            _ => Self::After(text),
        }
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        match origin {
            Origin::Own => "own".into(),
            Origin::Latest => "latest".into(),
            Origin::After(time) => time,
        }
    }
}

impl Origin {
    /// The first step to forecast, if all series share one.
    pub(crate) fn step<'a>(&self, layout: &Layout, series: impl Iterator<Item = &'a Series>) -> Result<Option<i64>> {
        match self {
            Self::Own => Ok(None),
            Self::Latest => Ok(series.map(Series::end).max()),
            Self::After(time) => {
                let step = layout.step_of(time).map_err(|cause| cause.within("the origin"));
                step.map(|step| Some(step + 1))
            }
        }
    }

    /// The panel as it stood at this origin, to fit on. Known covariates keep their later values.
    ///
    /// # Errors
    /// If the time is unreadable, or comes before every row.
    pub fn cut(&self, mut panel: Panel) -> Result<Panel> {
        let Panel { layout, series } = &mut panel;
        let Some(origin) = self.step(layout, series.iter())? else { return Ok(panel) };
        series.retain(|series| series.start < origin);
        for series in series.iter_mut().filter(|series| series.end() > origin) {
            let ahead = series.covariates.iter().map(Vec::len).max().unwrap_or(0);
            *series = excerpt(series, series.start..origin, ahead, &layout.covariates);
        }
        if series.is_empty() {
            Err(refusal(format!("there is no row before the {ORIGIN}; give a later one")))
        } else {
            Ok(panel)
        }
    }
}
