//! Following standard input: a fresh forecast after each row, and the model file kept up to date.
//!
//! Rows are taken in bursts. Each locks the file, loads it, and saves it, so other updates can come between.

use std::path::Path;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use foretide::{Error, ErrorKind, Forecaster, Result, Table, Update};
use foretide_data::{Batches, model_file};

use crate::{Global, output};

/// The longest that learned rows wait to be saved.
const BURST: Duration = Duration::from_secs(1);
const BATCH_ROWS: usize = 4096;

/// Batches of rows, and then `None` at the end of the input or on Ctrl-C.
fn arrivals(whole: bool) -> Result<Receiver<Option<Result<Table>>>> {
    let (sender, receiver) = sync_channel(1);
    let interrupt = sender.clone();
    // A send fails only when nobody waits for it any more.
    ctrlc::set_handler(move || _ = interrupt.send(None))
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot listen for Ctrl-C: {cause}")))?;
    std::thread::spawn(move || {
        let batches: Box<dyn Iterator<Item = Result<Table>>> = match Batches::open(Path::new("-"), BATCH_ROWS) {
            Ok(batches) if whole => Box::new([Table::gather(batches)].into_iter()),
            Ok(batches) => Box::new(batches),
            Err(error) => Box::new([Err(error)].into_iter()),
        };
        _ = batches.map(Some).chain([None]).try_for_each(|batch| sender.send(batch));
    });
    Ok(receiver)
}

pub(crate) struct Follower<'a> {
    path: &'a Path,
    levels: &'a [f64],
    global: &'a Global,
    update: Update,
    has_printed: bool,
    /// Whether it has said why there is no forecast.
    has_warned: bool,
}

impl<'a> Follower<'a> {
    pub(crate) fn new(path: &'a Path, levels: &'a [f64], global: &'a Global) -> Self {
        Self { path, levels, global, update: Update::default(), has_printed: false, has_warned: false }
    }

    pub(crate) fn follow(mut self, mut model: Forecaster) -> Result<(Forecaster, Update)> {
        let whole = model.layout().combines_rows();
        if whole {
            self.global.note("this model combines rows into steps, so it waits for the end of the input");
        }
        let arrivals = arrivals(whole)?;
        while let Ok(Some(first)) = arrivals.recv() {
            let (_lock, deadline) = (model_file::lock(self.path)?, Instant::now() + BURST);
            model = Forecaster::load(self.path)?;
            let (before, mut has_ended) = (self.update, false);
            let later = std::iter::from_fn(|| {
                let arrival = arrivals.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()?;
                has_ended = arrival.is_none();
                arrival
            });
            let outcome = [first].into_iter().chain(later).try_for_each(|batch| self.take(&mut model, &batch?, whole));
            // What came before a bad batch or a closed pipe is kept.
            if outcome.is_ok() || self.update != before {
                model.save(self.path)?;
            }
            outcome?;
            if has_ended {
                break;
            }
        }
        Ok((model, self.update))
    }

    fn take(&mut self, model: &mut Forecaster, batch: &Table, whole: bool) -> Result<()> {
        model.check_update(&model.read(Some(batch), None, &())?)?;
        let size = if whole { batch.rows().max(1) } else { 1 };
        for first in (0..batch.rows()).step_by(size) {
            let panel = model.read(Some(&batch.slice(first..first + size)), None, &())?;
            let keys: Vec<_> = panel.series.iter().map(|series| series.key.clone()).collect();
            self.update += model.update(panel, &())?;
            match model.forecast_series(&Vec::from_iter(keys.iter().filter_map(|key| model.find(key))), self.levels) {
                Ok(forecast) => {
                    let is_first = !std::mem::replace(&mut self.has_printed, true);
                    output::rows(&forecast.table_with_cutoff()?, is_first, self.global)?;
                }
                Err(error) if !std::mem::replace(&mut self.has_warned, true) => {
                    self.global.note(format_args!("no forecast: {error}"))
                }
                Err(_) => {}
            }
        }
        Ok(())
    }
}
