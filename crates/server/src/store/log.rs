//! The batches since each snapshot, and those that a replay had to set aside.

use foretide_codec::{decode, encode};
use rusqlite::params;
use serde::Serialize;
use utoipa::ToSchema;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Store;
use crate::batch::Batch;
use crate::problem::{Problem, Result};
use crate::schema::decode_envelope_of_format_1;

/// An entry of the log, which may be damaged.
pub(crate) struct Logged {
    pub position: i64,
    pub batch: Result<Batch>,
}

/// A logged batch that a restart could not take. It is kept as long as its stream or learner.
#[derive(Serialize, ToSchema)]
pub(crate) struct SetAside {
    /// `stream` or `learner`.
    kind: String,
    name: String,
    /// Why it was not taken.
    error: String,
    /// The body, as it is stored.
    rows: String,
}

fn checksum(envelope: &[u8], body: &[u8]) -> i64 {
    xxh3_64_with_seed(body, xxh3_64(envelope)).cast_signed()
}

/// Only the entries of format 1 have no checksum.
fn verified(envelope: &[u8], body: Vec<u8>, expected: Option<i64>) -> Result<Batch> {
    let envelope = match expected {
        Some(expected) => decode(envelope).ok().filter(|_| checksum(envelope, &body) == expected),
        None => decode_envelope_of_format_1(envelope).ok(),
    };
    Ok(Batch { envelope: envelope.ok_or_else(|| Problem::invalid("it is damaged on disk"))?, body: body.into() })
}

impl Store {
    /// Logs all the batches or none, and returns their positions.
    pub(crate) fn append<'a>(&self, id: i64, batches: impl Iterator<Item = &'a Batch>) -> Result<Vec<i64>> {
        self.transact(|db| {
            let mut insert =
                db.prepare_cached("INSERT INTO log (subject, envelope, body, checksum) VALUES (?, ?, ?, ?)")?;
            let log = |Batch { envelope, body }: &Batch| {
                let envelope = encode(envelope);
                Ok(insert.insert(params![id, envelope, &**body, checksum(&envelope, body)])?)
            };
            batches.map(log).collect()
        })
    }

    /// Removes logged batches that were not taken.
    pub(crate) fn discard(&self, id: i64, positions: &[i64]) -> Result<()> {
        self.transact(|db| {
            let mut delete = db.prepare_cached("DELETE FROM log WHERE subject = ? AND position = ?")?;
            Ok(positions.iter().try_for_each(|position| delete.execute([id, *position]).map(drop))?)
        })
    }

    /// The batches to replay on a resource's snapshot.
    pub(crate) fn log(&self, id: i64) -> Result<Vec<Logged>> {
        self.transact(|db| {
            let mut query = db.prepare(
                "SELECT position, CAST(envelope AS BLOB), CAST(body AS BLOB), checksum FROM log
                 WHERE subject = ? AND fault IS NULL ORDER BY position",
            )?;
            let entries = query.query_map([id], |row| {
                let (position, envelope, body, expected): (_, Vec<u8>, _, _) = row.try_into()?;
                Ok(Logged { position, batch: verified(&envelope, body, expected) })
            })?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Keeps a batch from later replays, and from being cleared by a snapshot.
    pub(crate) fn set_aside(&self, position: i64, fault: &str) -> Result<()> {
        let mark = "UPDATE log SET fault = ? WHERE position = ?";
        self.transact(|db| Ok(db.execute(mark, params![fault, position]).map(drop)?))
    }

    pub(crate) fn count_set_aside(&self, id: i64) -> Result<usize> {
        let query = "SELECT count(fault) FROM log WHERE subject = ?";
        self.transact(|db| Ok(db.query_one(query, [id], |row| row.get::<_, u32>(0))? as usize))
    }

    pub(crate) fn all_set_aside(&self) -> Result<Vec<SetAside>> {
        self.transact(|db| {
            let mut query = db.prepare(
                "SELECT kind, name, fault, CAST(body AS BLOB) FROM log JOIN subjects ON subject = id
                 WHERE fault IS NOT NULL ORDER BY position",
            )?;
            let entries = query.query_map([], |row| {
                let (kind, name, error, body): (_, _, _, Vec<u8>) = row.try_into()?;
                Ok(SetAside { kind, name, error, rows: String::from_utf8_lossy(&body).into_owned() })
            })?;
            Ok(entries.collect::<rusqlite::Result<_>>()?)
        })
    }
}
