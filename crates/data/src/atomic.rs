//! Writing a file whole or not at all.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, ErrorKind, Result};

/// The longest chain of symbolic links that Linux follows.
const MOST_LINKS: usize = 40;

/// Replaces the file at `path` with what `write` produces, keeping its permissions.
///
/// The new content is synced to disk before it takes the file's name, so a failure or an interruption leaves the old
/// file as it was. On Linux it has no name until then, so even a killed process leaves nothing behind. A symbolic link
/// is followed, and a read-only file is refused. Devices and pipes, such as `/dev/stdout`, are written directly.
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
        let mut file = successor(path)?;
        fill(&mut file)?;
        Ok(file.commit()?)
    };
    replace().map_err(|error: Error| match error.kind() {
        ErrorKind::Io => error.within(format_args!("cannot write {}", path.display())),
        _ => error,
    })
}

/// Finds out, before any work is spent, whether [`write_atomically`] could write there. It changes nothing.
pub fn check_writable(path: &Path) -> Result<()> {
    let outcome = if is_stream(path) { Ok(()) } else { successor(path).and_then(AtomicWriteFile::discard) };
    outcome.map_err(|cause| Error::file("write", path, cause))
}

/// The file that will take the place of the one at `path`.
fn successor(path: &Path) -> io::Result<AtomicWriteFile> {
    let path = destination(path)?;
    match fs::metadata(&path) {
        Ok(old) if old.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // Renaming asks only the folder's leave, so the file's own permissions are honoured here.
        Ok(old) if old.permissions().readonly() => {
            Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only; make it writable, or use a copy"))
        }
        _ => AtomicWriteFile::open(path),
    }
}

/// Where a path leads, even if its last link points to a file that does not exist yet.
pub(crate) fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

/// A descriptor that the shell redirected to a regular file is still a stream: renaming would detach the two.
pub(crate) fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|prefix| path.starts_with(prefix))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
