//! Sends the CSV export as it is written, so that a long log takes no memory.

use std::io::{self, BufWriter, Write};

use bytes::Bytes;
use cordon_audit::{Filter, Log};
use cordon_gateway::listen::Body;
use http_body_util::BodyExt;
use http_body_util::channel::{Channel, Sender};
use tokio::runtime::Handle;

struct Pipe(Sender<Bytes, io::Error>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Handle::current().block_on(self.0.send_data(Bytes::copy_from_slice(bytes))).map_err(io::Error::other)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A failure breaks the download off, so that half a log never passes for a whole one.
pub fn export(log: Log, filter: Filter) -> Body {
    let (sender, body) = Channel::new(2);
    tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(64 << 10, Pipe(sender));
        if let Err(error) = log.export(&filter, &mut out).and_then(|_| out.flush()) {
            out.into_parts().0.0.abort(error);
        }
    });
    body.map_err(Into::into).boxed_unsync()
}
