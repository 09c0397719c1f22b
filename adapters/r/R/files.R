# The file tools. They work from inside the sandbox, where no link that is swapped in after the rules have looked can
# lead out.

quote_words <- function(...) {
  paste0("'", gsub("'", "'\\''", as_utf8(as.character(c(...))), fixed = TRUE), "'", collapse = " ")
}

whole <- function(number, least) sprintf("%.0f", max(as.numeric(number), least))

file_tools <- function(session) {
  functions <- readLines(system.file("files.sh", package = "cordon", mustWork = TRUE))
  call <- function(name, path, ...) {
    # R expands a leading tilde as the rules do. A relative path must not read as an option.
    path <- sub("^-", "./-", path.expand(path))
    errand_script(session, paste(c(functions, quote_words(name, path, ...)), collapse = "\n"))
  }
  edit_words <- function(old_string, new_string, replace_all = FALSE) {
    stopifnot(rlang::is_string(old_string), rlang::is_string(new_string))
    c(old_string, new_string, isTRUE(replace_all))
  }
  file_path <- type_string("The file, from the project's folder or absolute.")
  folder <- type_string("Where to look (default: the project's folder).", required = FALSE)
  edit <- list(
    old_string = type_string("The exact text to replace."),
    new_string = type_string("What replaces it."),
    replace_all = type_boolean("Replace every occurrence. Otherwise there must be just one.", required = FALSE)
  )
  by_name(
    sandboxed_tool(
      "Read", "Read a text file, with line numbers.",
      function(file_path, offset = 1, limit = 2000) call("read_file", file_path, whole(offset, 1), whole(limit, 1)),
      file_path = file_path,
      offset = type_integer("The first line (default 1).", required = FALSE),
      limit = type_integer("How many lines (default 2000).", required = FALSE),
      reads_only = TRUE
    ),
    sandboxed_tool(
      "Write", paste("Create or replace a file.", placeholder_hint),
      function(file_path, content) call("write_file", file_path, content),
      file_path = file_path, content = type_string("All of the file's text.")
    ),
    sandboxed_tool(
      "Edit", paste("Replace a piece of a file.", placeholder_hint),
      function(file_path, old_string, new_string, replace_all = FALSE) {
        call("edit_file", file_path, edit_words(old_string, new_string, replace_all))
      },
      file_path = file_path, old_string = edit$old_string, new_string = edit$new_string, replace_all = edit$replace_all
    ),
    sandboxed_tool(
      "MultiEdit", "Make several replacements in a file, in order. If one fails, none is made.",
      function(file_path, edits) call("edit_file", file_path, unlist(lapply(edits, do.call, what = edit_words))),
      file_path = file_path, edits = type_array(do.call(type_object, edit))
    ),
    sandboxed_tool(
      "LS", "List a folder.", function(path = ".") call("list_folder", path),
      path = folder, reads_only = TRUE
    ),
    sandboxed_tool(
      "Glob", "Find files by a pattern such as **/*.R.",
      function(pattern, path = ".") call("find_files", path, pattern),
      pattern = type_string("The pattern."), path = folder, reads_only = TRUE
    ),
    sandboxed_tool(
      "Grep", "Search files for a Perl-style regular expression.",
      function(pattern, path = ".", glob = NULL, output_mode = "content", ignore_case = FALSE, head_limit = 250) {
        mode <- switch(output_mode, files_with_matches = "-l", count = "-c", "-n")
        filter <- sprintf("--include=%s", basename(as.character(glob)))
        call("search_files", path, whole(head_limit, 1), mode, if (isTRUE(ignore_case)) "-i", filter, "-e", pattern)
      },
      pattern = type_string("The regular expression."), path = folder,
      glob = type_string("Only files whose name matches this, such as *.R.", required = FALSE),
      output_mode = type_enum(c("content", "files_with_matches", "count"), "What to list.", required = FALSE),
      ignore_case = type_boolean("Match in any letter case.", required = FALSE),
      head_limit = type_integer("The most lines to list (default 250).", required = FALSE),
      reads_only = TRUE
    )
  )
}
