//! One local page that shows what Cordon did, and changes the user's settings.

mod activity;
mod download;
mod edit;
mod preview;
mod server;
mod status;

use std::io;

use cordon_guard::{Context, Options};

pub use self::server::Server;

/// A sandbox that is running.
#[derive(serde::Serialize)]
pub struct LiveSession {
    pub id: String,
    pub workspace: String,
}

/// Where the page's answers come from. Nothing is kept between them.
pub struct Console {
    pub options: Options,
    pub sessions: fn(&Context) -> Vec<LiveSession>,
}

impl Console {
    fn context(&self) -> io::Result<Context> {
        Context::load(&self.options).map_err(io::Error::other)
    }
}
