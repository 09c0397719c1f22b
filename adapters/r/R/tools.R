# The tools that run code in the sandbox.

# What a model reads of one result, in bytes.
result_limit <- 30000
default_seconds <- 120
placeholder_hint <- "A placeholder such as [KIND_n] stands for a private value: copy it exactly to use that value."

cordon_tools <- function(session) {
  stopifnot(inherits(session, "CordonSession"))
  lapply(c(code_tools(session), file_tools(session)), guard, session)
}

by_name <- function(...) {
  tools <- list(...)
  structure(tools, names = vapply(tools, function(tool) tool@name, ""))
}

# `fun` returns a status and output that Cordon has scanned. `prepare` rewrites the arguments before the rules see them.
# Code is restored by Cordon as it runs, so a tool that takes code sets `restores` to FALSE.
sandboxed_tool <- function(name, purpose, fun, ..., restores = TRUE, prepare = NULL, reads_only = FALSE) {
  tool <- ellmer::tool(
    fun, purpose,
    name = name, arguments = list(...), convert = FALSE,
    annotations = ellmer::tool_annotations(title = name, read_only_hint = reads_only)
  )
  attr(tool, "cordon_sandboxed") <- list(restores = restores, prepare = prepare)
  tool
}

type_timeout <- function() type_number(sprintf("Seconds to wait (default %d).", default_seconds), required = FALSE)

code_tools <- function(session) {
  by_name(
    sandboxed_tool(
      "Bash",
      paste("Run a bash script in a sandbox, starting in the project's folder.", placeholder_hint),
      function(command, timeout = default_seconds, description = NULL, run_in_background = NULL) {
        session$run(command, timeout = timeout, limit = result_limit)
      },
      command = type_string("The script."),
      timeout = type_timeout(),
      description = type_string("What the script does, for the user.", required = FALSE),
      run_in_background = type_boolean("Return at once, and send the output to a file.", required = FALSE),
      restores = FALSE,
      prepare = function(command, run_in_background = FALSE, ...) {
        list(command = if (isTRUE(run_in_background)) in_background(command) else command, ...)
      }
    ),
    sandboxed_tool(
      "RunR",
      paste(
        "Run R code in a sandboxed R session, and get what it prints and plots. Variables are kept between calls,",
        "and the data frames that the user registered are there by name.", placeholder_hint
      ),
      function(code, timeout = default_seconds) session$r(code, timeout, result_limit),
      code = type_string("The R code."), timeout = type_timeout(), restores = FALSE
    ),
    sandboxed_tool(
      "Python",
      paste("Run Python code in a sandbox, and get what it prints. Variables last between calls.", placeholder_hint),
      function(code, timeout = default_seconds) session$python(code, timeout, result_limit),
      code = type_string("The Python code."), timeout = type_timeout(), restores = FALSE
    ),
    sandboxed_tool(
      "ExploreData",
      "List the columns of a data frame in RunR's session or, with `code`, query it. Assignments in `code` are local.",
      function(data_name, question = NULL, code = "") {
        session$r(exploration(data_name, code, session$data_names()), default_seconds, result_limit)
      },
      data_name = type_string("The data frame's name."),
      question = type_string("What the query is to answer, for the user.", required = FALSE),
      code = type_string("R code whose value is the answer.", required = FALSE),
      restores = FALSE
    )
  )
}

in_background <- function(command) {
  after <- c(") </dev/null >\"$log\" 2>&1 &", "echo \"job $! writes to $log\"")
  paste(c("log=$(mktemp /tmp/job.XXXXXX)", "(", command, after), collapse = "\n")
}

exploration <- function(name, code, registered) {
  frame <- bquote(get0(.(name), globalenv()))
  absent <- sprintf("there is no such data frame; the user has registered: %s", toString(registered %||% "none"))
  columns <- bquote(with(list(data = .(frame)), writeLines(c(
    sprintf("%d rows, %d columns", nrow(data), ncol(data)),
    sprintf("- %s: %s", names(data), vapply(data, function(column) class(column)[[1]], ""))
  ))))
  check <- bquote(if (!is.data.frame(.(frame))) stop(.(absent), call. = FALSE))
  paste(c(deparse(check), if (nzchar(code)) c("local({", code, "})") else deparse(columns)), collapse = "\n")
}

# lintr runs a project's `.lintr` as code, and styler writes files.
style_tools <- function(session) {
  rscript <- function(code) {
    function(path) errand_script(session, paste("Rscript -e", quote_words(code, paste0("=", path))))
  }
  path <- "path <- substring(commandArgs(TRUE), 2);"
  by_name(
    sandboxed_tool(
      "Lint", "List what lintr finds in an R file or a folder.",
      rscript(paste(path, "print(if (dir.exists(path)) lintr::lint_dir(path) else lintr::lint(path))")),
      path = type_string("The file or folder.")
    ),
    sandboxed_tool(
      "Format", "Rewrite an R file or a folder in the tidyverse style, with styler.",
      rscript(paste(path, "if (dir.exists(path)) styler::style_dir(path) else styler::style_file(path)")),
      path = type_string("The file or folder.")
    )
  )
}
