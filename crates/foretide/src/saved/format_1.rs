//! Turning a forecaster of format 1 into the present format.
//!
//! Format 1 was one record. It held each series' scaled copy beside its rows, and the state of learners by offsets into
//! a padded buffer.

use foretide_codec::{Document, Fault, Result};
use foretide_data::store::{migrate_layout, migrate_series};

use crate::history::origin_after;

/// Each weight matrix began at a multiple of this many values.
const PADDING: usize = 16;

/// The members were weighted at the two ends of the horizon.
const KNOTS: usize = 2;

type Named = Vec<(String, Vec<f32>)>;

/// The manifest, and the entry of each series.
pub(super) fn migrate(body: &[u8]) -> Result<(Document<'_>, Vec<Document<'_>>)> {
    let mut model = Document::new(body);
    let mut history = model.take("history")?;
    let mut tracks = std::mem::take(history.get("tracks")?.items()?);
    tracks.iter_mut().try_for_each(migrate_track)?;

    let series = tracks.iter_mut().map(|track| track.get("series").cloned()).collect::<Result<Vec<_>>>()?;
    let mut layout = history.take("layout")?;
    let register = migrate_layout(&mut layout, &series, model.get("stream")?.take("keep")?.read()?)?;
    model.set("layout", layout)?;
    model.set("register", Document::of(&register))?;
    model.set("seasons", history.take("seasons")?)?;
    model.set("shared_events", Document::nil())?;
    model.set("blend", Document::nil())?;
    model.set("totals", Document::nil())?;
    model.set("until_refit", Document::nil())?;
    migrate_ensemble(model.get("ensemble")?)?;

    let records = std::mem::take(model.get("ensemble")?.take("records")?.items()?);
    let mut lanes = std::mem::take(model.get("stream")?.take("lanes")?.items()?);
    lanes.iter_mut().try_for_each(migrate_lane)?;
    if [records.len(), lanes.len()] != [tracks.len(); 2] {
        return Err(Fault::new("its parts do not agree"));
    }
    let entry = |((track, record), lane)| Document::record([("track", track), ("record", record), ("lane", lane)]);
    Ok((model, tracks.into_iter().zip(records).zip(lanes).map(entry).collect()))
}

fn migrate_track(track: &mut Document<'_>) -> Result<()> {
    migrate_series(track.get("series")?)?;
    let inputs: Vec<f32> = track.take("inputs")?.read()?;
    let targets: Vec<f32> = track.take("targets")?.read()?;
    let mut screen = track.take("screen")?;
    let kept = targets.iter().filter(|target| !target.is_nan()).count();
    let dropped = screen.get("believed")?.read::<usize>()?.saturating_sub(kept);
    let mean: f64 = track.get("mean")?.read()?;
    let deviation: f64 = track.get("deviation")?.read()?;
    let latest = inputs.first().map(|&input| mean + deviation * f64::from(input));
    let origin = origin_after(screen.get("low")?.read()?, screen.get("high")?.read()?, dropped, latest);
    track.set("findings", Document::nil())?;
    track.set("older", Document::nil())?;
    track.set("origin", if dropped > 0 { origin } else { Document::nil() })
}

fn migrate_ensemble(ensemble: &mut Document<'_>) -> Result<()> {
    ensemble.set("intermittent", Document::of(&false))?;
    ensemble.get("mixture")?.set("knots", Document::of(&KNOTS))?;
    let calibration = ensemble.get("calibration")?;
    calibration.set("season", Document::of(&1_usize))?;
    calibration.set("by_phase", Document::List(Vec::new()))?;
    calibration.set("by_octave", Document::List(Vec::new()))?;
    calibration.set("near_by_phase", Document::List(Vec::new()))?;
    calibration.set("symmetry", Document::of(&0.0_f32))?;
    let sums = ["evidence", "values", "squares", "neighbours", "all_pairs"].map(|name| (name, Document::of(&0.0_f32)));
    calibration.set("dependence", Document::record(sums))?;
    ensemble.get("members")?.items()?.iter_mut().try_for_each(migrate_member)
}

