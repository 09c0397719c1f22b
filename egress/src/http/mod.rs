//! Plain HTTP, sent to the proxy or found in a tunnel. Each request is checked and scanned; responses pass as they are.

mod scan;
mod tls;

use std::error::Error as _;
use std::io;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use cordon_policy::network::{Refusal, Target};
use http_body_util::{BodyExt, Either, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::Scheme;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode, Uri};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::scan::{Outgoing, Scan, Stopped};
use crate::dial::{self, Purpose, Visit};
use crate::failure::{Answer, Failure, REASON_HEADER};
use crate::gate::{Gate, locked};
use crate::link::{Link, Peer};
use crate::{Via, limits};

type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// One client's connection.
struct Conversation {
    gate: Arc<Gate>,
    /// Where every request goes, if the client is in a tunnel.
    tunnel: Option<Visit>,
    server: Mutex<Option<Server>>,
    tasks: Mutex<JoinSet<()>>,
    /// Set when the policy no longer allows a server that it uses.
    revoked: watch::Sender<bool>,
}

/// The connection that the last request used.
struct Server {
    target: Target,
    sender: SendRequest<Outgoing>,
    peer: Peer,
    is_inside: bool,
    is_https: bool,
    /// Dropped to stop watching the policy for it.
    _watched: JoinSet<()>,
}

/// Why a request gets no response from the server.
enum Stop {
    Answer(Answer),
    /// The server broke off, so the client's connection is closed too, and it may try again as it would outside.
    Broken(io::Error),
}

/// `link` is a connection to the target of `tunnel` on which nothing has been sent.
pub async fn serve(gate: &Arc<Gate>, client: TcpStream, tunnel: Option<Visit>, link: Option<Link>) -> io::Result<()> {
    let (server, tasks, revoked) = Default::default();
    let conversation = Conversation { gate: gate.clone(), tunnel, server, tasks, revoked };
    if let Some((visit, link)) = conversation.tunnel.as_ref().zip(link) {
        let server = conversation.adopt(visit, link, false).await?;
        *locked(&conversation.server) = Some(server);
    }
    let talk = async {
        hyper::server::conn::http1::Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .auto_date_header(false)
            .half_close(true)
            .max_headers(limits::HEADERS)
            .max_header_size(limits::HEAD)
            .timer(TokioTimer::new())
            .header_read_timeout(limits::HEAD_TIME)
            .serve_connection(TokioIo::new(client), hyper::service::service_fn(|request| conversation.reply(request)))
            .with_upgrades()
            .await
            .map_err(io::Error::other)?;
        // An upgraded connection lives on in a task.
        let _watched = locked(&conversation.server).take().map(|server| server._watched);
        let tasks = std::mem::take(&mut *locked(&conversation.tasks));
        tasks.join_all().await;
        Ok(())
    };
    let mut revoked = conversation.revoked.subscribe();
    tokio::select! {
        ended = talk => ended,
        _ = revoked.changed() => Ok(()),
    }
}

impl Conversation {
    async fn reply(&self, request: Request<Incoming>) -> io::Result<Reply> {
        match self.forward(request).await {
            Ok(response) => Ok(response.map(Either::Left)),
            Err(Stop::Broken(error)) => Err(error),
            Err(Stop::Answer(Answer { status, code, body })) => Response::builder()
                .status(status)
                .header(REASON_HEADER, code)
                .header(header::CONTENT_TYPE, "text/plain")
                .header(header::CONNECTION, "close")
                .body(Either::Right(body.into()))
                .map_err(io::Error::other),
        }
    }

    async fn forward(&self, mut request: Request<Incoming>) -> Result<Response<Incoming>, Stop> {
        let upgrade = hyper::upgrade::on(&mut request);
        let (mut head, body) = request.into_parts();
        let is_https = self.tunnel.is_none() && head.uri.scheme() == Some(&Scheme::HTTPS);
        let visit = self.visit(&mut head)?;
        let fail = |failure| self.fail(&visit, failure);
        let mut server = self.server_for(&visit, is_https).await.map_err(fail)?;

        // HTTP/2 would hide the requests that follow. A client must accept that this offer is ignored.
        if head.headers.get(header::UPGRADE).is_some_and(|protocol| protocol == "h2c") {
            head.headers.remove(header::UPGRADE);
        }
        // Reading the body answers it.
        head.headers.remove(header::EXPECT);
        let body = if is_https || server.is_inside || self.gate.network().is_unscanned(&visit.target) {
            body.map_err(Stopped::Client).boxed_unsync()
        } else {
            Scan::new(&self.gate, &visit).request(&mut head, body).await.map_err(|stopped| match stopped {
                Stopped::Unscannable => fail(Refusal::Unscannable.into()),
                other => Stop::Broken(io::Error::other(other)),
            })?
        };
        if let Peer::Proxy(credentials) = &server.peer {
            address_to_proxy(&mut head, &visit.target, credentials).ok_or(Stop::Answer(Answer::malformed()))?;
        }

        let is_connect = head.method == Method::CONNECT;
        let mut response = server.sender.send_request(Request::from_parts(head, body)).await.map_err(|error| {
            match error.source().and_then(|cause| cause.downcast_ref()) {
                Some(Stopped::Unscannable) => fail(Refusal::Unscannable.into()),
                _ => Stop::Broken(io::Error::other(error)),
            }
        })?;
        if response.status() == StatusCode::SWITCHING_PROTOCOLS || (is_connect && response.status().is_success()) {
            self.spawn(join(upgrade, hyper::upgrade::on(&mut response)));
        }
        *locked(&self.server) = Some(server);
        Ok(response)
    }

