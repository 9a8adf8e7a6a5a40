//! Checking a command's files before any work is spent on them.

use std::path::{Path, PathBuf};

use foretide_data::{Error, ErrorKind, Result, check_writable};
use same_file::Handle;

/// Whether a name stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Refuses an output that cannot be written, or that is an input or another output under any name.
pub(crate) fn check<'a>(
    inputs: impl IntoIterator<Item = Option<&'a PathBuf>>,
    outputs: impl IntoIterator<Item = Option<&'a PathBuf>>,
) -> Result<()> {
    let inputs: Vec<Handle> = inputs.into_iter().flatten().filter_map(|path| identity(path)).collect();
    let outputs: Vec<&PathBuf> = outputs.into_iter().flatten().filter(|path| !is_standard(path)).collect();
    for (index, path) in outputs.iter().enumerate() {
        let refuse = |why: &str| Err(Error::new(ErrorKind::Settings, format!("{} {why}", path.display())));
        if identity(path).is_some_and(|output| inputs.contains(&output)) {
            return refuse("is an input, so it is not overwritten; give the output another name");
        }
        if outputs[..index].contains(path) {
            return refuse("is named for two outputs; give each its own name");
        }
        check_writable(path)?;
    }
    Ok(())
}

/// The regular file behind a name. Opening a pipe would wait for its other end.
fn identity(path: &Path) -> Option<Handle> {
    if is_standard(path) {
        return Handle::stdin().ok().filter(|handle| handle.as_file().metadata().is_ok_and(|file| file.is_file()));
    }
    path.is_file().then(|| Handle::from_path(path).ok())?
}
