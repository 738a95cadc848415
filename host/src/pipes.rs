//! Standard streams for runs that are compared: the same input for each, and output in memory.

use hyper::body::Bytes;
use std::io::{self, IsTerminal, Read};
use std::pin::Pin;
use std::sync::{Arc, LazyLock, OnceLock};
use std::task::{Context, Poll};
use tokio::io::{AsyncRead, ReadBuf};
use wasmtime_wasi::cli::{self, StdinStream};
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::p2::{InputStream, Pollable, StreamResult};
use wasmtime_wasi::{WasiCtxBuilder, async_trait};

/// It is read only when a guest asks, since a pipe that nobody needs may never end.
static INPUT: LazyLock<Bytes> = LazyLock::new(|| {
    let mut input = Vec::new();
    if !io::stdin().is_terminal() {
        // A guest too sees a failure as the end.
        _ = io::stdin().read_to_end(&mut input);
    }
    input.into()
});

/// The streams of one run. It reads the process's standard input from the start.
#[derive(Clone)]
pub struct Pipes([MemoryOutputPipe; 2]);

impl Default for Pipes {
    fn default() -> Self {
        Self([(); 2].map(|()| MemoryOutputPipe::new(usize::MAX)))
    }
}

impl Pipes {
    /// Returns what was written to standard output and to standard error.
    pub fn written(&self) -> [Vec<u8>; 2] {
        self.0.each_ref().map(|pipe| pipe.contents().into())
    }

    pub(crate) fn attach(&self, wasi: &mut WasiCtxBuilder, has_input: bool) {
        let [output, errors] = self.0.clone();
        wasi.stdout(output).stderr(errors);
        if has_input {
            wasi.stdin(Replay::default());
        }
    }
}

/// What is left of the input.
#[derive(Clone, Default)]
struct Replay(Arc<OnceLock<MemoryInputPipe>>);

impl Replay {
    fn rest(&self) -> MemoryInputPipe {
        self.0.get_or_init(|| MemoryInputPipe::new(INPUT.clone())).clone()
    }
}

impl cli::IsTerminal for Replay {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdinStream for Replay {
    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }
}

impl InputStream for Replay {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.rest().read(size)
    }
}

#[async_trait]
impl Pollable for Replay {
    async fn ready(&mut self) {}
}

impl AsyncRead for Replay {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.rest()).poll_read(context, buffer)
    }
}
