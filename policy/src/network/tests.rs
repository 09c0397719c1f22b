use std::path::Path;

use super::*;
use crate::config::{Network, parse_yaml};

fn network(yaml: &str) -> Network {
    parse_yaml(Path::new("config.yaml"), yaml).unwrap()
}

fn error(yaml: &str) -> String {
    parse_yaml::<Network>(Path::new("config.yaml"), yaml).unwrap_err().to_string()
}

fn allows(network: &Network, target: &str) -> bool {
    Target::parse(target, Some(443)).is_some_and(|target| network.check(&target.host, Some(target.port)).is_ok())
}

#[test]
fn nothing_is_allowed_by_default() {
    for target in ["example.com", "203.0.113.5", "127.0.0.1:80", "[::1]:80"] {
        assert!(!allows(&Network::default(), target), "{target}");
    }
}

#[test]
fn names_match_on_label_boundaries_in_any_case() {
    let network = network("allow: [Example.COM., '*.example.org:8443', bücher.example]");
    for target in ["example.com", "EXAMPLE.com.:22", "a.example.org:8443", "a.b.example.org:8443"] {
        assert!(allows(&network, target), "{target}");
    }
    assert!(allows(&network, "xn--bcher-kva.example"));
    for target in [
        "notexample.com",
        "example.com.evil.test",
        "www.example.com",
        "example.org:8443",
        "aexample.org:8443",
        "a.example.org",
        ".example.org:8443",
        "evil.test\0.example.org:8443",
        "evil.test%00.example.org:8443",
        "evil.test/.example.org:8443",
        "example.com..",
        "ex\u{430}mple.com",
        "example.com:0",
        "example.com:+80",
        "example.com:65536",
    ] {
        assert!(!allows(&network, target), "{target:?}");
    }
}

#[test]
fn numbers_that_the_c_library_reads_as_addresses_are_no_names() {
    for text in ["127.1", "2130706433", "0x7f000001", "0177.0.0.1", "127.0.0.0x1", "1.2.3.4.", "fe80::1%eth0", ""] {
        assert_eq!(Host::parse(text), None, "{text}");
    }
    assert_eq!(Host::parse("[::ffff:10.0.0.1]"), Host::parse("10.0.0.1"));
}

#[test]
fn address_classes() {
    use AddressClass::*;
    for (class, addresses) in [
        (Public, "203.0.113.5 172.15.255.255 172.32.0.0 100.128.0.0 2001:db8::1 64:ff9b::cb00:7105"),
        (Private, "10.0.0.1 172.31.255.255 192.168.0.1 100.100.100.200 198.19.0.1 fd00:ec2::254 2002:a00:1::"),
        (Loopback, "127.0.0.1 127.255.0.1 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1"),
        (LinkLocal, "169.254.169.254 168.63.129.16 fe80::1 ::ffff:169.254.169.254"),
        (Reserved, "0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 :: ff02::1 ::7f00:1 2001::1 64:ff9b:1::1"),
    ] {
        for address in addresses.split(' ') {
            assert_eq!(AddressClass::of(address.parse().unwrap()), class, "{address}");
        }
    }
}

#[test]
fn an_address_that_is_not_public_needs_a_rule_that_names_it() {
    let wide = network("{allow: ['*', 0.0.0.0/0, '::/0', 128.0.0.0/1], monitor: true}");
    let narrow = network("allow: [10.0.0.0/8, 169.254.1.1, 'localhost:80', '[fd00::/8]:80']");
    for address in ["10.1.2.3:80", "169.254.1.1:80", "127.0.0.1:80", "[::1]:80", "[fd00::1]:80", "[::ffff:10.0.0.1]:80"]
    {
        assert!(!allows(&wide, address) && wide.check_resolved(address.parse().unwrap()).is_err(), "{address}");
        assert!(allows(&narrow, address) && narrow.check_resolved(address.parse().unwrap()).is_ok(), "{address}");
    }
    for address in ["169.254.169.254:80", "127.0.0.1:81", "127.0.0.2:80", "0.0.0.0:80", "[fd00::1]:81"] {
        assert!(narrow.check_resolved(address.parse().unwrap()).is_err(), "{address}");
    }
}

#[test]
fn deny_beats_allow_and_monitor() {
    let network = network(
        "{allow: ['*.example.com', 'localhost:80'], monitor: true, \
          deny: [secret.example.com, '*:25', 203.0.113.0/24, localhost]}",
    );
    assert!(allows(&network, "www.example.com") && allows(&network, "unlisted.test"));
    for target in ["secret.example.com", "www.example.com:25", "203.0.113.9", "[64:ff9b::cb00:7109]", "127.0.0.1:80"] {
        assert!(!allows(&network, target), "{target}");
    }
    assert!(network.check_resolved("203.0.113.9:443".parse().unwrap()).is_err());
    assert!(network.loopback_ports().is_empty());
}

#[test]
fn presets_cover_their_hosts_on_their_ports() {
    for (name, _) in presets::PRESETS {
        assert!(!name.parse::<HostRule>().unwrap().patterns.is_empty());
    }
    let network = network("allow: [pip, 'preset:GitHub']");
    assert!(allows(&network, "files.pythonhosted.org") && allows(&network, "github.com:22"));
    assert!(!allows(&network, "pypi.org:22") && !allows(&network, "pip"));
}

#[test]
fn a_bad_entry_is_reported_with_its_line_and_a_fix() {
    for (entry, advice) in [
        ("https://user:hunter2@example.com:8443/x", "write it like example.com:8443"),
        ("localhost", "name the port"),
        ("127.0.0.0/8", "name the port"),
        ("5432", "localhost:5432"),
        ("a.test,b.test", "its own entry"),
        ("a.*.test", "is not a host"),
        ("example.com:http", "is not a host"),
        ("preset:nmp", "use one of npm"),
    ] {
        let error = error(&format!("monitor: false\nallow:\n  - example.com\n  - {entry}\n"));
        assert!(error.starts_with("config.yaml:4:") && error.contains(advice) && !error.contains("hunter2"), "{error}");
    }
    assert!(error("publish: ['0.0.0.0:80:80']").contains("not a port to publish"));
    assert!(!error("upstreamProxy: ftp://user:hunter2@proxy.test").contains("hunter2"));
}

#[test]
fn settings_survive_serialisation() {
    let network = network("{allow: [npm, '[::1]:80'], publish: [3000, '8080:80'], upstreamProxy: 'proxy.test:3128'}");
    assert_eq!(network.publish[1], PublishedPort { host: 8080, inside: 80 });
    assert_eq!(serde_json::from_value::<Network>(serde_json::to_value(&network).unwrap()).unwrap(), network);
}

#[test]
fn explain_names_the_rule_or_the_flag() {
    let network = network("{allow: ['*.example.com:443', 'localhost:5432'], deny: [bad.example.com]}");
    for (question, answer) in [
        ("https://www.example.com/a", "www.example.com:443 is allowed by the rule `*.example.com:443`"),
        ("www.example.com", "on port 443 only"),
        ("www.example.com:22", "--allow-host www.example.com:22"),
        ("bad.example.com", "`bad.example.com` is in network.deny"),
        ("pypi.org", "the preset `pypi`"),
        ("10.0.0.1:80", "is a private address"),
        ("localhost:5432", "is allowed"),
        ("localhost:6379", "--allow-host localhost:6379"),
    ] {
        let said = explain(&network, question).unwrap();
        assert!(said.contains(answer), "{said}");
    }
    assert!(explain(&network, "a b").is_err());
}
