//! `cordon gateway` and `cordon console`: the two servers.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use cordon_console::{Console, LiveSession, Server};
use cordon_gateway::{Gateway, Surroundings};
use cordon_guard::known::known_values;
use cordon_guard::{Context, Options};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};

use crate::cli::{Place, refuse_inside, say};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stand between an agent and its model provider, which then sees only placeholders
    Gateway(GatewayFlags),
    /// Serve a local page with status, charts, the audit log and settings
    Console {
        /// Where to listen, on loopback [default: any free port]
        #[arg(long, value_name = "ADDR", default_value = "0", hide_default_value = true, value_parser = address)]
        listen: SocketAddr,
        #[command(flatten)]
        place: Place,
    },
}

#[derive(clap::Args)]
pub struct GatewayFlags {
    /// The provider, such as https://api.anthropic.com or https://api.openai.com/v1
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Where to listen. Beyond loopback, CORDON_GATEWAY_TOKEN must be set
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7410", value_parser = address)]
    listen: SocketAddr,
    /// The session of requests that name none
    #[arg(long, value_name = "ID", env = "CORDON_SESSION")]
    session: Option<String>,
    /// A PEM file of certificate authorities to trust for the provider
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// An HTTP proxy through which to reach the provider [default: HTTPS_PROXY]
    #[arg(long, value_name = "URL")]
    proxy: Option<String>,
    #[command(flatten)]
    place: Place,
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Gateway(flags) => gateway(flags),
            Self::Console { listen, place } => console(listen, place),
        }
    }
}

/// `HOST:PORT`, or a port of loopback.
fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.trim_start_matches(':').parse::<u16>().ok().map(|port| SocketAddr::from(([127, 0, 0, 1], port)));
    let named = || text.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6);
    port.or_else(named).ok_or("expected an address such as 127.0.0.1:7410")
}

fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    TcpListener::bind(address).with_context(|| format!("cannot listen on {address}; choose another with --listen"))
}

/// Checks the configuration and prints its notes once. The options then name the same workspace at every load.
fn settle(place: Place, session: Option<String>, flags: Value) -> anyhow::Result<Options> {
    let workspace = Some(place.load(session.clone(), flags.clone())?.workspace);
    Ok(Options { workspace, cwd: None, config: place.config, session, flags })
}

fn gateway(flags: GatewayFlags) -> anyhow::Result<ExitCode> {
    let mut settings = json!({});
    if let Some(file) = flags.ca_file {
        settings["gateway"]["caFile"] = serde_json::to_value(std::path::absolute(file)?)?;
    }
    if let Some(proxy) = flags.proxy {
        settings["gateway"]["proxy"] = proxy.into();
    }
    let options = settle(flags.place, flags.session, settings)?;
    let load = Box::new(move || Context::load(&options).map_err(io::Error::other));
    let known = Box::new(|context: &Context| known_values(context).map_err(io::Error::other));
    let surroundings = Surroundings { load, known, say: |message| say(message) };
    let gateway = Gateway::open(&flags.upstream, flags.listen, surroundings)?;

    // Each stream takes two descriptors and each session one. With fewer, requests merely wait or fail.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let listener = bind(flags.listen)?;
    writeln!(io::stdout(), "listening on http://{}", listener.local_addr()?)?;
    match gateway.serve(listener)? {}
}

fn console(address: SocketAddr, place: Place) -> anyhow::Result<ExitCode> {
    refuse_inside()?;
    let remote = "the console listens only on loopback; from another machine, forward its port with `ssh -L`";
    anyhow::ensure!(address.ip().is_loopback(), remote);
    let server = Server::new(Console { options: settle(place, None, Value::Null)?, sessions: live_sessions })?;
    let listener = bind(address)?;
    writeln!(io::stdout(), "open {}", server.url(listener.local_addr()?))?;
    match server.serve(listener)? {}
}

fn live_sessions(context: &Context) -> Vec<LiveSession> {
    let live = crate::session::list(&context.state).into_iter();
    live.map(|live| LiveSession { id: live.id, workspace: live.workspace.display().to_string() }).collect()
}
