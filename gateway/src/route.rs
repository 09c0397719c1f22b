//! The endpoints that the gateway knows how to scan.

use hyper::Method;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
    Embeddings,
    Models,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// The reply is the model's.
    Generate,
    CountTokens,
    Embed,
    /// The request has no body, and the reply is one that the provider stored.
    Fetch,
    /// Neither the request nor the reply holds a conversation's text.
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub api: Api,
    pub purpose: Purpose,
}

/// The method, how the path ends (`*` is an id), and what that means.
const ENDPOINTS: [(&str, &[&str], Api, Purpose); 13] = [
    ("POST", &["chat", "completions"], Api::Chat, Purpose::Generate),
    ("POST", &["responses"], Api::Responses, Purpose::Generate),
    ("POST", &["responses", "compact"], Api::Responses, Purpose::Generate),
    ("POST", &["responses", "input_tokens"], Api::Responses, Purpose::CountTokens),
    ("POST", &["messages"], Api::Messages, Purpose::Generate),
    ("POST", &["messages", "count_tokens"], Api::Messages, Purpose::CountTokens),
    ("POST", &["embeddings"], Api::Embeddings, Purpose::Embed),
    ("GET", &["models"], Api::Models, Purpose::List),
    ("GET", &["models", "*"], Api::Models, Purpose::List),
    ("GET", &["models", "*", "*"], Api::Models, Purpose::List),
    ("GET", &["responses", "*"], Api::Responses, Purpose::Fetch),
    ("POST", &["responses", "*", "cancel"], Api::Responses, Purpose::Fetch),
    ("DELETE", &["responses", "*"], Api::Responses, Purpose::Fetch),
];

impl Route {
    /// A `confined` client spends someone else's key, so it gets no prefix but `/v1` and none of the stored replies.
    pub fn find(method: &Method, path: &str, confined: bool) -> Option<Self> {
        let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:@".contains(&byte);
        if !segments.iter().all(|segment| !segment.starts_with('.') && segment.bytes().all(plain)) {
            return None;
        }
        ENDPOINTS.into_iter().find_map(|(verb, end, api, purpose)| {
            let (prefix, rest) = segments.split_at_checked(segments.len().checked_sub(end.len())?)?;
            let same = end.iter().zip(rest).all(|(wanted, segment)| *wanted == "*" || wanted == segment);
            let open = !confined || matches!(prefix, [] | ["v1"]) && purpose != Purpose::Fetch;
            (method == verb && same && open).then_some(Self { api, purpose })
        })
    }

    pub fn has_body(self) -> bool {
        !matches!(self.purpose, Purpose::Fetch | Purpose::List)
    }

    pub fn has_model_reply(self) -> bool {
        matches!(self.purpose, Purpose::Generate | Purpose::Fetch)
    }
}
