//! `--demo`: the built-in example, arriving hour by hour.

use std::sync::Arc;
use std::time::Duration;

use foretide::Table;

use crate::batch::{Batch, Envelope};
use crate::problem::Result;
use crate::registry::Registry;
use crate::streams::{Stream, StreamSettings};

const NAME: &str = "demo";
/// The hours that come at once, as its history: half of the example.
const FIRST_HOURS: usize = 4 * 7 * 24;
/// The real time that each later hour takes.
const HOUR: Duration = Duration::from_millis(250);

pub(crate) async fn replay(streams: Arc<Registry<Stream>>) {
    match send_example(&streams).await {
        Ok(()) => tracing::info!("the demo has sent all its rows; delete its stream and restart to see it again"),
        Err(problem) => tracing::warn!(%problem, "the demo has stopped"),
    }
}

async fn send_example(streams: &Arc<Registry<Stream>>) -> Result<()> {
    // A stream of this name that was here before may be the user's own.
    if streams.get(NAME).is_ok() {
        return Ok(());
    }
    streams.create(NAME.into(), || Stream::new(StreamSettings::default())).await?;
    let stream = streams.get(NAME)?;
    let example = Table::example();
    let time = |row: &usize| example.column("time").map(|times| times.text(*row));
    let mut rows = Vec::from_iter(0..example.rows());
    rows.sort_by_key(time);
    let hours = Vec::from_iter(rows.chunk_by(|a, b| time(a) == time(b)));
    for hours in [&hours[..FIRST_HOURS]].into_iter().chain(hours[FIRST_HOURS..].chunks(1)) {
        let mut body = Vec::new();
        example.select(hours.iter().copied().flatten().copied()).write_csv(&mut body)?;
        stream.deliver(Batch { envelope: Envelope::now(), body: body.into() }).await?;
        stream.status_when(|status| status.model.is_some() || !status.fitting).await;
        tokio::time::sleep(HOUR).await;
    }
    Ok(())
}
