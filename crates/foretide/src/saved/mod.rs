//! A forecaster's file: a manifest, and then its series in blocks, which are written and read side by side.
//!
//! The `schema` module beside each type gives the stored names of its fields.

mod format_1;

use std::sync::Arc;

use foretide_codec::{Bytes, Fault, by_serde, decode, encode, record, wire, write_fields};
use foretide_data::model_file::{self, Kind, Saved, Sections};
use foretide_data::store::{Register, Store};
use foretide_data::{Layout, limits};
use rayon::prelude::*;

use crate::decomposition::Event;
use crate::ensemble::{Blend, Ensemble, Record, SavedBlend};
use crate::forecaster::Totals;
use crate::history::{Cleaning, History, Track};
use crate::stream::{Lane, Ledger};
use crate::{Forecaster, Join, Result, Settings};

const SERIES_IN_A_BLOCK: usize = 1024;

by_serde!(Settings, Join);

/// All but the series.
struct Manifest {
    settings: Settings,
    layout: Layout,
    register: Register,
    seasons: Vec<usize>,
    /// `None` if its series are not decomposed.
    shared_events: Option<Vec<Event>>,
    ensemble: Ensemble,
    blend: Option<SavedBlend>,
    stream: Ledger,
    skill: Option<f64>,
    /// The file of the model of its totals.
    totals: Option<Bytes>,
    until_refit: Option<usize>,
}

record!(Manifest {
    settings: "settings",
    layout: "layout",
    register: "register",
    seasons: "seasons",
    shared_events: "shared_events",
    ensemble: "ensemble",
    blend: "blend",
    stream: "stream",
    skill: "skill",
    totals: "totals",
    until_refit: "until_refit",
});

/// All that a model holds of one series.
struct Entry {
    track: Track,
    record: Record,
    lane: Lane,
}

record!(Entry { track: "track", record: "record", lane: "lane" });

fn disagreement() -> Fault {
    Fault::new("its parts do not agree")
}

impl Forecaster {
    fn with_unread_totals(sections: Sections<'_>) -> Result<(Self, Option<Bytes>)> {
        let manifest = decode(&sections.next().ok_or_else(disagreement)??)?;
        let Manifest {
            settings,
            layout,
            register,
            seasons,
            shared_events,
            mut ensemble,
            blend,
            mut stream,
            skill,
            totals,
            until_refit,
        } = manifest;
        settings.model.require()?;
        let settings = Settings { horizon: Some(ensemble.horizon), ..settings };
        ensemble.blend = blend.map(SavedBlend::open).transpose()?;
        if !seasons.iter().all(|season| (1..=limits::ROWS).contains(season)) {
            return Err(disagreement().into());
        }
        let cleaning = Cleaning::restored(&layout, &seasons, settings.cleaning(), shared_events)?;
        let read_block = |(index, bytes): (usize, Result<Vec<u8>>)| {
            let mut entries: Vec<Entry> = decode(&bytes?)?;
            let is_consistent = entries.iter_mut().all(|entry| entry.track.restore(&cleaning, &layout));
            if is_consistent { Ok((index, entries)) } else { Err(disagreement().into()) }
        };
        let mut blocks = sections.enumerate().par_bridge().map(read_block).collect::<Result<Vec<_>>>()?;
        blocks.sort_unstable_by_key(|(index, _)| *index);

        let count = blocks.iter().map(|(_, entries)| entries.len()).sum();
        let mut tracks = Vec::with_capacity(count);
        ensemble.records.reserve_exact(count);
        stream.lanes.reserve_exact(count);
        for Entry { track, record, lane } in blocks.into_iter().flat_map(|(_, entries)| entries) {
            tracks.push(track);
            ensemble.records.push(record);
            stream.lanes.push(lane);
        }
        let history = History { store: Store::restore(layout, tracks, register)?, seasons, cleaning };
        let is_consistent = count > 0
            && (1..1 << 40).contains(&history.store.retained())
            && ensemble.restore(&history)
            && stream.is_consistent(&ensemble);
        if is_consistent {
            Ok((Self { settings, history, ensemble, stream, skill, totals: None, until_refit }, totals))
        } else {
            Err(disagreement().into())
        }
    }

