//! How members and their weights are stored.

use foretide_codec::{Fault, Result, Stored, by_serde, choice, read_fields, record, write_fields};

use super::calibration::{Calibration, Dependence, ErrorFactor};
use super::correction::{Correction, Expectation};
use super::fit::TrainedMember;
use super::member::{BoundFormula, Learning, Member, Predictor};
use super::mixture::{Errors, MemberWeights, Mixture, Own};
use super::{Ensemble, Predictions, Record, SavedBlend, Shared};
use crate::Model;
use crate::models::{Loss, Schedule};

by_serde!(Loss, Model, Schedule);
record!(Ensemble {
    horizon: "horizon",
    members: "members",
    mixture: "mixture",
    calibration: "calibration",
    breadth: "breadth",
    is_intermittent: "intermittent",
} unstored { records: Vec::new(), blend: None });
record!(SavedBlend { pretrained: "pretrained", mixture: "mixture", first: "first" });
record!(ErrorFactor { total: "total", evidence: "evidence" });
record!(Calibration {
    by_step: "by_step",
    by_octave: "by_octave",
    season: "season",
    by_phase: "by_phase",
    near_by_phase: "near_by_phase",
    histogram: "histogram",
    boost: "boost",
    symmetry: "symmetry",
    dependence: "dependence",
});
record!(Dependence {
    evidence: "evidence",
    values: "values",
    squares: "squares",
    neighbours: "neighbours",
    all_pairs: "all_pairs",
});
record!(Predictions { forecasts: "forecasts", spreads: "spreads", pretrained: "pretrained" } unstored { declined: None });
record!(Expectation { features: "features", errors: "errors", trust: "trust" });
record!(Correction {
    weights: "weights",
    covariance: "covariance",
    squares: "squares",
    typical: "typical",
    trials: "trials",
    agreement: "agreement",
    boldness: "boldness",
});
record!(Errors { products: "products", evidence: "evidence" });
record!(Own { lasting: "lasting", recent: "recent" });
record!(MemberWeights { knots: "knots", weights: "weights" });
record!(Mixture { prior: "prior", knots: "knots", panel: "panel", loss: "loss", adapts: "adapts" });
choice!(Predictor { "Formula" => Formula(value), "Ridge" => Ridge(value), "Trees" => Trees(value), "Network" => Network(value) });
choice!(Learning { "Ridge" => Ridge(value), "Gradient" => Gradient(value) });
record!(TrainedMember {
    member: "member",
    prior: "prior",
    search: "search",
    schedule: "schedule",
    training: "training"
});
record!(Shared { early: "early", trained: "trained", is_intermittent: "intermittent", searches: "searches" });
record!(Record { errors: "errors", factor: "stretch", correction: "correction" });

impl Stored for BoundFormula {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { model, formula: _, features } = self;
        write_fields!(out, model: "model", features: "features");
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, model: "model", features: "features");
        Self::new(model, Vec::as_slice(&features)).ok_or_else(|| Fault::new("the model is no formula"))
    }
}

/// Each thing that a learner keeps for every weight, such as a moment of its optimiser, by the weights' names.
type ByWeight = Vec<(String, Vec<(String, Vec<f32>)>)>;

impl Stored for Member {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { name, model, learning, original, changed } = self;
        let mut by_weight = ByWeight::new();
        if let (Some(Learning::Gradient(trainer)), Predictor::Network(network)) = (learning, model) {
            for (name, values) in trainer.clone().per_weight().into_iter().filter(|(_, values)| !values.is_empty()) {
                by_weight.push((name, network.weights.by_name(values)));
            }
        }
        let by_weight = &by_weight;
        write_fields!(
            out, name: "name", model: "model", learning: "learning", by_weight: "by_weight",
            original: "original", changed: "changed",
        );
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(
            input, name: "name", model: "model", learning: "learning", by_weight: "by_weight",
            original: "original", changed: "changed",
        );
        let by_weight: ByWeight = by_weight;
        let mut member = Self { name, model, learning, original, changed };
        if let (Some(Learning::Gradient(trainer)), Predictor::Network(network)) = (&mut member.learning, &member.model)
        {
            for (name, values) in trainer.per_weight() {
                let Some((_, named)) = by_weight.iter().find(|(other, _)| *other == name) else { continue };
                let misfit = |weight| Fault::new(format_args!("the {name} of {weight} is absent or misshapen"));
                *values = network.weights.laid_out(named).map_err(misfit)?;
            }
        }
        Ok(member)
    }
}