    /// Where the request goes. A request to the proxy is rewritten as one to the server.
    fn visit(&self, head: &mut Parts) -> Result<Visit, Stop> {
        let malformed = || Stop::Answer(Answer::malformed());
        if let Some(visit) = &self.tunnel {
            // One address can serve many sites, so the request must not name another.
            let hosts = head.headers.get_all(header::HOST).iter().map(|host| host.to_str().unwrap_or_default());
            for text in hosts.chain(head.uri.authority().map(|authority| authority.as_str())) {
                let checked = match Target::parse(text, Some(visit.target.port)) {
                    Some(asked) => self.gate.network().check_server(&visit.target.host, visit.target.port, &asked.host),
                    None => return Err(malformed()),
                };
                checked.map_err(|refusal| self.fail(visit, refusal.into()))?;
            }
            return Ok(visit.clone());
        }
        let (port, authority) = match (head.uri.scheme_str(), head.uri.authority()) {
            (Some("http"), Some(authority)) => (80, authority),
            (Some("https"), Some(authority)) => (443, authority),
            _ => return Err(malformed()),
        };
        let visit = Visit::parse(&self.gate, authority.as_str(), Some(port), Via::Http).ok_or_else(malformed)?;
        head.headers.insert(header::HOST, HeaderValue::from_str(authority.as_str()).map_err(|_| malformed())?);
        head.headers.remove(header::PROXY_AUTHORIZATION);
        head.headers.remove("proxy-connection");
        head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        Ok(visit)
    }

    async fn server_for(&self, visit: &Visit, is_https: bool) -> Result<Server, Failure> {
        let last = locked(&self.server).take();
        if let Some(mut server) = last.filter(|server| server.target == visit.target && server.is_https == is_https)
            && server.sender.ready().await.is_ok()
        {
            return Ok(server);
        }
        let link = dial::open(&self.gate, visit, if is_https { Purpose::Tunnel } else { Purpose::Http }).await?;
        Ok(self.adopt(visit, link, is_https).await?)
    }

    async fn adopt(&self, visit: &Visit, link: Link, is_https: bool) -> io::Result<Server> {
        let (peer, is_inside) = (link.peer.clone(), link.is_inside());
        let (mut watched, revocation, revoked) = (JoinSet::new(), link.revoked(), self.revoked.clone());
        watched.spawn(async move {
            revocation.await;
            revoked.send_replace(true);
        });
        let sender = match is_https {
            true => self.talk_to(tls::connect(&visit.target.host, link).await?).await?,
            false => self.talk_to(link).await?,
        };
        Ok(Server { target: visit.target.clone(), sender, peer, is_inside, is_https, _watched: watched })
    }

    async fn talk_to(
        &self,
        server: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> io::Result<SendRequest<Outgoing>> {
        let (sender, connection) = hyper::client::conn::http1::Builder::new()
            .preserve_header_case(true)
            .title_case_headers(true)
            .max_headers(limits::HEADERS)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .handshake(TokioIo::new(server))
            .await
            .map_err(io::Error::other)?;
        self.spawn(connection.with_upgrades());
        Ok(sender)
    }

    /// Errors of `task` reach the client as the end of its connection.
    fn spawn(&self, task: impl Future + Send + 'static) {
        let mut tasks = locked(&self.tasks);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async { drop(task.await) });
    }

    fn fail(&self, visit: &Visit, failure: Failure) -> Stop {
        self.gate.report(failure.event(visit));
        Stop::Answer(failure.answer(visit))
    }
}

fn address_to_proxy(head: &mut Parts, target: &Target, credentials: &Option<HeaderValue>) -> Option<()> {
    let path = head.uri.path_and_query().filter(|path| path.as_str().starts_with('/'))?;
    head.uri = format!("http://{target}{path}").parse().ok()?;
    // With this, `TRACE` makes the proxy echo the request, credentials and all.
    head.headers.remove(header::MAX_FORWARDS);
    if let Some(credentials) = credentials {
        head.headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
    }
    Some(())
}

async fn join(client: OnUpgrade, server: OnUpgrade) -> io::Result<()> {
    let (client, server) = tokio::try_join!(client, server).map_err(io::Error::other)?;
    tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await.map(drop)
}
