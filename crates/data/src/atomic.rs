//! Writing a file whole or not at all.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::{Error, ErrorKind, Result};

/// Replaces the file at `path` with what `write` produces, keeping its permissions.
///
/// The new content is synced to disk before it takes the file's name, so a failure or an interruption leaves the old
/// file as it was. On Linux it has no name until then, so even a killed process leaves nothing behind. A symbolic link
/// is followed. Devices and pipes, such as `/dev/stdout`, are written directly.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &mut dyn Write| -> Result<()> {
        let mut buffered = BufWriter::with_capacity(1 << 16, file);
        write(&mut buffered)?;
        Ok(buffered.flush()?)
    };
    let replace = || {
        if is_stream(path) {
            return fill(&mut fs::OpenOptions::new().append(true).open(path)?);
        }
        let mut file = AtomicWriteFile::open(fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()))?;
        fill(&mut file)?;
        Ok(file.commit()?)
    };
    replace().map_err(|error: Error| match error.kind() {
        ErrorKind::Io => error.within(format_args!("cannot write {}", path.display())),
        _ => error,
    })
}

/// A descriptor that the shell redirected to a regular file is still a stream: renaming would detach the two.
fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}
