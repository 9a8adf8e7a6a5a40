//! Rows that are cut from a series, or laid over one for a single forecast.

use std::ops::Range;

use foretide_data::{Covariate, Role, Series};

use super::{History, Track};

/// The rows of `series` at `steps`, with its known covariates for `ahead` steps more.
pub(crate) fn excerpt(series: &Series, steps: Range<i64>, ahead: usize, covariates: &[Covariate]) -> Series {
    let start = steps.start.max(series.start);
    let cut = |values: &[f64], end: i64| {
        let [from, to] = [start, end.max(start)].map(|step| ((step - series.start) as usize).min(values.len()));
        values[from..to].to_vec()
    };
    let cut_covariate = |(values, covariate): (&Vec<f64>, &Covariate)| match covariate.role {
        Role::Constant => values.clone(),
        Role::Past => cut(values, steps.end),
        Role::Known => cut(values, steps.end + ahead as i64),
    };
    let issues =
        [start, steps.end + ahead as i64].map(|step| series.vintages.partition_point(|vintage| vintage.step < step));
    Series {
        values: cut(&series.values, steps.end),
        covariates: series.covariates.iter().zip(covariates).map(cut_covariate).collect(),
        vintages: series.vintages[issues[0]..issues[1].max(issues[0])].to_vec(),
        ..series.blank(start)
    }
}

impl History {
    /// Makes a series end where `given` does, with its values in place of those stored, and returns its number. The
    /// stored rows stay if they are near that end. `None` for an unknown series without a value.
    pub(crate) fn overlay(&mut self, mut given: Series) -> Option<usize> {
        let keep = self.store.retained();
        let cleaning = &self.cleaning;
        let known = self.store.find(&given.key);
        let number = known.or_else(|| self.store.admit(&given, Track::unscaled, &mut Default::default()))?;
        let (tracks, layout) = self.store.entries_mut();
        let track = &mut tracks[number];
        let covariates = &layout.covariates;
        let is_near = given.end() - given.start.min(track.end()) < keep as i64;
        if given.values.is_empty() {
            track.series.merge_covariates(&given, i64::MIN..track.end() + keep as i64, covariates);
        } else if track.len() > 0 && given.start > track.start() && is_near {
            track.series.merge(&given, i64::MIN..i64::MAX, keep, covariates);
            track.series.values.truncate((given.end() - track.series.start) as usize);
            track.revise(cleaning, covariates);
            if let Some(findings) = track.search(cleaning) {
                track.adopt(findings, cleaning);
            }
        } else {
            // Known covariates that were stored for the steps ahead serve where the new rows give none.
            let ahead = given.end()..given.end() + keep as i64;
            let own = given.clone();
            given.merge_covariates(&track.series, ahead.clone(), covariates);
            given.merge_covariates(&own, ahead, covariates);
            *track = Track::new(given, cleaning, covariates);
        }
        Some(number)
    }

    /// Readies a series for a forecast from `step`: silent up to there, with the known covariates that `coming` gives for
    /// so many steps `ahead`, and other values at some steps. If that changes it, this returns it as it was.
    pub(crate) fn stage(
        &mut self,
        number: usize,
        coming: &Series,
        step: i64,
        ahead: usize,
        substitutes: &[(i64, f64)],
    ) -> Option<Track> {
        let has_known = self.layout().covariates.iter().any(|covariate| covariate.role == Role::Known);
        let end = self.tracks()[number].end();
        let original = (has_known || end < step || !substitutes.is_empty()).then(|| self.tracks()[number].clone())?;
        if end < step {
            self.pad(number, step);
        }
        self.derive(number, |track, cleaning, covariates| {
            let plan = excerpt(coming, step..step, ahead, covariates);
            track.series.merge_covariates(&plan, step..step + ahead as i64, covariates);
            if !substitutes.is_empty() {
                let Series { start, values, .. } = &mut track.series;
                for &(step, substitute) in substitutes {
                    values.get_mut((step - *start) as usize).into_iter().for_each(|value| *value = substitute);
                }
                track.revise(cleaning, covariates);
            }
        });
        Some(original)
    }

    /// Makes a series end at a later step, with nothing observed since its last row.
    pub(crate) fn pad(&mut self, number: usize, end: i64) {
        self.derive(number, |track, cleaning, covariates| {
            let silence = Series { values: vec![f64::NAN], ..track.series.blank(end - 1) };
            track.series.merge(&silence, track.end()..end, 0, covariates);
            track.extend(cleaning, covariates);
        });
    }
}
