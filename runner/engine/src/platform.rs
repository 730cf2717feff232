//! All that is particular to an operating system.

use std::ffi::OsStr;
use std::fs::{Metadata, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::Serialize;

pub(crate) use std::os::unix::fs::symlink;
pub(crate) use std::os::unix::process::parent_id;

pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// A file as the kernel describes it. No program can rewrite one and keep its change time.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Stamp {
    inode: u64,
    length: u64,
    pub changed: SystemTime,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        let changed = UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        Self { inode: metadata.ino(), length: metadata.len(), changed }
    }
}

/// The user's umask still applies when a file is made with these.
pub(crate) fn file_permissions(is_executable: bool) -> Permissions {
    Permissions::from_mode(if is_executable { 0o755 } else { 0o666 })
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Keeps the terminal's signals from reaching a program.
pub(crate) fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

pub(crate) fn address_space_is_limited() -> bool {
    getrlimit(Resource::As).current.is_some()
}

/// As far as the system allows.
pub(crate) fn allow_open_files(wanted: u64) {
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(wanted);
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.current.max(Some(wanted)), ..limit });
}

/// Standard output without its line buffer.
pub(crate) fn unbuffered(stdout: &io::StdoutLock) -> io::Result<std::fs::File> {
    Ok(stdout.as_fd().try_clone_to_owned()?.into())
}
