//! One fitted model of an ensemble, and its way of learning.

use crate::history::{Feature, History, Track, Window};
use crate::models::{Architecture, naive, regression, smoothing};
use crate::network::Network;
use crate::online::{Outcome, Trainer};
use crate::ridge::{Ridge, RunningRidge};

#[derive(Clone)]
pub(crate) enum Fitted {
    Naive,
    SeasonalNaive,
    Smoothing,
    /// On these features.
    Regression(Vec<Feature>),
    Ets,
    Ridge(Ridge),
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
    pub(crate) model: Fitted,
    pub(crate) learning: Option<Learning>,
    /// The frozen member that a learning one began as a copy of.
    pub(crate) original: Option<usize>,
    /// Whether it has learned anything since.
    pub(crate) changed: bool,
}

impl Member {
    pub(crate) fn frozen(name: impl Into<String>, model: Fitted) -> Self {
        Self { name: name.into(), model, learning: None, original: None, changed: false }
    }

    pub(crate) fn network(&self) -> Option<&Network> {
        if let Fitted::Network(network) = &self.model { Some(network) } else { None }
    }

    /// Whether its quantiles shape the intervals. Those of a learning copy do not, since trials do not keep them.
    pub(crate) fn has_spreads(&self) -> bool {
        self.original.is_none() && self.network().is_some_and(Network::has_spreads)
    }

    /// The covariate columns that it reads, with repeats.
    pub(crate) fn covariates(&self) -> Vec<usize> {
        let head = self.network().and_then(|network| network.spec.head.as_ref());
        let regressed = if let Fitted::Regression(features) = &self.model { &features[..] } else { &[] };
        head.iter()
            .flat_map(|head| head.features.encoder.features())
            .chain(regressed)
            .map(|feature| feature.column)
            .collect()
    }

    pub(crate) fn parameters(&self) -> usize {
        match &self.model {
            Fitted::Ridge(ridge) => ridge.parameters(),
            Fitted::Network(network) => network.weights.count(),
            _ => 0,
        }
    }

    /// How many rows each series must keep for it.
    pub(crate) fn reach(&self, history: &History) -> usize {
        let reads = match &self.model {
            Fitted::Ridge(ridge) => ridge.lookback(),
            Fitted::Network(network) => network.reach(),
            Fitted::Regression(_) => regression::lookback(&history.seasons),
            _ => history.season(),
        };
        let learns = match &self.learning {
            Some(Learning::Ridge(ridge)) => ridge.reach(),
            Some(Learning::Gradient(trainer)) => reads + trainer.replay(),
            None => 0,
        };
        // Any member may have to fall back on smoothing.
        reads.max(learns).max(smoothing::lookback(&history.seasons))
    }

    /// Whether it can forecast a series from `origin`. Where it cannot, smoothing stands in.
    pub(crate) fn applies(&self, number: usize, track: &Track, origin: i64) -> bool {
        let fewest = match &self.model {
            Fitted::Ridge(ridge) => ridge.lookback(),
            Fitted::Network(network) if network.group() > 1 && number >= network.group() => return false,
            Fitted::Network(network) if matches!(network.spec.architecture, Architecture::Stepwise(_)) => 3,
            Fitted::Network(network) => network.spec.shape.lookback / 2,
            _ => 0,
        };
        fewest == 0 || origin - track.start() >= fewest as i64
    }

    /// Writes the forecast of each window. A network that has spreads writes those too.
    pub(crate) fn forecast(&self, history: &History, windows: &[Window], out: &mut [f32], spreads: Option<&mut [f32]>) {
        match &self.model {
            Fitted::Ridge(ridge) => ridge.forecast(history, windows, out),
            Fitted::Network(network) => network.forecast(history, windows, out, spreads),
            #[cfg(feature = "ets")]
            Fitted::Ets => return crate::models::ets::forecast(history, windows, out),
            _ => {}
        }
        for (&Window { track: number, origin }, out) in
            windows.iter().zip(out.chunks_exact_mut(out.len() / windows.len()))
        {
            let track = &history.tracks()[number];
            match &self.model {
                Fitted::Regression(features) => regression::forecast(features, track, origin, &history.seasons, out),
                Fitted::Naive => naive::forecast(track, origin, 1, out),
                Fitted::SeasonalNaive => naive::forecast(track, origin, history.season(), out),
                Fitted::Ridge(_) | Fitted::Network(_) if self.applies(number, track, origin) && is_finite(out) => {}
                _ => smoothing::forecast(track, origin, &history.seasons, out),
            }
        }
    }

    /// Learns from a round in which each of `arrived` got a new row.
    pub(crate) fn learn(&mut self, history: &History, arrived: &[usize]) -> Outcome {
        let outcome = match (&mut self.learning, &mut self.model) {
            (Some(Learning::Ridge(running)), model) => match running.learn(history) {
                Some(ridge) => {
                    *model = Fitted::Ridge(ridge);
                    Outcome::Learned
                }
                None => Outcome::Waited,
            },
            (Some(Learning::Gradient(trainer)), Fitted::Network(network)) => trainer.learn(network, history, arrived),
            _ => Outcome::Waited,
        };
        self.changed |= outcome != Outcome::Waited;
        outcome
    }

    /// Derives what a loaded member does not store, and says whether its parts agree with each other and the history.
    pub(crate) fn restore(&mut self, history: &History, horizon: usize) -> bool {
        let model = match &self.model {
            Fitted::Ridge(ridge) => ridge.is_whole(horizon),
            Fitted::Network(network) => {
                network.spec.shape.horizon == horizon && network.group() <= history.tracks().len()
            }
            Fitted::Regression(features) => features.len() <= regression::MOST_FEATURES,
            _ => true,
        };
        model
            && self.covariates().iter().all(|&column| column < history.layout().covariates.len())
            && match (&mut self.learning, &self.model) {
                (Some(Learning::Ridge(ridge)), _) => ridge.is_whole(history, horizon),
                (Some(Learning::Gradient(trainer)), Fitted::Network(network)) => trainer.restore(network, history),
                (learning, _) => learning.is_none(),
            }
    }
}

fn is_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}
