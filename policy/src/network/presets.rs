//! The hosts that common package registries and git hosts need.

/// Each preset's name and its rules. A host with no port here gets 443 only.
pub(super) const PRESETS: &[(&str, &[&str])] = &[
    ("npm", &["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"]),
    ("pypi", &["pypi.org", "files.pythonhosted.org", "pypi.python.org"]),
    ("conda", &["conda.anaconda.org", "repo.anaconda.com"]),
    ("crates", &["index.crates.io", "static.crates.io", "crates.io", "static.rust-lang.org"]),
    ("go", &["proxy.golang.org", "sum.golang.org"]),
    ("maven", &["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org", "plugins-artifacts.gradle.org"]),
    ("rubygems", &["rubygems.org", "index.rubygems.org"]),
    ("nuget", &["api.nuget.org", "globalcdn.nuget.org"]),
    (
        "cran",
        &[
            "cran.r-project.org",
            "cloud.r-project.org",
            "cran.rstudio.com",
            "packagemanager.posit.co",
            "p3m.dev",
            "rspm-sync.rstudio.com",
            "bioconductor.org",
        ],
    ),
    ("debian", &["deb.debian.org", "deb.debian.org:80", "security.debian.org", "security.debian.org:80"]),
    (
        "ubuntu",
        &[
            "archive.ubuntu.com",
            "archive.ubuntu.com:80",
            "*.archive.ubuntu.com:80",
            "security.ubuntu.com",
            "security.ubuntu.com:80",
            "ports.ubuntu.com",
            "ports.ubuntu.com:80",
        ],
    ),
    (
        "github",
        &[
            "github.com",
            "github.com:22",
            "ssh.github.com",
            "api.github.com",
            "codeload.github.com",
            "raw.githubusercontent.com",
            "objects.githubusercontent.com",
            "release-assets.githubusercontent.com",
            "github-cloud.githubusercontent.com",
        ],
    ),
    ("gitlab", &["gitlab.com", "gitlab.com:22", "altssh.gitlab.com"]),
    ("bitbucket", &["bitbucket.org", "bitbucket.org:22", "api.bitbucket.org"]),
    ("codeberg", &["codeberg.org", "codeberg.org:22"]),
];

/// The tools by whose names people also know a preset.
const ALIASES: &[(&str, &str)] = &[("pip", "pypi"), ("cargo", "crates"), ("yarn", "npm")];

pub(super) fn rules_of(name: &str) -> Option<&'static [&'static str]> {
    let name = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, preset)| preset);
    PRESETS.iter().find(|(preset, _)| *preset == name).map(|(_, rules)| *rules)
}
