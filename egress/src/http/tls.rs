//! For clients, axios among them, that hand a proxy an `https://` URL and expect it to speak TLS to the server.

use std::io;
use std::sync::{Arc, LazyLock};

use cordon_policy::network::Host;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::limits;
use crate::link::Link;

static CONNECTOR: LazyLock<Result<TlsConnector, rustls::Error>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds for every target without CMake")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
});

/// The server's certificate must be one that this machine trusts.
pub async fn connect(host: &Host, link: Link) -> io::Result<TlsStream<Link>> {
    let name = match host {
        Host::Name(name) => ServerName::try_from(name.clone()).map_err(io::Error::other)?,
        Host::Address(address) => (*address).into(),
    };
    let connector = CONNECTOR.clone().map_err(io::Error::other)?;
    tokio::time::timeout(limits::DIAL_TIME, connector.connect(name, link)).await?
}
