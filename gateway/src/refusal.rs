//! The gateway's own errors, in the shape that the client's SDK expects from its provider.

use std::io;

use cordon_guard::redaction;
use hyper::StatusCode;
use serde_json::{Value, json};

/// Its message never quotes the request.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn unscannable(problem: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("nothing was sent to the provider: {problem}"))
    }

    pub fn too_large(limit: usize) -> Self {
        let limit = cordon_policy::config::Size(limit as u64);
        let message = format!("the body is over the limit of {limit}; the user can raise `gateway.maxBody`");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    /// A failure between the gateway and the provider, with its whole chain of causes.
    pub fn upstream(what: &str, error: &(dyn std::error::Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source()).map(|cause| format!(": {cause}"));
        Self::new(StatusCode::BAD_GATEWAY, format!("{what}{}", causes.collect::<String>()))
    }

    pub fn body(&self, anthropic: bool) -> Value {
        let message = format!("cordon: {}", self.message);
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 if anthropic => "not_found_error",
            413 if anthropic => "request_too_large",
            500.. if anthropic => "api_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        if anthropic {
            json!({ "type": "error", "error": { "type": kind, "message": message } })
        } else {
            json!({ "error": { "message": message, "type": kind, "param": null, "code": "cordon_gateway" } })
        }
    }
}

impl From<redaction::Error> for Refusal {
    fn from(error: redaction::Error) -> Self {
        io::Error::other(error).into()
    }
}

/// A failure of the scanner, the vault, the audit log or the configuration.
impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format!("stopped, because protection failed: {error}"))
    }
}
