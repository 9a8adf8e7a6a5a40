//! How the whole state of a stream or learner is stored.

use foretide_codec::{Document, Result, record, write_fields};

use crate::resource::Resource;
use crate::retries::Taken;

pub(crate) struct Snapshot<S> {
    pub taken: Taken,
    pub resource: S,
}

record!([S: Resource] Snapshot<S> { taken: "taken", resource: "subject" });

pub(crate) fn encode_snapshot(taken: &Taken, resource: &impl Resource) -> Vec<u8> {
    let mut bytes = Vec::new();
    let out = &mut bytes;
    write_fields!(out, taken: "taken", resource: "subject");
    bytes
}

pub(crate) fn decode_snapshot<S: Resource>(bytes: &[u8], format: i32) -> Result<Snapshot<S>> {
    let mut snapshot = Document::new(bytes);
    if format == 1 {
        S::migrate_format_1(snapshot.get("subject")?)?;
    }
    snapshot.read()
}
