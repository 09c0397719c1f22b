//! A reverse proxy for model APIs. The provider sees placeholders, and the client sees the originals.
//!
//! A request goes `door -> route -> desk (request, fields, hint) -> upstream`, and its reply back through `reply`.

mod coding;
mod desk;
mod door;
mod events;
mod exchange;
mod fields;
mod hint;
mod json;
mod keys;
pub mod listen;
mod refusal;
mod remote;
mod reply;
mod request;
mod route;
mod server;
mod sessions;
mod start;
mod upstream;

pub use self::door::{is_loopback, random_token, same};
pub use self::hint::HINT;
pub use self::server::Gateway;
pub use self::sessions::Surroundings;
