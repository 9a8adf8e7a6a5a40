//! The container of every saved model: a header, a MessagePack body with named fields, and a checksum.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `FORETIDE` |
//! | 4 | the format's [`VERSION`], little-endian |
//! | 4 | the [`Kind`]: `FCST` or `EVNT` |
//! | any | the body |
//! | 8 | the XXH3-64 hash of all before it, little-endian |

use std::fs::{self, File};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, ErrorKind, Result, write_atomically};

/// The version of the format that is written.
pub const VERSION: u32 = 1;

pub(crate) const MAGIC: &[u8; 8] = b"FORETIDE";

/// What a model file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A forecaster of time series.
    Forecaster,
    /// A learner on a stream of events.
    Events,
}

impl Kind {
    fn tag(self) -> &'static [u8; 4] {
        match self {
            Self::Forecaster => b"FCST",
            Self::Events => b"EVNT",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Forecaster => "a forecaster, as `fit` saves",
            Self::Events => "an event learner, as `learn --save` saves",
        }
    }
}

fn unusable(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::ModelFile, message)
}

/// The bytes of a model file.
pub fn encode(kind: Kind, model: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes(), kind.tag()].concat();
    rmp_serde::encode::write_named(&mut bytes, model)
        .map_err(|cause| unusable(format!("cannot encode the model: {cause}")))?;
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    Ok(bytes)
}

/// Checks the header and the checksum, and returns the kind and the body.
fn open(bytes: &[u8]) -> Result<(Kind, &[u8])> {
    if !bytes.starts_with(MAGIC) {
        return Err(unusable("this is not a Foretide model file; `fit` and `learn --save` make them"));
    }
    let damaged = || unusable("the model file is cut off or altered; restore a copy, or fit the model again");
    let (version, rest) = bytes[MAGIC.len()..].split_first_chunk().ok_or_else(damaged)?;
    let (tag, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let (body, checksum) = rest.split_last_chunk().ok_or_else(damaged)?;
    if xxh3_64(&bytes[..bytes.len() - checksum.len()]) != u64::from_le_bytes(*checksum) {
        return Err(damaged());
    }
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        return Err(unusable(format!(
            "the model file has format {version}, and this Foretide reads {VERSION}; upgrade it"
        )));
    }
    let kind = [Kind::Forecaster, Kind::Events].into_iter().find(|kind| kind.tag() == tag);
    Ok((kind.ok_or_else(|| unusable("the model file is of an unknown kind; upgrade Foretide"))?, body))
}

/// What the bytes of a model file hold.
pub fn kind(bytes: &[u8]) -> Result<Kind> {
    Ok(open(bytes)?.0)
}

/// Reads a model from the bytes of its file.
pub fn decode<T: DeserializeOwned>(wanted: Kind, bytes: &[u8]) -> Result<T> {
    let (kind, body) = open(bytes)?;
    if kind != wanted {
        return Err(unusable(format!("the model file holds {}, not {}", kind.description(), wanted.description())));
    }
    rmp_serde::from_slice(body).map_err(|cause| unusable(format!("the model file's content is not valid: {cause}")))
}

/// Writes a model file, whole or not at all.
pub fn save(kind: Kind, model: &impl Serialize, path: &Path) -> Result<()> {
    let bytes = encode(kind, model)?;
    write_atomically(path, |out| Ok(out.write_all(&bytes)?))
}

/// Reads a model file.
pub fn load<T: DeserializeOwned>(kind: Kind, path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
    decode(kind, &bytes).map_err(|error| error.within(path.display()))
}

/// The sole right to change a model file, among those who ask for it. Dropping it lets the next one in.
#[derive(Debug)]
pub struct Lock(#[expect(dead_code, reason = "the lock lasts while the file is open")] File);

/// Waits for the sole right to change the model file at `path`. Take it before loading, and keep it until saved.
pub fn lock(path: &Path) -> Result<Lock> {
    let attempt = || -> std::io::Result<Option<File>> {
        let file = File::open(path)?;
        file.lock()?;
        // Saving replaces the file, so the one that was waited for may have lost its name meanwhile.
        let current = same_file::Handle::from_file(file.try_clone()?)? == same_file::Handle::from_path(path)?;
        Ok(current.then_some(file))
    };
    loop {
        if let Some(file) = attempt().map_err(|cause| Error::file("read", path, cause))? {
            return Ok(Lock(file));
        }
    }
}
