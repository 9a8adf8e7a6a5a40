//! The state's folder: its lock, its database, and room in reserve for when the disk is full.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foretide::{Error, ErrorKind};
use rusqlite::Connection;

use super::VERSION;
use crate::problem::{Problem, Result};

/// `FTID`, which marks the file as Foretide's.
const APPLICATION: i32 = 0x4654_4944;
/// Deleting writes about a byte for each 400 that it frees, so this is enough for the largest stream.
const RESERVE_BYTES: usize = 2 << 20;

const FORMAT_1: &str = "
    CREATE TABLE subjects (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        origin INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        checksum INTEGER NOT NULL,
        model_format INTEGER NOT NULL,
        UNIQUE (kind, name)
    ) STRICT;
    CREATE TABLE snapshots (
        part INTEGER PRIMARY KEY,
        subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
        generation INTEGER NOT NULL,
        bytes BLOB NOT NULL
    ) STRICT;
    CREATE INDEX snapshots_by_subject ON snapshots (subject, generation);
    CREATE TABLE log (
        position INTEGER PRIMARY KEY,
        subject INTEGER NOT NULL REFERENCES subjects ON DELETE CASCADE,
        envelope BLOB NOT NULL,
        body BLOB NOT NULL
    ) STRICT;
    CREATE INDEX log_by_subject ON log (subject);";

/// What makes each format of the next. A new database takes the same steps.
const UPGRADES: [&str; VERSION as usize - 1] = ["
    ALTER TABLE subjects RENAME COLUMN model_format TO format;
    ALTER TABLE log ADD COLUMN checksum INTEGER;
    ALTER TABLE log ADD COLUMN fault TEXT;"];

pub(super) struct Folder {
    path: PathBuf,
    /// The folder is this process's while the file is open. It is empty until there has been a database.
    lock: File,
}

impl Folder {
    /// Opens or makes it, unless another server has it.
    pub(super) fn claim(path: &Path) -> foretide::Result<Self> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let open = |()| File::options().write(true).create(true).truncate(false).open(path.join("lock"));
        let lock = builder.recursive(true).create(path).and_then(open);
        let lock = lock.map_err(|cause| Error::file("write in", path, cause))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::Error(cause) => Error::file("lock", path, cause),
            TryLockError::WouldBlock => Error::new(
                ErrorKind::Io,
                format!("another server is using {}; stop it, or give another --state", path.display()),
            ),
        })?;
        // SQLite would take a relative path that starts with `file:` for a URI.
        Ok(Self { path: Path::new(".").join(path), lock })
    }

    pub(super) fn database(&self) -> PathBuf {
        self.path.join("foretide.db")
    }

    /// Opens the database in the present format. It starts one only where there has never been one.
    pub(super) fn connect(&self) -> Result<Connection> {
        let is_used = self.lock.metadata().map_err(Problem::internal)?.len() > 0;
        match fs::metadata(self.database()) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && !is_used => self.start()?,
            Ok(file) if file.len() > 0 => {}
            _ => return Err(Problem::internal("it is empty or gone; restore a backup, or start on an empty folder")),
        }
        let connection = Connection::open(self.database())?;
        let number = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let format = match (number("application_id")?, number("user_version")?) {
            (APPLICATION, format @ 1..=VERSION) => format,
            (APPLICATION, other) => {
                let message = format!("the state has format {other}, and this Foretide reads {VERSION}; upgrade it");
                return Err(Problem::internal(message));
            }
            _ => return Err(Problem::internal("this is not a Foretide server's state; give another --state")),
        };
        connection.pragma_update_and_check(None, "journal_mode", "WAL", |_| Ok(()))?;
        connection.pragma_update_and_check(None, "journal_size_limit", 16 << 20, |_| Ok(()))?;
        connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;")?;
        for (upgrade, next) in UPGRADES.iter().zip(2..).filter(|(_, next)| *next > format) {
            connection.execute_batch(&format!("BEGIN; {upgrade} PRAGMA user_version = {next}; COMMIT;"))?;
        }
        if !is_used {
            (&self.lock).write_all(b"foretide.db\n").and_then(|()| self.lock.sync_all()).map_err(Problem::internal)?;
        }
        self.fill_reserve();
        Ok(connection)
    }

    /// The database gets its name only once it has its tables, so an empty one is never the trace of a crash.
    fn start(&self) -> Result<()> {
        let unnamed = self.path.join("new.db");
        _ = fs::remove_file(&unnamed);
        Connection::open(&unnamed)?.execute_batch(&format!(
            "BEGIN; PRAGMA auto_vacuum = INCREMENTAL; {FORMAT_1}
             PRAGMA application_id = {APPLICATION}; PRAGMA user_version = 1; COMMIT;"
        ))?;
        fs::rename(unnamed, self.database()).map_err(Problem::internal)
    }

    /// Takes as much of the reserve as the disk has room for.
    pub(super) fn fill_reserve(&self) {
        _ = fs::write(self.path.join("reserve"), vec![u8::MAX; RESERVE_BYTES]);
    }

    pub(super) fn release_reserve(&self) {
        _ = fs::remove_file(self.path.join("reserve"));
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.release_reserve();
    }
}
