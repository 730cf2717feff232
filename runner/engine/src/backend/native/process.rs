//! One of the user's interpreters, at work. It ends with all that it has started.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use pybench_core::model::{Failure, Fault};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::protocol::{Greeting, Reply, Request};
use crate::backend::{OUTPUT_TAIL_BYTES, guest_error, timed_out};
use crate::platform::{self, FileExt, Socket};
use crate::stop::{Duty, Stop};

/// A wait is counted in these, so that one during which pybench was suspended counts as short.
const WAIT: Duration = Duration::from_millis(20);
/// For a stuck worker to write out its stack.
const LAST_WORDS: Duration = Duration::from_millis(200);
/// For an idle worker's exit handlers.
const FAREWELL: Duration = Duration::from_secs(2);
/// The file that takes a worker's output is emptied when it grows past this.
const MOST_OUTPUT_BYTES: u64 = 16 << 20;

/// Takes output as it comes. With none, the tail is kept for an error.
pub type Output<'a> = Option<&'a mut dyn FnMut(&[u8])>;

pub struct Interpreter {
    pub greeting: Greeting,
    child: Child,
    channel: BufReader<Socket>,
    /// Its standard output and error. A file never fills up and blocks it, as a pipe would.
    output: File,
    shown_bytes: u64,
    max_memory: Option<u64>,
    /// Ends its process group, also if pybench is killed.
    reaper: Child,
    _duty: Duty,
    /// Whether it can take another request.
    pub is_sound: bool,
    pub cpu_time: Duration,
}

/// How to start one.
pub struct Launch<'a> {
    pub script: &'a Path,
    pub folder: &'a Path,
    pub variables: &'a [(String, String)],
    pub max_memory: Option<u64>,
    pub stop: &'a Arc<Stop>,
}

impl Interpreter {
    pub fn spawn(greeting: &Greeting, launch: Launch) -> io::Result<Self> {
        let (socket, workers_end) = Socket::pair()?;
        socket.set_read_timeout(Some(WAIT))?;
        let output = tempfile::Builder::new().append(true).tempfile()?.into_file();
        let child = platform::in_own_group(&mut Command::new(&greeting.interpreter))
            .arg(launch.script)
            .current_dir(launch.folder)
            .envs([("PYTHONHASHSEED", "0"), ("PYTHONUNBUFFERED", "1"), ("PYTHONSAFEPATH", "")])
            .envs(launch.variables.iter().cloned())
            .stdin(platform::as_stream(workers_end))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        let id = child.id();
        let reaper = platform::in_own_group(&mut Command::new("/bin/sh"))
            .args(["-c", &format!("read _; kill -s KILL -- -{id}")])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let _duty = launch.stop.on_stop(move || platform::kill_with_descendants(id));
        let (greeting, channel) = (greeting.clone(), BufReader::new(socket));
        let interpreter = Self {
            greeting,
            child,
            channel,
            output,
            shown_bytes: 0,
            max_memory: launch.max_memory,
            reaper,
            _duty,
            is_sound: true,
            cpu_time: Duration::ZERO,
        };
        interpreter.send(&interpreter.greeting)?;
        Ok(interpreter)
    }

    fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let line = serde_json::to_string(message).map_err(io::Error::other)? + "\n";
        // One that has ended shows that, and why, when its reply is waited for.
        _ = self.channel.get_ref().write_all(line.as_bytes());
        Ok(())
    }

    pub fn request<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        timeout: Duration,
        mut on_output: Output,
    ) -> Result<T, Failure> {
        self.shown_bytes = self.output_bytes();
        let start = self.shown_bytes;
        self.is_sound = false;
        self.send(request).map_err(|error| Failure::new(Fault::System, error))?;
        let line = self.wait_for_line(timeout, &mut on_output);
        self.pass_output_on(&mut on_output);
        let tail = |start| if on_output.is_some() { String::new() } else { self.tail(start) };
        let line = line.map_err(|failure| Failure { output: tail(0), ..failure })?;
        let garbled = |error| Failure::new(Fault::WorkerLost, format!("Python's reply cannot be read: {error}"));
        let reply: Reply<T> = serde_json::from_slice(&line).map_err(garbled)?;
        let answer = reply.answer.map_err(|message| guest_error(&message, tail(start)));
        (self.is_sound, self.cpu_time) = (true, Duration::from_secs_f64(reply.cpu_seconds));
        answer
    }

    fn wait_for_line(&mut self, timeout: Duration, on_output: &mut Output) -> Result<Vec<u8>, Failure> {
        let mut line = Vec::new();
        for _ in 0..timeout.div_duration_f64(WAIT).ceil() as u64 {
            let read = self.channel.read_until(b'\n', &mut line);
            if line.ends_with(b"\n") {
                return Ok(line);
            }
            // A child that it forked may hold the channel open.
            let is_waiting =
                read.is_err_and(|error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut));
            if !is_waiting || self.has_ended_within(Duration::ZERO) {
                return Err(self.ending());
            }
            self.pass_output_on(on_output);
            if let Some(limit) = self.max_memory.filter(|&limit| platform::resident_bytes(self.child.id()) > limit) {
                let cause = format!("out of memory: past the limit of {} (--max-memory raises it)", ByteSize(limit));
                return Err(Failure::new(Fault::OutOfMemory, cause));
            }
        }
        platform::ask_for_stack(self.child.id());
        std::thread::sleep(LAST_WORDS);
        Err(timed_out(timeout))
    }

    fn has_ended_within(&mut self, time: Duration) -> bool {
        let started = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) {
            if started.elapsed() >= time {
                return false;
            }
            std::thread::sleep(started.elapsed() / 4 + Duration::from_micros(200));
        }
        true
    }

    fn ending(&mut self) -> Failure {
        self.has_ended_within(FAREWELL);
        match self.child.try_wait().ok().flatten() {
            Some(status) if platform::was_killed(status) => Failure::new(
                Fault::OutOfMemory,
                format!("Python was killed ({status}), as happens when the machine is out of memory"),
            ),
            Some(status) => {
                Failure::new(Fault::Crashed, format!("Python ended ({status}) instead of returning a result"))
            }
            None => Failure::new(Fault::WorkerLost, "it closed Python's channel to pybench"),
        }
    }

    fn output_bytes(&self) -> u64 {
        self.output.metadata().map_or(0, |file| file.len())
    }

    fn output_from(&self, start: u64) -> Vec<u8> {
        let mut bytes = vec![0; self.output_bytes().saturating_sub(start) as usize];
        _ = self.output.read_exact_at(&mut bytes, start);
        bytes
    }

    fn tail(&self, start: u64) -> String {
        // The file may have been emptied since.
        let (end, start) = (self.output_bytes(), start.min(self.shown_bytes));
        String::from_utf8_lossy(&self.output_from(start.max(end.saturating_sub(OUTPUT_TAIL_BYTES as u64)))).into_owned()
    }

    fn pass_output_on(&mut self, on_output: &mut Output) {
        if let Some(on_output) = on_output {
            let bytes = self.output_from(self.shown_bytes);
            self.shown_bytes += bytes.len() as u64;
            on_output(&bytes);
        }
        if self.output_bytes() > MOST_OUTPUT_BYTES {
            let tail = self.tail(0);
            _ = self.output.set_len(0).and_then(|()| self.output.write_all(tail.as_bytes()));
            self.shown_bytes = if on_output.is_some() { tail.len() as u64 } else { 0 };
        }
    }
}

impl Drop for Interpreter {
    fn drop(&mut self) {
        _ = self.channel.get_ref().shutdown(std::net::Shutdown::Write);
        if !self.has_ended_within(if self.is_sound { FAREWELL } else { Duration::ZERO }) {
            platform::kill_with_descendants(self.child.id());
        }
        // Waiting closes its input, which sets it off.
        _ = self.reaper.wait();
        _ = self.child.wait();
    }
}
