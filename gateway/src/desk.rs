//! Turns a client's request into the one that the provider gets. It may wait for the disk.

use std::borrow::Cow;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use cordon_guard::record::{Outcome, Recorder};
use cordon_guard::redaction::{Category, Destination, KnownValue, Redacted, Redaction, Restoration, Source, Tally};
use cordon_guard::{Context, Stance};
use cordon_scanner::{Validation, known};
use cordon_store::state::file_name;
use hyper::http::request::Parts;

use crate::exchange::Exchange;
use crate::json::{ABSENT, Node};
use crate::refusal::Refusal;
use crate::reply::{Expected, Restoring};
use crate::request::{self, Allowed};
use crate::route::{Api, Purpose, Route};
use crate::sessions::{Sessions, SharedSession, Surroundings};
use crate::{door, hint};

pub struct Desk {
    surroundings: Surroundings,
    provider: String,
    /// The client is an agent in a sandbox: it does not choose its session, and its tool calls are checked here.
    confined: bool,
    sessions: Sessions,
}

pub struct Outgoing {
    pub body: Bytes,
    /// The client asked for a stream.
    pub streams: bool,
    pub restoring: Option<Restoring>,
}

/// A request's session, as far as it is known before the body is scanned.
struct Opened {
    session: SharedSession,
    redaction: Redaction,
    /// Other conversations use the same vault.
    is_shared: bool,
}

impl Desk {
    pub fn new(surroundings: Surroundings, provider: &str, confined: bool) -> Self {
        Self { surroundings, provider: provider.to_owned(), confined, sessions: Sessions::default() }
    }

    pub fn report(&self, message: &str) {
        (self.surroundings.say)(message);
    }

    pub fn prepare(&self, route: Route, request: &Parts, bytes: &Bytes) -> Result<Outgoing, Refusal> {
        let parsed = parse(route, bytes);
        let mut context = (self.surroundings.load)()?;
        let body = parsed.as_ref().map_or(&ABSENT, |(_, body)| body);
        let opened = self.open(&mut context, request, body)?;
        let enforces = context.stance()? == Stance::Enforce;
        let exchange = Exchange {
            recorder: Recorder::beside(&opened.redaction, "gateway"),
            context,
            provider: self.provider.clone(),
            model: body["model"].text().map(str::to_owned),
            checks_calls: self.confined,
            say: self.surroundings.say,
        };
        let config = &exchange.context.config;

        let allowed = Allowed { media: config.gateway.allow_media, remote_tools: !self.confined };
        let scanned = parsed.as_ref().map_err(Refusal::clone).and_then(|(source, body)| {
            check_address(request, &opened.redaction)?;
            request::redact(route.api, source, body, allowed, &opened.redaction)
        });
        let (edits, mut redacted) = match scanned {
            Ok((edits, redacted)) => (Some(edits).filter(|_| enforces), redacted),
            // A confined agent's refusals also keep it to the network rules, which hold in every mode.
            Err(refusal) if enforces || self.confined => {
                // The refusal says more than a failure to record it would.
                let _ = exchange.record_request(Outcome::Blocked, &Tally::default());
                return Err(refusal);
            }
            Err(_) => (None, Redacted::default()),
        };
        let hints = config.prompt_hint && matches!(route.purpose, Purpose::Generate | Purpose::CountTokens);
        let changed = edits.map(|mut edits| {
            if hints {
                hint::add(route.api, body, &mut edits);
            }
            edits.apply()
        });
        exchange.record_request(Outcome::Allowed, &redacted.tally)?;
        opened.redaction.take_notes().iter().for_each(|note| self.report(note));

        let restoration = opened.redaction.restoration().with_secrets(std::mem::take(&mut redacted.secrets));
        opened.session.learn(unmarked_secrets(&redacted.tally, &restoration)?);
        let expected = || expect(route, request, body, opened, restoration, &redacted.tally);
        Ok(Outgoing {
            body: if let Some(Cow::Owned(changed)) = changed { changed.into() } else { bytes.clone() },
            streams: body["stream"].raw == "true",
            restoring: route.has_model_reply().then(|| Restoring::new(exchange, expected())),
        })
    }

