//! One fitted model of an ensemble, and its way of learning.

use crate::Model;
use crate::history::{Feature, History, Track, Window};
use crate::models::{Architecture, Declined, Formula, Inputs, regression, smoothing};
use crate::network::Network;
use crate::online::{Outcome, Trainer};
use crate::ridge::{Ridge, RunningRidge};
use crate::trees::Trees;

/// The fewest rows that a model needs if it pads what a window lacks.
const FEWEST_PADDED: usize = 3;

/// A formula, with the covariates' features as they were at the fit.
#[derive(Clone)]
pub(crate) struct BoundFormula {
    pub(super) model: Model,
    pub(crate) formula: &'static dyn Formula,
    pub(super) features: Vec<Feature>,
}

impl BoundFormula {
    /// `None` unless the model is a formula.
    pub(super) fn new(model: Model, known: &[Feature]) -> Option<Self> {
        let formula = model.formula()?;
        Some(Self { model, formula, features: if formula.reads_covariates() { known.to_vec() } else { Vec::new() } })
    }
}

#[derive(Clone)]
pub(crate) enum Predictor {
    Formula(BoundFormula),
    Ridge(Ridge),
    Trees(Box<Trees>),
    Network(Box<Network>),
}

#[derive(Clone)]
pub(crate) enum Learning {
    Ridge(RunningRidge),
    Gradient(Box<Trainer>),
}

#[derive(Clone)]
pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) model: Predictor,
    pub(crate) learning: Option<Learning>,
    /// The frozen member that a learning one began as a copy of.
    pub(crate) original: Option<usize>,
    /// Whether it has learned anything since.
    pub(crate) changed: bool,
}

impl Member {
    pub(crate) fn frozen(name: impl Into<String>, model: Predictor) -> Self {
        Self { name: name.into(), model, learning: None, original: None, changed: false }
    }

    pub(crate) fn network(&self) -> Option<&Network> {
        if let Predictor::Network(network) = &self.model { Some(network) } else { None }
    }

    /// Whether it is told the local time of each step that it forecasts.
    fn reads_the_clock(&self) -> bool {
        matches!(self.model, Predictor::Trees(_)) || self.network().is_some_and(|network| network.spec.head.is_some())
    }

    /// Whether its quantiles shape the intervals. Those of a learning copy do not, since trials do not keep them.
    pub(crate) fn has_spreads(&self) -> bool {
        self.original.is_none() && self.network().is_some_and(Network::has_spreads)
    }

    /// The covariate columns that it reads, with repeats.
    pub(crate) fn covariates(&self) -> Vec<usize> {
        let head = self.network().and_then(|network| network.spec.head.as_ref());
        let regressed = if let Predictor::Formula(bound) = &self.model { &bound.features[..] } else { &[] };
        let trees = if let Predictor::Trees(trees) = &self.model { Some(trees.encoder()) } else { None };
        let encoders = head.map(|head| &head.features.encoder).into_iter().chain(trees);
        encoders.flat_map(|encoder| encoder.features()).chain(regressed).map(|feature| feature.column).collect()
    }

    pub(crate) fn parameters(&self) -> usize {
        match &self.model {
            Predictor::Ridge(ridge) => ridge.parameters(),
            Predictor::Network(network) => network.weights.count(),
            Predictor::Trees(trees) => trees.parameters(),
            Predictor::Formula(_) => 0,
        }
    }

    /// How many rows each series must keep for it.
    pub(crate) fn reach(&self, history: &History) -> usize {
        let reads = match &self.model {
            Predictor::Ridge(ridge) => ridge.lookback(),
            Predictor::Network(network) => network.reach(),
            Predictor::Trees(trees) => trees.reach(),
            Predictor::Formula(bound) => bound.formula.lookback(history),
        };
        let learns = match &self.learning {
            Some(Learning::Ridge(ridge)) => ridge.reach(),
            Some(Learning::Gradient(trainer)) => reads + trainer.replay(),
            None => 0,
        };
        // Any member may have to fall back on smoothing.
        reads.max(learns).max(smoothing::lookback(&history.seasons))
    }

