use crate::testing::{Generator, redact};

#[test]
fn a_private_key_is_hidden_whole() {
    let key = Generator(1).private_key("RSA PRIVATE KEY");
    assert_eq!(redact(&format!("a\n{key}\nb\n")), "a\n[SECRET:private_key:0]\nb\n");
}
