//! The body of a streamed reply. Dropping it, as hyper does when the client leaves, hangs up on the provider.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::body::{Body, Frame, Incoming};

use super::{Dialect, Output, Restoring, dialect, unreadable};
use crate::coding::StreamDecoder;
use crate::events::{Event, Parser};
use crate::json::Node;
use crate::refusal::Refusal;
use crate::route::Api;

/// While a long tool call is held, the client hears this often that the reply goes on.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Relay {
    /// `None` once the stream has ended or failed.
    upstream: Option<Incoming>,
    decoder: StreamDecoder,
    parser: Parser,
    dialect: Box<dyn Dialect>,
    restoring: Restoring,
    out: Output,
    last_sent: Instant,
    /// The bytes read since the client last got any, which bounds all that is held.
    unsent: usize,
    limit: usize,
}

impl Relay {
    pub fn new(api: Api, upstream: Incoming, decoder: StreamDecoder, mut restoring: Restoring, limit: usize) -> Self {
        restoring.expect_deltas();
        Self {
            upstream: Some(upstream),
            decoder,
            parser: Parser::default(),
            dialect: dialect(api),
            restoring,
            out: Output::default(),
            last_sent: Instant::now(),
            unsent: 0,
            limit,
        }
    }

    fn read(&mut self, piece: Bytes) -> Result<(), Refusal> {
        let piece = self.decoder.push(piece).map_err(unreadable)?;
        self.unsent += piece.len();
        if self.unsent.max(self.parser.pending()) > self.limit {
            return Err(Refusal::too_large(self.limit));
        }
        self.parser.push(&piece).iter().try_for_each(|event| self.event(event))
    }

    fn event(&mut self, event: &Event) -> Result<(), Refusal> {
        match event.data.as_deref().map(str::trim) {
            None | Some("") => self.out.send_ahead(event),
            Some("[DONE]") => {
                self.dialect.done(&mut self.restoring, &mut self.out);
                self.out.send(event);
            }
            Some(data) => match Node::parse(data) {
                Ok(data) => self.dialect.event(event, &data, &mut self.restoring, &mut self.out),
                // A more lenient client could find an unchecked tool call in it.
                Err(problem) if data.contains('{') => return Err(unreadable(problem)),
                Err(_) => self.out.send(event),
            },
        }
        self.restoring.check()
    }

    fn close(&mut self, result: Result<(), Refusal>) {
        self.upstream = None;
        self.dialect.end(&mut self.restoring, &mut self.out);
        if let Err(refusal) = result {
            self.restoring.report(&refusal.message);
            self.out.send(&self.dialect.error(&refusal));
        }
    }
}

impl Body for Relay {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let relay = self.get_mut();
        while let Some(upstream) = &mut relay.upstream {
            match ready!(Pin::new(upstream).poll_frame(context)) {
                Some(Ok(frame)) => {
                    if let Err(refusal) = frame.into_data().map_or(Ok(()), |piece| relay.read(piece)) {
                        relay.close(Err(refusal));
                    }
                }
                Some(Err(error)) => relay.close(Err(Refusal::upstream("the provider's reply broke off", &error))),
                None => {
                    let result = relay.parser.finish().map_or(Ok(()), |event| relay.event(&event));
                    relay.close(result);
                }
            }
            let mut ready = relay.out.take();
            if !ready.is_empty() {
                relay.unsent = 0;
            } else if relay.upstream.is_some() && relay.last_sent.elapsed() > HEARTBEAT {
                relay.dialect.heartbeat().write(&mut ready);
            } else {
                continue;
            }
            relay.last_sent = Instant::now();
            return Poll::Ready(Some(Ok(Frame::data(ready.into()))));
        }
        Poll::Ready(None)
    }
}
