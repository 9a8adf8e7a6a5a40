//! Rows from standard input, which end as well on Ctrl-C, so that what has come can still be saved.

use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use foretide_data::{Batches, Error, ErrorKind, Result, Table};

pub(crate) struct Arrivals {
    /// `None` marks the end.
    batches: Receiver<Option<Result<Table>>>,
    has_ended: bool,
}

impl Arrivals {
    pub(crate) fn listen(encoding: Option<foretide_data::Encoding>, most_rows: usize) -> Result<Self> {
        let (sender, batches) = sync_channel(1);
        let interrupt = sender.clone();
        // A send fails only when nobody waits for it any more.
        ctrlc::set_handler(move || _ = interrupt.send(None))
            .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot listen for Ctrl-C: {cause}")))?;
        std::thread::spawn(move || match Batches::open_in(Path::new("-"), encoding, most_rows) {
            Ok(batches) => _ = batches.map(Some).chain([None]).try_for_each(|batch| sender.send(batch)),
            Err(error) => _ = sender.send(Some(Err(error))),
        });
        Ok(Self { batches, has_ended: false })
    }

    /// The next batch, unless that takes longer than `patience`.
    pub(crate) fn within(&mut self, patience: Duration) -> Option<Result<Table>> {
        if self.has_ended {
            return None;
        }
        let batch = match self.batches.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => return None,
            received => received.ok().flatten(),
        };
        self.has_ended = !matches!(batch, Some(Ok(_)));
        batch
    }
}

impl Iterator for Arrivals {
    type Item = Result<Table>;

    fn next(&mut self) -> Option<Self::Item> {
        self.within(Duration::MAX)
    }
}
