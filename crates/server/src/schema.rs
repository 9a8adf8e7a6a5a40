//! How logged batches and models are stored, and how those of format 1 are brought up to date.

use foretide_codec::{Bytes, Document, Fault, Result, Stored, decode, encode, record, wire};
use foretide_data::model_file::{self, Kind, Saved};

use crate::batch::Envelope;
use crate::retries::Taken;

record!(Envelope { is_json: "is_json", is_future: "is_future", key: "key", joined: "joined", arrived: "arrived" });

impl Stored for Taken {
    fn write(&self, out: &mut Vec<u8>) {
        wire::write_record(self.0.len(), out);
        self.0.iter().flat_map(|(key, content)| [key, content]).for_each(|hash| hash.write(out));
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        let pairs = (0..wire::read_record(input)?).map(|_| Ok((u64::read(input)?, u64::read(input)?)));
        pairs.collect::<Result<_>>().map(Self)
    }
}

pub(crate) fn decode_envelope_of_format_1(bytes: &[u8]) -> Result<Envelope> {
    let mut envelope = Document::new(bytes);
    envelope.set("arrived", Document::nil())?;
    decode(&encode(&envelope))
}

/// A model, stored as the bytes of its file. So it is migrated as its file would be.
pub(crate) struct Filed<T>(pub T);

impl<T: Saved> Stored for Filed<T> {
    fn write(&self, out: &mut Vec<u8>) {
        Bytes(model_file::encode(&self.0).expect("memory takes every write")).write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        model_file::decode(&Bytes::read(input)?.0).map(Self).map_err(Fault::new)
    }
}

impl<T> std::ops::Deref for Filed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> std::ops::DerefMut for Filed<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

/// Format 1 stored a model as the bare body of its file.
pub(crate) fn migrate_model(model: &mut Document<'_>, kind: Kind) {
    if model.present().is_some() {
        *model = Document::of(&Bytes(model_file::format_1(kind, &encode(model))));
    }
}
