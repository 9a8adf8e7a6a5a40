//! How it is stored. The weights are not: a file has only their hash, and never a path.

use foretide_codec::{by_serde, record};

use super::{Options, Pretrained, Weights};
use crate::Result;

pub(crate) struct SavedPretrained {
    fingerprint: u64,
    options: Options,
    context: usize,
    covariates: Vec<usize>,
    block: usize,
    grouped: usize,
}

by_serde!(Options);
record!(SavedPretrained {
    fingerprint: "hash",
    options: "options",
    context: "context",
    covariates: "covariates",
    block: "block",
    grouped: "grouped",
});

impl Pretrained {
    pub(crate) fn saved(&self) -> SavedPretrained {
        let Self { weights, context, covariates, block, grouped } = self.clone();
        let options = Options { precision: weights.precision };
        SavedPretrained { fingerprint: weights.model().fingerprint(), options, context, covariates, block, grouped }
    }
}

impl SavedPretrained {
    /// Finds its weights on this machine.
    pub(crate) fn open(self) -> Result<Pretrained> {
        let Self { fingerprint, options, context, covariates, block, grouped } = self;
        Ok(Pretrained {
            weights: Weights::with_fingerprint(fingerprint, options.precision)?,
            context,
            covariates,
            block,
            grouped,
        })
    }
}
