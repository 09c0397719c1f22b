//! Any script gets a verdict, and a quoted word reads back. Scripts are only parsed.
#![no_main]

use std::io;
use std::path::Path;

use cordon_policy::config::Config;
use cordon_policy::rules::{Call, Facts, Places, Reach, RuleSet, Secret, quote, simple_commands};

struct Plain;

impl Facts for Plain {
    fn is_credential(&self, path: &Path) -> io::Result<bool> {
        Ok(path.ends_with(".env"))
    }

    fn reach(&self, _: &Path) -> io::Result<Reach> {
        Ok(Reach::Write)
    }

    fn secrets(&self, _: &str) -> io::Result<Vec<Secret>> {
        Ok(Vec::new())
    }
}

libfuzzer_sys::fuzz_target!(|script: &str| {
    let places = Places { workspace: "/nowhere/project".into(), home: "/nowhere/home".into() };
    let rules = RuleSet::new(&Config::default(), Vec::new(), places);
    for call in [Call::script(script, ""), Call::argv(&script.split(' ').collect::<Vec<_>>(), "")] {
        rules.judge(&call, &Plain).unwrap();
    }
    if !script.contains('\0') {
        assert_eq!(simple_commands(&format!("x {}", quote(script))), Some(vec![vec!["x".into(), script.into()]]));
    }
});
