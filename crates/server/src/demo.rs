//! `--demo`: the built-in example, arriving hour by hour.

use std::sync::Arc;
use std::time::Duration;

use foretide::Table;

use crate::Service;
use crate::batch::{Batch, Envelope};
use crate::problem::{Problem, Result};
use crate::resource::Handle;
use crate::streams::{RowsQuery, Stream};

const NAME: &str = "demo";
/// It is never fitted anew, so that its frozen copy stays the first one.
const SETTINGS: &str = r#"{"horizon": 6, "refit": false}"#;
/// The hours that come at once, as its history.
const FIRST_HOURS: usize = 7 * 24;
/// The real time that each later hour takes.
const HOUR: Duration = Duration::from_millis(250);
const SUBJECT: &str = "The demo replays the temperatures that New York's three airports measured in 2013";

pub(crate) async fn replay(service: Arc<Service>) {
    let ending = match send_example(&service).await {
        Ok(()) => format!("{SUBJECT}. It has ended. To see it again, delete its stream and restart the server."),
        Err(problem) => format!("The demo has stopped: {problem}."),
    };
    tracing::info!("{ending}");
    service.demo.send_replace(Some(ending));
}

/// The time of the newest row, if the stream's newest rows are the example's.
async fn newest_time(stream: &Handle<Stream>, example: &Table) -> Option<String> {
    let newest = stream.ask(|stream| stream.rows(&RowsQuery { id: Vec::new(), last: Some(1) })).await.ok()?;
    let cells = |table: &Table, row: usize| {
        ["airport", "time", "temperature"].map(|name| table.column(name).map(|column| column.text(row).into_owned()))
    };
    let [airport, time, temperature] = cells(&newest, 0);
    let number = |text: &Option<String>| text.as_ref()?.parse::<f64>().ok();
    let is_same = |[a, b, c]: [Option<String>; 3]| a == airport && b == time && number(&c) == number(&temperature);
    (0..example.rows()).any(|row| is_same(cells(example, row))).then_some(time)?
}

async fn send_example(service: &Service) -> Result<()> {
    let example = Table::example();
    let time = |row: &usize| example.column("time").map(|times| times.text(*row).into_owned());
    let mut rows = Vec::from_iter(0..example.rows());
    rows.sort_by_key(time);
    let hours = Vec::from_iter(rows.chunk_by(|a, b| time(a) == time(b)));
    let mut sent = 0;
    if let Ok(stream) = service.streams.get(NAME) {
        let taken = || Problem::conflict(format!("the stream {NAME} has other rows; delete it, or use another state"));
        let newest = newest_time(&stream, &example).await.ok_or_else(taken)?;
        sent = hours.partition_point(|hour| time(&hour[0]).is_some_and(|time| time <= newest));
    } else {
        let make = || Stream::new(serde_json::from_str(SETTINGS).map_err(Problem::internal)?);
        service.streams.create(NAME.into(), make).await?;
    }
    let stream = service.streams.get(NAME)?;
    while sent < hours.len() {
        let batch = &hours[sent..FIRST_HOURS.max(sent + 1)];
        let mut body = Vec::new();
        example.select(batch.iter().copied().flatten().copied()).write_csv(&mut body)?;
        stream.deliver(Batch { envelope: Envelope::now(), body: body.into() }).await?;
        sent += batch.len();
        let progress =
            format!("{SUBJECT}, four hours a second. It is at day {} of {}.", sent.div_ceil(24), hours.len() / 24);
        service.demo.send_replace(Some(progress));
        stream.status_when(|status| status.model.is_some() || !status.fitting).await;
        tokio::time::sleep(HOUR).await;
    }
    Ok(())
}
