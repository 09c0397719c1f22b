//! What a sandbox can send to the proxy and to the resolver. No socket is opened.
#![no_main]

use std::net::Ipv4Addr;

use cordon_egress::parsers::{Opening, Query, Reply, Request, greeting, proxy_request, socks_request};
use cordon_policy::network::{Host, Target};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (proxy, socks) = (proxy_request(bytes), socks_request(bytes));
    let lengths =
        [proxy.as_ref().map(|read| read.1), socks.as_ref().map(|read| read.1), greeting(bytes).map(|read| read.1)];
    assert!(lengths.into_iter().flatten().all(|length| length <= bytes.len()));
    if let (Some((Request::Connect(text), _)), _) | (_, Some((Ok(text), _))) = (proxy, socks)
        && let Some(target) = Target::parse(&text, None)
    {
        let written = target.to_string();
        assert!(written.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(&byte)));
        assert_eq!(Target::parse(&written, None), Some(target));
    }
    if let Some(early @ Opening::Tls(_)) = Opening::parse(&bytes[..bytes.len() / 2]) {
        assert_eq!(Opening::parse(bytes), Some(early));
    }
    Opening::parse(bytes);
    if let Some(query) = Query::parse(bytes) {
        query.name.as_deref().map(Host::parse);
        let reply = query.reply(Reply::Address(Ipv4Addr::LOCALHOST));
        assert!(reply[..2] == bytes[..2] && reply.len() <= bytes.len() + 16 && Query::parse(&reply).is_none());
    }
});
