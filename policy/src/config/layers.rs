//! Stacks configuration layers: maps merge, lists grow, and a later scalar wins unless it may only tighten.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::Config;
use super::tighten::tightens;

/// The largest configuration or rule file that is read.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{}:{line}: {problem}", file.display())]
    Invalid { file: PathBuf, line: u64, problem: String },
    #[error("{0}")]
    Flag(String),
    #[error("{layer} loosens `{key}`, which {by} locks; drop that setting, or ask the administrator to change it")]
    Locked { layer: String, key: String, by: String },
}

/// Parses a YAML file, with errors that give the line and suggest the nearest known key.
pub fn parse_yaml<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, ConfigError> {
    serde_saphyr::from_str(text).map_err(|error| {
        // The snippet would quote the file, and the file may hold a secret.
        let error = error.without_snippet();
        let line = error.location().map_or(1, |location| location.line());
        let message = error.to_string();
        let message = message.split(" at line ").next().unwrap_or_default();
        ConfigError::Invalid { file: file.to_owned(), line, problem: with_suggestion(message) }
    })
}

fn with_suggestion(message: &str) -> String {
    if ["invalid i64", "invalid u64", "invalid u32", "invalid u16", "invalid u8"].contains(&message) {
        return "expected a whole number within this setting's range, without quotes".to_owned();
    }
    if message.starts_with("cannot deserialize null") {
        return "a value is missing; for empty text, write \"\"".to_owned();
    }
    let Some((unknown, known)) = message.split_once(", expected ") else {
        return message.to_owned();
    };
    let Some(written) = unknown.split('`').nth(1).filter(|_| unknown.starts_with("unknown ")) else {
        return message.to_owned();
    };
    let unknown = unknown.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
    let known = known.trim_start_matches("one of ").replace(" or ", ", ").replace('`', "");
    let likeness = |name: &&str| strsim::jaro_winkler(&name.to_lowercase(), &written.to_lowercase());
    match known.split(", ").max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|name| likeness(name) > 0.8) {
        Some(name) => format!("{unknown}; did you mean `{name}`?"),
        None => format!("{unknown}; use one of {known}"),
    }
}

/// The settings that one source names, and no others.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Layer {
    name: String,
    settings: Value,
}

impl Layer {
    pub fn from_yaml(file: &Path, text: &str) -> Result<Self, ConfigError> {
        let written: Value = parse_yaml(file, text)?;
        let typed: Option<Config> = parse_yaml(file, text)?;
        Ok(Self::new(file.display().to_string(), &written, &typed.unwrap_or_default()))
    }

    /// Flags and grants, in the shape of a configuration file.
    pub fn from_json(name: &str, written: &Value) -> Result<Self, ConfigError> {
        let typed = serde::Deserialize::deserialize(written)
            .map_err(|error| ConfigError::Flag(format!("{name}: {}", with_suggestion(&error.to_string()))))?;
        Ok(Self::new(name.to_owned(), written, &typed))
    }

    fn new(name: String, written: &Value, typed: &Config) -> Self {
        Self { name, settings: named_in(written, to_json(typed)) }
    }
}

fn to_json(config: &Config) -> Value {
    serde_json::to_value(config).expect("a configuration has text keys and UTF-8 paths")
}

/// The parts of `canonical` that `written` mentions: aliases and units are resolved, and defaults left out.
fn named_in(written: &Value, canonical: Value) -> Value {
    match (written, canonical) {
        (Value::Object(written), Value::Object(canonical)) => {
            // A key written under an alias has no twin in `canonical`; a map with one is taken whole.
            let aliased = written.keys().any(|key| !canonical.contains_key(key));
            let named = canonical.into_iter().filter_map(|(key, value)| match written.get(&key) {
                Some(Value::Null) => None,
                Some(written) => Some((key, named_in(written, value))),
                None => aliased.then_some((key, value)),
            });
            Value::Object(named.collect())
        }
        (Value::Null, _) => Value::Object(Map::new()),
        (_, canonical) => canonical,
    }
}

/// The configuration so far.
#[derive(Default)]
pub struct Layers {
    merged: Option<Value>,
    /// Each locked key, with the layer that locked it.
    locks: Vec<(String, String)>,
}

impl Layers {
    /// Adds a layer from a source that the user controls.
    pub fn push(&mut self, layer: Layer) -> Result<(), ConfigError> {
        let name = layer.name.clone();
        let locked = layer.settings["locked"].as_array().cloned().unwrap_or_default();
        let locks = std::mem::take(&mut self.locks);
        let lock_on = |key: &str| locks.iter().find(|(lock, _)| covers(lock, key) || overrides(key, lock));
        if let Some(key) = self.merge(layer, &|key| lock_on(key).is_some()).into_iter().next() {
            let by = lock_on(&key).map(|(_, by)| by.clone()).unwrap_or_default();
            return Err(ConfigError::Locked { layer: name, key, by });
        }
        self.locks = locks;
        for key in locked.iter().filter_map(Value::as_str) {
            let pointer = format!("/{}", key.replace('.', "/"));
            let merged = self.merged.as_ref();
            if !key.starts_with("categories.") && merged.and_then(|merged| merged.pointer(&pointer)).is_none() {
                return Err(ConfigError::Flag(format!("{name}: `locked` names `{key}`, which is not a setting")));
            }
            self.locks.push((key.to_owned(), name.clone()));
        }
        Ok(())
    }

    /// Adds only what tightens, and returns the keys that were left out.
    pub fn push_untrusted(&mut self, layer: Layer) -> Vec<String> {
        self.merge(layer, &|_| true)
    }

    /// Whether `key` may only be tightened from here on.
    pub fn is_locked(&self, key: &str) -> bool {
        self.locks.iter().any(|(lock, _)| covers(lock, key))
    }

    pub fn finish(self) -> Config {
        self.merged.map_or_else(Config::default, |merged| {
            serde_json::from_value(merged).expect("each layer was a valid configuration")
        })
    }

    fn merge(&mut self, layer: Layer, only_tighten: &dyn Fn(&str) -> bool) -> Vec<String> {
        let mut refused = Vec::new();
        let merged = self.merged.get_or_insert_with(|| to_json(&Config::default()));
        merge("", merged, layer.settings, only_tighten, &mut refused);
        refused.dedup();
        refused
    }
}

fn covers(lock: &str, key: &str) -> bool {
    key.strip_prefix(lock).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether `key` is another way to loosen the setting `lock`.
fn overrides(key: &str, lock: &str) -> bool {
    key == "workspaces" && lock == "mode"
}

fn merge(key: &str, old: &mut Value, new: Value, only_tighten: &dyn Fn(&str) -> bool, refused: &mut Vec<String>) {
    let mut permits = |old: &Value, new: &Value| {
        let permitted = !only_tighten(key) || tightens(key, old, new);
        if !permitted {
            refused.push(key.to_owned());
        }
        permitted
    };
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (name, new) in new {
                let key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                let present = old.contains_key(&name);
                merge(&key, old.entry(&name).or_insert(Value::Null), new, only_tighten, refused);
                if !present && old[&name].is_null() {
                    old.remove(&name);
                }
            }
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut new: Vec<Value> = new.into_iter().filter(|entry| !old.contains(entry)).collect();
            if key == "rules" && only_tighten(key) {
                new.iter_mut().for_each(|rule| rule["tightenOnly"] = true.into());
            }
            old.extend(new.into_iter().filter(|entry| permits(&Value::Null, entry)));
        }
        (old, new) => {
            if *old != new && permits(old, &new) {
                *old = new;
            }
        }
    }
}
