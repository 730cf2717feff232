//! Reading and writing users' files without ever leaving one half written.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::platform;

pub const TEMPORARY_PREFIX: &str = ".pybench-tmp";

/// Text as editors save it: a byte-order mark picks the encoding and is dropped.
pub fn decode(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not UTF-8 text");
    Ok(text)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", shown(path).display()))
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match read(path) {
        Err(error) if error.downcast_ref().is_some_and(|e: &std::io::Error| e.kind() == ErrorKind::NotFound) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether a write has to survive a power cut, or can be made again.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Synced,
    Disposable,
}

/// Replaces `path` at once or not at all, making its folder if need be.
pub fn replace(path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        let permissions = fs::metadata(path).map_or(platform::file_permissions(false), |old| old.permissions());
        let mut file =
            tempfile::Builder::new().prefix(TEMPORARY_PREFIX).permissions(permissions).tempfile_in(folder)?;
        file.write_all(bytes)?;
        if durability == Durability::Synced {
            file.as_file().sync_all()?;
        }
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", shown(path).display()))
}

/// Leaves a file that has these bytes alone, and so its time. Returns whether it had others.
pub fn replace_if_other(path: &Path, bytes: &[u8]) -> Result<bool> {
    let is_other = path.is_symlink() || !fs::read(path).is_ok_and(|own| own == bytes);
    if is_other {
        replace(path, bytes, Durability::Disposable)?;
    }
    Ok(is_other)
}

/// Writes a file that the user named, which may be a link or a device such as `/dev/stdout`.
pub fn write_named(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::metadata(path).is_ok_and(|target| !target.is_file()) {
        return fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()));
    }
    replace(&resolved(path), bytes, Durability::Synced)
}

/// `path` made absolute, with the links followed in as much of it as exists.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.file_name() {
        Some(name) => resolved(folder_of(path)).join(name),
        None => path.to_owned(),
    })
}

/// Works `.` and `..` out without looking at any file. A relative path may keep some leading `..`.
pub fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() || tidy.has_root() => _ = tidy.pop(),
            part => tidy.push(part),
        }
    }
    tidy
}

/// The way from `root` to `path`, both absolute, as stored files name it.
pub fn from_root(path: &Path, root: &Path) -> String {
    let way = pathdiff::diff_paths(path, root).unwrap_or_else(|| path.to_owned());
    if way.as_os_str().is_empty() { ".".to_owned() } else { way.to_string_lossy().into_owned() }
}

/// For serde, which by itself refuses a path that is not UTF-8.
pub(crate) mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        path.as_os_str().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        OsString::deserialize(deserializer).map(PathBuf::from)
    }
}

/// `path` as the user would type it.
pub fn shown(path: &Path) -> PathBuf {
    match std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()) {
        Some(inside) if inside.as_os_str().is_empty() => PathBuf::from("."),
        Some(inside) => inside.to_owned(),
        None => path.to_owned(),
    }
}

/// Holds an exclusive lock on a folder until dropped. It needs no lock file, which git would see.
pub fn lock_folder(folder: &Path) -> Result<File> {
    let lock = || -> std::io::Result<File> {
        fs::create_dir_all(folder)?;
        let handle = File::open(folder)?;
        handle.lock()?;
        Ok(handle)
    };
    lock().with_context(|| format!("cannot write to {}", shown(folder).display()))
}

/// Joins a name from an untrusted source to `root`.
pub fn inside(root: &Path, name: &str) -> Result<PathBuf> {
    let is_plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    ensure!(is_plain, "the path `{name}` leads out of its folder");
    Ok(root.join(name))
}

/// Writes files under `root`, by relative path.
pub fn write_tree<'a>(root: &Path, files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Result<()> {
    for (name, bytes) in files {
        let path = inside(root, name)?;
        fs::create_dir_all(folder_of(&path))
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
