//! Which destinations a sandbox may reach. Pure functions: nothing here resolves a name or opens a socket.

mod address;
mod host;
mod presets;
mod rule;
mod settings;
#[cfg(test)]
mod tests;
mod verdict;
mod wording;

pub use ipnet::IpNet;

pub use self::address::AddressClass;
pub use self::host::{Host, Target};
pub use self::rule::HostRule;
pub use self::settings::{ProxyUrl, PublishedPort};
pub use self::verdict::{Grant, Refusal};
pub use self::wording::explain;
