//! Series as models see them: scaled, filled from the past, and cut into windows.

mod covariates;
mod revise;
mod track;
mod windows;

use foretide_data::{Layout, Panel, limits};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use covariates::{Encoder, Feature, issued};
pub(crate) use revise::{Revision, blank, excerpt};
pub(crate) use track::{Cleaning, Track};
pub(crate) use windows::{Batch, Part, Shape, Window, Windows};

/// Every series of a panel, with what they share.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct History {
    pub(crate) layout: Layout,
    /// Periods in steps, ascending.
    pub(crate) seasons: Vec<usize>,
    pub(crate) cleaning: Cleaning,
    pub(crate) tracks: Vec<Track>,
}

impl History {
    pub(crate) fn new(panel: Panel, seasons: Vec<usize>, screens: bool) -> Self {
        let cleaning = Cleaning { season: seasons.first().copied().unwrap_or(1), screens };
        let tracks = panel.series.into_par_iter().map(|series| Track::new(series, cleaning)).collect();
        Self { layout: panel.layout, seasons, cleaning, tracks }
    }

    /// Whether its parts agree, as those of a loaded file might not.
    pub(crate) fn is_whole(&self) -> bool {
        let is_period = |season: &usize| (1..=limits::ROWS).contains(season);
        !self.tracks.is_empty()
            && self.tracks.iter().all(|track| track.is_whole(&self.layout))
            && self.seasons.iter().chain([&self.cleaning.season]).all(is_period)
    }

    /// The shortest season, or 1 if there is none.
    pub(crate) fn season(&self) -> usize {
        self.cleaning.season
    }

    pub(crate) fn rows(&self) -> usize {
        self.tracks.iter().map(Track::len).sum()
    }

    /// The length of the series that holds the middle row, counting from the shortest series up.
    pub(crate) fn typical_length(&self) -> usize {
        let mut lengths: Vec<usize> = self.tracks.iter().map(Track::len).collect();
        lengths.sort_unstable();
        let (half, mut passed) = (self.rows().div_ceil(2), 0);
        let middle = lengths.into_iter().find(|len| {
            passed += len;
            passed >= half
        });
        middle.unwrap_or(0)
    }

    /// Whether all series cover the same steps, as the columns of a wide table do.
    pub(crate) fn is_aligned(&self) -> bool {
        self.tracks.windows(2).all(|pair| pair[0].steps() == pair[1].steps())
    }
}
