//! Telling users of every value that is masked.

use std::collections::BTreeMap;

use foretide_data::setting::MASK;
use foretide_data::{Note, words};

use crate::Observer;
use crate::history::{History, Mask, Track};

/// Further runs of masked values are told only as details.
const RUNS_TOLD: usize = 10;

/// The values that have been masked, and those that were believed after all, by series and step.
#[derive(Default)]
pub(super) struct Verdicts {
    masked: BTreeMap<(usize, i64), f64>,
    believed: BTreeMap<(usize, i64), f64>,
}

impl Verdicts {
    pub(super) fn of(history: &History) -> Self {
        let mut verdicts = Self::default();
        history
            .tracks()
            .iter()
            .enumerate()
            .for_each(|(number, track)| verdicts.record(number, track, &Mask::default()));
        verdicts
    }

    pub(super) fn masked(&self) -> usize {
        self.masked.len()
    }

    /// Records how a track's mask differs from what it was `before`.
    pub(super) fn record(&mut self, number: usize, track: &Track, before: &Mask) {
        for (step, value) in track.mask().beyond(before).flat_map(|steps| track.series.present_in(steps)) {
            self.believed.remove(&(number, step));
            self.masked.insert((number, step), value);
        }
        for (step, value) in before.beyond(track.mask()).flat_map(|steps| track.series.present_in(steps)) {
            if self.masked.remove(&(number, step)).is_none() {
                self.believed.insert((number, step), value);
            }
        }
    }

    pub(super) fn tell(&self, history: &History, observer: &dyn Observer) {
        let masked = notes(history, &self.masked, |values| {
            format!("masked {values}, far outside its other values; if that is real, turn {MASK} off")
        });
        let believed = notes(history, &self.believed, |values| format!("no longer masked {values}"));
        for notes in [masked, believed] {
            let (told, details) = notes.split_at(notes.len().min(RUNS_TOLD));
            told.iter().for_each(|note| observer.report(note));
            if !details.is_empty() {
                observer.tell(format!("the same holds at {} more places", details.len()));
            }
            details.iter().for_each(|note| observer.detail(note));
        }
    }
}

/// One note for each run of consecutive steps.
fn notes(history: &History, values: &BTreeMap<(usize, i64), f64>, sentence: impl Fn(String) -> String) -> Vec<Note> {
    let values = Vec::from_iter(values.iter().map(|(&(number, step), &value)| (number, step, value)));
    let note = |run: &[(usize, i64, f64)]| {
        let (number, step, value) = run[0];
        let key = &history.tracks()[number].series.key;
        let [time, last] = [step, step + run.len() as i64 - 1].map(|step| history.layout().label(key, step));
        let value = if value.abs() < 1e15 { value.to_string() } else { format!("{value:e}") };
        let values = match run.len() {
            1 => format!("{value} in {key} at {time}"),
            len => format!("{} in {key} from {time} to {last}, the first {value}", words::count(len, "value")),
        };
        Note::from(sentence(values)).of_series(key, time)
    };
    values.chunk_by(|a, b| (a.0, a.1 + 1) == (b.0, b.1)).map(note).collect()
}
