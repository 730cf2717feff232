//! A guest's standard output and error. However much it writes, only the tail is kept.

use std::collections::VecDeque;
use std::sync::Mutex;

use bytes::Bytes;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use super::reply;
use crate::backend::OUTPUT_TAIL_BYTES;
use crate::backend::wasm::protocol::Reply;

/// Global, because the watchdog reads it while the guest's thread is stuck.
static TAIL: Mutex<VecDeque<u8>> = Mutex::new(VecDeque::new());

pub fn clear() {
    TAIL.lock().unwrap().clear();
}

pub fn tail() -> String {
    String::from_utf8_lossy(TAIL.lock().unwrap().make_contiguous()).into_owned()
}

#[derive(Clone, Copy)]
pub struct Sink {
    /// Pass everything on at once instead of keeping the tail.
    pub live: bool,
}

impl IsTerminal for Sink {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Sink {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(*self)
    }

    // Only WASI 0.3 uses this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Sink {
    async fn ready(&mut self) {}
}

impl OutputStream for Sink {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        super::meter::charge_bytes(bytes.len());
        if self.live {
            _ = reply(&Reply::Output(bytes.to_vec()));
            return Ok(());
        }
        let mut tail = TAIL.lock().unwrap();
        tail.extend(&bytes[bytes.len().saturating_sub(OUTPUT_TAIL_BYTES)..]);
        let excess = tail.len().saturating_sub(OUTPUT_TAIL_BYTES);
        tail.drain(..excess);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(1 << 20)
    }
}
