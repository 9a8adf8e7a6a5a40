//! Reading a folder of Parquet files, as Spark, Hive and pandas write them, with the columns that its paths hold.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use crate::table::{Cells, Column, Texts};
use crate::{Error, Result, Table, limits, words};

/// Partitions are nested at most this deep, which also ends a circle of links.
const DEEPEST: usize = 16;
const EMPTY_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// Its files in order of name. Those that begin with `_` or `.` are a writer's own notes.
fn files(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    limits::check("folders within each other", depth, DEEPEST)?;
    let unreadable = |cause| Error::file("read", folder, cause);
    let entries = folder.read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>).map_err(unreadable)?;
    let visible = entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with(['_', '.']));
    let mut paths = Vec::from_iter(visible.map(std::fs::DirEntry::path));
    paths.sort();
    let is_parquet =
        |path: &PathBuf| path.extension().is_some_and(|it| words::is_any(&it.to_string_lossy(), &["parquet", "pq"]));
    let within = |path: PathBuf| {
        if path.is_dir() { files(&path, depth + 1) } else { Ok(Vec::from_iter(Some(path).filter(is_parquet))) }
    };
    Ok(paths.into_iter().map(within).collect::<Result<Vec<_>>>()?.concat())
}

fn part(folder: &Path, path: &Path) -> Result<Table> {
    let mut table = Table::read(path)?;
    for name in path.parent().and_then(|parent| parent.strip_prefix(folder).ok()).into_iter().flatten() {
        let name = name.to_string_lossy();
        let Some((key, value)) = name.split_once('=') else { continue };
        let [key, value] = [key, value].map(|text| percent_decode_str(text).decode_utf8_lossy());
        let mut texts = Texts::default();
        texts.codes = vec![texts.add_label(if value == EMPTY_PARTITION { "" } else { &value }); table.rows()];
        if table.column(&key).is_none() {
            table.push(Column::new(key, Cells::Text(texts)));
        }
    }
    Ok(table)
}

/// A table for each file, with the columns in the first one's order.
pub(super) fn parts(folder: &Path) -> Result<impl Iterator<Item = Result<Table>> + Send + use<>> {
    let paths = files(folder, 0)?;
    if paths.is_empty() {
        return Err(Error::data(format!("{} is a folder with no Parquet files; name a file", folder.display())));
    }
    let folder = folder.to_owned();
    let mut names = Vec::new();
    Ok(paths.into_iter().map(move |path| {
        let table = part(&folder, &path)?;
        if names.is_empty() {
            names.extend(table.columns.iter().map(|column| column.name.clone()));
        }
        if table.columns.len() == names.len() && names.iter().all(|name| table.column(name).is_some()) {
            return Ok(table.arranged(&names));
        }
        let [own, first] = [words::list(table.columns.iter().map(Column::name)), words::list(&names)];
        Err(table.error(format!("its columns are {own}, but the first file's are {first}; give all the same")))
    }))
}
