//! The parsers, on bytes that a sandbox could send. Connections are tested from outside, in `tests/test_network*.py`.

use std::net::Ipv4Addr;

use cordon_policy::network::{Host, Target};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::dns::{Query, Reply};
use crate::opening::Opening;
use crate::transparent::State;
use crate::{limits, proxy, socks};

const DNS_QUERY: &[u8] =
    b"\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x03www\x07Example\x03com\x00\x00\x01\x00\x01";
const SOCKS_REQUEST: &[u8] = b"\x05\x01\x00\x03\x0bexample.com\x01\xbb";
const CONNECT: &[u8] = b"CONNECT example.com:443 HTTP/1.1\r\nHost: example.com\r\n\r\n";
const GET: &[u8] = b"GET /a HTTP/1.1\r\nHost: example.com\r\n\r\n";

/// A TLS hello for `name`, cut into records of `record` bytes.
fn hello(name: &[u8], record: usize) -> Vec<u8> {
    let sized = |bytes: &[u8]| [&(bytes.len() as u16).to_be_bytes(), bytes].concat();
    let server_name = [vec![0, 0], sized(&sized(&[vec![0], sized(name)].concat()))].concat();
    let signatures = vec![0, 13, 0, 4, 0, 2, 4, 3];
    let extensions = sized(&[server_name, signatures].concat());
    let body = [vec![3, 3], vec![7; 32], vec![0, 0, 2, 0xc0, 0x2b, 1, 0], extensions].concat();
    let message = [vec![1, 0], sized(&body)].concat();
    message.chunks(record).flat_map(|part| [vec![0x16, 3, 1], sized(part)].concat()).collect()
}

/// Noise, or a valid message with some bytes changed and its end cut off.
fn hostile() -> impl Strategy<Value = Vec<u8>> {
    let valid = [DNS_QUERY, SOCKS_REQUEST, CONNECT, GET, &hello(b"example.com", 999), &hello(b"example.com", 9)];
    let edits = vec(any::<(Index, u8)>(), 0..4);
    let damaged = (select(valid.map(<[u8]>::to_vec).to_vec()), edits, any::<Option<Index>>());
    let damaged = damaged.prop_map(|(mut bytes, edits, end)| {
        edits.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        bytes.truncate(end.map_or(usize::MAX, |end| end.index(bytes.len())));
        bytes
    });
    prop_oneof![1 => vec(any::<u8>(), 0..600), 4 => damaged]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn proxy_parsers_consume_only_what_they_were_given(bytes in hostile()) {
        let lengths = [
            proxy::parse(&bytes).map(|(_, length)| length),
            socks::greeting(&bytes).map(|(_, length)| length),
            socks::request(&bytes).map(|(_, length)| length),
        ];
        prop_assert!(lengths.into_iter().flatten().all(|length| length <= bytes.len()));
    }

    #[test]
    fn a_target_from_any_request_is_safe_to_pass_on(bytes in hostile()) {
        let text = match (proxy::parse(&bytes), socks::request(&bytes)) {
            (Some((proxy::Request::Connect(text), _)), _) | (_, Some((Ok(text), _))) => text,
            _ => return Ok(()),
        };
        if let Some(target) = Target::parse(&text, None) {
            let written = target.to_string();
            prop_assert!(written.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:[]".contains(&byte)));
            prop_assert_eq!(Target::parse(&written, None), Some(target));
        }
    }

    #[test]
    fn a_server_name_once_read_does_not_change_with_later_bytes(bytes in hostile(), more in hostile()) {
        if let Some(opening @ Opening::Tls(_)) = Opening::parse(&bytes) {
            prop_assert_eq!(Opening::parse(&[bytes, more].concat()), Some(opening));
        }
    }

    #[test]
    fn a_dns_reply_matches_its_query_and_is_never_taken_for_one(bytes in hostile()) {
        if let Some(query) = Query::parse(&bytes) {
            let reply = query.reply(Reply::Address(Ipv4Addr::LOCALHOST));
            prop_assert_eq!(&reply[..2], &bytes[..2]);
            prop_assert!(reply.len() <= bytes.len() + 16 && Query::parse(&reply).is_none());
        }
    }
}

#[test]
fn no_part_of_a_hello_or_request_passes_for_another_protocol() {
    let named = || Opening::Tls(Host::parse("example.com"));
    let whole =
        [(hello(b"Example.com", 999), named()), (hello(b"example.com", 1), named()), (GET.to_vec(), Opening::Http)];
    for (bytes, expected) in whole {
        let first = (0..=bytes.len()).find_map(|end| Opening::parse(&bytes[..end]));
        assert_eq!(first, Some(expected));
    }
}

#[test]
fn a_hello_with_a_malformed_name_is_unreadable() {
    for name in [&b"example.com\0.evil.test"[..], b"a b", b"\xff"] {
        assert_eq!(Opening::parse(&hello(name, 999)), Some(Opening::UnreadableTls));
    }
}

#[test]
fn other_protocols_are_not_kept_waiting() {
    let mongodb = b"\x16\x03\0\0\x07\0\0\0";
    for bytes in
        [&b"SSH-2.0-OpenSSH_9.2\r\n"[..], b"PING", b"GET key\r\n", b"\0\0\0\x08\x04\xd2\x16\x2f", b"\n", mongodb]
    {
        assert_eq!(Opening::parse(bytes), Some(Opening::Other), "{bytes:?}");
    }
}

#[test]
fn a_dot_inside_a_label_or_a_pointer_makes_no_name() {
    let with_name = |name: &[u8]| [&DNS_QUERY[..12], name, &[0, 1, 0, 1]].concat();
    assert_eq!(Query::parse(DNS_QUERY).unwrap().name.as_deref(), Some("www.Example.com"));
    assert_eq!(Query::parse(&with_name(b"\x0bexample.com\0")).unwrap().name, None);
    assert!(Query::parse(&with_name(b"\xc0\x0c")).is_none());
}

#[test]
fn endless_names_reuse_the_oldest_addresses() {
    let mut names = State::default().names;
    let first = names.address("First.test");
    assert_eq!(names.address("first.TEST"), first);
    assert_eq!(names.spelling(first.into()).as_deref(), Some("First.test"));
    let last = (0..limits::NAMES).map(|number| names.address(&format!("{number}.test"))).last();
    assert_eq!(last, Some(first));
    assert_ne!(names.address("first.test"), first);
    assert_eq!(names.spelling(Ipv4Addr::LOCALHOST.into()), None);
}
