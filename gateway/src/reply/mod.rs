//! Restores a reply, whole or as it streams. Text flows at once; a tool call waits until it is complete, because
//! what may be restored in it, and whether it may run, depend on all of it.

mod calls;
mod chat;
mod messages;
mod output;
mod relay;
mod responses;
mod restoring;

use std::borrow::Cow;

use hyper::StatusCode;

use self::output::Output;
pub use self::relay::Relay;
pub use self::restoring::{Expected, Restoring};
use crate::events::Event;
use crate::json::{Edits, Node};
use crate::refusal::Refusal;
use crate::route::Api;

/// One API's stream.
trait Dialect: Send {
    fn event(&mut self, event: &Event, data: &Node, restoring: &mut Restoring, out: &mut Output);

    /// Releases the text that is still held. A call that never ended was never checked, and is dropped.
    fn end(&mut self, restoring: &mut Restoring, out: &mut Output);

    /// The provider sent `[DONE]`.
    fn done(&mut self, restoring: &mut Restoring, out: &mut Output) {
        self.end(restoring, out);
    }

    /// An event that says only that the reply goes on.
    fn heartbeat(&self) -> Event;

    fn error(&self, refusal: &Refusal) -> Event;
}

fn dialect(api: Api) -> Box<dyn Dialect> {
    match api {
        Api::Messages => Box::<messages::Stream>::default(),
        Api::Responses => Box::<responses::Stream>::default(),
        _ => Box::<chat::Stream>::default(),
    }
}

pub fn unreadable(problem: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_GATEWAY, format!("the provider's reply cannot be read: {problem}"))
}

pub fn restore_whole<'a>(api: Api, body: &'a [u8], restoring: &mut Restoring) -> Result<Cow<'a, str>, Refusal> {
    let source = std::str::from_utf8(body).map_err(unreadable)?;
    let (reply, mut edits) = (Node::parse(source).map_err(unreadable)?, Edits::new(source));
    match api {
        Api::Messages => messages::restore(&reply, restoring, &mut edits),
        Api::Responses => responses::restore(&reply, restoring, &mut edits),
        _ => chat::restore(&reply, restoring, &mut edits),
    }
    restoring.check()?;
    Ok(edits.apply())
}
