//! Scoring a forecast as it was issued, against the values as they came.

use crate::decomposition::Line;
use crate::ensemble::MemberWeights;
use crate::history::{History, Window};
use crate::models::naive;

/// Two forecasts of the members, each with its share of a `pretrained` model's, if there is such a model. Then a trial that
/// it took no part in does not show what was issued, and gives `None`.
pub(super) fn blended(
    forecasts: [Vec<f32>; 2],
    pretrained: &[f32],
    shares: Option<&[MemberWeights; 2]>,
) -> Option<[Vec<f32>; 2]> {
    let Some(shares) = shares else { return Some(forecasts) };
    (!pretrained.is_empty()).then(|| [0, 1].map(|index| shares[index].mix(&[&forecasts[index], pretrained].concat())))
}

/// The errors of two forecasts of a window and of the seasonal naive one, over the first `steps` values as they came.
/// The forecasts are of the ordinary course, and follow these `lines` if there are any.
pub(super) fn errors(
    history: &History,
    Window { track, origin }: Window,
    lines: Vec<Line>,
    mut forecasts: [Vec<f32>; 2],
    steps: usize,
) -> [(f64, usize); 3] {
    let track = &history.tracks()[track];
    let season = history.season();
    for forecast in &mut forecasts {
        match lines.is_empty() {
            true => track.put_back(origin, &history.cleaning, forecast),
            false => track.follow_lines(&lines, forecast),
        }
    }
    let mut baseline = vec![0.0; steps];
    naive::forecast(track, origin, season, &mut baseline);
    if track.findings.is_some() {
        let mut repeated = vec![0.0; if origin - track.start() < season as i64 { 1 } else { season }];
        track.read_outcomes(origin - repeated.len() as i64, &mut repeated);
        let seen = baseline.iter_mut().zip(repeated.iter().cycle()).filter(|(_, value)| !value.is_nan());
        seen.for_each(|(baseline, value)| *baseline = *value);
    }
    let mut outcomes = vec![0.0; steps];
    track.read_outcomes(origin, &mut outcomes);
    [&forecasts[0], &forecasts[1], &baseline].map(|forecast| track.error(forecast, &outcomes))
}
