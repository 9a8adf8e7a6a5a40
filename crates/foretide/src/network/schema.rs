//! How networks are stored.

use foretide_codec::{Fault, Result, Stored, by_serde, read_fields, record, write_fields};

use super::step_features::{Features, Lags};
use super::{HeadSpec, Network, Spec, Training};
use crate::models::Architecture;

by_serde!(Architecture);
record!(Spec { architecture: "architecture", shape: "shape", loss: "loss", head: "head", student: "student" });
record!(HeadSpec { features: "features", code_width: "code_width", step_width: "step_width", dropout: "dropout" });
record!(Lags { period: "period", single: "single", averaged: "averaged" });
record!(Features { encoder: "encoder", lags: "lags", harmonics: "harmonics" });
record!(Training { steps: "steps", epochs: "epochs", error: "error" } unstored { seconds: Default::default() });

impl Stored for Network {
    fn write(&self, out: &mut Vec<u8>) {
        let spec = &self.spec;
        let weights = &self.named_weights();
        write_fields!(out, spec: "spec", weights: "weights");
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, spec: "spec", weights: "weights");
        Self::with_weights(spec, Vec::as_slice(&weights)).map_err(Fault::new)
    }
}
