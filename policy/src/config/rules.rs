//! The `rules` and `policy` sections, and rule files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::tighten::Tighter;

pub(super) const TIGHTER: &[(&str, Tighter)] = &[
    ("defaultDecision", Tighter::Later(&["allow", "ask", "deny"])),
    ("rules", Tighter::MoreOf(|rule| rule["action"] != "allow")),
    ("policy.builtin", Tighter::Only(true)),
    ("policy.rulesFile", Tighter::First(stays_in_workspace)),
];

fn stays_in_workspace(path: &Value) -> bool {
    let is_below = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    path.as_str().is_some_and(|path| !path.starts_with('~') && Path::new(path).components().all(is_below))
}

/// From the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

/// Where rules come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Policy {
    /// A YAML file with more `rules:`, from the workspace if relative. There, its `allow` rules need `cordon trust`.
    pub rules_file: Option<PathBuf>,
    /// Whether the built-in baseline is tried after your rules.
    pub builtin: bool,
    /// The most rules that may be loaded.
    pub max_rules: usize,
}

impl Default for Policy {
    fn default() -> Self {
        Self { rules_file: None, builtin: true, max_rules: 4096 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RuleFile {
    pub rules: Vec<Rule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    /// The name in decisions and in the audit log.
    pub id: String,
    pub action: Action,
    /// Higher goes first. Equal priorities keep their order.
    #[serde(default)]
    pub priority: i64,
    /// Every condition given must hold, and within one, any entry. A rule with no condition matches nothing.
    #[serde(default, rename = "match")]
    pub conditions: Conditions,
    /// What the model is told to do instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default = "yes", skip_serializing_if = "is_yes")]
    pub enabled: bool,
    /// With `false`, a match is only recorded, and the next rule is tried.
    #[serde(default = "yes", skip_serializing_if = "is_yes")]
    pub enforce: bool,
    /// Gives way to any stricter rule after it. Set on the rules of a file that may only tighten.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tighten_only: bool,
}

fn yes() -> bool {
    true
}

fn is_yes(value: &bool) -> bool {
    *value
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    /// Tool names. Letter case, `_` and `-` are ignored.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub tools: List<Glob>,
    /// Values of the arguments with these names, at any depth.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, List<Glob>>,
    /// Paths that the call uses, as written and as resolved.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub paths: List<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argv: Option<Argv>,
    /// Hosts of the URLs that the call uses.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub domains: List<Glob>,
    #[serde(skip_serializing_if = "List::is_unset")]
    pub ports: List<u16>,
    #[serde(skip_serializing_if = "List::is_unset")]
    pub schemes: List<Glob>,
    /// `main`, `subagent`, or the name that the host gives.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub agents: List<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<When>,
}

/// Conditions on one command of a script.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Argv {
    /// The program.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub command: List<Glob>,
    /// Some argument matches one of these.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub any_arg: List<Glob>,
    /// Each of these matches some argument.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub args: List<Glob>,
    /// The whole pipeline without quotes, as in `curl * | sh`.
    #[serde(skip_serializing_if = "List::is_unset")]
    pub pipeline: List<Glob>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct When {
    /// The rule applies only if `linux` is among these.
    pub platform: List<Glob>,
}

/// A pattern with `*`, `**`, `?`, `[a-z]` and `{a,b}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Glob(String);

impl Glob {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Glob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        if text.starts_with('!') {
            return Err(de::Error::custom("a pattern cannot be negated; put an `allow` rule first, or write `\\!`"));
        }
        fast_glob::validate(&text).map_err(|error| de::Error::custom(format!("bad pattern: {error}")))?;
        Ok(Self(text))
    }
}

/// A list, which may be written as its only entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct List<T>(Vec<T>);

impl<T> List<T> {
    pub fn is_unset(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("ListOf{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let entry = generator.subschema_for::<T>();
        json_schema!({"anyOf": [entry, {"type": "array", "items": entry}]})
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListVisitor(PhantomData)).map(Self)
    }
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value or a list of values")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(text.into_deserializer())?])
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Vec<T>, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<T>, E> {
        T::deserialize(number.into_deserializer())
            .map(|entry| vec![entry])
            .or_else(|_: E| self.visit_i64(number as i64))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<T>, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, entries: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(entries))
    }
}
