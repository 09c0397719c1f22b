//! What a tool's name says about it.

/// Hosts' names for their built-in tools, folded. The first of each row is a name that rules can use for the row.
const FAMILIES: [(ToolKind, &str); 9] = [
    (ToolKind::Shell, "bash sh shell shellcommand localshell execcommand runshellcommand runcommand terminal monitor"),
    (ToolKind::Read, "read readfile readtextfile readmediafile readmultiplefiles readmanyfiles notebookread viewimage"),
    (ToolKind::Read, "grep grepfiles searchfilecontent"),
    (ToolKind::Write, "write writefile createfile"),
    (
        ToolKind::Write,
        "edit editfile multiedit notebookedit applypatch strreplace strreplaceeditor strreplacebasededittool",
    ),
    (ToolKind::Write, "movefile deletefile createdirectory"),
    (ToolKind::Local, "glob ls listdir listdirectory searchfiles lsp"),
    (ToolKind::Local, "todowrite taskcreate taskupdate updateplan exitplanmode askuserquestion task agent"),
    (ToolKind::Remote, "webfetch fetch"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// Runs a POSIX shell script or a program.
    Shell,
    /// Reads files.
    Read,
    /// Writes files.
    Write,
    /// Sends nothing anywhere and changes no file.
    Local,
    /// Anything else.
    Remote,
}

impl ToolKind {
    /// Knows built-in tools only: an MCP server's `write_file` may write anywhere.
    pub fn of(tool: &str) -> Self {
        family(&fold(tool)).map_or(Self::Remote, |(kind, _)| kind)
    }

    /// Also goes by the last part of a name such as `mcp__files__write_file`.
    pub fn suggested_by(tool: &str) -> Self {
        Self::of(tool.rsplit("__").next().unwrap_or(tool))
    }
}

/// `WebFetch` and `web_fetch` are one tool.
pub(super) fn fold(name: &str) -> String {
    name.chars().filter(|c| !matches!(c, '_' | '-')).map(|c| c.to_ascii_lowercase()).collect()
}

/// The folded name, and the name of its family.
pub(super) fn names(tool: &str) -> Vec<String> {
    let name = fold(tool);
    let head = family(&name).and_then(|(_, names)| names.split(' ').next()).map(str::to_owned);
    head.into_iter().chain([name]).collect()
}

fn family(folded: &str) -> Option<(ToolKind, &'static str)> {
    FAMILIES.into_iter().find(|(_, names)| super::shell::listed(names, folded))
}