fn migrate_lane(lane: &mut Document<'_>) -> Result<()> {
    let migrate_shares = |shares: &mut Document<'_>| {
        *shares = Document::record([("knots", Document::of(&KNOTS)), ("weights", shares.clone())]);
    };
    lane.get("frozen")?.present().into_iter().for_each(migrate_shares);
    for trial in lane.get("trials")?.items()? {
        migrate_shares(trial.get("shares")?);
        trial.set("planned", Document::nil())?;
        trial.set("lines", Document::List(Vec::new()))?;
    }
    Ok(())
}

/// Each formula was a kind of member of its own.
fn migrate_formula(model: &mut Document<'_>) {
    let formula = |name: &str, features| {
        let fields = [
            ("model", Document::of(&name.to_lowercase().replace("seasonalnaive", "seasonal-naive"))),
            ("features", features),
        ];
        Document::record([("Formula", Document::record(fields))])
    };
    if let Some(features) = model.variant("Regression") {
        *model = formula("Regression", features.clone());
    } else if let Ok(name) = model.read::<String>() {
        *model = formula(&name, Document::List(Vec::new()));
    }
}

fn migrate_member(member: &mut Document<'_>) -> Result<()> {
    migrate_formula(member.get("model")?);
    let weights: Option<Named> = match member.get("model")?.variant("Network") {
        Some(network) => {
            // LAMEE read only the rows that it reconstructed.
            if let Some(lamee) = network.get("spec")?.get("architecture")?.variant("lamee") {
                let rows = lamee.get("reconstruct")?.clone();
                lamee.set("read", rows)?;
            }
            Some(network.get("weights")?.read()?)
        }
        None => None,
    };
    let mut by_weight = Vec::new();
    if let Some(trainer) = member.get("learning")?.variant("Gradient") {
        let weights = weights.ok_or_else(|| Fault::new("a learner lacks its network"))?;
        trainer.set("checked_state", Document::of(&Vec::<f32>::new()))?;
        for (name, padded) in take_padded(trainer)? {
            if !padded.is_empty() {
                by_weight.push((name, by_name(&padded, &weights)?));
            }
        }
    }
    member.set("by_weight", Document::of(&by_weight))
}

/// Removes from a learner all that it had for each weight.
fn take_padded(trainer: &mut Document<'_>) -> Result<Named> {
    let mut padded = vec![("checkpoint".to_owned(), trainer.take("checkpoint")?.read()?)];
    for (stream, adam) in trainer.get("optimisers")?.fields()? {
        let peak: Option<Vec<f32>> = adam.take("peak")?.read()?;
        adam.set("amsgrad", Document::of(&peak.is_some()))?;
        padded.extend(peak.map(|peak| (format!("{stream}.peak"), peak)));
        for moment in ["first", "second"] {
            padded.push((format!("{stream}.{moment}"), adam.take(moment)?.read()?));
        }
    }
    let method = trainer.get("method")?;
    if let Some(derpp) = method.variant("Derpp") {
        migrate_memories(derpp.get("reservoir")?)?;
    } else if let Some(tfcl) = method.variant("Tfcl") {
        migrate_memories(tfcl.get("recent")?)?;
        migrate_memories(tfcl.get("hard")?)?;
        for name in ["importance", "anchor"] {
            padded.push((name.to_owned(), tfcl.take(name)?.read()?));
        }
    }
    Ok(padded)
}

fn migrate_memories(memories: &mut Document<'_>) -> Result<()> {
    memories
        .items()?
        .iter_mut()
        .try_for_each(|memory| memory.get("tracks")?.items()?.iter_mut().try_for_each(migrate_track))
}

fn by_name(padded: &[f32], weights: &Named) -> Result<Named> {
    let mut offset = 0;
    let part = |(name, values): &(String, Vec<f32>)| {
        let part =
            padded.get(offset..offset + values.len()).ok_or_else(|| Fault::new("a learner's state is too short"))?;
        offset += values.len().next_multiple_of(PADDING);
        Ok((name.clone(), part.to_vec()))
    };
    weights.iter().map(part).collect()
}
