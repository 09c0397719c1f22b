//! Git's configuration files, and which settings in them cannot make git run a program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use gix_config::file::Metadata;

use crate::files::{self, SMALL};

/// By section. Everything else is taken to be harmful.
#[rustfmt::skip]
const HARMLESS: &[(&str, &[&str])] = &[
    ("core", &[
        "repositoryformatversion", "filemode", "bare", "logallrefupdates", "symlinks", "ignorecase", "precomposeunicode",
        "autocrlf", "safecrlf", "eol", "quotepath", "sparsecheckout", "sparsecheckoutcone", "untrackedcache", "longpaths",
        "worktree",
    ]),
    ("extensions", &["objectformat", "refstorage", "worktreeconfig", "partialclone", "relativeworktrees"]),
    ("user", &["name", "email"]),
    ("remote", &["url", "pushurl", "fetch", "push", "mirror", "tagopt", "prune", "promisor", "partialclonefilter"]),
    ("branch", &["remote", "pushremote", "merge", "rebase", "description"]),
    ("submodule", &["url", "active", "branch"]),
    ("init", &["defaultbranch"]),
    ("commit", &["gpgsign"]),
    ("tag", &["gpgsign"]),
    ("pull", &["rebase", "ff"]),
    ("push", &["default", "autosetupremote"]),
    ("fetch", &["prune"]),
    ("gc", &["auto"]),
    ("maintenance", &["auto"]),
    ("index", &["sparse", "version"]),
    ("lfs", &["repositoryformatversion"]),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// In lower case, like `key`.
    pub section: String,
    subsection: Option<Vec<u8>>,
    key: String,
    pub value: Option<Vec<u8>>,
}

impl Setting {
    pub fn is(&self, section: &str, key: &str) -> bool {
        self.section == section && self.key == key
    }

    pub fn is_include(&self) -> bool {
        self.is("include", "path") || self.is("includeif", "path")
    }

    pub fn path(&self) -> &Path {
        Path::new(OsStr::from_bytes(self.value.as_deref().unwrap_or_default()))
    }

    pub fn name(&self) -> String {
        format!("{}.{}", self.section, self.key)
    }

    pub fn is_harmless(&self) -> bool {
        let value = self.value.as_deref().unwrap_or_default();
        // `ext::COMMAND` names a program, and a leading dash an option.
        let names_a_program = value.starts_with(b"-") || memchr::memmem::find(value, b"::").is_some();
        let is_address = ["url", "pushurl", "remote", "pushremote", "partialclone"].contains(&&*self.key);
        !(is_address && names_a_program)
            && HARMLESS.iter().any(|(section, keys)| *section == self.section && keys.contains(&&*self.key))
    }
}

pub fn read(path: &Path) -> Option<Vec<Setting>> {
    parse(&files::read(path, SMALL)?)
}

pub fn parse(content: &[u8]) -> Option<Vec<Setting>> {
    let file = gix_config::File::from_bytes_no_includes(content, Metadata::api(), Default::default()).ok()?;
    let mut settings = Vec::new();
    for section in file.sections() {
        let header = section.header();
        let mut keys: Vec<String> = section.value_names().map(|key| key.to_ascii_lowercase()).collect();
        keys.sort();
        keys.dedup();
        for key in keys {
            let values = match section.value_implicit(&key) {
                Some(None) => vec![None],
                _ => section.values(&key).into_iter().map(|value| Some(value.into())).collect(),
            };
            settings.extend(values.into_iter().map(|value| Setting {
                section: header.name().to_string().to_ascii_lowercase(),
                subsection: header.subsection_name().map(|name| name.to_vec()),
                key: key.clone(),
                value,
            }));
        }
    }
    Some(settings)
}

/// Whether every parser must split these bytes into the same lines and sections.
pub fn is_unambiguous(content: &[u8]) -> bool {
    content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).all(|line| {
        let header_alone =
            !line.starts_with(b"[") || line.iter().position(|&byte| byte == b']') == Some(line.len() - 1);
        header_alone && !line.ends_with(b"\\") && !line.iter().any(|byte| byte.is_ascii_control() && *byte != b'\t')
    })
}

pub fn write(settings: &[Setting]) -> Vec<u8> {
    let quoted = |bytes: &[u8]| -> Vec<u8> {
        let escaped = bytes.iter().flat_map(|&byte| match byte {
            b'"' | b'\\' => vec![b'\\', byte],
            b'\n' => b"\\n".to_vec(),
            b'\r' | 0 => Vec::new(),
            _ => vec![byte],
        });
        b" \"".iter().copied().chain(escaped).chain([b'"']).collect()
    };
    let mut text = Vec::new();
    for section in settings.chunk_by(|a, b| (&a.section, &a.subsection) == (&b.section, &b.subsection)) {
        let subsection = section[0].subsection.as_deref().map(quoted).unwrap_or_default();
        text.extend([b"[", section[0].section.as_bytes(), &subsection, b"]\n"].concat());
        for setting in section {
            let value = setting.value.as_deref().map(|value| [b" =", &quoted(value)[..]].concat()).unwrap_or_default();
            text.extend([b"\t", setting.key.as_bytes(), &value, b"\n"].concat());
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_settings_read_back_the_same() {
        let text = b"[Core]\n\tBare\n[remote \"a \\\"b\"]\nfetch = one\nfetch = \"two # \\\\\" ; note\n";
        let settings = parse(text).unwrap();
        assert_eq!(settings.len(), 3);
        assert_eq!(parse(&write(&settings)).unwrap(), settings);
    }

    #[test]
    fn only_listed_settings_are_harmless() {
        let text = b"[core]\nbare=false\nfsMonitor=x\n[remote \"o\"]\nurl=ext::sh\n[remote \"p\"]\nurl=https://h/r\n";
        let harmless: Vec<bool> = parse(text).unwrap().iter().map(Setting::is_harmless).collect();
        assert_eq!(harmless, [true, false, false, true]);
    }
}
