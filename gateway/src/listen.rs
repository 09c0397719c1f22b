//! Serves HTTP/1.1 on the calling thread, for the gateway and the console.

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};

/// Hyper keeps up to this much for each connection, for as long as it is open.
pub(crate) const BUFFER_BYTES: usize = 64 << 10;
/// Scans wait for the disk now and then; each thread more also costs an arena of the allocator.
const WORKERS: usize = 8;
/// Longer than the SDKs keep an idle connection, so that none is closed just as it is used again.
const IDLE: Duration = Duration::from_secs(300);

pub type Body = UnsyncBoxBody<Bytes, Box<dyn std::error::Error + Send + Sync>>;

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(Into::into).boxed_unsync()
}

/// Returns only if it cannot start.
pub fn serve<Answer>(
    listener: std::net::TcpListener,
    handle: impl Fn(Request<Incoming>) -> Answer + Clone + Send + 'static,
) -> io::Result<Infallible>
where
    Answer: Future<Output = Response<Body>> + Send + 'static,
{
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(WORKERS).build()?;
    runtime.block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of descriptors: connections that end will free some.
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let handle = handle.clone();
            let service = service_fn(move |request| {
                let answer = handle(request);
                async { Ok::<_, Infallible>(answer.await) }
            });
            let mut server = http1::Builder::new();
            server.timer(TokioTimer::new()).header_read_timeout(IDLE).max_buf_size(BUFFER_BYTES);
            tokio::spawn(server.serve_connection(TokioIo::new(stream), service));
        }
    })
}
