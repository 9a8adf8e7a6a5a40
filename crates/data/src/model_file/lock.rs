//! Taking turns to change a model file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::atomic::{destination, is_stream};
use crate::{Error, Result};

/// The sole right to change a model file, among those who ask for it. Dropping it lets the next one in.
#[derive(Debug)]
pub struct Lock(Option<(PathBuf, Handle)>);

/// Waits for the sole right to change the model file at `path`. Take it before loading, and keep it until saved.
///
/// The lock is on a hidden file beside the model, which is open for writing as NFS demands. A lock on the model itself
/// would keep Windows from reading it, and would not outlast its replacement.
pub fn lock(path: &Path) -> Result<Lock> {
    let wait = || -> io::Result<Lock> {
        let model = destination(path)?;
        let name = model.with_file_name(format!(".{}.lock", model.file_name().unwrap_or_default().display()));
        loop {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&name)?;
            file.lock()?;
            // The last holder removes the file, so the one that was waited for may have lost its name.
            let held = Handle::from_file(file)?;
            if Handle::from_path(&name).is_ok_and(|named| named == held) {
                return Ok(Lock(Some((name, held))));
            }
        }
    };
    if is_stream(path) { Ok(Lock(None)) } else { wait().map_err(|cause| Error::file("write", path, cause)) }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A file that is left behind does no harm.
        self.0.iter().for_each(|(name, _)| _ = fs::remove_file(name));
    }
}
