//! The models, one to a file. A network is a [`Design`], which is its settings, and the [`Backbone`] that they build.
//! A model that needs no training is a [`Formula`].

mod adaptive_convolution;
mod deeptime;
mod design;
mod dlinear;
mod encoder;
#[cfg(feature = "ets")]
mod ets;
/// [`Model::require`] refuses it before it could be used.
#[cfg(not(feature = "ets"))]
mod ets {
    pub(super) use super::smoothing::Smoothing as Ets;
}
mod fits;
mod formula;
mod fsnet;
mod itransformer;
mod lamee;
mod linear;
pub(crate) mod naive;
mod normals;
mod nstransformer;
mod onenet;
mod patchtst;
pub(crate) mod regression;
mod schedule;
mod signal;
pub(crate) mod smoothing;
pub(crate) mod stepwise;
mod tsb;
mod young_season;

use std::collections::BTreeMap;
use std::sync::Arc;

use foretide_nn::{Matrix, Weights};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use design::{Backbone, Design, Forecasts, Outcome, Step};
pub(crate) use formula::{Declined, Formula, Inputs, Occasion};
pub(crate) use linear::Linear;
pub(crate) use schedule::{Decay, Loss, ReplayRates, Schedule};
pub(crate) use signal::centre_and_scale;

use crate::Result;
use crate::checks::{adjust, fields, named, refusal};
use crate::history::Shape;

