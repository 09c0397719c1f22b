//! Puts a plain HTTP request through the scanner.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use cordon_policy::network::Host;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Frame, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{HeaderMap, Uri};

use crate::dial::Visit;
use crate::failure::respelled;
use crate::gate::Gate;
use crate::{Decision, Redactor, limits};

pub type Outgoing = UnsyncBoxBody<Bytes, Stopped>;

#[derive(Debug, thiserror::Error)]
pub enum Stopped {
    #[error("the request cannot be cleared of secrets")]
    Unscannable,
    #[error("the request's body is too slow")]
    Slow,
    #[error(transparent)]
    Client(hyper::Error),
}

pub struct Scan {
    gate: Arc<Gate>,
    visit: Visit,
    is_reported: bool,
}

impl Scan {
    pub fn new(gate: &Arc<Gate>, visit: &Visit) -> Self {
        Self { gate: gate.clone(), visit: visit.clone(), is_reported: false }
    }

    /// Cleans `head`, and returns the body to send with it.
    pub async fn request(mut self, head: &mut Parts, body: Incoming) -> Result<Outgoing, Stopped> {
        if let Some(uri) = self.lines(&head.uri.to_string(), &mut head.headers)? {
            head.uri = Uri::from_maybe_shared(uri).or(Err(Stopped::Unscannable))?;
        }
        let length = body.size_hint().exact();
        if length.is_none_or(|length| length > limits::HELD_BODY) {
            let redactor = Some(self.gate.supervisor.redactor());
            let (has_length, unchanged) = (length.is_some(), Some(Vec::new()));
            return Ok(Streamed { scan: self, body, redactor, has_length, unchanged, trailers: None }.boxed_unsync());
        }
        let collected = tokio::time::timeout(limits::HELD_BODY_TIME, body.collect()).await.or(Err(Stopped::Slow))?;
        let mut body = collected.map_err(Stopped::Client)?.to_bytes();
        if let Some(redacted) = self.text(&body)? {
            head.headers.insert(header::CONTENT_LENGTH, redacted.len().into());
            body = redacted;
        }
        Ok(Full::new(body).map_err(|never| match never {}).boxed_unsync())
    }

    /// Cleans `headers`, and returns `first` if anything changed. They are scanned as one text, each with its name,
    /// since a name can be what marks a value as secret.
    fn lines(&mut self, first: &str, headers: &mut HeaderMap) -> Result<Option<Bytes>, Stopped> {
        // It has been checked to be the allowed name, which may well hold a dictionary term.
        let is_named = matches!(self.visit.target.host, Host::Name(_));
        let is_scanned = |name: &HeaderName| !(is_named && name == header::HOST);
        let mut text = [first.as_bytes(), b"\n"].concat();
        for (name, value) in headers.iter().filter(|(name, _)| is_scanned(name)) {
            text.extend([name.as_ref(), b": ".as_slice(), value.as_bytes(), b"\n"].concat());
        }
        let Some(redacted) = self.text(&text)? else { return Ok(None) };
        let mut lines = redacted.split(|byte| *byte == b'\n');
        let first = lines.next().map(Bytes::copy_from_slice);
        for (name, value) in headers.iter_mut().filter(|(name, _)| is_scanned(name)) {
            let line = lines.next().and_then(|line| line.strip_prefix(format!("{name}: ").as_bytes()));
            *value = line.and_then(|line| HeaderValue::from_bytes(line).ok()).ok_or(Stopped::Unscannable)?;
        }
        Ok(first)
    }

    /// `None` if there is nothing to replace.
    fn text(&mut self, text: &[u8]) -> Result<Option<Bytes>, Stopped> {
        if text.is_empty() {
            return Ok(None);
        }
        let (mut redactor, mut out) = (self.gate.supervisor.redactor(), Vec::with_capacity(text.len()));
        redactor.push(text, &mut out).and_then(|()| redactor.finish(&mut out)).or(Err(Stopped::Unscannable))?;
        if out == text {
            return Ok(None);
        }
        self.report();
        Ok(Some(out.into()))
    }

    fn report(&mut self) {
        if !std::mem::replace(&mut self.is_reported, true) {
            let Visit { target, spelling, .. } = &self.visit;
            let notice = respelled(&target.redaction_notice(), &target.host.to_string(), spelling);
            self.gate.report(self.visit.event(Decision::Redact).because("secret-in-request", notice));
        }
    }
}

/// A body that is scanned as it passes.
struct Streamed {
    scan: Scan,
    body: Incoming,
    /// `None` once the body has ended.
    redactor: Option<Box<dyn Redactor>>,
    /// The length has gone out in the head, so nothing can be replaced.
    has_length: bool,
    /// The input that the redactor still holds, as long as all its output has equalled its input.
    unchanged: Option<Vec<u8>>,
    trailers: Option<HeaderMap>,
}

impl Streamed {
    /// With no `input`, ends the stream.
    fn pass(&mut self, mut redactor: Box<dyn Redactor>, input: Option<Bytes>) -> Result<Bytes, Stopped> {
        let mut out = Vec::new();
        match &input {
            Some(input) => redactor.push(input, &mut out),
            None => redactor.finish(&mut out),
        }
        .or(Err(Stopped::Unscannable))?;
        self.redactor = input.is_some().then_some(redactor);
        if let Some(held) = &mut self.unchanged {
            held.extend_from_slice(input.as_deref().unwrap_or_default());
            if held.starts_with(&out) && (input.is_some() || held.len() == out.len()) {
                held.drain(..out.len());
            } else if self.has_length {
                return Err(Stopped::Unscannable);
            } else {
                self.unchanged = None;
                self.scan.report();
            }
        }
        Ok(out.into())
    }
}

impl Body for Streamed {
    type Data = Bytes;
    type Error = Stopped;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Stopped>>> {
        let this = &mut *self;
        while this.redactor.is_some() {
            let frame = ready!(Pin::new(&mut this.body).poll_frame(context)).transpose().map_err(Stopped::Client)?;
            let input = match frame.map(Frame::into_data) {
                Some(Ok(data)) => Some(data),
                Some(Err(frame)) => {
                    this.trailers = frame.into_trailers().ok();
                    None
                }
                None => None,
            };
            if let Some(redactor) = this.redactor.take()
                && let out = this.pass(redactor, input)?
                && !out.is_empty()
            {
                return Poll::Ready(Some(Ok(Frame::data(out))));
            }
        }
        let Some(mut trailers) = this.trailers.take() else { return Poll::Ready(None) };
        this.scan.lines("", &mut trailers)?;
        Poll::Ready(Some(Ok(Frame::trailers(trailers))))
    }
}
