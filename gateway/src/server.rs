//! One exchange, from the client's request to the provider's reply.

use std::convert::Infallible;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body as _, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, Response, StatusCode, Version};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use crate::coding::{self, StreamDecoder};
use crate::desk::{Desk, Outgoing};
use crate::door::{self, Door};
use crate::listen::{self, Body, whole};
use crate::refusal::Refusal;
use crate::reply::{self, Relay, Restoring};
use crate::route::Route;
use crate::upstream::Upstream;

/// The time for a request's body to arrive.
const BODY_TIME: Duration = Duration::from_secs(120);
/// Requests wait their turn once this many bodies of the largest size are in memory.
const BODIES_AT_ONCE: usize = 4;

pub struct Gateway {
    door: Door,
    upstream: Upstream,
    desk: Desk,
    limit: usize,
    /// In KiB.
    room: Arc<Semaphore>,
}

/// A body that gives its room back when hyper has sent it.
struct Counted {
    body: Bytes,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

impl Gateway {
    pub(crate) fn assemble(door: Door, upstream: Upstream, desk: Desk, limit: u64) -> Self {
        let limit = limit.min(u32::MAX.into()) as usize;
        Self { door, upstream, desk, limit, room: Arc::new(Semaphore::new(BODIES_AT_ONCE * limit.div_ceil(1024))) }
    }

    /// Whether this is the key that a confined agent must not hold.
    pub fn is_key(&self, value: &[u8]) -> bool {
        self.door.disguise().is_some_and(|(key, _)| value.trim_ascii() == key.as_bytes())
    }

    /// Serves on the calling thread. It returns only if it cannot start.
    pub fn serve(self, listener: TcpListener) -> io::Result<Infallible> {
        let gateway = Arc::new(self);
        listen::serve(listener, move |request| gateway.clone().handle(request))
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (request, mut body) = request.into_parts();
        let anthropic = request.headers.contains_key("anthropic-version") || request.uri.path().contains("/messages");
        let refusal = match self.exchange(request, &mut body).await {
            Ok(response) => return response,
            Err(refusal) => refusal,
        };
        // Hosts probe for WebSockets and optional endpoints, which is no news to the user.
        if !matches!(refusal.status, StatusCode::NOT_FOUND | StatusCode::UPGRADE_REQUIRED) {
            self.desk.report(&refusal.message);
        }
        // A client that is still sending would meet a reset and never read the answer.
        tokio::spawn(timeout(BODY_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
        let mut response = Response::new(whole(refusal.body(anthropic).to_string()));
        *response.status_mut() = refusal.status;
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if refusal.status != StatusCode::BAD_GATEWAY {
            response.headers_mut().insert("x-should-retry", HeaderValue::from_static("false"));
        }
        response
    }

    async fn exchange(self: &Arc<Self>, mut request: Parts, body: &mut Incoming) -> Result<Response<Body>, Refusal> {
        if request.headers.get(header::UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
            return Err(Refusal::new(StatusCode::UPGRADE_REQUIRED, "WebSockets are not scanned; use HTTP"));
        }
        self.door.admit(&mut request)?;
        let route = Route::find(&request.method, request.uri.path(), self.door.is_confined()).ok_or_else(|| {
            let message = "nothing was sent to the provider: the gateway cannot scan this endpoint. It serves chat \
                           completions, responses, messages, their token counts, embeddings and the list of models";
            Refusal::new(StatusCode::NOT_FOUND, message)
        })?;

        let size = body.size_hint().exact().map_or(self.limit, |size| size.try_into().unwrap_or(usize::MAX));
        if size > self.limit {
            return Err(Refusal::too_large(self.limit));
        }
        let room = self.room.clone().acquire_many_owned(size.div_ceil(1024) as u32).await.expect("it is never closed");
        let late = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time");
        let body = timeout(BODY_TIME, read(body, self.limit)).await.map_err(late)??;

        let gateway = self.clone();
        let scan = tokio::task::spawn_blocking(move || {
            let body = coding::decode(coding::take_encoding(&mut request.headers).as_deref(), body, gateway.limit)?;
            gateway.desk.prepare(route, &request, &body).map(|outgoing| (request, outgoing))
        });
        let (mut request, Outgoing { body, streams, restoring }) = scan.await.map_err(io::Error::other)??;

        door::strip_hop_headers(&mut request.headers);
        let accepted = request.headers.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok());
        let encoding = if accepted.is_some_and(|list| list.contains("gzip")) { "gzip" } else { "identity" };
        request.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static(encoding));
        request.version = Version::HTTP_11;
        let body = Full::new(Bytes::from_owner(Counted { body, _room: room }));
        let response = self.upstream.send(Request::from_parts(request, body)).await?;
        self.answer(route, response, streams, restoring).await
    }

    async fn answer(
        &self,
        route: Route,
        response: Response<Incoming>,
        streams: bool,
        restoring: Option<Restoring>,
    ) -> Result<Response<Body>, Refusal> {
        let (mut head, mut body) = response.into_parts();
        if head.status.is_redirection() && head.status != StatusCode::NOT_MODIFIED {
            // A client would follow it with the request as it was before redaction.
            let message = format!("{} answered with a redirect; give the gateway the final URL", self.upstream.host());
            return Err(Refusal::new(StatusCode::BAD_GATEWAY, message));
        }
        door::strip_hop_headers(&mut head.headers);
        head.version = Version::HTTP_11;
        if let Some((key, _)) = self.door.disguise() {
            let quotes_key = |value: &HeaderValue| memchr::memmem::find(value.as_bytes(), key.as_bytes()).is_some();
            head.headers
                .values_mut()
                .filter(|value| quotes_key(value))
                .for_each(|value| *value = HeaderValue::from_static(""));
        }
        let restoring = restoring.filter(|_| head.status.is_success());
        let disguise = self.door.disguise().filter(|_| !head.status.is_success());
        if restoring.is_none() && disguise.is_none() {
            return Ok(Response::from_parts(head, body.map_err(Into::into).boxed_unsync()));
        }

        let encoding = coding::take_encoding(&mut head.headers);
        let unreadable = |refusal: Refusal| reply::unreadable(refusal.message);
        let kind = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let is_stream = kind.contains("event-stream") || streams && !kind.contains("json");
        let body = match restoring {
            Some(restoring) if is_stream => {
                let decoder = StreamDecoder::new(encoding.as_deref()).map_err(unreadable)?;
                Relay::new(route.api, body, decoder, restoring, self.limit).map_err(Into::into).boxed_unsync()
            }
            restoring => {
                let body = read(&mut body, self.limit).await.map_err(unreadable)?;
                let body = coding::decode(encoding.as_deref(), body, self.limit).map_err(unreadable)?;
                match (restoring, disguise) {
                    (Some(mut restoring), _) if !body.is_empty() => {
                        whole(reply::restore_whole(route.api, &body, &mut restoring)?.into_owned())
                    }
                    (_, Some((key, stand_in))) => whole(String::from_utf8_lossy(&body).replace(key, stand_in)),
                    _ => whole(body),
                }
            }
        };
        Ok(Response::from_parts(head, body))
    }
}

async fn read(body: &mut Incoming, limit: usize) -> Result<Bytes, Refusal> {
    let mut bytes = Vec::with_capacity(body.size_hint().lower().min(limit as u64) as usize);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.to_string()))?;
        bytes.extend_from_slice(frame.data_ref().map_or(&[], |piece| piece));
        if bytes.len() > limit {
            return Err(Refusal::too_large(limit));
        }
    }
    Ok(bytes.into())
}
