//! What the user says about a table.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::calendar::Frequency;
use crate::{DateOrder, Decimal, Error, Result, Zone, words};

/// Overrides for what is otherwise inferred. The default infers everything. Column names match in any letter case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    /// The time column, or its parts from largest to smallest, such as a date and a time of day.
    pub time: Vec<String>,
    /// The columns that tell series apart.
    pub id: Vec<String>,
    /// The totals that are to be forecast, such as `State/Region`. The columns that they name are ids too.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub totals: Vec<String>,
    /// The columns to forecast.
    pub target: Vec<String>,
    /// Covariates whose future is known.
    pub known: Vec<String>,
    /// Covariates known only up to the present.
    pub past: Vec<String>,
    /// The step, such as `15min`, `1d` or `1mo`. One coarser than the data resamples it.
    pub freq: Option<String>,
    /// The zone whose clock the data follows, such as `Europe/Berlin`.
    pub tz: Option<String>,
    /// Further spellings of a missing value, such as `-999`.
    pub missing: Vec<String>,
    /// How to combine rows that share a step.
    pub duplicates: Option<Duplicates>,
    /// The order of day, month and year in dates such as `01/02/2024`.
    pub date_order: Option<DateOrder>,
    /// The decimal mark in numbers such as `1.234`.
    pub decimal: Option<Decimal>,
    /// What a step without a row stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub absent: Option<Absent>,
    /// The [encoding](crate::Encoding) of a text file that is not UTF-8, such as `windows-1252`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
}

/// What a step without a row stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Absent {
    /// Nothing happened, as on a day without a sale. Every series then runs to the table's last step.
    Zero,
    /// Nothing was observed, as when a sensor is down.
    Missing,
}

impl FromStr for Absent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "zero" | "0" => Ok(Self::Zero),
            "missing" => Ok(Self::Missing),
            _ => Err(Error::settings(format!("an absent row is zero or missing, not {}", words::quote(text)))),
        }
    }
}

impl Reading {
    /// Checks all that can be checked without a table.
    ///
    /// # Errors
    /// If the step, the zone or the encoding is unknown.
    pub fn check(&self) -> Result<()> {
        self.freq.as_deref().map(Frequency::parse).transpose()?;
        self.encoding.as_deref().map(crate::Encoding::from_str).transpose()?;
        self.tz.as_deref().map(Zone::new).transpose().map(drop)
    }
}

/// How to combine the values of rows that share a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Duplicates {
    /// Add them up.
    Sum,
    /// Average them.
    Mean,
    /// Keep the last.
    Last,
}

impl Duplicates {
    /// The value of `count` rows, given the last one's and that of those before it.
    #[inline]
    pub(crate) fn add(self, held: f64, value: f64, count: f64) -> f64 {
        match self {
            Self::Sum => held + value,
            Self::Mean => held + (value - held) / count,
            Self::Last => value,
        }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Sum => "sum",
            Self::Mean => "mean",
            Self::Last => "last value",
        }
    }
}

impl FromStr for Duplicates {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "sum" => Ok(Self::Sum),
            "mean" => Ok(Self::Mean),
            "last" => Ok(Self::Last),
            _ => {
                Err(Error::settings(format!("{} is no way to combine rows; use sum, mean or last", words::quote(text))))
            }
        }
    }
}
