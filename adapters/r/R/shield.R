# A codeagent DataShield whose chats have Cordon's tools.

cordon_shield <- function(strategies = list(), flags = character(), plots = NA) {
  assert_recognised()
  if (inherits(strategies, "shield_strategy")) strategies <- list(strategies)
  if (is.null(sandbox_of(strategies))) {
    strategies <- c(strategies, list(codeagent()$shield_sandbox(backend = "required")))
  }
  new_shield(list(strategies = strategies), list(flags = flags, plots = plots))
}

new_shield <- function(arguments, options) {
  assert_recognised()
  class <- R6Class(
    "CordonShield",
    inherit = codeagent()$DataShield, cloneable = FALSE, public = shield_public, private = shield_private
  )
  shield <- do.call(class$new, c(list(options), arguments))
  # codeagent takes ExploreData, and any tool that it does not know, as one that only reads.
  for (name in c("Python", "ExploreData")) codeagent()$register_tool_meta(name, "exec")
  shield
}

# R6 binds these in each method.
utils::globalVariables(c("self", "private", "super"))

shield_public <- list(
  cordon = NULL,
  initialize = function(options, ...) {
    super$initialize(...)
    sandbox <- private$sandbox
    if (is.null(sandbox) || sandbox$backend == "policy") fail("`shield_sandbox()` needs `backend = \"required\"`")
    private$policy_file <- tempfile("cordon-", fileext = ".yaml")
    write_policy(sandbox, private$policy_file)
    options$flags <- c("--config", private$policy_file, options$flags)
    self$cordon <- do.call(cordon_session, c(list(sandbox$project_root), options))
    if (length(sandbox$protected_paths)) self$cordon$withhold_plots()
    private$sandbox[c("resolved_backend", "os_adapter_available")] <- list("cordon", TRUE)
  },
  install = function(chat) {
    # codeagent ignores an error here, so the tools are taken away until they are confined.
    tools <- chat$get_tools()
    chat$set_tools(list())
    private$is_installed <- TRUE
    # A change of permission mode registers the stock tools again, and does not install the shield again.
    intercept(chat, "register_tool", confiner(self, private, chat))
    intercept(chat, "set_system_prompt", function(prompt) if (!is.null(prompt)) self$cordon$redact(prompt))
    chat$set_system_prompt(chat$get_system_prompt())
    super$install(chat)
    suppressMessages(for (tool in tools) chat$register_tool(tool))
    invisible(chat)
  },
  scan_ingress = function(...) {
    if (private$is_installed) {
      return(super$scan_ingress(...))
    }
    reason <- "cordon: the tools are not confined yet; the user must call `shield$install(chat)`"
    list(action = "block", reason = reason, matches = character(), score = 1)
  },
  scan_prompt = function(text, on_fail = c("redact", "block", "ask"), on_progress = NULL, context = list(), ...) {
    on_fail <- match.arg(on_fail)
    stock <- function(text) super$scan_prompt(text, on_fail, on_progress, context, ...)
    if (!rlang::is_string(text) || identical(context$edge, "response")) {
      return(stock(text))
    }
    # codeagent would send the prompt as it is after an error.
    redacted <- tryCatch(self$cordon$redact(text, "user"), error = identity)
    if (inherits(redacted, "error")) {
      return(list(action = "block", text = conditionMessage(redacted), matches = 0L, score = 1))
    }
    result <- stock(redacted)
    if (result$action == "pass" && !identical(redacted, text)) {
      result[c("action", "matches", "score")] <- list(on_fail, 1L, 1)
      if (on_fail == "block") result$text <- "cordon: the prompt holds a protected value, and was not sent"
    }
    result
  },
  register_data = function(df, name = NULL, sensitivity = NULL, cols = NULL, column_access = NULL, min_len = 3L,
                           min_card = 8L, ...) {
    name <- name %||% paste0("dataset_", length(private$datasets) + 1L)
    count <- super$register_data(df, name, sensitivity, cols, column_access, min_len, min_card, ...)
    dataset <- private$datasets[[name]]
    # As codeagent does, this leaves out the few labels of a quasi-identifier such as sex.
    is_varied <- vapply(df, function(column) length(unique(column)) >= min_card, NA)
    columns <- intersect(dataset$index_columns, names(df)[!is.null(cols) | is_varied | dataset$sensitivity != "quasi"])
    self$cordon$protect(df, columns)
    if (is.null(cols)) {
      decided <- c(dataset$index_columns, names(sensitivity), names(dataset$column_access))
      self$cordon$protect(as.data.frame(df)[!names(df) %in% decided])
    }
    self$cordon$share(df, name)
    invisible(count)
  },
  register_asset = function(...) {
    before <- private$sandbox$protected_paths
    super$register_asset(...)
    if (!setequal(before, private$sandbox$protected_paths)) {
      # A running sandbox cannot take new paths.
      write_policy(private$sandbox, private$policy_file)
      self$cordon$request("stop")
      self$cordon$withhold_plots()
    }
    invisible(self)
  },
  clear = function(name = NULL) {
    super$clear(name)
    for (gone in setdiff(self$cordon$data_names(), names(private$datasets))) self$cordon$share(NULL, gone)
    invisible(self)
  },
  close = function() {
    super$close()
    self$cordon$close()
  }
)

shield_private <- list(policy_file = NULL, is_installed = FALSE)
