//! How a process hands out copies of itself, each on a socket that it is sent.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    recvmsg, sendmsg,
};
use rustix::process::{WaitOptions, wait};

use super::Socket;

const ROOM_FOR_ONE: usize = rustix::cmsg_space!(ScmRights(1));

pub fn send_socket(channel: &Socket, socket: Socket) -> io::Result<()> {
    let (mut room, sockets) = ([MaybeUninit::uninit(); ROOM_FOR_ONE], [socket.as_fd()]);
    let mut attached = SendAncillaryBuffer::new(&mut room);
    attached.push(SendAncillaryMessage::ScmRights(&sockets));
    rustix::io::retry_on_intr(|| sendmsg(channel, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty()))?;
    Ok(())
}

/// From standard input.
pub fn receive_socket() -> io::Result<Socket> {
    let mut room = [MaybeUninit::uninit(); ROOM_FOR_ONE];
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    let mut receive = || recvmsg(io::stdin(), &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::empty());
    rustix::io::retry_on_intr(&mut receive)?;
    match attached.drain().next() {
        Some(RecvAncillaryMessage::ScmRights(mut sockets)) => sockets.next().map(Socket::from),
        _ => None,
    }
    .ok_or(io::ErrorKind::UnexpectedEof.into())
}

/// Returns true in the copy, whose standard input and output are the socket.
///
/// # Safety
/// The copy has the calling thread alone, so no other may hold a lock that it will need.
pub unsafe fn fork_onto(socket: &Socket) -> io::Result<bool> {
    // Earlier copies that have ended.
    while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    // SAFETY: as the caller has promised.
    match unsafe { libc::fork() } {
        ..0 => Err(io::Error::last_os_error()),
        0 => {
            for stream in [libc::STDIN_FILENO, libc::STDOUT_FILENO] {
                // SAFETY: both descriptors are open, and the standard streams stay so.
                unsafe { libc::dup2(socket.as_raw_fd(), stream) };
            }
            Ok(true)
        }
        _ => Ok(false),
    }
}

/// Whether the other end of standard input has been closed.
pub fn has_hung_up() -> bool {
    let input = io::stdin();
    let mut watched = [PollFd::new(&input, PollFlags::IN)];
    poll(&mut watched, Some(&Timespec::default())).is_ok() && watched[0].revents().contains(PollFlags::HUP)
}

/// Threads that `start` makes stay on this core. With one on another, each page that a copy writes to would
/// interrupt that core.
pub fn on_this_core<T>(start: impl FnOnce() -> T) -> T {
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};
        if let Ok(allowed) = sched_getaffinity(None) {
            let mut own = CpuSet::new();
            own.set(sched_getcpu());
            _ = sched_setaffinity(None, &own);
            let started = start();
            _ = sched_setaffinity(None, &allowed);
            return started;
        }
    }
    start()
}

/// Runs no library's clean-up, for which a copy would have to load pages.
pub fn exit_at_once() -> ! {
    // SAFETY: it only ends the process.
    unsafe { libc::_exit(1) }
}
