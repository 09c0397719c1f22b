//! Changes one setting in the user's configuration file, and leaves the rest as the user wrote it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use cordon_guard::context::{SYSTEM_FILE, read_settings, user_file};
use cordon_policy::config::{Layer, Layers, Mode, parse_yaml};
use cordon_scanner::Category;
use serde::Deserialize;
use serde_json::{Value, json};
use yaml_edit::{Document, Mapping, Sequence, YamlFile};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub enum Change {
    Mode(Mode),
    /// `None` leaves the category to the level.
    Category(Category, Option<bool>),
    AddTerm(String),
    RemoveTerm(String),
}

/// What the user's file says, without the other layers.
pub fn written() -> io::Result<Value> {
    let file = user_file()?;
    parse(&file, &read_settings(&file)?.unwrap_or_default())
}

pub fn save(change: &Change) -> io::Result<()> {
    let file = user_file()?;
    let text = edited(&file, &read_settings(&file)?.unwrap_or_default(), change)?;

    // A file that loosens a locked setting would stop every later command.
    let mut layers = Layers::default();
    let system = read_settings(Path::new(SYSTEM_FILE))?.unwrap_or_default();
    for (path, text) in [(Path::new(SYSTEM_FILE), &system), (&file, &text)] {
        Layer::from_yaml(path, text).and_then(|layer| layers.push(layer)).map_err(io::Error::other)?;
    }
    replace(&file, &text).map_err(|error| io::Error::other(format!("cannot write {}: {error}", file.display())))
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    // People keep this file as a link into a repository of dotfiles.
    let file = fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(Path::new("/"));
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    if let Ok(old) = fs::metadata(&file) {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(&file)?;
    Ok(())
}

/// An empty list or map says the same as none.
fn parse(file: &Path, text: &str) -> io::Result<Value> {
    let value: Value = parse_yaml(file, text).map_err(io::Error::other)?;
    let mut settings = value.as_object().cloned().unwrap_or_default();
    settings.retain(|_, value| ![Value::Null, json!([]), json!({})].contains(value));
    Ok(settings.into())
}

/// A term as the configuration reads it: `2024` is one too.
pub fn term(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn edited(file: &Path, original: &str, change: &Change) -> io::Result<String> {
    let unsure = || {
        io::Error::other(format!(
            "{} is laid out in a way that the console cannot change safely; edit it by hand",
            file.display()
        ))
    };
    let mut expected = parse(file, original)?;
    let mark = if original.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let mut text = original[mark.len()..].replace("\r\n", "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let tree: YamlFile = text.parse().map_err(|_| unsure())?;
    let text = match tree.document().and_then(|document| document.as_mapping()) {
        Some(root) => {
            apply(&root, &mut expected, change);
            tree.to_string()
        }
        None => {
            let root = Mapping::new_pending_block();
            apply(&root, &mut expected, change);
            if root.is_empty() { text } else { format!("{text}{}\n", root.to_string().trim_end()) }
        }
    };
    let text = format!("{mark}{}", if original.contains("\r\n") { text.replace('\n', "\r\n") } else { text });
    let same = parse(file, &text).ok() == Some(parse(file, &expected.to_string())?);
    if same { Ok(text) } else { Err(unsure()) }
}

/// Makes the change both in the file's tree and in its meaning, so that one can be checked against the other.
fn apply(root: &Mapping, meaning: &mut Value, change: &Change) {
    let mut terms = meaning["dictionary"].as_array().cloned().unwrap_or_default();
    match change {
        Change::Mode(mode) => {
            meaning["mode"] = json!(mode);
            root.set("mode", term(&meaning["mode"]));
        }
        Change::Category(category, Some(on)) => {
            if root.get_mapping("categories").is_none() {
                root.set("categories", Mapping::new_pending_block());
            }
            root.get_mapping("categories").inspect(|categories| categories.set(category.name(), *on));
            meaning["categories"][category.name()] = json!(on);
        }
        Change::Category(category, None) => {
            root.get_mapping("categories").and_then(|categories| categories.remove(category.name()));
            meaning["categories"].as_object_mut().and_then(|categories| categories.remove(category.name()));
        }
        Change::AddTerm(new) if terms.iter().any(|old| term(old) == *new) => {}
        Change::AddTerm(new) => {
            if root.get_sequence("dictionary").is_none() {
                root.set("dictionary", Sequence::new_pending_block());
            }
            // The library's own quoting would write Chinese as escapes.
            let quoted = json!(new).to_string().parse().ok().and_then(|term: Document| term.as_scalar());
            root.get_sequence("dictionary").zip(quoted).inspect(|(list, term)| list.push(term));
            terms.push(json!(new));
            meaning["dictionary"] = terms.into();
        }
        Change::RemoveTerm(gone) => {
            while let Some(index) = terms.iter().position(|old| term(old) == *gone) {
                terms.remove(index);
                root.get_sequence("dictionary").and_then(|list| list.remove(index));
            }
            meaning["dictionary"] = terms.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUTS: [&str; 12] = [
        "",
        "# only a comment",
        "---\n# after a marker\n",
        "{}\n",
        "# top\nmode: enforce  # why\n\n# terms\ndictionary:\n  - Acme # client\n  # between\n  - Zenith\n# end\n",
        "dictionary:\n# above\n- Zenith\n- Acme\n\n# next\ncategories:\n    phone: true # keep\n    email: true\n",
        "dictionary: [Acme, 'Zenith']  # flow\ncategories: {phone: true}  # flow too\n",
        "dictionary:   # none yet\ncategories:  # nor here\nnameStrict: true",
        "dictionary: []  # empty\ncategories: {}  # empty too\n",
        "\u{feff}# Windows\r\nmode: \"enforce\"\r\ndictionary:\r\n  - Zenith # 客户\r\n",
        "{\"mode\": \"enforce\", \"dictionary\": [\"Zenith\"]}",
        "dictionary:\n  # the only one\n  - Zenith\n# about names\ncategories:\n  # noisy\n  email: true\n# last\n",
    ];

    #[test]
    fn every_layout_takes_every_change_and_keeps_its_comments() {
        let awkward = "a: \"b\" # \\ 客户\n- x";
        let changes = [
            Change::Mode(Mode::Monitor),
            Change::RemoveTerm("Zenith".into()),
            Change::Category(Category::Email, None),
            Change::Category(Category::Email, Some(false)),
            Change::AddTerm(awkward.into()),
            Change::AddTerm("007".into()),
        ];
        let mut faults = Vec::new();
        for layout in LAYOUTS {
            let mut text = layout.to_owned();
            for change in &changes {
                match edited(Path::new("config.yaml"), &text, change) {
                    Ok(new) => text = new,
                    Err(error) => faults.push(format!("{text:?} {change:?}: {error}")),
                }
            }
            assert!(text.contains("\\\\ 客户"), "{text}");
            // A term that is removed takes the comment beside it along.
            let comments = layout
                .lines()
                .filter(|line| !line.contains("- Zenith"))
                .filter_map(|line| line.find('#').map(|start| &line[start..]));
            faults
                .extend(comments.filter(|comment| !text.contains(comment)).map(|lost| format!("{text:?} lost {lost}")));
            assert_eq!(text.contains("\r\n"), layout.contains("\r\n"));
            let meaning = parse(Path::new("config.yaml"), &text).unwrap();
            let terms = meaning["dictionary"].as_array().cloned().unwrap_or_default();
            if meaning["mode"] != "monitor"
                || meaning["categories"]["email"] != false
                || !terms.ends_with(&[json!(awkward), json!("007")])
            {
                faults.push(format!("{text:?} means {meaning}"));
            }
        }
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
