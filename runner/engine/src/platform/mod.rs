//! All that is particular to an operating system.

pub(crate) mod forking;
pub(crate) mod invalid_operations;

use std::ffi::OsStr;
use std::fs::{Metadata, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use serde::{Deserialize, Serialize};

pub(crate) use std::os::unix::fs::{FileExt, symlink};
pub(crate) use std::os::unix::net::UnixStream as Socket;

/// Where there is such a link, it leads to the running program even after an upgrade has replaced its file.
pub fn own_executable() -> io::Result<PathBuf> {
    let link = Path::new("/proc/self/exe");
    if link.exists() { Ok(link.to_owned()) } else { std::env::current_exe() }
}

/// A program that was started through that link would show as `exe`.
pub(crate) fn name_this_process(name: &str) {
    _ = std::fs::write("/proc/self/comm", name);
}

/// Kills a process and all that it has started.
pub(crate) fn kill_with_descendants(id: u32) {
    let signal = |id: sysinfo::Pid, signal| Pid::from_raw(id.as_u32() as i32).map(|id| kill_process(id, signal));
    let (mut doomed, mut frozen) = (vec![sysinfo::Pid::from_u32(id)], 0);
    // Each is frozen before its children are looked up, so that it starts no more.
    while frozen < doomed.len() {
        doomed[frozen..].iter().for_each(|&id| _ = signal(id, Signal::STOP));
        let refresh =
            sysinfo::RefreshKind::nothing().with_processes(sysinfo::ProcessRefreshKind::nothing().without_tasks());
        let system = sysinfo::System::new_with_specifics(refresh);
        let is_child =
            |process: &&sysinfo::Process| process.parent().is_some_and(|parent| doomed[frozen..].contains(&parent));
        let children: Vec<_> = system
            .iter()
            .flat_map(|system| system.processes().values())
            .filter(is_child)
            .map(|child| child.pid())
            .collect();
        frozen = doomed.len();
        doomed.extend(children);
    }
    doomed.into_iter().for_each(|id| _ = signal(id, Signal::KILL));
}

/// 0 for a process that has ended.
pub(crate) fn resident_bytes(id: u32) -> u64 {
    let (id, memory) =
        (sysinfo::Pid::from_u32(id), sysinfo::ProcessRefreshKind::nothing().without_tasks().with_memory());
    let Ok(mut system) = sysinfo::System::new() else { return 0 };
    _ = system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[id]), false, memory);
    system.process(id).map_or(0, sysinfo::Process::memory)
}

/// Has a native worker write out where it is.
pub(crate) fn ask_for_stack(id: u32) {
    _ = Pid::from_raw(id as i32).map(|id| kill_process(id, Signal::USR1));
}

/// By the signal that the kernel sends when memory runs out.
pub(crate) fn was_killed(status: std::process::ExitStatus) -> bool {
    status.signal() == Some(Signal::KILL.as_raw())
}

pub(crate) fn file_id(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// The files that standard output and error go to.
pub(crate) fn own_streams() -> Vec<(u64, u64)> {
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    streams
        .into_iter()
        .flatten()
        .flat_map(|stream| std::fs::File::from(stream).metadata())
        .map(|file| file_id(&file))
        .collect()
}

pub(crate) fn private_permissions() -> Permissions {
    Permissions::from_mode(0o700)
}

/// A file as the kernel describes it. No program can rewrite one and keep its change time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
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

    /// `None` where nothing is.
    pub fn at(path: &Path) -> Option<Self> {
        path.metadata().ok().map(|metadata| Self::of(&metadata))
    }

    /// Waits until a later write cannot fall into the same tick of the file system's clock, and go unseen.
    pub fn settle(stamps: impl Iterator<Item = Self>) {
        let unsettled = stamps.map(|stamp| unsettled_for(stamp.changed)).max();
        std::thread::sleep(unsettled.unwrap_or_default());
    }
}

/// For how long a further write could still get this time.
pub(crate) fn unsettled_for(written: SystemTime) -> Duration {
    /// The resolution of file systems that keep whole seconds, and a little over the kernel's tick.
    const COARSE_TICK: Duration = Duration::from_secs(2);
    const FINE_TICK: Duration = Duration::from_millis(20);
    let is_coarse = written.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    if is_coarse { COARSE_TICK } else { FINE_TICK }.saturating_sub(written.elapsed().unwrap_or_default())
}

/// Tells one start of the machine from another.
pub(crate) fn boot_time() -> u64 {
    static BOOT_TIME: std::sync::LazyLock<u64> = std::sync::LazyLock::new(|| sysinfo::System::boot_time().unwrap_or(0));
    *BOOT_TIME
}

/// Puts a copy-on-write view of a file's start in the place of some memory.
///
/// # Safety
/// `start` begins `length` bytes of whole pages that the caller may overwrite, and the file stays as it is.
pub(crate) unsafe fn map_privately(file: &std::fs::File, start: *mut u8, length: usize) -> io::Result<()> {
    use rustix::mm::{MapFlags, ProtFlags, mmap};
    let (access, flags) = (ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE | MapFlags::FIXED);
    // SAFETY: as the caller has promised.
    unsafe { mmap(start.cast(), length, access, flags, file, 0) }?;
    Ok(())
}

/// The user's umask still applies when a file is made with these.
pub(crate) fn file_permissions(is_executable: bool) -> Permissions {
    Permissions::from_mode(if is_executable { 0o755 } else { 0o666 })
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn as_stream(socket: Socket) -> std::process::Stdio {
    std::os::fd::OwnedFd::from(socket).into()
}

pub(crate) fn named<'a>(command: &'a mut Command, name: &str) -> &'a mut Command {
    command.arg0(name)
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
