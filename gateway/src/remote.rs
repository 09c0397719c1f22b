//! Finds where a request asks the provider to connect to a server that the client names.

use crate::json::Node;

/// Members that hold the client's own data, in which no `type` means anything to the provider.
const DATA: [&str; 7] =
    ["arguments", "input_examples", "input_schema", "metadata", "output_schema", "parameters", "schema"];
/// Where an image, a file or a recording comes from.
const MEDIA_URLS: [&str; 4] = ["audio_url", "file_url", "image_url", "video_url"];

/// A tool can also be added in the middle of a conversation, so all of the request is searched. `keeps_media` is
/// false if media parts will be removed anyway.
pub fn is_asked_for(node: &Node, keeps_media: bool) -> bool {
    let kind = node["type"].str();
    let is_fetch_tool = kind.strip_prefix("web_fetch_").is_some_and(|date| date.starts_with(|c: char| c.is_numeric()));
    // An `allowlist` is the network policy of a container that the provider runs.
    let is_tool = is_fetch_tool || matches!(kind, "mcp" | "allowlist") || !node["mcp_servers"].items().is_empty();
    let is_link = |url: &Node| url.text().or(url["url"].text()).is_some_and(|url| !url.starts_with("data:"));
    let links_media = || node["source"]["type"].str() == "url" || MEDIA_URLS.iter().any(|name| is_link(&node[name]));
    let is_data = |name: &str| DATA.contains(&name) || name == "input" && kind.ends_with("tool_use");
    let members = node.members().iter().filter(|(key, _)| !is_data(key.str())).map(|(_, value)| value);
    is_tool
        || keeps_media && links_media()
        || node.items().iter().chain(members).any(|child| is_asked_for(child, keeps_media))
}
