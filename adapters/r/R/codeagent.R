# What the adapter knows of codeagent's internals, and how it finds its way into them.

# These decide which tools a chat gets, and what stands before them.
studied <- c(
  "codeagent_client", "shield_sandbox", "register_builtin_tools", "bash_tool", "write_tool", "edit_tool",
  "multi_edit_tool", "agent_tool", "register_agent_tool", ".register_all_tools", ".make_permission_checker",
  ".install_permission_gate", ".tool_gate_fn", ".tool_capability", ".data_shield_resolve",
  ".data_shield_sandbox_decision", ".input_gate_scan_text"
)
recognised <- c(`334d3ab` = "db9055770dbd92a4053e163377ca21ea")

# Its other tools are withdrawn: TeamRun, for one, starts agents that have no shield.
harmless_tools <- c(
  "NotebookRead", "NotebookEdit", "WebFetch", "WebSearch", "DescribeData", "AskUserQuestion", "EnterPlanMode",
  "ExitPlanMode", "use_skill", "remember", "TaskGet", "TaskList"
)
web_tools <- c("WebFetch", "WebSearch")

codeagent <- function() {
  if (!requireNamespace("codeagent", quietly = TRUE)) fail("the codeagent package is not installed")
  asNamespace("codeagent")
}

# The names in the code, which unlike its deparsed text are the same in every version of R.
fingerprint <- function(namespace) {
  class <- namespace$DataShield
  functions <- c(mget(studied, namespace, ifnotfound = list(NULL)), class$public_methods, class$private_methods)
  words <- lapply(functions, function(fun) if (is.function(fun)) c(names(formals(fun)), all.names(body(fun))))
  file <- tempfile()
  on.exit(unlink(file))
  writeLines(c(names(functions), unlist(words)), file)
  unname(tools::md5sum(file))
}

assert_recognised <- function() {
  if (!fingerprint(codeagent()) %in% recognised) {
    fail(
      "this codeagent's internals are not recognised, so its tools cannot be confined; ",
      "install its commit ", toString(names(recognised)), ", or update the cordon package"
    )
  }
}

is_withdrawn <- function(tool) {
  if (startsWith(tool@name, "btw_")) {
    return(!startsWith(tool@name, "btw_tool_docs_"))
  }
  is_stock <- identical(topenv(environment(tool) %||% baseenv()), codeagent())
  is_exec <- codeagent()$.tool_capability(tool@name) == "exec"
  is_exec || is_stock && !tool@name %in% c(harmless_tools, relaying_tools)
}

# A subagent has no permission gate. Its tools carry the mode, the rules and the way to ask in their closures.
permissions_of <- function(tool) {
  closure <- environment(tool)
  while (is.environment(closure) && !identical(closure, topenv(closure))) {
    # The asynchronous wrapper comes first, and holds the real mode.
    if (all(c("mode", "rules", "ask_fn") %in% names(closure))) {
      return(mget(c("mode", "rules", "ask_fn"), closure))
    }
    closure <- parent.env(closure)
  }
}

gate_of <- function(chat) codeagent()$.gate_contexts[[rlang::obj_address(chat)]]

# Passes the argument of one of a chat's methods through `filter`. The method stays the chat's own, also in a clone.
intercept <- function(chat, method, filter) {
  original <- attr(chat[[method]], "cordon_original") %||% chat[[method]]
  argument <- as.name(names(formals(original))[[1]])
  replacement <- original
  environment(original) <- emptyenv()
  environment(replacement) <- environment(chat[[method]])
  body(replacement) <- bquote({
    filtered <- .(filter)(.(argument))
    if (is.null(filtered) && !is.null(.(argument))) {
      return(invisible(self))
    }
    .(call("<-", argument, quote(filtered)))
    .(body(original))
  })
  attr(replacement, "cordon_original") <- original
  rlang::env_binding_unlock(chat, method)
  chat[[method]] <- replacement
  rlang::env_binding_lock(chat, method)
}

# codeagent has no interface for a backend, so `DataShield$new()` itself has to choose Cordon's shield.
become_backend <- function(...) {
  class <- codeagent()$DataShield
  if (!inherits(class, "R6ClassGenerator")) {
    return(warning("cordon: this codeagent is not recognised, and its tools are not confined", call. = FALSE))
  }
  stock <- attr(class$new, "cordon_original") %||% class$new
  new <- function(...) {
    backends <- unlist(rapply(list(...), function(text) text[text %in% c("auto", "required")], "character"))
    if (!length(backends)) {
      return(stock(...))
    }
    tryCatch(new_shield(list(...), list()), cordon_missing = function(error) {
      if (!may_fall_back(list(...)$strategies)) stop(error)
      warning(conditionMessage(error), "; codeagent's tools are not confined", call. = FALSE)
      stock(...)
    })
  }
  class$new <- structure(new, cordon_original = stock)
}

.onLoad <- function(libname, pkgname) {
  setHook(packageEvent("codeagent", "onLoad"), become_backend)
  if (isNamespaceLoaded("codeagent")) become_backend()
}
