//! Inference with Chronos-2 (Ansari et al., 2025, <https://arxiv.org/abs/2510.15821>), a pretrained forecaster.
//!
//! Each series is standardised and cut into patches, which become tokens. So do the patches of its horizon, which hold
//! what is known of the future. Twelve blocks let each token attend along its own series, and then across the series of
//! its [`Group`] at the same time. The tokens of the horizon are read out as quantiles.
//!
//! The weights are Amazon's, under the Apache 2.0 licence. They are not part of this crate; [`hub`] finds them.

mod attention;
mod config;
pub mod hub;
mod layers;
mod network;
mod patches;
mod strips;
mod unroll;
mod weights;

use std::fmt::Display;
use std::path::Path;

use foretide_data::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use config::Config;
use network::Network;
use weights::Weights;

/// The files of a folder of weights.
const CONFIG: &str = "config.json";
const WEIGHTS: &str = "model.safetensors";

/// How the large products are worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// On factors rounded to bytes, where the processor multiplies those.
    #[default]
    Int8,
    /// On the weights as they are stored.
    F32,
}

/// A target or a covariate. NaN stands for a value that is missing or not known.
#[derive(Clone, Debug, Default)]
pub struct Variate {
    /// Its values up to the origin.
    pub past: Vec<f32>,
    /// Its values from the origin on, as far as any are known.
    pub future: Vec<f32>,
}

/// Series that inform each other's forecasts.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// The targets, and then the covariates.
    pub variates: Vec<Variate>,
    /// How many are targets.
    pub targets: usize,
}

/// The model, ready to forecast.
pub struct Chronos {
    config: Config,
    network: Network,
    fingerprint: u64,
}

fn unfit(file: &Path, cause: impl Display) -> Error {
    let file = file.display();
    Error::new(
        ErrorKind::Data,
        format!("{file} does not hold Chronos-2: {cause}; delete it, and get the weights again"),
    )
}

impl Chronos {
    /// Opens a folder that holds `config.json` and `model.safetensors`.
    ///
    /// # Errors
    /// If either is absent, cut off, or of another model.
    pub fn open(folder: &Path, precision: Precision) -> Result<Self> {
        if let Some(name) = [CONFIG, WEIGHTS].iter().find(|name| !folder.join(name).is_file()) {
            let message = format!("{} has no {name}; give a folder with the weights of Chronos-2", folder.display());
            return Err(Error::new(ErrorKind::Data, message));
        }
        let config = Config::read(&folder.join(CONFIG))?;
        let weights = Weights::open(&folder.join(WEIGHTS))?;
        let network = Network::new(&config, &weights, precision)?;
        Ok(Self { config, network, fingerprint: weights.fingerprint() })
    }

    /// A hash of its weights.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The probabilities of the quantiles that it gives, ascending.
    pub fn levels(&self) -> &[f32] {
        &self.config.series.quantiles
    }

    /// The most past values that it reads.
    pub fn longest_context(&self) -> usize {
        self.config.series.context_length
    }

    /// The work of forecasting one variate with so long a past, in tokens.
    pub fn tokens(&self, context: usize, horizon: usize) -> usize {
        let series = &self.config.series;
        let pass = |context: usize, steps: usize| {
            context.min(series.context_length).div_ceil(series.patch()) + 1 + steps.div_ceil(series.patch())
        };
        let reach = series.reach();
        let later = (reach..horizon).step_by(reach).map(|done| pass(context + done, reach.min(horizon - done)));
        pass(context, horizon.min(reach)) + unroll::PATHS.len() * later.sum::<usize>()
    }

    /// For each target of each group in turn, the quantiles at each step. A group's do not depend on the other groups.
    pub fn forecast(&self, groups: &[Group], horizon: usize) -> Vec<Vec<f32>> {
        if horizon <= self.config.series.reach() {
            return self.forecast_directly(groups, horizon);
        }
        groups.iter().flat_map(|group| unroll::forecast(self, group, horizon)).collect()
    }

    /// The same within the reach of one pass.
    fn forecast_directly(&self, groups: &[Group], horizon: usize) -> Vec<Vec<f32>> {
        let mut quantiles = Vec::new();
        for pass in patches::passes(&self.config.series, groups, horizon) {
            quantiles.extend(pass.read_out(&self.network.forward(&self.config, &pass)));
        }
        quantiles
    }
}
