//! Why a client does not get what it asked for, and how it is told.

use std::io;

use cordon_policy::network::Refusal;
use hyper::StatusCode;

use crate::dial::Visit;
use crate::{Decision, Event};

pub const REASON_HEADER: &str = "X-Cordon-Reason";

#[derive(Debug)]
pub enum Failure {
    Refused(Refusal),
    Unreachable(io::Error),
    /// The upstream proxy answered `CONNECT` with this status.
    Declined(u16),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl Failure {
    pub fn event(&self, visit: &Visit) -> Event {
        let decision = if matches!(self, Self::Refused(_)) { Decision::Deny } else { Decision::Fail };
        visit.event(decision).because(self.code(), self.notice(visit))
    }

    pub fn answer(&self, visit: &Visit) -> Answer {
        let status = if matches!(self, Self::Refused(_)) { StatusCode::FORBIDDEN } else { StatusCode::BAD_GATEWAY };
        Answer::new(status, self.code(), &self.notice(visit))
    }

    fn code(&self) -> &'static str {
        match self {
            Self::Refused(refusal) => refusal.code(),
            Self::Unreachable(_) => "unreachable",
            Self::Declined(_) => "upstream-proxy-refused",
        }
    }

    fn notice(&self, visit: &Visit) -> String {
        let target = &visit.target;
        let notice = match self {
            Self::Refused(refusal) => refusal.notice(&target.host, Some(target.port)),
            Self::Unreachable(error) => format!("{target} is allowed, but cannot be reached: {error}"),
            Self::Declined(status) => format!("{target} is allowed, but the upstream proxy answered {status}"),
        };
        respelled(&notice, &target.host.to_string(), &visit.spelling)
    }
}

/// A secret that is sent as part of a name must keep its letter case, or no scanner would know it again.
pub fn respelled(notice: &str, host: &str, spelling: &str) -> String {
    if host.eq_ignore_ascii_case(spelling) {
        notice.replace(&format!(" {host}"), &format!(" {spelling}"))
    } else {
        notice.to_owned()
    }
}

/// An HTTP response of the proxy's own.
pub struct Answer {
    pub status: StatusCode,
    pub code: &'static str,
    pub body: String,
}

impl Answer {
    fn new(status: StatusCode, code: &'static str, text: &str) -> Self {
        Self { status, code, body: format!("cordon: {text}\n") }
    }

    pub fn malformed() -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", "the request is not for a well-formed host and port")
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { status, code, body } = self;
        let headers = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", body.len());
        format!("HTTP/1.1 {status}\r\n{REASON_HEADER}: {code}\r\n{headers}\r\n\r\n{body}").into_bytes()
    }
}