    /// With no session named, each API key has a vault, so that a history keeps its numbers from turn to turn.
    fn open(&self, context: &mut Context, request: &Parts, body: &Node) -> io::Result<Opened> {
        let key = door::credential(&request.headers);
        let stored = body["conversation"].text().or(body["conversation"]["id"].text());
        let stored = stored.map(|id| format!("conversation-{}", file_name(format!("{key}\n{id}"))));
        let asked = door::session(&request.headers).filter(|_| !self.confined);
        let named = asked.or(context.session.take()).or(stored);
        let is_shared = named.is_none();
        context.session = named.or_else(|| Some(format!("key-{}", file_name(key))));
        let (session, redaction) = self.sessions.open(context, &self.surroundings.known)?;
        Ok(Opened { session, redaction, is_shared })
    }
}

fn parse(route: Route, bytes: &[u8]) -> Result<(&str, Node<'_>), Refusal> {
    let source = match bytes {
        _ if route.has_body() => str::from_utf8(bytes).map_err(|_| Refusal::unscannable("the body is not UTF-8"))?,
        b"" | b"{}" => "{}",
        _ => return Err(Refusal::unscannable("this endpoint takes no body")),
    };
    let source = source.trim_start_matches('\u{feff}');
    let body = Node::parse(source).map_err(|cause| Refusal::unscannable(format!("the body is not JSON: {cause}")))?;
    Ok((source, body))
}

/// A URL cannot take a placeholder. Its path holds the names of models and deployments, where only secrets count.
fn check_address(request: &Parts, redaction: &Redaction) -> Result<(), Refusal> {
    let (path, query) = (request.uri.path(), request.uri.query().unwrap_or_default());
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    let address = pairs.fold(path.to_owned(), |address, (name, value)| format!("{address}\n{name}={value}"));
    let findings = redaction.find(address.as_bytes(), Source::Relayed)?;
    match findings.iter().find(|finding| finding.category == Category::Secret || finding.span.start > path.len()) {
        Some(finding) => Err(Refusal::unscannable(format!("the URL holds a value to hide ({})", finding.rule))),
        None => Ok(()),
    }
}

/// The request's secrets that would not be found again in other surroundings.
fn unmarked_secrets(tally: &Tally, restoration: &Restoration) -> Result<Vec<KnownValue>, Refusal> {
    let mut secrets = Vec::new();
    for sighting in tally.sightings() {
        if let (Category::Secret, Validation::Context | Validation::Entropy, Some(placeholder)) =
            (sighting.category, sighting.validation, &sighting.placeholder)
            && let (value, counts) = restoration.text(placeholder, Destination::User)?
            && counts.restored == 1
            && !known::from_variable("PASSWORD", &value).is_empty()
        {
            secrets.push(KnownValue { name: sighting.rule.to_string(), value });
        }
    }
    Ok(secrets)
}

fn expect(
    route: Route,
    request: &Parts,
    body: &Node,
    opened: Opened,
    mut restoration: Restoration,
    tally: &Tally,
) -> Expected {
    let mut chain = None;
    if opened.is_shared {
        let fetched = request.uri.path().rsplit_once("responses/").and_then(|(_, rest)| rest.split('/').next());
        let mut names =
            opened.session.names_behind(body["previous_response_id"].text().or(fetched).unwrap_or_default());
        for placeholder in tally.sightings().iter().filter_map(|sighting| sighting.placeholder.as_ref()) {
            if !names.contains(placeholder) {
                Arc::make_mut(&mut names).insert(placeholder.clone());
            }
        }
        restoration = restoration.only(names.clone());
        chain = (!names.is_empty() && body["store"].raw != "false").then_some((opened.session, names));
    }
    let formats =
        [&body["response_format"], &body["text"]["format"], &body["output_config"]["format"], &body["output_format"]];
    let instructions = if body["instructions"].is_null() { "null" } else { body["instructions"].raw };
    let repeats = route.api == Api::Responses && route.has_body() && body["prompt"].is_null();
    Expected {
        restoration,
        is_json: formats.iter().any(|format| format["type"].str().starts_with("json")),
        instructions: repeats.then(|| instructions.to_owned()),
        chain,
    }
}
