//! `allow` and `trust`.

use std::path::PathBuf;

use anyhow::{Context as _, bail, ensure};
use cordon_guard::context::{WORKSPACE_FILE, read_settings};
use cordon_guard::grants::Grants;
use cordon_guard::record::Recorder;
use cordon_guard::{Context, decide};
use cordon_store::state::expand_home;
use serde_json::{Value, json};

use crate::cli::{Place, print, refuse_inside, say};
use crate::run::flags::put;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Kind {
    /// A host, such as pypi.org or *.example.com:8443, or a preset, such as npm
    Host,
    /// A port of this machine's loopback
    Port,
    /// An allowed host that may be sent secrets over plain HTTP
    Unscanned,
    /// A file, a folder or a Unix socket
    Path,
    /// A variable, by name
    Env,
}

#[derive(clap::Args)]
pub struct Allow {
    /// With none, the workspace's grants are listed
    #[arg(requires = "values")]
    kind: Option<Kind>,
    #[arg(value_name = "VALUE")]
    values: Vec<String>,
    /// Let commands write the path too
    #[arg(long)]
    write: bool,
    /// Take the grant back
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    place: Place,
}

impl Allow {
    pub fn run(self) -> anyhow::Result<()> {
        refuse_inside()?;
        let context = self.place.load(None, Value::Null)?;
        let Some(kind) = self.kind else {
            let grants =
                context.grants.allowed.iter().flat_map(|(key, entries)| entries.iter().map(move |entry| (key, entry)));
            return grants.into_iter().try_for_each(|(key, entry)| print(format_args!("{key}: {entry}")));
        };
        ensure!(kind == Kind::Path || !self.write, "--write goes only with a path");
        for value in &self.values {
            let (key, entry) = self.entry(kind, value)?;
            if self.remove {
                revoke(&context, key, &entry)?
            } else {
                self.grant(&context, key, &entry)?
            }
            Recorder::new(&context, "control").control(if self.remove { "disallow" } else { "allow" }, &entry)?;
        }
        crate::session::reload(&context.state, &context.workspace).iter().for_each(say);
        Ok(())
    }

    /// The list that the grant extends, and its entry there.
    fn entry(&self, kind: Kind, value: &str) -> anyhow::Result<(&'static str, String)> {
        Ok(match kind {
            Kind::Host => ("network.allow", value.to_owned()),
            Kind::Unscanned => ("network.unscanned", value.to_owned()),
            Kind::Port => {
                let port: std::num::NonZeroU16 =
                    value.parse().with_context(|| format!("`{value}` is not a port from 1 to 65535"))?;
                ("network.allow", format!("localhost:{port}"))
            }
            Kind::Env if value.contains('=') => {
                bail!("name the variable without its value, which is taken from the environment")
            }
            Kind::Env => ("env.allow", value.to_owned()),
            Kind::Path => {
                let path: PathBuf = std::path::absolute(expand_home(value.as_ref()))?.components().collect();
                let key = if self.write { "paths.write" } else { "paths.read" };
                (key, path.to_str().context("the path is not UTF-8")?.to_owned())
            }
        })
    }

    fn grant(&self, context: &Context, key: &str, entry: &str) -> anyhow::Result<()> {
        // A grant that a run would refuse must not be stored.
        let mut flags = Value::Null;
        put(&mut flags, key, json!([entry]));
        let granted = Context::load(&self.place.options(None, flags))?;
        if key.starts_with("paths") {
            let scope = cordon_guard::known::scope(&granted)?;
            ensure!(scope.shows(entry.as_ref()) || std::fs::exists(entry)?, "{entry} does not exist; create it first");
        }
        Grants::update(&context.state, &context.workspace, |grants| {
            let entries = grants.allowed.entry(key.to_owned()).or_default();
            entries.retain(|other| other != entry);
            entries.push(entry.to_owned());
        })?;
        print(format_args!("Added {entry} to {key} for {}.", context.workspace.display()))
    }
}

/// A path goes from both of its lists.
fn revoke(context: &Context, key: &str, entry: &str) -> anyhow::Result<()> {
    let section = |key: &str| key.split('.').next().map(str::to_owned);
    let mut found = false;
    Grants::update(&context.state, &context.workspace, |grants| {
        for (_, entries) in grants.allowed.iter_mut().filter(|(other, _)| section(other) == section(key)) {
            found |= entries.extract_if(.., |other| other == entry).count() > 0;
        }
        grants.allowed.retain(|_, entries| !entries.is_empty());
    })?;
    ensure!(found, "{entry} was not granted here; `cordon allow` lists the grants");
    print(format_args!("Took back {entry}."))
}

#[derive(clap::Args)]
pub struct Trust {
    /// Stop trusting them
    #[arg(long)]
    remove: bool,
    #[command(flatten)]
    place: Place,
}

impl Trust {
    pub fn run(self) -> anyhow::Result<()> {
        refuse_inside()?;
        let load = || Context::load(&self.place.options(None, Value::Null));
        let context = load()?;
        let own = self.record(&context, context.workspace.join(WORKSPACE_FILE))?;
        // The file that was just trusted may name the rule file.
        let rules = decide::rules_file(&load()?)
            .or_else(|| decide::rules_file(&context))
            .filter(|file| file.starts_with(&context.workspace));
        let rules = rules.map(|file| self.record(&context, file)).transpose()?;
        ensure!(own || rules == Some(true), "{} has no {WORKSPACE_FILE} and no rule file", context.workspace.display());
        crate::session::reload(&context.state, &context.workspace).iter().for_each(say);
        Ok(())
    }

    /// Returns whether the file exists.
    fn record(&self, context: &Context, file: PathBuf) -> anyhow::Result<bool> {
        let Some(content) = read_settings(&file)? else { return Ok(false) };
        let trusted = (!self.remove).then_some(&*content);
        Grants::update(&context.state, &context.workspace, |grants| grants.trust(file.clone(), trusted))?;
        Recorder::new(context, "control").control(if self.remove { "distrust" } else { "trust" }, &content)?;
        let what = if self.remove { "is no longer trusted" } else { "is trusted until it changes" };
        print(format_args!("{} {what}.", file.display())).map(|()| true)
    }
}
