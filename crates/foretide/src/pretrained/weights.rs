//! Finding the weights: in a folder, in the hub's cache, or on the hub.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foretide_chronos::{Chronos, Precision, hub};

use super::Options;
use crate::checks::refusal;
use crate::{Error, ErrorKind, Model, Observer, Result, Settings};

/// The one pretrained model.
pub(crate) const NAME: &str = "chronos-2";
/// Names a folder that is used in place of the hub.
const FOLDER_VARIABLE: &str = "FORETIDE_WEIGHTS";

/// Those that this process has opened, with their folders. All its models share them.
static OPEN: Mutex<Vec<(PathBuf, Weights)>> = Mutex::new(Vec::new());

#[derive(Clone)]
pub(crate) struct Weights {
    model: Arc<Chronos>,
    pub(super) precision: Precision,
}

fn find_open(suits: impl Fn(&Path, &Weights) -> bool) -> Option<Weights> {
    let open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
    open.iter().find(|(folder, weights)| suits(folder, weights)).map(|(_, weights)| weights.clone())
}

/// Where the named weights may be without a download.
fn folders() -> Vec<PathBuf> {
    let named = std::env::var_os(FOLDER_VARIABLE).filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).into_iter().chain(hub::cached()).collect()
}

#[cfg(feature = "hub")]
fn download(observer: &dyn Observer) -> Result<PathBuf> {
    let announcement = std::sync::Once::new();
    hub::download(&|done, total| {
        let note = || format!("downloading {} (480 MB, Apache 2.0 licence), which is needed once", hub::REPOSITORY);
        announcement.call_once(|| observer.tell(note()));
        observer.advance("downloading", done, total)
    })
}

#[cfg(not(feature = "hub"))]
fn download(_: &dyn Observer) -> Result<PathBuf> {
    Err(Error::left_out("downloads", "hub"))
}

impl Weights {
    pub(crate) fn model(&self) -> &Chronos {
        &self.model
    }

    /// Those that the settings ask for, if they do. Only this ever downloads.
    pub(crate) fn wanted_by(settings: &Settings, observer: &dyn Observer) -> Result<Option<Self>> {
        let folder = match settings.pretrained.as_deref() {
            None if settings.model != Model::Chronos2 => return Ok(None),
            Some(folder) if !Settings::is_pretrained_name(folder) => PathBuf::from(folder),
            _ => folders().into_iter().next().map_or_else(|| download(observer), Ok)?,
        };
        Self::open(&folder, settings.adjust(Options::default())?.precision).map(Some)
    }

    /// Those that a saved model was fitted with.
    pub(super) fn with_fingerprint(fingerprint: u64, precision: Precision) -> Result<Self> {
        let matches = |weights: &Self| weights.model.fingerprint() == fingerprint && weights.precision == precision;
        if let Some(weights) = find_open(|_, weights| matches(weights)) {
            return Ok(weights);
        }
        let mut cause = "they are not on this machine".to_owned();
        for folder in folders() {
            match Self::open(&folder, precision) {
                Ok(weights) if matches(&weights) => return Ok(weights),
                Ok(_) => cause = format!("those in {} are others", folder.display()),
                Err(error) => cause = error.to_string(),
            }
        }
        let advice = format!("run `hf download {}`, or set {FOLDER_VARIABLE} to their folder", hub::REPOSITORY);
        let message =
            format!("the model needs the weights of {NAME} with the hash {fingerprint:016x}, but {cause}; {advice}");
        Err(Error::new(ErrorKind::Io, message))
    }

    fn open(folder: &Path, precision: Precision) -> Result<Self> {
        let absent = |_| refusal(format!("{} is neither {NAME} nor a folder of its weights", folder.display()));
        let folder = folder.canonicalize().map_err(absent)?;
        if let Some(weights) = find_open(|other, weights| other == folder && weights.precision == precision) {
            return Ok(weights);
        }
        // Opening uses the pool, whose threads may come here too, so it must not hold the lock.
        let weights = Self { model: Chronos::open(&folder, precision)?.into(), precision };
        OPEN.lock().unwrap_or_else(PoisonError::into_inner).push((folder, weights.clone()));
        Ok(weights)
    }
}
