//! Models that need no training, since they work each forecast out from the newest rows of its series.

use crate::history::{Feature, History, Track, Window};

/// Why a model gives no forecast of a series. Smoothing then stands in for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Declined {
    TooShort,
    /// A network that mixes series knows only those that it was fitted on.
    Unknown,
    Unsuited,
}

impl Declined {
    /// What is wrong with such series, for this model.
    pub(crate) fn cause(self, model: &str) -> String {
        match self {
            Self::TooShort => format!("too short for {model}"),
            Self::Unknown => format!("that {model} was not fitted on"),
            Self::Unsuited => format!("that {model} could not fit"),
        }
    }
}

/// What a formula reads.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub(crate) history: &'a History,
    /// Those of the known covariates, if it [reads them](Formula::reads_covariates).
    pub(crate) features: &'a [Feature],
}

/// What `auto` knows of the data when it chooses its members.
pub(crate) struct Occasion<'a> {
    pub(crate) inputs: Inputs<'a>,
    /// Whether the series are so short that simple models usually forecast them best.
    pub(crate) is_short: bool,
}

pub(crate) trait Formula: Sync {
    /// How many rows a forecast reads.
    fn lookback(&self, history: &History) -> usize;

    /// Writes the forecast from `origin`, on the series' scale.
    fn forecast(&self, inputs: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined>;

    /// The same for several windows, a horizon for each.
    fn forecast_all(&self, inputs: Inputs<'_>, windows: &[Window], out: &mut [f32]) -> Vec<Result<(), Declined>> {
        let each = windows.iter().zip(out.chunks_exact_mut(out.len() / windows.len()));
        each.map(|(window, out)| self.forecast(inputs, &inputs.history.tracks()[window.track], window.origin, out))
            .collect()
    }

    /// Its weight in `auto` before any evidence, if it is a member there.
    fn prior(&self, _: &Occasion<'_>) -> Option<f32> {
        None
    }

    fn reads_covariates(&self) -> bool {
        false
    }

    /// Whether a forecast takes milliseconds, so that it can be tried on few windows only.
    fn is_slow(&self) -> bool {
        false
    }
}
