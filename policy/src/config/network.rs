//! The `network` section.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::tighten::Tighter;
use crate::network::{HostRule, ProxyUrl, PublishedPort};

pub(super) const TIGHTER: &[(&str, Tighter)] =
    &[("network.deny", Tighter::More), ("network.monitor", Tighter::Only(false))];

/// What a sandbox may reach. With nothing set, it has only its own loopback.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Network {
    /// Hosts to let through: `example.com`, `*.example.com:8443`, `10.0.0.0/8`, `localhost:5432`, or a preset such
    /// as `npm`.
    #[serde(deserialize_with = "allow_rules")]
    pub allow: Vec<HostRule>,
    /// Hosts to refuse, whatever `allow` and `monitor` say. Written like `allow`.
    pub deny: Vec<HostRule>,
    /// Lets unlisted public hosts through, and records them.
    pub monitor: bool,
    /// Ports of the sandbox to serve on the host's loopback: `3000`, or `8080:3000` for host port 8080.
    pub publish: Vec<PublishedPort>,
    /// Unix sockets of the host to let in, at the same path.
    pub sockets: Vec<PathBuf>,
    /// Allowed hosts that may be sent secrets over plain HTTP. Written like `allow`.
    pub unscanned: Vec<HostRule>,
    /// The proxy through which Cordon itself connects. The default is what `HTTPS_PROXY` and `HTTP_PROXY` name.
    pub upstream_proxy: Option<ProxyUrl>,
    /// Hosts that Cordon reaches without the upstream proxy, besides those in `NO_PROXY`. Written like `allow`.
    pub no_proxy: Vec<HostRule>,
}

fn allow_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<HostRule>, D::Error> {
    struct Allowed(HostRule);

    impl<'de> Deserialize<'de> for Allowed {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let rule = HostRule::deserialize(deserializer)?;
            if rule.is_all_of_loopback() {
                return Err(D::Error::custom(format!(
                    "`{rule}` would open every service on this machine; name the port, like localhost:5432"
                )));
            }
            Ok(Self(rule))
        }
    }

    Ok(Vec::<Allowed>::deserialize(deserializer)?.into_iter().map(|allowed| allowed.0).collect())
}
