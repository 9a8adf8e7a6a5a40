//! What a learner is asked to do.

use std::fmt;
use std::str::FromStr;

use foretide_data::setting::{LABEL, METHOD};
use foretide_data::words::{list, quote};
use foretide_data::{Error, ErrorKind, Note, Reading, Result, Span, Zone};
use serde::{Deserialize, Serialize};

use crate::cycles::MOST_PERIODS;

/// The most classes that a label may have.
pub const MOST_CLASSES: usize = 64;
/// The most features that an event may have.
pub const MOST_FEATURES: usize = 10_000;
/// The most harmonics that the paper's models take, over all periods.
pub(crate) const MOST_HARMONICS: usize = 15;

/// How a learner uses time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// A slowly learned periodic part plus a fast part that tracks drift. It has no rate to tune.
    #[default]
    Auto,
    /// The paper's Fourier model.
    Fourier,
    /// A baseline that never sees the time.
    Plain,
    /// A baseline with the phase of the shortest period as one more feature.
    TimeFeature,
    /// A baseline with a separate model for each slot of the shortest period.
    Pluralistic,
}

/// What kind of label is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// 1 or 0, also written as true or false, yes or no, 1 or −1.
    Binary,
    /// One of at most [`MOST_CLASSES`] names, which need not be known in advance.
    Classes,
    /// A number.
    Real,
}

/// Gives an enum the names by which users choose it.
macro_rules! named {
    ($type:ident, $noun:literal, $($variant:ident = $name:literal),*) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $name),* })
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(wrong(format!("{} is no {}; use one of {}", quote(text), $noun, [$($name),*].join(", ")))),
                }
            }
        }
    };
}

named!(
    Method,
    "method",
    Auto = "auto",
    Fourier = "fourier",
    Plain = "plain",
    TimeFeature = "time-feature",
    Pluralistic = "pluralistic"
);
named!(Task, "task", Binary = "binary", Classes = "classes", Real = "real");

/// A learner's settings. [`Learner::new`](crate::Learner::new) checks them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The column to predict.
    pub label: String,
    /// The kind of label. By default the first table shows it, so give it if that table is very short.
    pub task: Option<Task>,
    /// How time is used.
    pub method: Method,
    /// Up to four periods. By default a day, a week, and the strongest other period that the labels show.
    pub periods: Vec<Span>,
    /// The length of a block, which is predicted before any of it is learned. By default, one timestamp is a block.
    pub update_every: Option<Span>,
    /// How far an event may lie before the latest one learned. The default is a day.
    pub lateness: Span,
    /// The columns to learn from. By default, all in the first table but the time, the label and those ignored.
    pub features: Vec<String>,
    /// Columns not to learn from.
    pub ignore: Vec<String>,
    /// Columns whose numbers are names, besides those called `id` or ending in that word.
    pub categorical: Vec<String>,
    /// How to read the table. Its `time`, `tz`, `missing`, `date_order` and `decimal` apply.
    pub reading: Reading,
    /// Features are hashed to 2^`bits` buckets: from 8 to 26, and 20 by default.
    pub bits: u32,
    /// For `fourier`: the harmonics of all periods together, from 4 to 15, and 6 by default.
    pub harmonics: usize,
    /// For `pluralistic`: the number of slots, from 1 to 48, and 8 by default.
    pub slots: usize,
    /// For all but `auto`: use a linear model in place of the network.
    pub linear: bool,
    /// For the networks: the layers under the head, from 1 to 8, and 1 by default.
    pub layers: usize,
    /// For all but `auto`: take plain gradient steps at this rate, as the paper does, in place of Adagrad's.
    pub rate: Option<f32>,
    /// Draws a network's first weights.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            label: String::new(),
            task: None,
            method: Method::Auto,
            periods: Vec::new(),
            update_every: None,
            lateness: Span::DAY,
            features: Vec::new(),
            ignore: Vec::new(),
            categorical: Vec::new(),
            reading: Reading::default(),
            bits: 20,
            harmonics: 6,
            slots: 8,
            linear: false,
            layers: 1,
            rate: None,
            seed: 0,
        }
    }
}

impl Settings {
    /// The defaults, for predicting the column `label`.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// Sets `bits`, `harmonics`, `slots`, `layers`, `linear` or `rate` from text.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        fn parse<T: FromStr>(key: &str, value: &str, expected: &str) -> Result<T> {
            value.trim().parse().map_err(|_| wrong(format!("{key} must be {expected}, not {}", quote(value))))
        }
        match key {
            "bits" => self.bits = parse(key, value, "a whole number")?,
            "harmonics" => self.harmonics = parse(key, value, "a whole number")?,
            "slots" => self.slots = parse(key, value, "a whole number")?,
            "layers" => self.layers = parse(key, value, "a whole number")?,
            "linear" => self.linear = parse(key, value, "true or false")?,
            "rate" => self.rate = Some(parse(key, value, "a number")?),
            _ => {
                let known = list(["bits", "harmonics", "slots", "layers", "linear", "rate"]);
                return Err(wrong(format!("there is no setting {}; the settings are {known}", quote(key))));
            }
        }
        Ok(())
    }

    pub(crate) fn checked(mut self) -> Result<Self> {
        self.periods.sort_unstable();
        self.periods.dedup();
        let ranges = [
            ("bits", self.bits as usize, 8..=26),
            ("harmonics", self.harmonics, MOST_PERIODS..=MOST_HARMONICS),
            ("slots", self.slots, 1..=48),
            ("layers", self.layers, 1..=8),
            ("the number of periods", self.periods.len(), 0..=MOST_PERIODS),
        ];
        if let Some((name, value, range)) = ranges.iter().find(|(_, value, range)| !range.contains(value)) {
            return Err(wrong(format!("{name} must be from {} to {}, not {value}", range.start(), range.end())));
        }
        if let Some(rate) = self.rate.filter(|rate| !(*rate > 0.0 && *rate <= 1.0)) {
            return Err(wrong(format!("rate must be above 0 and at most 1, not {rate}")));
        }
        let usual = Self::default();
        let unused = [
            ("rate", self.rate.is_some() && self.method == Method::Auto),
            ("linear", self.linear && self.method == Method::Auto),
            ("layers", self.layers != usual.layers && (self.linear || self.method == Method::Auto)),
            ("harmonics", self.harmonics != usual.harmonics && self.method != Method::Fourier),
            ("slots", self.slots != usual.slots && self.method != Method::Pluralistic),
        ];
        if let Some((name, _)) = unused.iter().find(|(_, is_unused)| *is_unused) {
            return Err(wrong(format!("method {} has no setting {name}; remove it or change {METHOD}", self.method)));
        }
        if self.label.trim().is_empty() {
            return Err(wrong(format!("name the column to predict with {LABEL}")));
        }
        self.reading.tz.as_deref().map(Zone::new).transpose()?;
        Ok(self)
    }
}

pub(crate) fn wrong(message: impl Into<Note>) -> Error {
    Error::new(ErrorKind::Settings, message)
}
