//! The one provider that a gateway talks to.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cordon_guard::context::expand_home;
use cordon_policy::config;
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::{Request, Response, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use url::Url;

use crate::door::is_loopback;
use crate::listen::BUFFER_BYTES;
use crate::refusal::Refusal;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

type Direct = HttpsConnector<HttpConnector>;

enum Connections {
    Direct(Client<Direct, Full<Bytes>>),
    Proxied(Client<HttpsConnector<Tunnel<Direct>>, Full<Bytes>>),
}

pub struct Upstream {
    url: Url,
    connections: Connections,
}

impl Upstream {
    pub fn new(url: &str, settings: &config::Gateway) -> io::Result<Self> {
        // The URL is not quoted back, since a mistaken one may hold a key.
        let invalid = || {
            io::Error::other(
                "the provider's URL must look like https://api.anthropic.com or https://api.openai.com/v1, \
                 with no user name, password or query",
            )
        };
        let url = Url::parse(url).map_err(|_| invalid())?;
        let bare = url.username().is_empty() && url.password().is_none() && url.query().is_none();
        if !bare || url.fragment().is_some() || !matches!(url.scheme(), "http" | "https") {
            return Err(invalid());
        }
        let proxy = find_proxy(&url.as_str().parse().map_err(|_| invalid())?, settings)?;
        let tls = tls(url.scheme() == "https" || proxy.is_some(), settings)?;
        let secure = || HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();

        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        // A model can think in silence for longer than a NAT remembers a connection.
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let direct = secure().wrap_connector(tcp);
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).http1_max_buf_size(BUFFER_BYTES);
        let connections = match proxy {
            None => Connections::Direct(client.build(direct)),
            Some(proxy) => {
                let tunnel = Tunnel::new(proxy.uri().clone(), direct);
                let tunnel = proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth);
                Connections::Proxied(client.build(secure().wrap_connector(tunnel)))
            }
        };
        Ok(Self { url, connections })
    }

    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default()
    }

    pub async fn send(&self, mut request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Refusal> {
        let target = join(&self.url, request.uri().path_and_query().map_or("/", |target| target.as_str()));
        *request.uri_mut() = target.parse().map_err(Refusal::unscannable)?;
        let response = match &self.connections {
            Connections::Direct(client) => client.request(request),
            Connections::Proxied(client) => client.request(request),
        };
        response.await.map_err(|error| Refusal::upstream(&format!("cannot reach {}", self.host()), &error))
    }
}

/// Some clients add `/v1` themselves. It is dropped if the provider's URL already names a version.
fn join(base: &Url, target: &str) -> String {
    let is_version = |segment: &str| segment.strip_prefix('v').is_some_and(|rest| rest.starts_with(char::is_numeric));
    let versioned = base.path().trim_end_matches('/').rsplit('/').take(2).any(is_version);
    let doubled = versioned && target.starts_with("/v1/");
    format!("{}{}", base.as_str().trim_end_matches('/'), &target[if doubled { 3 } else { 0 }..])
}

fn find_proxy(provider: &Uri, settings: &config::Gateway) -> io::Result<Option<Intercept>> {
    let proxy = match &settings.proxy {
        Some(proxy) => Matcher::builder().all(proxy.clone()).build_lossy().intercept(provider),
        None if provider.host().is_some_and(is_loopback) => None,
        None => Matcher::from_env().intercept(provider),
    };
    match proxy {
        Some(proxy) if matches!(proxy.uri().scheme_str(), Some("http" | "https")) => Ok(Some(proxy)),
        None if settings.proxy.is_none() => Ok(None),
        _ => {
            Err(io::Error::other("the proxy must be an HTTP one; set `gateway.proxy` to a URL like http://proxy:3128"))
        }
    }
}

fn tls(needs_roots: bool, settings: &config::Gateway) -> io::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    if needs_roots {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    if let Some(file) = &settings.ca_file {
        let unusable = |cause: String| io::Error::other(format!("cannot use {} as a CA file: {cause}", file.display()));
        let text = std::fs::read(expand_home(file)).map_err(|error| unusable(error.to_string()))?;
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text).collect();
        if roots.add_parsable_certificates(certificates.map_err(|error| unusable(error.to_string()))?).0 == 0 {
            return Err(unusable("it holds no PEM certificate".to_owned()));
        }
    }
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds for every target without CMake")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(io::Error::other)?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_appears_once() {
        for (base, target, joined) in [
            ("https://a.test", "/v1/messages?beta=true", "https://a.test/v1/messages?beta=true"),
            ("https://a.test/v1/", "/v1/responses", "https://a.test/v1/responses"),
            ("https://a.test/v1", "/responses", "https://a.test/v1/responses"),
            ("https://a.test/v1beta/openai/", "/v1/models", "https://a.test/v1beta/openai/models"),
            ("https://a.test/anthropic", "/v1/messages", "https://a.test/anthropic/v1/messages"),
            ("https://a.test/v1/me/gw/anthropic", "/v1/messages", "https://a.test/v1/me/gw/anthropic/v1/messages"),
        ] {
            assert_eq!(join(&base.parse().unwrap(), target), joined);
        }
    }
}
