//! Changes a host's settings file, and keeps what else is in it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail};
use cordon_guard::context::read_settings;
use serde_json::{Map, Value, json};

use super::EVENTS;
use crate::cli::print;

/// A JSON settings file. The changes are listed by name, because a diff would show the secrets around them.
pub struct Settings {
    pub file: PathBuf,
    pub json: Value,
    changes: Vec<String>,
}

impl Settings {
    pub fn read(file: PathBuf) -> anyhow::Result<Self> {
        let text = read_settings(&file)?.unwrap_or_default();
        let text = text.trim_start_matches('\u{feff}').trim();
        let json = if text.is_empty() { Ok(json!({})) } else { serde_json::from_str::<Value>(text) };
        let json = json.with_context(|| format!("{} is not JSON, so it is left alone", file.display()))?;
        let is_map = |value: &Value| value.is_null() || value.is_object();
        let are_lists = EVENTS.iter().all(|event| json["hooks"].get(event).is_none_or(Value::is_array));
        if !json.is_object() || !is_map(&json["env"]) || !is_map(&json["hooks"]) || !are_lists {
            bail!("{} does not have the shape of a settings file, so it is left alone", file.display());
        }
        Ok(Self { file, json, changes: Vec::new() })
    }

    /// Sets a variable, or with `None` removes it.
    pub fn set_variable(&mut self, name: &str, value: Option<&str>) {
        if self.json["env"][name].as_str() == value {
            return;
        }
        self.changes.push(value.map_or(format!("- env.{name}"), |value| format!("+ env.{name} = {value}")));
        match value {
            Some(value) => self.json["env"][name] = value.into(),
            None => self.remove("env", name),
        }
    }

    /// Makes `hook` the only one that `is_ours` for each event, or with `None` leaves none.
    pub fn set_hook(&mut self, hook: Option<&Value>, is_ours: fn(&Value) -> bool) {
        for event in EVENTS {
            let wanted = hook.map(|hook| json!({"hooks": [hook]}));
            let old = self.json["hooks"][event].as_array().cloned().unwrap_or_default();
            let mut groups = Vec::new();
            for mut group in old.clone() {
                let is_wanted = Some(&group) == wanted.as_ref() && !groups.contains(&group);
                let hooks = group.get_mut("hooks").and_then(Value::as_array_mut).filter(|_| !is_wanted);
                if !hooks
                    .is_some_and(|hooks| hooks.extract_if(.., |hook| is_ours(hook)).count() > 0 && hooks.is_empty())
                {
                    groups.push(group);
                }
            }
            groups.extend(wanted.filter(|wanted| !groups.contains(wanted)));
            if groups == old {
                continue;
            }
            self.changes.push(hook.map_or(format!("- hooks.{event}"), |hook| format!("+ hooks.{event} = {hook}")));
            if groups.is_empty() { self.remove("hooks", event) } else { self.json["hooks"][event] = groups.into() }
        }
    }

    /// The hooks for `event`.
    pub fn hooks(&self, event: &str) -> impl Iterator<Item = &Value> {
        let groups = self.json["hooks"][event].as_array().into_iter().flatten();
        groups.filter_map(|group| group["hooks"].as_array()).flatten()
    }

    /// Returns whether there is a change.
    pub fn save(&self, is_dry: bool) -> anyhow::Result<bool> {
        let text = (self.json != json!({})).then(|| format!("{:#}\n", self.json));
        change(&self.file, &self.changes, text.as_deref(), is_dry)
    }

    fn remove(&mut self, section: &str, name: &str) {
        self.json[section].as_object_mut().map(|members| members.shift_remove(name));
        if self.json[section].as_object().is_some_and(Map::is_empty) {
            self.json.as_object_mut().map(|members| members.shift_remove(section));
        }
    }
}

/// Shows `changes` and, if there are any, makes `text` the file's content or removes the file.
pub fn change(file: &Path, changes: &[String], text: Option<&str>, is_dry: bool) -> anyhow::Result<bool> {
    if changes.is_empty() {
        return Ok(false);
    }
    print(file.display())?;
    changes.iter().try_for_each(|change| print(format_args!("  {change}")))?;
    let write = || match text {
        _ if is_dry => Ok(()),
        None if !file.is_symlink() => fs::remove_file(file),
        // A link into a repository of dot files stays a link.
        text => replace(&file.canonicalize().unwrap_or(file.to_owned()), text.unwrap_or_default()),
    };
    write().with_context(|| format!("cannot write {}", file.display()))?;
    Ok(true)
}

fn replace(file: &Path, text: &str) -> std::io::Result<()> {
    let folder = file.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(if text.is_empty() && file.extension().is_some_and(|it| it == "json") {
        b"{}\n"
    } else {
        text.as_bytes()
    })?;
    fs::metadata(file).ok().map(|old| new.as_file().set_permissions(old.permissions())).transpose()?;
    new.as_file().sync_all()?;
    Ok(new.persist(file).map(drop)?)
}
