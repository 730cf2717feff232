//! Files as streams. They are always ready, so that no guest can tell how fast the disk is.

use bytes::Bytes;
use wasmtime_wasi::p2::{FsError, InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::contents::Contents;

/// The most that one write takes.
const WRITE_BYTES: usize = 1 << 20;

pub struct Cursor {
    pub contents: Contents,
    /// `None` for a stream that appends.
    pub offset: Option<u64>,
}

fn stream_error(error: FsError) -> StreamError {
    error.downcast().map_or_else(StreamError::Trap, |code| StreamError::LastOperationFailed(code.into()))
}

#[async_trait::async_trait]
impl Pollable for Cursor {
    async fn ready(&mut self) {}
}

impl InputStream for Cursor {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let offset = self.offset.get_or_insert(0);
        let bytes = self.contents.read(*offset, size as u64).map_err(stream_error)?;
        *offset += bytes.len() as u64;
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

impl OutputStream for Cursor {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.contents.write(self.offset, &bytes).map_err(stream_error)?;
        self.offset = self.offset.map(|offset| offset.saturating_add(bytes.len() as u64));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_BYTES)
    }
}