/// Defines [`Model`] and [`Architecture`] from one list.
macro_rules! models {
    (
        networks { $($(#[$doc:meta])* $network:ident($design:ty) = $name:literal,)* }
        formulas { $($(#[$formula_doc:meta])* $formula:ident($value:expr) = $formula_name:literal,)* }
    ) => {
        named! {
            /// A forecasting model.
            Model, "model" {
                /// Several models that suit the data, weighted by their errors on held-back rows.
                #[default]
                Auto = "auto",
                $($(#[$formula_doc])* $formula = $formula_name,)*
                /// An average of the best ridge regressions from the lookback to the horizon.
                Ridge = "ridge",
                /// Boosted trees on lags, the calendar and the covariates.
                Trees = "trees",
                /// A pretrained transformer, whose weights are downloaded when it is first used.
                Chronos2 = "chronos-2",
                $($(#[$doc])* $network = $name,)*
            }
        }

        impl Model {
            pub(crate) fn formula(self) -> Option<&'static dyn Formula> {
                match self {
                    $(Self::$formula => Some(&$value),)*
                    Self::Auto | Self::Ridge | Self::Trees | Self::Chronos2 $(| Self::$network)* => None,
                }
            }
        }

        /// Any network's design.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) enum Architecture {
            $(#[serde(rename = $name)] $network($design),)*
            #[serde(rename = "linear")]
            Linear(Linear),
        }

        impl Architecture {
            /// The default design of `model`, if it is a network.
            pub(crate) fn of(model: Model) -> Option<Self> {
                match model {
                    $(Model::$network => Some(Self::$network(Default::default())),)*
                    _ => None,
                }
            }

            pub(crate) fn keys(&self) -> Vec<String> {
                let fields = match self { $(Self::$network(design) => fields(design),)* Self::Linear(_) => Default::default() };
                fields.into_iter().map(|(key, _)| key).collect()
            }

            /// This design with the user's settings, checked.
            pub(crate) fn adjusted(self, set: &BTreeMap<String, Value>) -> Result<Self> {
                let adjusted = match self { $(Self::$network(design) => Self::$network(adjust(design, set)?),)* linear => linear };
                adjusted.check()?;
                Ok(adjusted)
            }

            pub(crate) fn variants(&self, shape: Shape, aligned: bool) -> Vec<Self> {
                match self {
                    $(Self::$network(design) => design.variants(shape, aligned).into_iter().map(Self::$network).collect(),)*
                    linear => vec![linear.clone()],
                }
            }

            models!(@delegate [$($network)* Linear] fn check() -> Result<()>);
            models!(@delegate [$($network)* Linear] fn schedule() -> Schedule);
            models!(@delegate [$($network)* Linear] fn replay_rates() -> Option<ReplayRates>);
            models!(@delegate [$($network)* Linear] fn mixes() -> bool);
            models!(@delegate [$($network)* Linear] fn lookbacks(horizon: usize, usual: usize) -> Vec<usize>);
            models!(@delegate [$($network)* Linear] fn build(shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>>);
        }
    };
    (@delegate [$($variant:ident)*] fn $method:ident($($arg:ident: $type:ty),*) -> $result:ty) => {
        pub(crate) fn $method(&self, $($arg: $type),*) -> $result {
            macro_rules! call { ($design:ident) => { $design.$method($($arg),*) } }
            match self { $(Self::$variant(design) => call!(design),)* }
        }
    };
}

models! {
    networks {
        /// A light MLP with a temporal and a frequency branch.
        Lamee(lamee::Lamee) = "lamee",
        /// A time-index network with a closed-form ridge head.
        DeepTime(deeptime::DeepTime) = "deeptime",
        /// Linear maps of the trend and the remainder.
        DLinear(dlinear::DLinear) = "dlinear",
        /// Linear interpolation of the low frequencies.
        Fits(fits::Fits) = "fits",
        /// A transformer over patches of one series.
        PatchTst(patchtst::PatchTst) = "patchtst",
        /// A transformer with one token for each series.
        ITransformer(itransformer::ITransformer) = "itransformer",
        /// Dilated convolutions that adapt to their recent gradients, and recall older adaptations.
        FsNet(fsnet::FsNet) = "fsnet",
        /// Two such networks, along time and across the series, with weights that are learned online.
        OneNet(onenet::OneNet) = "onenet",
        /// A transformer whose attention is told what normalising the window removed.
        NsTransformer(nstransformer::NsTransformer) = "nstransformer",
        /// A small network for all series, with a head for each step that reads lags, covariates and the calendar.
        Stepwise(stepwise::Stepwise) = "stepwise",
    }
    formulas {
        /// The last value.
        Naive(naive::LastValue) = "naive",
        /// The last season.
        SeasonalNaive(naive::LastSeason) = "seasonal-naive",
        /// An average of many Holt–Winters smoothers, weighted by their fit to each series.
        Smoothing(smoothing::Smoothing) = "smoothing",
        /// A regression of each series on its known covariates, with smoothing for the rest.
        Regression(regression::Regression) = "regression",
        /// Automatic exponential smoothing of the seasonally adjusted series.
        Ets(ets::Ets) = "ets",
        /// The smoothed chance of a sale times its smoothed size, for intermittent demand.
        Tsb(tsb::Tsb) = "tsb",
        /// The season's usual values, the known covariates' effects, and the part of today's departure that tends to last.
        Normals(normals::Normals) = "normals",
    }
}

impl Model {
    /// Refuses a model that this build was made without.
    pub(crate) fn require(self) -> Result<()> {
        let is_left_out = self == Self::Ets && !cfg!(feature = "ets");
        if is_left_out { Err(crate::Error::left_out("the model ets", "ets")) } else { Ok(()) }
    }

    /// Whether it is one network, trained by gradient steps.
    pub fn is_network(self) -> bool {
        Architecture::of(self).is_some()
    }

    pub(crate) fn takes_pretrained(self) -> bool {
        matches!(self, Self::Auto | Self::Chronos2)
    }

    pub(crate) fn reads_covariates(self) -> bool {
        self.is_network()
            || self == Self::Trees
            || self.takes_pretrained()
            || self.formula().is_some_and(Formula::reads_covariates)
    }
}

/// Refuses a design whose largest matrices would not fit in memory, before any is allocated.
fn affordable(model: &str, entries: usize, cause: impl FnOnce() -> String) -> Result<()> {
    const MOST_ENTRIES: usize = 100_000_000;
    if entries > MOST_ENTRIES {
        return Err(refusal(format!(
            "{model} would need {entries} numbers, past the limit of {MOST_ENTRIES}: {}",
            cause()
        )));
    }
    Ok(())
}

fn constant(rows: usize, cols: usize, entry: impl FnMut(usize, usize) -> f32) -> Arc<Matrix> {
    Arc::new(Matrix::from_fn(rows, cols, entry))
}
