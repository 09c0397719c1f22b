//! What the project seems to need beyond the default sandbox. Nothing is granted: the user picks.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use cordon_guard::Context;
use cordon_guard::context::read_settings;
use cordon_policy::rules::quote;
use serde_json::Value;

use super::settings::Settings;
use super::{claude, codex};
use crate::commands::hosts::Host;

/// A network preset, and the files that call for it.
const MANIFESTS: [(&str, &[&str]); 9] = [
    ("npm", &["package.json"]),
    ("pypi", &["pyproject.toml", "requirements.txt", "setup.py", "Pipfile"]),
    ("conda", &["environment.yml", "pixi.toml"]),
    ("crates", &["Cargo.toml"]),
    ("go", &["go.mod"]),
    ("maven", &["pom.xml", "build.gradle", "build.gradle.kts"]),
    ("rubygems", &["Gemfile"]),
    ("nuget", &["global.json", "nuget.config"]),
    ("cran", &["DESCRIPTION", "renv.lock"]),
];
const FORGES: [(&str, &str); 4] =
    [("github", "github.com"), ("gitlab", "gitlab.com"), ("bitbucket", "bitbucket.org"), ("codeberg", "codeberg.org")];

/// Lines to print.
pub fn of(host: Host, context: &Context) -> anyhow::Result<Vec<String>> {
    let mut lines = Vec::new();
    let mut section = |title: String, entries: Vec<String>| {
        if !entries.is_empty() {
            lines.extend([String::new(), title].into_iter().chain(entries.iter().map(|entry| format!("  {entry}"))));
        }
    };
    section(
        format!("{} seems to need these grants. Run those that you want:", context.workspace.display()),
        grants(context),
    );
    match host {
        Host::ClaudeCode => section(
            "These hooks and MCP servers now run in the sandbox. To let one out, list it under `hosts.unconfined` in \
             Cordon's config.yaml:"
                .to_owned(),
            claude_helpers(context)?,
        ),
        Host::Codex => {
            let (_, config) = codex::config()?;
            let servers = config
                .get("mcp_servers")
                .and_then(|servers| servers.as_table_like())
                .into_iter()
                .flat_map(|servers| servers.iter());
            let is_bare = |server: &toml_edit::Item| {
                server.get("command").and_then(|it| it.as_str()).is_some_and(|it| !it.ends_with("cordon"))
            };
            let bare = servers.filter(|(_, server)| is_bare(server)).map(|(name, _)| name.to_owned()).collect();
            section(
                "Codex starts these MCP servers itself. To confine one, put `cordon mcp --` before its command:"
                    .to_owned(),
                bare,
            );
        }
    }
    Ok(lines)
}

fn grants(context: &Context) -> Vec<String> {
    let (workspace, config) = (&context.workspace, &context.config);
    let below = fs::read_dir(workspace).into_iter().flatten().flatten().take(200).map(|entry| entry.path());
    let is_home = cordon_store::state::home().is_ok_and(|home| home.starts_with(workspace));
    let folders: Vec<_> =
        [workspace.clone()].into_iter().chain(below).filter(|folder| !is_home && folder.is_dir()).collect();
    let find = |names: &[&str]| {
        folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).find(|file| file.is_file())
    };
    let text_of = |file: &Path| read_settings(file).ok().flatten().unwrap_or_default();
    let short = |file: &Path| file.strip_prefix(workspace).unwrap_or(file).display().to_string();

    let mut wanted: Vec<(String, String)> = Vec::new();
    wanted
        .extend(MANIFESTS.iter().filter_map(|(preset, names)| Some((format!("host {preset}"), short(&find(names)?)))));
    let remotes = text_of(&workspace.join(".git/config"));
    wanted.extend(
        FORGES
            .iter()
            .filter(|(_, domain)| remotes.contains(domain))
            .map(|(preset, _)| (format!("host {preset}"), "a git remote".to_owned())),
    );
    if let Some(file) = find(&["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"]) {
        // An entry of `ports:` is `- [ADDRESS:]HOST_PORT:PORT`.
        let published = |line: &str| {
            let mut parts =
                line.trim().strip_prefix('-')?.trim().trim_matches(['"', '\'']).rsplit(':').map(str::parse::<u16>);
            parts.next()?.and(parts.next()?).ok()
        };
        let ports: BTreeSet<u16> = text_of(&file).lines().filter_map(published).collect();
        wanted.extend(ports.iter().map(|port| (format!("port {port}"), short(&file))));
    }
    let allowed: Vec<String> = config.network.allow.iter().map(ToString::to_string).collect();
    let is_granted = |grant: &str| allowed.iter().any(|rule| rule.rsplit(':').next() == grant.rsplit(' ').next());
    wanted
        .iter()
        .filter(|(grant, _)| !is_granted(grant))
        .map(|(grant, why)| format!("cordon allow {grant:<14} # {why}"))
        .collect()
}

/// Each by its name and program. Its arguments may hold a secret.
fn claude_helpers(context: &Context) -> anyhow::Result<Vec<String>> {
    let program = |command: &Value| {
        quote(command.as_str().and_then(|command| command.split(' ').next()).unwrap_or_default()).into_owned()
    };
    let mut helpers = BTreeSet::new();
    for settings in claude::other_settings(&context.workspace)?.into_iter().chain([claude::user_settings()?]) {
        for event in settings.json["hooks"].as_object().into_iter().flat_map(|events| events.keys()) {
            for hook in settings.hooks(event).filter(|hook| hook["command"].is_string() && !claude::is_ours(hook)) {
                let escapes =
                    "; NOT confined, since Claude Code starts a hook with `args` itself; join them to `command`";
                let warning = if hook["args"].is_null() { "" } else { escapes };
                helpers.insert(format!("{event} hook: {}{warning}", program(&hook["command"])));
            }
        }
    }
    for file in [context.workspace.join(".mcp.json"), cordon_store::state::home()?.join(".claude.json")] {
        let json = Settings::read(file).map(|settings| settings.json).unwrap_or_default();
        let of_project = &json["projects"][context.workspace.to_string_lossy().as_ref()];
        let servers = [&json, of_project].into_iter().filter_map(|scope| scope["mcpServers"].as_object()).flatten();
        for (name, server) in servers.filter(|(_, server)| server["command"].is_string()) {
            let variables = server["env"].as_object().into_iter().flatten();
            let secret = variables.filter(|(name, value)| {
                cordon_scanner::known::is_secret_variable(name, value.as_str().unwrap_or_default())
            });
            let needs: String =
                secret.map(|(name, _)| format!("; it needs `cordon allow env {}`", quote(name))).collect();
            helpers.insert(format!("MCP server {name}: {}{needs}", program(&server["command"])));
        }
    }
    Ok(helpers.into_iter().collect())
}
