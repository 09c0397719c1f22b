//! Who may use a gateway, and which headers cross it.

use std::io;
use std::net::IpAddr;

use cordon_store::keys::random;
use cordon_store::state::digest;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode, Uri};

use crate::refusal::Refusal;

pub const TOKEN_VARIABLE: &str = "CORDON_GATEWAY_TOKEN";
const TOKEN_HEADER: &str = "x-cordon-token";
const KEY_HEADERS: [&str; 3] = ["authorization", "x-api-key", "api-key"];
const SESSION_HEADERS: [&str; 6] = [
    "x-cordon-session",
    "x-claude-code-session-id",
    "session-id",
    "session_id",
    "x-deepseek-harness-session-id",
    "x-session-id",
];
/// How the headers start that a confined agent may send. Others could choose another account, route or method.
const CONFINED_HEADERS: [&str; 11] = [
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "content-",
    "openai-beta",
    "originator",
    "user-agent",
    "x-app",
    "x-codex-turn-state",
    "x-openai-subagent",
    "x-stainless-",
];
const HOP_HEADERS: [&str; 11] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub enum Door {
    /// Any program on this machine, but no web page.
    Loopback,
    /// Whoever has the token.
    Token(String),
    /// The one agent that holds the stand-in key.
    Confined { stand_in: String, key: Option<String> },
}

impl Door {
    /// Checks the request, and leaves in it the path and the key that the provider should get.
    pub fn admit(&self, request: &mut Parts) -> Result<(), Refusal> {
        match self {
            Self::Loopback => admit_local(&request.headers),
            Self::Token(token) => admit_token(token, request),
            Self::Confined { stand_in, key } => swap_key(stand_in, key.as_deref(), &mut request.headers),
        }
    }

    pub fn is_confined(&self) -> bool {
        matches!(self, Self::Confined { .. })
    }

    /// The real key and its stand-in: a provider's error may quote the key.
    pub fn disguise(&self) -> Option<(&str, &str)> {
        match self {
            Self::Confined { stand_in, key } => Some((key.as_deref()?, stand_in)),
            _ => None,
        }
    }
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// Compares digests, so that the time taken says nothing about a token.
pub fn same(left: &str, right: &str) -> bool {
    digest(left) == digest(right)
}

/// 128 random bits, in hex.
pub fn random_token() -> io::Result<String> {
    Ok(format!("{:032x}", u128::from_ne_bytes(random()?)))
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// A web page can reach loopback too: by its own name rebound to it, or with a cross-origin request.
fn admit_local(headers: &HeaderMap) -> Result<(), Refusal> {
    let local = |authority: &str| authority.parse::<Authority>().is_ok_and(|authority| is_loopback(authority.host()));
    // Editors and desktop programs have origins with schemes of their own.
    let trusted = |origin: &str| {
        origin.split_once("://").is_some_and(|(scheme, rest)| !matches!(scheme, "http" | "https") || local(rest))
    };
    if text(headers, "host").is_some_and(local) && text(headers, "origin").is_none_or(trusted) {
        return Ok(());
    }
    let message = format!("only programs on this machine may use the gateway, unless the user sets {TOKEN_VARIABLE}");
    Err(Refusal::new(StatusCode::FORBIDDEN, message))
}

fn admit_token(token: &str, request: &mut Parts) -> Result<(), Refusal> {
    let target = request.uri.path_and_query().map_or("/", |target| target.as_str());
    let (first, rest) = target.trim_start_matches('/').split_once('/').unwrap_or_default();
    if same(first, token) {
        request.uri = Uri::try_from(format!("/{rest}")).map_err(Refusal::unscannable)?;
    } else if !text(&request.headers, TOKEN_HEADER).is_some_and(|given| same(given, token)) {
        let message = "the gateway needs its token, in the X-Cordon-Token header or as the first part of the path";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    }
    Ok(())
}

fn swap_key(stand_in: &str, key: Option<&str>, headers: &mut HeaderMap) -> Result<(), Refusal> {
    let holds =
        |name: &&str| text(headers, name).is_some_and(|given| same(given.trim_start_matches("Bearer "), stand_in));
    let Some(name) = KEY_HEADERS.into_iter().find(holds) else {
        let message = "only the stand-in key in this sandbox's environment works here";
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, message));
    };
    keep(headers, |name| CONFINED_HEADERS.iter().chain(&SESSION_HEADERS).any(|start| name.starts_with(start)));
    if let Some(key) = key {
        let value = if name == "authorization" { format!("Bearer {key}") } else { key.to_owned() };
        let mut value = HeaderValue::try_from(value).map_err(Refusal::unscannable)?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(())
}

fn keep(headers: &mut HeaderMap, wanted: impl Fn(&str) -> bool) {
    let unwanted: Vec<HeaderName> = headers.keys().filter(|name| !wanted(name.as_str())).cloned().collect();
    for name in unwanted {
        headers.remove(name);
    }
}

/// Drops the headers that belong to one connection, and the gateway's own.
pub fn strip_hop_headers(headers: &mut HeaderMap) {
    let listed = text(headers, header::CONNECTION.as_str()).unwrap_or_default().to_lowercase();
    keep(headers, |name| {
        !HOP_HEADERS.contains(&name)
            && !name.starts_with("x-cordon-")
            && !listed.split(',').any(|hop| hop.trim() == name)
    });
}

/// The conversation that the host names.
pub fn session(headers: &HeaderMap) -> Option<String> {
    let named = SESSION_HEADERS.into_iter().filter_map(|name| headers.get(name)).find(|value| !value.is_empty());
    named.map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// The client's key for the provider, in whichever header it came.
pub fn credential(headers: &HeaderMap) -> &str {
    KEY_HEADERS.into_iter().find_map(|name| text(headers, name)).unwrap_or_default().trim_start_matches("Bearer ")
}
