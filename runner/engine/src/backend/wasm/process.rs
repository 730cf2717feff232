//! pybench's end of a worker process.

use std::io::{self, BufReader};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::protocol::{self, Greeting, LastSlots, Reply, Request};
use super::worker;
use crate::config::Grants;
use pybench_core::model::{Failure, Fault};

pub struct WorkerProcess {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    last_slots: LastSlots,
}

impl WorkerProcess {
    pub fn spawn(executable: &Path, grants: &Grants) -> io::Result<Self> {
        let mut child = Command::new(executable)
            .arg(worker::ARGUMENT)
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let requests = child.stdin.take().expect("it is piped");
        let replies = BufReader::new(child.stdout.take().expect("it is piped"));
        let mut process = Self { child, requests, replies, last_slots: LastSlots::default() };
        protocol::send(&mut process.requests, &Greeting { parent: std::process::id(), grants: grants.clone() })?;
        Ok(process)
    }

    pub fn request(&mut self, request: &Request, on_output: &mut dyn FnMut(&[u8])) -> Result<Reply, Failure> {
        let exchange = protocol::send(&mut self.requests, request).and_then(|()| {
            loop {
                match protocol::receive(&mut self.replies)? {
                    Reply::Output(bytes) => on_output(&bytes),
                    mut reply => {
                        self.last_slots.fill_in(&mut reply);
                        return Ok(reply);
                    }
                }
            }
        });
        exchange.map_err(|error| {
            _ = self.child.kill();
            let ending = self.child.wait().map_or(error.to_string(), |status| status.to_string());
            Failure::new(
                Fault::WorkerLost,
                format!("the worker process ended ({ending}); the machine may be out of memory"),
            )
        })
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
