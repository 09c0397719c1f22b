//! Which of the user's API keys belongs to a provider, and the variables that give an agent a stand-in for it.

use std::io;

/// Names the key outright.
pub const KEY_VARIABLE: &str = "CORDON_GATEWAY_KEY";

struct Vendor {
    host: &'static str,
    /// In the order in which they are tried.
    key_variables: &'static [&'static str],
    url_variable: &'static str,
    /// What the vendor's SDK expects at the end of a base URL.
    url_end: &'static str,
}

const VENDORS: [Vendor; 3] = [
    Vendor {
        host: "api.anthropic.com",
        key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        url_variable: "ANTHROPIC_BASE_URL",
        url_end: "",
    },
    Vendor {
        host: "api.openai.com",
        key_variables: &["OPENAI_API_KEY", "CODEX_API_KEY"],
        url_variable: "OPENAI_BASE_URL",
        url_end: "/v1",
    },
    Vendor {
        host: "api.deepseek.com",
        key_variables: &["DEEPSEEK_API_KEY"],
        url_variable: "DEEPSEEK_BASE_URL",
        url_end: "",
    },
];

pub struct RealKey {
    pub variable: &'static str,
    pub value: String,
}

/// Never guesses: one vendor's key must not go to another. A server of the user's own may need none.
pub fn find(host: &str, environment: impl Fn(&str) -> Option<String>) -> io::Result<Option<RealKey>> {
    let read = |variable: &&'static str| {
        let value = environment(variable)?.trim().to_owned();
        (!value.is_empty()).then_some(RealKey { variable, value })
    };
    if let Some(key) = read(&KEY_VARIABLE) {
        return Ok(Some(key));
    }
    let key_of = |vendor: &Vendor| vendor.key_variables.iter().find_map(read);
    if let Some(vendor) = VENDORS.iter().find(|vendor| vendor.host == host) {
        let missing = || io::Error::other(format!("--gateway needs a key for {host}; set {}", vendor.key_variables[0]));
        return key_of(vendor).map(Some).ok_or_else(missing);
    }
    let keys: Vec<RealKey> = VENDORS.iter().filter_map(key_of).collect();
    if keys.iter().any(|key| key.value != keys[0].value) {
        let names = keys.iter().map(|key| key.variable).collect::<Vec<_>>().join(" and ");
        return Err(io::Error::other(format!("{names} are set; put the key that belongs to {host} in {KEY_VARIABLE}")));
    }
    Ok(keys.into_iter().next())
}

/// A client chooses its header by the variable, so the stand-in takes the real key's place where it can.
pub fn variables(real: Option<&str>, stand_in: &str, url: &str) -> Vec<(String, String)> {
    let mut variables = vec![("CORDON_GATEWAY_URL", url.to_owned()), ("CODEX_API_KEY", stand_in.to_owned())];
    for vendor in &VENDORS {
        let same = vendor.key_variables.iter().find(|name| Some(**name) == real && **name != "CODEX_API_KEY");
        variables.push((same.unwrap_or(&vendor.key_variables[0]), stand_in.to_owned()));
        variables.push((vendor.url_variable, format!("{url}{}", vendor.url_end)));
    }
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(host: &str, set: &[&str]) -> Result<Option<&'static str>, String> {
        let key = find(host, |name| set.contains(&name).then(|| name.to_lowercase()));
        key.map(|key| key.map(|key| key.variable)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_key_goes_only_to_its_own_provider() {
        let both = ["OPENAI_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
        assert_eq!(chosen("api.openai.com", &both), Ok(Some("OPENAI_API_KEY")));
        assert_eq!(chosen("api.anthropic.com", &both), Ok(Some("ANTHROPIC_AUTH_TOKEN")));
        assert!(chosen("api.deepseek.com", &both).unwrap_err().contains("set DEEPSEEK_API_KEY"));
        assert!(chosen("models.test", &both).unwrap_err().contains(KEY_VARIABLE));
        assert_eq!(chosen("models.test", &[both[0], both[1], KEY_VARIABLE]), Ok(Some(KEY_VARIABLE)));
        assert_eq!(chosen("models.test", &both[..1]), Ok(Some("OPENAI_API_KEY")));
        assert_eq!(chosen("models.test", &[]), Ok(None));
    }
}
