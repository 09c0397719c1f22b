//! The proxy through which the host itself must connect. The sandbox never sees its address or its password.

use std::io;

use cordon_policy::config::Network;
use cordon_policy::network::{Host, Target};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_socks::TargetAddr;
use tokio_socks::tcp::Socks5Stream;

use crate::dial::{Purpose, first_to_answer};
use crate::failure::Failure;
use crate::link::Peer;
use crate::{limits, opening};

pub struct Upstream(Intercept);

impl Upstream {
    pub fn for_target(network: &Network, target: &Target, purpose: Purpose) -> io::Result<Option<Self>> {
        let scheme = if purpose == Purpose::Http || target.port == 80 { "http" } else { "https" };
        let named = || variable(&format!("{scheme}_proxy")).or_else(|| variable("all_proxy"));
        let Some(url) = network.upstream_proxy.as_ref().map(ToString::to_string).or_else(named) else {
            return Ok(None);
        };
        if network.no_proxy.iter().any(|rule| rule.covers(&target.host, Some(target.port))) {
            return Ok(None);
        }
        let matcher = Matcher::builder().all(url).no(variable("no_proxy").unwrap_or_default()).build_strict();
        let destination = format!("{scheme}://{target}").parse().map_err(io::Error::other)?;
        Ok(matcher.map_err(|_| unusable())?.intercept(&destination).map(Self))
    }

    pub async fn connect(&self, target: &Target, purpose: Purpose) -> Result<(TcpStream, Peer), Failure> {
        match (self.0.uri().scheme_str(), purpose) {
            (Some("http"), Purpose::Http) => Ok((self.reach(80).await?, Peer::Proxy(self.0.basic_auth().cloned()))),
            (Some("http"), Purpose::Tunnel) => Ok((self.tunnel(target).await?, Peer::Server)),
            (Some("socks5" | "socks5h"), _) => Ok((self.socks(target).await?, Peer::Server)),
            _ => Err(unusable().into()),
        }
    }

    async fn reach(&self, default_port: u16) -> io::Result<TcpStream> {
        let uri = self.0.uri();
        let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(default_port));
        let reached = async { first_to_answer(tokio::net::lookup_host(address).await?.collect()).await };
        reached.await.map_err(|error| io::Error::other(format!("the upstream proxy does not answer: {error}")))
    }

    async fn tunnel(&self, target: &Target) -> Result<TcpStream, Failure> {
        let mut stream = self.reach(80).await?;
        let credentials = self.0.basic_auth().and_then(|value| value.to_str().ok());
        let credentials = credentials.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
        let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{credentials}\r\n");
        stream.write_all(request.as_bytes()).await?;
        // The proxy may take as long to connect as we would.
        stream.peek(&mut [0]).await?;
        // A server that speaks first follows the proxy's answer at once, so only that is consumed.
        match opening::take(&mut stream, status).await? {
            Some(200..300) => Ok(stream),
            Some(status) => Err(Failure::Declined(status)),
            None => Err(io::Error::other("the upstream proxy does not speak HTTP").into()),
        }
    }

    async fn socks(&self, target: &Target) -> io::Result<TcpStream> {
        let stream = self.reach(1080).await?;
        let target = match &target.host {
            Host::Name(name) => TargetAddr::Domain(name.into(), target.port),
            Host::Address(address) => TargetAddr::Ip((*address, target.port).into()),
        };
        let connected = match self.0.raw_auth() {
            Some((user, password)) => {
                Socks5Stream::connect_with_password_and_socket(stream, target, user, password).await
            }
            None => Socks5Stream::connect_with_socket(stream, target).await,
        };
        connected
            .map(Socks5Stream::into_inner)
            .map_err(|error| io::Error::other(format!("the upstream proxy: {error}")))
    }
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_uppercase()].into_iter().filter_map(|name| std::env::var(name).ok()).find(|value| !value.is_empty())
}

fn unusable() -> io::Error {
    io::Error::other(
        "the proxy variables name no http:// or socks5:// proxy; correct them, or set network.upstreamProxy",
    )
}

/// The status of a response, if it is well formed, and the length of its head.
fn status(bytes: &[u8]) -> Option<(Option<u16>, usize)> {
    let mut headers = [httparse::EMPTY_HEADER; limits::HEADERS];
    let mut head = httparse::Response::new(&mut headers);
    match head.parse(bytes) {
        Ok(httparse::Status::Partial) => None,
        Ok(httparse::Status::Complete(length)) => Some((head.code, length)),
        Err(_) => Some((None, 0)),
    }
}