    /// Why a trained model cannot forecast a series from `origin`, if it cannot.
    fn objection(&self, number: usize, track: &Track, origin: i64) -> Option<Declined> {
        let fewest = match &self.model {
            Predictor::Formula(_) => return None,
            Predictor::Ridge(ridge) => ridge.lookback(),
            Predictor::Network(network) if network.group() > 1 && number >= network.group() => {
                return Some(Declined::Unknown);
            }
            Predictor::Network(network) if matches!(network.spec.architecture, Architecture::Stepwise(_)) => {
                FEWEST_PADDED
            }
            Predictor::Trees(_) => FEWEST_PADDED,
            Predictor::Network(network) => network.spec.shape.lookback / 2,
        };
        (origin - track.start() < fewest as i64).then_some(Declined::TooShort)
    }

    pub(crate) fn applies(&self, number: usize, track: &Track, origin: i64) -> bool {
        self.objection(number, track, origin).is_none()
    }

    pub(crate) fn is_slow(&self) -> bool {
        matches!(&self.model, Predictor::Formula(bound) if bound.formula.is_slow())
    }

    /// Writes the forecast of each window. A network that has spreads writes those too. Where the model declines,
    /// smoothing stands in, and the result says why.
    pub(crate) fn forecast(
        &self,
        history: &History,
        windows: &[Window],
        out: &mut [f32],
        spreads: Option<&mut [f32]>,
    ) -> Vec<Option<Declined>> {
        let mut outcomes = Vec::new();
        match &self.model {
            Predictor::Formula(BoundFormula { formula, features, .. }) => {
                outcomes = formula.forecast_all(Inputs { history, features }, windows, out);
            }
            Predictor::Ridge(ridge) => ridge.forecast(history, windows, out),
            Predictor::Trees(trees) => trees.forecast(history, windows, out),
            Predictor::Network(network) => network.forecast(history, windows, out, spreads),
        }
        outcomes.resize(windows.len(), Ok(()));
        let each = windows.iter().zip(out.chunks_exact_mut(out.len() / windows.len())).zip(outcomes);
        let settle = |((window, out), outcome): ((&Window, &mut [f32]), Result<(), Declined>)| {
            let track = &history.tracks()[window.track];
            let declined = outcome.err().or_else(|| self.objection(window.track, track, window.origin));
            let declined = declined.or_else(|| (!is_finite(out)).then_some(Declined::Unsuited));
            declined.inspect(|_| smoothing::forecast(track, window.origin, &history.seasons, out));
            let change = track.clock_change(window.origin, window.origin + out.len() as i64 - 1);
            if let Some(change) = change.filter(|_| declined.is_some() || !self.reads_the_clock()) {
                change.delay(&mut out[(change.step - window.origin) as usize..]);
            }
            declined
        };
        each.map(settle).collect()
    }

    /// Learns from a round in which each of `arrived` got a new row.
    pub(crate) fn learn(&mut self, history: &History, arrived: &[usize]) -> Outcome {
        let outcome = match (&mut self.learning, &mut self.model) {
            (Some(Learning::Ridge(running)), model) => match running.learn(history) {
                Some(ridge) => {
                    *model = Predictor::Ridge(ridge);
                    Outcome::Learned
                }
                None => Outcome::Waited,
            },
            (Some(Learning::Gradient(trainer)), Predictor::Network(network)) => {
                trainer.learn(network, history, arrived)
            }
            _ => Outcome::Waited,
        };
        self.changed |= outcome != Outcome::Waited;
        outcome
    }

    /// Derives what a loaded member does not store, and says whether its parts agree with each other and the history.
    pub(crate) fn restore(&mut self, history: &History, horizon: usize) -> bool {
        let model = match &self.model {
            Predictor::Ridge(ridge) => ridge.is_consistent(horizon),
            Predictor::Network(network) => {
                network.spec.shape.horizon == horizon && network.group() <= history.tracks().len()
            }
            Predictor::Trees(trees) => trees.is_consistent(horizon),
            Predictor::Formula(bound) => bound.features.len() <= regression::MOST_FEATURES,
        };
        model
            && self.covariates().iter().all(|&column| column < history.layout().covariates.len())
            && match (&mut self.learning, &self.model) {
                (Some(Learning::Ridge(ridge)), _) => ridge.is_consistent(history, horizon),
                (Some(Learning::Gradient(trainer)), Predictor::Network(network)) => trainer.restore(network, history),
                (learning, _) => learning.is_none(),
            }
    }
}

fn is_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}
