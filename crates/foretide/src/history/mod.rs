//! Series as models see them: scaled, filled from the past, and cut into windows.

mod cleaning;
mod covariates;
mod decomposed;
mod filling;
mod intermittent;
mod local_time;
mod overlay;
mod scale;
mod schema;
mod screen;
mod track;
mod windows;

use foretide_data::store::Store;
use foretide_data::{Covariate, Layout, Panel, Series};
use rayon::prelude::*;

pub(crate) use cleaning::{Cleaning, CleaningOptions};
pub(crate) use covariates::{Encoder, Feature, issued};
pub(crate) use intermittent::Intermittent;
pub(crate) use overlay::excerpt;
pub(crate) use schema::origin_after;
pub(crate) use screen::Mask;
pub(crate) use track::{Rescaling, Track};
pub(crate) use windows::{Batch, RowRanges, Shape, Window, Windows};

use crate::Finding;

/// Every series of a panel, with what they share.
#[derive(Clone)]
pub(crate) struct History {
    pub(crate) store: Store<Track>,
    /// Periods in steps, ascending.
    pub(crate) seasons: Vec<usize>,
    pub(crate) cleaning: Cleaning,
}

impl History {
    pub(crate) fn new(panel: Panel, seasons: Vec<usize>, cleaning: Cleaning) -> Self {
        let covariates = panel.layout.covariates.clone();
        let track = |series: Series| Track::new(series, &cleaning, &covariates);
        let store = Store::new(panel, |series| series.into_par_iter().map(track).collect());
        Self { store, seasons, cleaning }
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.store.layout()
    }

    pub(crate) fn tracks(&self) -> &[Track] {
        self.store.entries()
    }

    pub(crate) fn track_mut(&mut self, number: usize) -> &mut Track {
        &mut self.store.entries_mut().0[number]
    }

    /// Runs one of the ways in which a track follows a change of its rows.
    pub(crate) fn derive<T>(&mut self, number: usize, how: impl FnOnce(&mut Track, &Cleaning, &[Covariate]) -> T) -> T {
        let (tracks, layout) = self.store.entries_mut();
        how(&mut tracks[number], &self.cleaning, &layout.covariates)
    }

    pub(crate) fn findings_of(&self, track: &Track) -> Vec<Finding> {
        let found = self.cleaning.decomposer.as_ref().zip(track.findings.as_ref());
        found
            .map_or_else(Vec::new, |(decomposer, findings)| decomposer.list(findings, &track.series.key, self.layout()))
    }

    /// The shortest season, or 1 if there is none.
    pub(crate) fn season(&self) -> usize {
        self.cleaning.season
    }

    pub(crate) fn rows(&self) -> usize {
        self.tracks().iter().map(Track::len).sum()
    }

    /// The length of the series that holds the middle row, counting from the shortest series up.
    pub(crate) fn typical_length(&self) -> usize {
        let mut lengths: Vec<usize> = self.tracks().iter().map(Track::len).collect();
        lengths.sort_unstable();
        let half = self.rows().div_ceil(2);
        let mut passed = 0;
        let middle = lengths.into_iter().find(|len| {
            passed += len;
            passed >= half
        });
        middle.unwrap_or(0)
    }

    /// Whether all series cover the same steps, as the columns of a wide table do.
    pub(crate) fn is_aligned(&self) -> bool {
        self.tracks().array_windows().all(|[earlier, later]| earlier.steps() == later.steps())
    }
}
