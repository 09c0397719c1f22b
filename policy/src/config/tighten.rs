//! Which changes make a setting stricter. A key that no section lists has no strict direction: any change loosens it.

use serde_json::Value;

use super::{audit, gateway, hosts, limits, network, rules, sandbox, scanning};

#[derive(Clone, Copy)]
pub(super) enum Tighter {
    /// More entries in the list.
    More,
    /// More entries for which the test holds.
    MoreOf(fn(&Value) -> bool),
    /// A value for which the test holds, where there was none.
    First(fn(&Value) -> bool),
    /// A value further along this list.
    Later(&'static [&'static str]),
    /// A smaller number, or any number in place of none.
    Lower,
    /// A smaller number, where none means this one.
    Within(u32),
    /// A larger number.
    Higher,
    /// This value of a switch.
    Only(bool),
}

const SECTIONS: [&[(&str, Tighter)]; 8] = [
    audit::TIGHTER,
    gateway::TIGHTER,
    hosts::TIGHTER,
    limits::TIGHTER,
    network::TIGHTER,
    rules::TIGHTER,
    sandbox::TIGHTER,
    scanning::TIGHTER,
];

/// Whether setting `key` to `new` (for a list, adding the entry `new`) is at least as strict as `old`.
pub(super) fn tightens(key: &str, old: &Value, new: &Value) -> bool {
    let names = |listed: &str| listed.strip_suffix('*').map_or(listed == key, |prefix| key.starts_with(prefix));
    let Some((_, tighter)) = SECTIONS.into_iter().flatten().find(|(listed, _)| names(listed)) else {
        return false;
    };
    match *tighter {
        Tighter::More => true,
        Tighter::MoreOf(test) => test(new),
        Tighter::First(test) => old.is_null() && test(new),
        Tighter::Later(order) => {
            let rank = |value: &Value| order.iter().position(|name| value == name);
            rank(new) >= rank(old)
        }
        Tighter::Lower => new.as_f64().is_some_and(|new| old.as_f64().is_none_or(|old| new <= old)),
        Tighter::Within(default) => new.as_f64().is_some_and(|new| new <= old.as_f64().unwrap_or(default.into())),
        Tighter::Higher => new.as_f64().zip(old.as_f64()).is_some_and(|(new, old)| new >= old),
        Tighter::Only(strict) => *new == strict,
    }
}