    fn manifest(&self) -> Vec<u8> {
        let Self {
            settings,
            history: History { store, seasons, cleaning },
            ensemble,
            stream,
            skill,
            totals,
            until_refit,
        } = self;
        let totals =
            &totals.as_ref().map(|totals| Bytes(model_file::encode(&totals.model).expect("memory takes any bytes")));
        let layout = store.layout();
        let register = store.register();
        let shared_events = &cleaning.shared_events();
        let blend = &ensemble.blend.as_ref().map(Blend::saved);
        let mut bytes = Vec::new();
        let out = &mut bytes;
        write_fields!(
            out, settings: "settings", layout: "layout", register: "register", seasons: "seasons",
            shared_events: "shared_events", ensemble: "ensemble", blend: "blend", stream: "stream", skill: "skill",
            totals: "totals", until_refit: "until_refit",
        );
        bytes
    }

    fn block(&self, index: usize) -> Vec<u8> {
        let tracks = self.history.tracks();
        let numbers = index * SERIES_IN_A_BLOCK..tracks.len().min((index + 1) * SERIES_IN_A_BLOCK);
        let mut bytes = Vec::new();
        let out = &mut bytes;
        wire::write_len(numbers.len(), out);
        for number in numbers {
            let track = &tracks[number];
            let record = &self.ensemble.records[number];
            let lane = &self.stream.lanes[number];
            write_fields!(out, track: "track", record: "record", lane: "lane");
        }
        bytes
    }
}

impl Saved for Forecaster {
    const KIND: Kind = Kind::Forecaster;

    fn sections(&self) -> impl Iterator<Item = Vec<u8>> {
        let blocks = self.history.tracks().len().div_ceil(SERIES_IN_A_BLOCK);
        let wave = 2 * rayon::current_num_threads();
        let encode_wave = move |first: usize| -> Vec<Vec<u8>> {
            (first..blocks.min(first + wave)).into_par_iter().map(|index| self.block(index)).collect()
        };
        [self.manifest()].into_iter().chain((0..blocks).step_by(wave).flat_map(encode_wave))
    }

    fn from_sections(sections: Sections<'_>) -> Result<Self> {
        let (mut model, totals) = Self::with_unread_totals(sections)?;
        if let Some(Bytes(file)) = totals {
            let Sums(sums) = model_file::decode(&file)?;
            let agree = sums.horizon() == model.horizon()
                && sums.layout().covariates == model.layout().covariates
                && sums.layout().id_names().eq(model.layout().id_names());
            if !agree {
                return Err(disagreement().into());
            }
            model.totals = Some(Totals::restored(sums, &model.history, &model.settings)?.into());
        }
        Ok(model)
    }

    fn from_format_1(body: &[u8]) -> foretide_codec::Result<Vec<Vec<u8>>> {
        let (manifest, entries) = format_1::migrate(body)?;
        let blocks = entries.chunks(SERIES_IN_A_BLOCK).map(|block| encode(&Arc::<[_]>::from(block)));
        Ok([encode(&manifest)].into_iter().chain(blocks).collect())
    }
}

/// The model of the totals. It has none of its own, so files cannot nest without end.
struct Sums(Forecaster);

impl Saved for Sums {
    const KIND: Kind = Kind::Forecaster;

    fn sections(&self) -> impl Iterator<Item = Vec<u8>> {
        self.0.sections()
    }

    fn from_sections(sections: Sections<'_>) -> Result<Self> {
        Forecaster::with_unread_totals(sections).map(|(model, _)| Self(model))
    }

    fn from_format_1(_: &[u8]) -> foretide_codec::Result<Vec<Vec<u8>>> {
        Err(disagreement())
    }
}
