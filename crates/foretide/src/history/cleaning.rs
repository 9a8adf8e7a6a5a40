//! How the copy that models read is made from a series' rows.

use std::sync::Arc;

use foretide_data::{Calendar, Layout, Panel};

use crate::Result;
use crate::decomposition::{Decomposer, Event};

/// The settings that bear on cleaning.
#[derive(Clone, Copy)]
pub(crate) struct CleaningOptions<'a> {
    pub(crate) masks: bool,
    pub(crate) decomposes: bool,
    /// The regions whose public holidays may matter.
    pub(crate) holidays: &'a [String],
}

#[derive(Clone)]
pub(crate) struct Cleaning {
    pub(crate) season: usize,
    /// Whether wild values are masked.
    pub(crate) masks: bool,
    /// Whether the scale follows the values. In the papers' protocols it stays that of the training rows.
    pub(crate) rescales: bool,
    /// What takes events, shocks and shifts out, if anything does.
    pub(crate) decomposer: Option<Arc<Decomposer>>,
    /// The calendar, if its clocks may change.
    pub(crate) zoned: Option<Calendar>,
}

impl Cleaning {
    /// As the papers' protocols have it.
    pub(crate) fn none(seasons: &[usize]) -> Self {
        Self {
            season: seasons.first().copied().unwrap_or(1),
            masks: false,
            rescales: false,
            decomposer: None,
            zoned: None,
        }
    }

    pub(crate) fn for_panel(panel: &Panel, seasons: &[usize], options: CleaningOptions<'_>) -> Result<Self> {
        let decomposer =
            options.decomposes.then(|| Decomposer::for_panel(panel, seasons, options.holidays, options.masks));
        Ok(Self::with(&panel.layout, seasons, options, decomposer.transpose()?))
    }

    /// That of an earlier fit, from its [shared events](Self::shared_events).
    pub(crate) fn restored(
        layout: &Layout,
        seasons: &[usize],
        options: CleaningOptions<'_>,
        shared: Option<Vec<Event>>,
    ) -> Result<Self> {
        let decomposer = shared.map(|shared| Decomposer::new(layout, seasons, options.holidays, options.masks, shared));
        Ok(Self::with(layout, seasons, options, decomposer.transpose()?))
    }

    fn with(layout: &Layout, seasons: &[usize], options: CleaningOptions<'_>, decomposer: Option<Decomposer>) -> Self {
        let has_days = layout.calendar.steps_per()[0].is_some();
        let zoned = (has_days && layout.calendar.zone().is_some()).then(|| layout.calendar.clone());
        Self {
            masks: options.masks,
            rescales: true,
            decomposer: decomposer.map(Arc::new),
            zoned,
            ..Self::none(seasons)
        }
    }

    /// The events of the panel as a whole. `None` if its series are not decomposed.
    pub(crate) fn shared_events(&self) -> Option<Vec<Event>> {
        self.decomposer.as_ref().map(|decomposer| decomposer.shared.clone())
    }
}
