//! A batch of rows, as it is queued and logged, and what its sender is told.

use axum::body::Bytes;
use foretide_data::store::{Arrival, Repeats};
use foretide_data::{Format, Table};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::problem::{Problem, Result};

/// Columns of forecasts, by name.
pub(crate) type Joined = Vec<(String, Vec<f64>)>;

/// The rows exactly as they were sent.
#[derive(Clone)]
pub(crate) struct Batch {
    pub envelope: Envelope,
    pub body: Bytes,
}

/// All else that a replay needs to take the rows in the same way.
#[derive(Clone, Default)]
pub(crate) struct Envelope {
    pub is_json: bool,
    /// Whether the rows are future values of known covariates.
    pub is_future: bool,
    /// The hash of the sender's `Idempotency-Key`.
    pub key: Option<u64>,
    /// The forecasts that were joined to events. Their stream will have moved on by the time of a replay.
    pub joined: Joined,
    /// When it came, in microseconds from 1970, since the clock may have gone back by then. Format 1 did not say.
    pub arrived: Option<i64>,
}

impl Envelope {
    pub(crate) fn now() -> Self {
        Self { arrived: Some(Arrival::now(Repeats::Unknown).time), ..Self::default() }
    }

    /// A batch with a key of its own is no retry, whatever its rows look like.
    pub(crate) fn arrival(&self) -> Arrival {
        match self.arrived {
            Some(time) => Arrival { time, repeats: if self.key.is_some() { Repeats::New } else { Repeats::Unknown } },
            // Format 1 had believed its times, and had passed over each row that was like a stored one.
            None => Arrival { time: i64::MAX, repeats: Repeats::Old },
        }
    }
}

impl Batch {
    pub(crate) fn table(&self) -> Result<Table> {
        let mut table = Table::from_bytes(&self.body, if self.envelope.is_json { Format::Json } else { Format::Csv })?;
        // In a file, lines that look like titles or units are skipped. Here they would be acknowledged and lost.
        if let Some(note) = table.notes().first() {
            return Err(Problem::invalid(format!("send one header line and then only rows; the reader {note}")));
        } else if table.rows() == 0 && !self.envelope.is_json {
            return Err(Problem::invalid("there are no rows, only a header; for JSON, set Content-Type to say so"));
        }
        self.envelope.joined.iter().for_each(|(name, values)| table.push_numbers(name, values.clone()));
        Ok(table)
    }
}

/// What became of a batch. It is on disk.
#[derive(Debug, Default, Serialize, ToSchema)]
pub(crate) struct Receipt {
    /// The rows in the batch.
    pub rows: usize,
    /// Whether it was recognised as one that had been taken before, and so changed nothing.
    pub retry: bool,
    /// For a stream, what its values did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub values: Option<Changes>,
    /// For a stream, those of its rows that are anomalies, as `/anomalies` lists them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Object>>)]
    pub anomalies: Option<JsonRows>,
    /// Each guess and repair that reading it took.
    pub notes: Vec<String>,
}

/// What the values of a batch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub(crate) struct Changes {
    /// Values for steps that had none.
    pub added: usize,
    /// Those of them that came after a later row of their series.
    pub late: usize,
    /// Values that were already stored.
    pub repeated: usize,
    /// Values that replaced another.
    pub corrected: usize,
    /// Values from before the steps that are retained, which were dropped.
    pub too_old: usize,
    /// Series that joined.
    pub new_series: usize,
}

/// A table inside a JSON answer. `None` has no rows.
#[derive(Debug)]
pub(crate) struct JsonRows(pub Option<Table>);

impl Serialize for JsonRows {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let Some(table) = &self.0 else { return serializer.collect_seq([(); 0]) };
        let mut json = Vec::new();
        table.write_as(Format::Json, &mut json).map_err(S::Error::custom)?;
        serde_json::from_slice::<&RawValue>(&json).map_err(S::Error::custom)?.serialize(serializer)
    }
}
