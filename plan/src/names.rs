//! What a file's name says about it. Letter case is ignored, as some file systems ignore it.

use std::path::Path;

use crate::files::name_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Named {
    /// A file, or a folder, of credentials.
    Credential,
    /// A credential if it is a file. A folder of this name is often a virtual environment.
    CredentialFile,
    /// A credential if its content says so.
    Suspect,
    /// A file or folder that the host's programs obey unasked.
    Obeyed,
    /// `.git`, which points to a git folder when it is not one.
    Git,
}

const TEMPLATES: [&[u8]; 7] = [b"example", b"sample", b"template", b"dist", b"defaults", b"schema", b"tpl"];
const KEY_STEMS: [&[u8]; 4] = [b"id_rsa", b"id_dsa", b"id_ecdsa", b"id_ed25519"];

/// Credentials whose own name is ordinary, by the folder that holds them.
const IN_FOLDER: [(&[u8], &[u8]); 10] = [
    (b".docker", b"config.json"),
    (b".cargo", b"credentials"),
    (b".cargo", b"credentials.toml"),
    (b".gem", b"credentials"),
    (b".config", b"gcloud"),
    (b".config", b"gh"),
    (b".claude", b".credentials.json"),
    (b".codex", b"auth.json"),
    (b".dsh", b".credentials.yaml"),
    (b".streamlit", b"secrets.toml"),
];

/// The walk calls this for every entry, so it decides without allocating.
pub fn classify(folder: &[u8], name: &[u8]) -> Option<Named> {
    let mut lower = [0; 255];
    let lower = lower.get_mut(..name.len())?;
    lower.copy_from_slice(name);
    lower.make_ascii_lowercase();
    let name = &*lower;
    if folder.starts_with(b".") && IN_FOLDER.contains(&(folder, name)) {
        return Some(Named::Credential);
    }
    let mut pieces = name.rsplit(|&byte| byte == b'.');
    let extension = pieces.next().filter(|_| pieces.next().is_some()).unwrap_or_default();
    match name {
        b".ssh" | b".aws" | b".gnupg" | b".kube" | b".azure" | b".password-store" => Some(Named::Credential),
        b".env" | b".env~" | b".renviron" | b".netrc" | b"_netrc" | b".pgpass" | b".git-credentials" | b".pypirc"
        | b".htpasswd" | b".vault-token" | b".my.cnf" | b".s3cfg" | b".dockercfg" | b".dev.vars" | b".httr-oauth"
        | b"kubeconfig" => Some(Named::CredentialFile),
        b".npmrc" | b".yarnrc.yml" => Some(Named::Suspect),
        b".git" => Some(Named::Git),
        // The `.Rprofile` of every renv project sources it.
        b"activate.r" if folder == b"renv" => Some(Named::Obeyed),
        // Cordon, shells and R.
        b".cordon.yaml" | b".envrc" | b".rprofile" | b".bashrc" | b".bash_profile" | b".bash_login" | b".bash_logout"
        | b".bash_aliases" | b".profile" | b".zshrc" | b".zshenv" | b".zprofile" | b".zlogin" | b".zlogout"
        | b".rdata" | b".gitconfig" | b".husky" | b".gdbinit" | b".lldbinit"
        // Agents.
        | b".mcp.json" | b".claude" | b".claude.json" | b".codex" | b".dsh" | b".cursor" | b".gemini" | b".windsurf"
        | b".codeagent" | b".continue" | b".opencode" | b"opencode.json" | b".aider.conf.yml" | b"codeagent.md" | b".btw"
        // Editors.
        | b".vscode" | b".idea" | b".zed" | b".devcontainer" | b".devcontainer.json" | b".exrc" | b".vimrc"
        | b".nvimrc" | b".nvim.lua" | b".dir-locals.el" => Some(Named::Obeyed),
        _ if name.starts_with(b".env.") => (!is_template(name)).then_some(Named::CredentialFile),
        _ if KEY_STEMS.iter().any(|stem| name.starts_with(stem)) => (extension != b"pub").then_some(Named::CredentialFile),
        _ => match extension {
            b"pem" | b"key" => Some(Named::Suspect),
            b"p12" | b"pfx" | b"ppk" | b"kdbx" => Some(Named::CredentialFile),
            b"code-workspace" => Some(Named::Obeyed),
            _ => None,
        },
    }
}

pub fn classify_path(path: &Path) -> Option<Named> {
    classify(path.parent().map_or(&[], name_of), name_of(path))
}

/// `.Renviron` holds credentials, and can also name the code that R runs as it starts.
pub fn is_obeyed(path: &Path) -> bool {
    classify_path(path) == Some(Named::Obeyed) || name_of(path).eq_ignore_ascii_case(b".renviron")
}

/// Such as `.env.example` or `.env.production.sample`.
pub fn is_template(name: &[u8]) -> bool {
    name.rsplit(|&byte| byte == b'.').next().is_some_and(|last| TEMPLATES.contains(&last))
}

/// Whether the names alone leave it possible that `path` is a credential or a file that the host obeys.
pub fn may_be_protected(path: &Path) -> bool {
    path.ancestors().any(|path| classify_path(path).is_some())
}

/// Whether the name of `path`, or of a folder above it, marks it as a credential whatever it holds.
pub fn is_credential_name(path: &Path) -> bool {
    classify_path(path) == Some(Named::CredentialFile)
        || path.ancestors().any(|path| classify_path(path) == Some(Named::Credential))
}

/// Whether a relative path lies in a folder that a package manager fills.
pub fn in_dependencies(relative: &Path) -> bool {
    const FOLDERS: [&str; 8] =
        ["node_modules", "site-packages", "dist-packages", "vendor", "bower_components", ".venv", ".tox", ".pixi"];
    // Only the subfolders of `renv` hold packages.
    let mut above = relative.iter().rev().skip(1).enumerate();
    above.any(|(height, part)| FOLDERS.iter().any(|folder| part == *folder) || (height > 0 && part == "renv"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_told_apart() {
        let cases = [
            (".env", Some(Named::CredentialFile)),
            ("a/.ENV.Production", Some(Named::CredentialFile)),
            (".env.example", None),
            (".env.local.sample", None),
            (".environment", None),
            (".Renviron", Some(Named::CredentialFile)),
            ("id_ed25519_work", Some(Named::CredentialFile)),
            ("id_rsa.pub", None),
            ("talk.key", Some(Named::Suspect)),
            ("key", None),
            (".docker/config.json", Some(Named::Credential)),
            ("config.json", None),
            (".Rprofile", Some(Named::Obeyed)),
        ];
        for (path, expected) in cases {
            assert_eq!(classify_path(Path::new(path)), expected, "{path}");
        }
    }
}
