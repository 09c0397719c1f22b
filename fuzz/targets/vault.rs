//! However a vault is damaged, no placeholder comes to mean another value.
#![no_main]

mod damage;

use std::fs;
use std::time::Duration;

use cordon_store::State;
use cordon_store::vault::{Meaning, Vault};
use damage::{Edit, damage};

libfuzzer_sys::fuzz_target!(|edits: Vec<Edit>| {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let state = State::at(folder.path().join("state"));
    let open = || {
        let mut vault = Vault::new(&state, "session", Duration::from_secs(3600));
        vault.refresh().unwrap();
        vault
    };
    let store = |value: &'static str| {
        let mut vault = open();
        let name = vault.number("EMAIL", value.as_bytes()).unwrap();
        vault.commit().unwrap();
        (name, Meaning::Value(value.as_bytes().into()))
    };
    let old = ["first", "second"].map(store);
    let mut paths = fs::read_dir(state.path("vaults")).unwrap().map(|entry| entry.unwrap().path());
    damage(&paths.find(|path| path.extension().is_some_and(|ending| ending == "vault")).unwrap(), &edits);

    let (new, vault) = (store("third"), open());
    assert_eq!(vault.meaning(&new.0), Some(&new.1));
    for (name, meaning) in &old {
        assert!(vault.meaning(name).is_none_or(|kept| kept == meaning), "{name} changed its meaning");
    }
});
