//! What a user is told of a fit.

use foretide_data::setting::{HOLIDAYS, POINT};

use super::Forecaster;
use crate::decomposition::note_on_findings;
use crate::{Model, pretrained};

impl Forecaster {
    /// What a user should know of the fit.
    pub(super) fn remarks(&self) -> Vec<String> {
        let tracks = self.history.tracks();
        let model = self.settings.model;
        let mut remarks = Vec::new();
        remarks.extend(note_on_findings(self.findings()));
        let shows_holidays = self.history.cleaning.decomposer.as_ref().is_none_or(|it| it.shows_holidays());
        if !self.settings.holidays.is_empty() && !shows_holidays {
            remarks.push(format!("{HOLIDAYS} has no effect, since it needs dated steps of a week or less"));
        }
        if self.ensemble.is_intermittent {
            remarks.push(format!(
                "demand is intermittent, so the forecasts are means; for medians, set {POINT} to median"
            ));
        }
        if self.settings.lookback.is_some()
            && ![Model::Auto, Model::Ridge, Model::Chronos2].contains(&model)
            && !model.is_network()
        {
            remarks.push(format!("{model} has no lookback to set"));
        }
        if model == Model::SeasonalNaive && self.history.season() == 1 {
            remarks.push(format!("the rows show no season, so {model} repeats the last value"));
        }
        if tracks.iter().all(|track| track.len() < self.horizon()) {
            remarks
                .push("the horizon is longer than every series, so its far steps are little more than a guess".into());
        }
        if !self.history.layout().covariates.is_empty() && self.ensemble.covariates().is_empty() {
            let cause = if model == Model::Auto || model.is_network() {
                "there are too few rows, or they never vary".into()
            } else if model == Model::Regression {
                "regression takes only known ones that vary".into()
            } else {
                format!("{model} takes none")
            };
            remarks.push(format!("the covariates are not used: {cause}"));
        }
        remarks
    }

    /// What was fitted, and how it compared with the seasonal naive forecast, in one line.
    pub fn summary(&self) -> String {
        let model = self.settings.model;
        let members = &self.ensemble.members;
        let mut summary = match members[0].network() {
            _ if model == Model::Auto => {
                let shares = self.ensemble.with_originals(&self.ensemble.mixture.shares(None));
                let mut chosen = self.ensemble.named_weights(&shares);
                chosen.retain(|(_, share)| *share >= 0.005);
                chosen.sort_by(|a, b| b.1.total_cmp(&a.1));
                let chosen = chosen.iter().map(|(name, share)| format!("{name} {:.0}%", 100.0 * share));
                format!("auto mixes {}", chosen.collect::<Vec<_>>().join(", "))
            }
            Some(network) => {
                let mixing = if network.group() > 1 { ", mixing the series" } else { "" };
                format!("{model} with a lookback of {}{mixing}", network.spec.shape.lookback)
            }
            None => match &self.ensemble.blend {
                Some(blend) => format!("{model} with a lookback of {}", blend.pretrained.context),
                None => model.to_string(),
            },
        };
        if let Some(skill) = self.skill {
            let without =
                if self.ensemble.blend.is_some() { format!(" without {}", pretrained::NAME) } else { String::new() };
            summary += &format!("; on held-back rows its error{without} was {skill:.2} of ");
            summary += &match self.history.season() {
                1 => "the naive forecast's".to_owned(),
                season => format!("the seasonal naive forecast's, with a season of {season}"),
            };
        }
        summary
    }
}
