//! The other values of the `network` section, and how all of them are written in a configuration file.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::HostRule;
use super::host::parse_port;

/// A port of the sandbox that is served on the host's loopback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublishedPort {
    pub host: u16,
    pub inside: u16,
}

impl FromStr for PublishedPort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let ports = text.strip_prefix("127.0.0.1:").or(text.strip_prefix("localhost:")).unwrap_or(text);
        let (host, inside) = ports.split_once(':').unwrap_or((ports, ports));
        parse_port(host).zip(parse_port(inside)).map(|(host, inside)| Self { host, inside }).ok_or_else(|| {
            format!("`{text}` is not a port to publish; write it like 3000, or 8080:3000 for port 8080 on the host")
        })
    }
}

impl fmt::Display for PublishedPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.inside)
    }
}

/// The URL of an HTTP or SOCKS5 proxy. It may hold a password, so messages never quote it.
#[derive(Clone, PartialEq, Eq)]
pub struct ProxyUrl(String);

impl FromStr for ProxyUrl {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = if text.contains("://") { text.trim().to_owned() } else { format!("http://{}", text.trim()) };
        let usable = |url: &url::Url| url.has_host() && matches!(url.scheme(), "http" | "socks5" | "socks5h");
        url::Url::parse(&text).ok().filter(usable).map(|url| Self(url.into())).ok_or_else(|| {
            "the upstream proxy must be a URL like http://proxy.example.com:3128 or socks5://localhost:1080".to_owned()
        })
    }
}

impl fmt::Display for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ProxyUrl(..)")
    }
}

macro_rules! written_as_text {
    ($($value:ident: $schema:tt),*) => {$(
        impl Serialize for $value {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $value {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match serde_json::Value::deserialize(deserializer)? {
                    serde_json::Value::String(text) => text.parse(),
                    other => other.to_string().parse(),
                }
                .map_err(D::Error::custom)
            }
        }

        impl JsonSchema for $value {
            fn schema_name() -> Cow<'static, str> {
                stringify!($value).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": $schema })
            }
        }
    )*};
}
written_as_text!(HostRule: "string", PublishedPort: ["string", "integer"], ProxyUrl: "string");
