//! How members and their weights are stored.

use foretide_codec::{Fault, Result, Stored, by_serde, choice, read_fields, record, wrapper, write_fields};

use super::calibration::{Calibration, Stretch};
use super::correction::{Correction, Hint};
use super::fit::Trained;
use super::member::{Fitted, Learning, Member};
use super::mixture::{Errors, Mixture, Own, Shares};
use super::{Ensemble, Record, Shared};
use crate::models::{Loss, Schedule};

by_serde!(Loss, Schedule);
record!(Ensemble {
    horizon: "horizon",
    members: "members",
    mixture: "mixture",
    calibration: "calibration",
    breadth: "breadth",
} unstored { records: Vec::new() });
record!(Stretch { total: "total", evidence: "evidence" });
record!(Calibration { by_step: "by_step", histogram: "histogram", boost: "boost" });
record!(Hint { features: "features", errors: "errors", trust: "trust" });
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
wrapper!(Shares);
record!(Mixture { prior: "prior", panel: "panel", loss: "loss", adapts: "adapts" });
choice!(Fitted {
    "Naive" => Naive,
    "SeasonalNaive" => SeasonalNaive,
    "Smoothing" => Smoothing,
    "Regression" => Regression(value),
    "Ets" => Ets,
    "Ridge" => Ridge(value),
    "Network" => Network(value),
});
choice!(Learning { "Ridge" => Ridge(value), "Gradient" => Gradient(value) });
record!(Trained { member: "member", prior: "prior", search: "search", schedule: "schedule", training: "training" });
record!(Shared { early: "early", trained: "trained", searches: "searches" });
record!(Record { errors: "errors", stretch: "stretch", correction: "correction" });

/// Each thing that a learner keeps for every weight, such as a moment of its optimiser, by the weights' names.
type ByWeight = Vec<(String, Vec<(String, Vec<f32>)>)>;

impl Stored for Member {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { name, model, learning, original, changed } = self;
        let mut by_weight = ByWeight::new();
        if let (Some(Learning::Gradient(trainer)), Fitted::Network(network)) = (learning, model) {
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
        if let (Some(Learning::Gradient(trainer)), Fitted::Network(network)) = (&mut member.learning, &member.model) {
            for (name, values) in trainer.per_weight() {
                let Some((_, named)) = by_weight.iter().find(|(other, _)| *other == name) else { continue };
                let misfit = |weight| Fault::new(format_args!("the {name} of {weight} is absent or misshapen"));
                *values = network.weights.laid_out(named).map_err(misfit)?;
            }
        }
        Ok(member)
    }
}
