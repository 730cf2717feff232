//! pybench's end of a worker process.

use std::io::{self, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use pybench_core::model::{Failure, Fault};

use super::protocol::{self, LastSlots, Reply, Request};
use super::worker;
use crate::config::Grants;
use crate::platform::{self, Socket, forking};

/// A wait is counted in these, so that one during which pybench was suspended counts as short.
const WAIT: Duration = Duration::from_millis(250);
/// A worker gives no sign of life while it starts or loads code.
const LOADING_TIME: Duration = Duration::from_secs(3);
/// A worker that is alive reads a request at once.
const SENDING_TIME: Duration = Duration::from_secs(60);

pub struct WorkerProcess {
    /// `None` for a copy of a template, which ends when its socket is closed.
    child: Option<Child>,
    requests: Socket,
    replies: BufReader<Replies>,
    last_slots: LastSlots,
}

/// Gives up on a worker that stays silent.
struct Replies {
    socket: Socket,
    patience: Duration,
}

impl Read for Replies {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for _ in 0..self.patience.div_duration_f64(WAIT) as u64 {
            match self.socket.read(buffer) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                result => return result,
            }
        }
        Err(ErrorKind::TimedOut.into())
    }
}

pub fn cannot_start(error: io::Error) -> Failure {
    Failure::new(Fault::System, format!("cannot start a worker process: {error}. Is `ulimit -u` too low for --jobs?"))
}

impl WorkerProcess {
    pub fn spawn(executable: &Path, grants: &Grants) -> io::Result<Self> {
        // On one socket, each end would wake whenever the other had read.
        let ((requests, workers_input), (socket, workers_output)) = (Socket::pair()?, Socket::pair()?);
        socket.set_read_timeout(Some(WAIT))?;
        requests.set_write_timeout(Some(SENDING_TIME))?;
        let child = platform::named(&mut Command::new(executable), worker::PROCESS_NAME)
            .arg(worker::ARGUMENT)
            .env_clear()
            .stdin(platform::as_stream(workers_input))
            .stdout(platform::as_stream(workers_output))
            .spawn()?;
        let replies = BufReader::new(Replies { socket, patience: LOADING_TIME });
        let process = Self { child: Some(child), requests, replies, last_slots: LastSlots::default() };
        protocol::send(&process.requests, grants)?;
        Ok(process)
    }

    /// Asks a template for a copy of itself.
    pub fn fork(&mut self) -> io::Result<Self> {
        let (socket, copys_end) = Socket::pair()?;
        socket.set_read_timeout(Some(WAIT))?;
        socket.set_write_timeout(Some(SENDING_TIME))?;
        forking::send_socket(&self.requests, copys_end)?;
        let (requests, replies) = (socket.try_clone()?, BufReader::new(Replies { socket, patience: LOADING_TIME }));
        Ok(Self { child: None, requests, replies, last_slots: LastSlots::default() })
    }

    fn kill(&mut self) -> Option<ExitStatus> {
        let child = self.child.as_mut()?;
        _ = child.kill();
        child.wait().ok()
    }

    pub fn request(&mut self, request: &Request, on_output: &mut dyn FnMut(&[u8])) -> Result<Reply, Failure> {
        self.replies.get_mut().patience = request.timeout.saturating_add(LOADING_TIME);
        let exchange = protocol::send(&self.requests, request).and_then(|()| {
            loop {
                match protocol::receive(&mut self.replies)? {
                    Reply::Alive => {}
                    Reply::Output(bytes) => on_output(&bytes),
                    mut reply => {
                        self.last_slots.fill_in(&mut reply);
                        return Ok(reply);
                    }
                }
            }
        });
        exchange.map_err(|error| {
            let ending = self.kill().map_or(error.to_string(), |status| status.to_string());
            let cause = match error.kind() {
                ErrorKind::TimedOut => "the worker process gave no sign of life for longer than --timeout".to_owned(),
                _ => format!("the worker process ended ({ending}); the machine may be out of memory, or of processes (`ulimit -u`)"),
            };
            Failure::new(Fault::WorkerLost, cause)
        })
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        self.kill();
    }
}
