//! The models, one to a file. A network is a [`Design`], which is its settings, and the [`Backbone`] that they build.
//! A model that needs no training is a [`Formula`].

mod adaptive_convolution;
mod deeptime;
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

use std::any::Any;
use std::sync::Arc;

use foretide_nn::{Matrix, Param, Tape, Var, Weights};
use serde::{Deserialize, Serialize};

pub(crate) use formula::{Declined, Formula, Inputs, Occasion};
pub(crate) use linear::Linear;
pub(crate) use schedule::{Decay, Loss, ReplayRates, Schedule};
pub(crate) use signal::centre_and_scale;

use crate::history::{Batch, Shape};
use crate::settings::{fields, named, refusal};
use crate::{Result, Settings};

/// A gradient step that has just been taken.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub(crate) weights: &'a [f32],
    pub(crate) gradient: &'a [f32],
    pub(crate) is_online: bool,
}

/// A backbone's forecast, and those of its experts if they are trained in its place.
pub(crate) struct Forecasts {
    pub(crate) whole: Var,
    pub(crate) experts: Option<[Var; 2]>,
}

/// What the experts made of the newest window whose target is complete, in every channel, and that target.
pub(crate) struct Outcome {
    pub(crate) experts: [Vec<f32>; 2],
    pub(crate) targets: Vec<f32>,
}

/// A network's forward pass, on the series' own standardised scale.
pub(crate) trait Backbone: Any + Send + Sync {
    /// The numbers that it keeps besides its weights, as they start. No gradient moves them, and no forecast does.
    fn first_state(&self) -> &[f32] {
        &[]
    }

    /// The matrices that depend on the weights and that state alone. They are made once a step in training, and once in
    /// all after it.
    fn derive(&self, _tape: &mut Tape<'_>, _state: &[f32]) -> Vec<Var> {
        Vec::new()
    }

    /// Maps each row of `x`, a lookback, to its forecast. Columns before the horizon's reconstruct the end of the
    /// lookback, and are trained on too. A model that mixes channels gets its rows grouped by channel.
    fn forward(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Var;

    /// [`Self::forward`], with the forecasts of its experts if it [has such](Self::has_experts).
    fn forecasts(&self, tape: &mut Tape<'_>, derived: &[Var], x: Var, batch: Batch<'_>) -> Forecasts {
        Forecasts { whole: self.forward(tape, derived, x, batch), experts: None }
    }

    fn has_experts(&self) -> bool {
        false
    }

    /// Brings its state up to date with a step.
    fn follow_step(&self, _state: &mut [f32], _step: Step<'_>) {}

    /// Brings its state up to date with how its experts have fared.
    fn follow_outcome(&self, _state: &mut [f32], _outcome: &Outcome) {}

    /// Named terms whose sum is what [`Self::forward`] returns, if it has such terms. The first holds the level.
    fn terms(&self, _tape: &mut Tape<'_>, _derived: &[Var], _x: Var) -> Vec<(&'static str, Var)> {
        Vec::new()
    }

    /// How many rows to take through all layers at once. More use the weights better; fewer stay in cache.
    fn rows_per_pass(&self) -> usize {
        128
    }

    /// A parameter that skips the warm-up and learns this many times as fast as the others.
    fn fast_parameter(&self) -> Option<(Param, f32)> {
        None
    }

    /// Whether its whole forward pass is a product with its first derived matrix, so that a trained model can be
    /// replaced by a [`Linear`] one.
    fn folds(&self) -> bool {
        false
    }
}

/// A network's settings. Its fields are the keys that users may set.
pub(crate) trait Design: Clone + Default {
    /// Checks the settings that do not depend on the data.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    /// How it is trained by default.
    fn schedule(&self) -> Schedule;

    /// Its rates under DSOF with the student, if the usual ones do not suit it.
    fn replay_rates(&self) -> Option<ReplayRates> {
        None
    }

    /// Declares its parameters, or says why it cannot work at this shape.
    fn build(&self, shape: Shape, weights: &mut Weights) -> Result<Box<dyn Backbone>>;

    /// Whether a series' forecast reads the other series.
    fn mixes(&self) -> bool {
        false
    }

    /// The designs to choose among on validation rows. `aligned` says that all series cover the same steps.
    fn variants(&self, _shape: Shape, _aligned: bool) -> Vec<Self> {
        vec![self.clone()]
    }

    /// The lookbacks to choose among when none is given. A ridge regression picks one, so only a design that is
    /// linear in the lookback should offer several.
    fn lookbacks(&self, _horizon: usize, usual: usize) -> Vec<usize> {
        vec![usual]
    }
}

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
            pub(crate) fn adjusted(self, settings: &Settings) -> Result<Self> {
                let adjusted = match self { $(Self::$network(design) => Self::$network(settings.adjust(design)?),)* linear => linear };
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
