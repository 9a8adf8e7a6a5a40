//! Following standard input: a fresh forecast after each row, and the model file kept up to date.
//!
//! Rows are taken in bursts. Each locks the file, loads it, and saves it, so other updates can come between.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use foretide::{Forecast, Forecaster, Note, Observer, Request, Result, Table, Update};
use foretide_data::model_file;
use foretide_data::store::Repeats;

use crate::arrivals::Arrivals;
use crate::{Global, output};

/// The longest that learned rows wait to be saved.
const BURST: Duration = Duration::from_secs(1);
const BATCH_ROWS: usize = 4096;
/// Past this many notes, those told are forgotten, so that a stream can run for ever.
const REMEMBERED_NOTES: usize = 10_000;

pub(crate) struct Follower<'a> {
    path: &'a Path,
    request: &'a Request,
    global: &'a Global,
    repeats: Repeats,
    update: Update,
    has_printed: bool,
    is_heard: bool,
    /// The notes so far. A long stream would repeat some for every row.
    told: Mutex<HashSet<String>>,
}

impl Observer for Follower<'_> {
    fn report(&self, note: &Note) {
        if self.is_news(note) {
            self.global.report(note);
        }
    }
}

impl<'a> Follower<'a> {
    pub(crate) fn new(path: &'a Path, request: &'a Request, repeats: Repeats, global: &'a Global) -> Self {
        let (update, told) = Default::default();
        Self { path, request, global, repeats, update, has_printed: false, is_heard: true, told }
    }

    fn is_news(&self, text: &str) -> bool {
        self.told.lock().is_ok_and(|mut told| {
            if told.len() >= REMEMBERED_NOTES {
                told.clear();
            }
            told.insert(text.to_owned())
        })
    }

    pub(crate) fn follow(mut self, mut model: Forecaster) -> Result<(Forecaster, Update)> {
        let mut arrivals = Arrivals::listen(self.global.encoding(), BATCH_ROWS)?;
        while let Some(first) = arrivals.next() {
            let _lock = model_file::lock(self.path)?;
            let deadline = Instant::now() + BURST;
            model = Forecaster::load(self.path)?;
            let later = std::iter::from_fn(|| arrivals.within(deadline.checked_duration_since(Instant::now())?));
            let mut burst = [first].into_iter().chain(later);
            let outcome = match model.layout().combines_rows() {
                true => self.take_whole(&mut model, burst),
                false => burst.try_for_each(|batch| self.take_by_row(&mut model, &batch?)),
            };
            // What came before a bad batch is kept.
            model.save(self.path)?;
            outcome?;
        }
        Ok((model, self.update))
    }

    /// Rows that are combined into steps are one batch for each burst, so that a file piped twice counts once.
    fn take_whole(&mut self, model: &mut Forecaster, burst: impl Iterator<Item = Result<Table>>) -> Result<()> {
        let (good, bad): (Vec<_>, Vec<_>) = burst.partition(Result::is_ok);
        if !good.is_empty() {
            self.take(model, &Table::gather(good.into_iter())?)?;
        }
        bad.into_iter().try_for_each(|batch| batch.map(drop))
    }

    fn take_by_row(&mut self, model: &mut Forecaster, batch: &Table) -> Result<()> {
        // Rows that come together vouch for each other's times.
        model.check_update(&model.read(Some(batch), None, &())?)?;
        (0..batch.rows()).try_for_each(|row| self.take(model, &batch.slice(row..row + 1)))
    }

    fn take(&mut self, model: &mut Forecaster, rows: &Table) -> Result<()> {
        let panel = model.read_as(self.repeats, Some(rows), None, self)?;
        let keys: Vec<_> = panel.series.iter().map(|series| series.key.clone()).collect();
        let update = match model.layout().combines_rows() {
            true => model.update(panel, self)?,
            false => model.update_unchecked(panel, self)?,
        };
        self.update += update;
        if !self.is_heard {
            return Ok(());
        }
        let numbers = Vec::from_iter(keys.iter().filter_map(|key| model.find(key)));
        let forecast = model.forecast_series_with(&numbers, self.request);
        forecast.iter().flat_map(Forecast::notes).for_each(|note| self.report(note));
        match forecast.and_then(|forecast| forecast.table_with_cutoff()) {
            Ok(forecast) => self.print(&forecast),
            Err(error) if self.is_news("no forecast") => self.global.report(error.within("no forecast").note()),
            Err(_) => {}
        }
        Ok(())
    }

    fn print(&mut self, forecast: &Table) {
        let is_first = !std::mem::replace(&mut self.has_printed, true);
        if let Err(error) = output::rows(forecast, is_first, self.global) {
            self.is_heard = false;
            self.global.note(format_args!("{error}; the model goes on learning, without forecasts"));
        }
    }
}
