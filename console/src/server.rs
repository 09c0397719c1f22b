//! Serves the page and its calls. The token is the first part of every path: a cookie would also go to each other
//! server on loopback, such as one that an agent has started.

use std::convert::Infallible;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use cordon_audit::Log;
use cordon_gateway::listen::{self, Body, whole};
use cordon_gateway::{is_loopback, random_token, same};
use cordon_guard::record::Recorder;
use cordon_store::State;
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::http::uri::Authority;
use hyper::{Request, Response, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use crate::activity::{self, Charts, Query};
use crate::{Console, download, edit, preview, status};

const MAX_BODY: usize = 4 << 20;
const SCRIPT: &str = "text/javascript; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";
const FILES: [(&str, &str, &str); 9] = [
    ("", "text/html; charset=utf-8", include_str!("../page/index.html")),
    ("console.css", "text/css; charset=utf-8", include_str!("../page/console.css")),
    ("icon.svg", "image/svg+xml", include_str!("../page/icon.svg")),
    ("charts.js", SCRIPT, include_str!("../page/charts.js")),
    ("console.js", SCRIPT, include_str!("../page/console.js")),
    ("log.js", SCRIPT, include_str!("../page/log.js")),
    ("page.js", SCRIPT, include_str!("../page/page.js")),
    ("settings.js", SCRIPT, include_str!("../page/settings.js")),
    ("words.js", SCRIPT, include_str!("../page/words.js")),
];
const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer` some browsers would give the page's own calls the origin `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Server {
    console: Console,
    token: String,
    /// Two changes at once would each start from the same file.
    saving: Mutex<()>,
    charts: Mutex<Charts>,
}

#[derive(Deserialize)]
struct Sample {
    text: String,
}

impl Server {
    pub fn new(console: Console) -> io::Result<Self> {
        Ok(Self { console, token: random_token()?, saving: Mutex::default(), charts: Mutex::default() })
    }

    pub fn url(&self, address: SocketAddr) -> String {
        format!("http://{address}/{}/", self.token)
    }

    /// Serves on the calling thread. It returns only if it cannot start.
    pub fn serve(self, listener: TcpListener) -> io::Result<Infallible> {
        let server = Arc::new(self);
        listen::serve(listener, move |request| server.clone().handle(request))
    }

    async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let (head, body) = request.into_parts();
        let (token, path) = head.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
        if !is_own_page(&head.headers) || !same(token, &self.token) {
            return respond(StatusCode::FORBIDDEN, TEXT, whole("Open the link that `cordon console` printed."));
        }
        let Ok(body) = Limited::new(body, MAX_BODY).collect().await else {
            let message = format!("The text is over the limit of {} MiB.", MAX_BODY >> 20);
            return respond(StatusCode::PAYLOAD_TOO_LARGE, TEXT, whole(message));
        };
        let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let path = path.to_owned();
        let answer = move || self.answer(head.method.as_str(), &path, &query, &body.to_bytes());
        let answer = tokio::task::spawn_blocking(answer).await.unwrap_or_else(|error| Err(error.into()));
        answer.unwrap_or_else(|error| respond(StatusCode::BAD_REQUEST, TEXT, whole(error.to_string())))
    }

    fn answer(&self, method: &str, path: &str, query: &Query, body: &[u8]) -> io::Result<Response<Body>> {
        let state = State::locate()?;
        let log = Log::of(&state);
        let json = match (method, path) {
            ("GET", "api/status") => status::status(&self.console)?,
            ("GET", "api/activity") => self.charts.lock().expect("a panic ends the process").draw(&log, query)?,
            ("GET", "api/audit") => activity::table(&log, query)?,
            ("GET", "api/export.csv") => {
                let body = download::export(log, activity::period(query));
                let mut response = respond(StatusCode::OK, "text/csv; charset=utf-8", body);
                let name = HeaderValue::from_static("attachment; filename=cordon-audit.csv");
                response.headers_mut().insert(header::CONTENT_DISPOSITION, name);
                return Ok(response);
            }
            ("POST", "api/verify") => activity::verify(&state)?,
            ("POST", "api/preview") => {
                preview::preview(self.console.context()?, &serde_json::from_slice::<Sample>(body)?.text)?
            }
            ("POST", "api/settings") => self.save(&serde_json::from_slice(body)?)?,
            _ => {
                return Ok(match FILES.into_iter().find(|(name, ..)| (method, *name) == ("GET", path)) {
                    Some((_, kind, content)) => respond(StatusCode::OK, kind, whole(content)),
                    None => respond(StatusCode::NOT_FOUND, TEXT, whole("There is no such page.")),
                });
            }
        };
        Ok(respond(StatusCode::OK, "application/json", whole(json.to_string())))
    }

    fn save(&self, change: &edit::Change) -> io::Result<Value> {
        let _turn = self.saving.lock().expect("a panic ends the process");
        let context = self.console.context()?;
        let fewest = context.config.min_custom_length.max(1);
        if matches!(change, edit::Change::AddTerm(term) if term.chars().count() < fewest) {
            return Err(io::Error::other(format!("A term needs at least {fewest} characters (minCustomLength).")));
        }
        Recorder::new(&context, "console").control("configure", &format!("{change:?}"))?;
        edit::save(change)?;
        status::status(&self.console)
    }
}

/// Another site can reach loopback by its own name rebound to it, or with a cross-origin request. The port is not
/// compared with the listener's, so that a forwarded one works.
fn is_own_page(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    host.is_some_and(|host| {
        is_loopback(host.host()) && headers.get(header::ORIGIN).is_none_or(|origin| *origin == format!("http://{host}"))
    })
}

fn respond(status: StatusCode, kind: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    for (name, value) in HEADERS.into_iter().chain([("content-type", kind)]) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
