# Puts the rules and restoration before a tool, and redaction after it.

# What these are given comes back to a model unscanned, so their placeholders must stay.
relaying_tools <- c("Agent", "Task", "agent", "task", "TodoWrite", "TaskCreate", "TaskUpdate")

cordon_guard <- function(tool, session) {
  stopifnot(inherits(tool, "ellmer::ToolDef"), inherits(session, "CordonSession"))
  if (identical(attr(tool, "cordon_session"), session)) tool else guard(tool, session)
}

# ellmer awaits a promise in an asynchronous chat, and refuses one in any other.
then <- function(value, proceed) {
  if (promises::is.promise(value)) promises::then(value, proceed) else proceed(value)
}

# `host` holds what an agent host adds:
# - `admit(tool, arguments)` runs first, and fails to refuse the call;
# - `ask(tool, arguments, reason)` puts a question to the user;
# - `release(tool, result)` filters a result;
# - `agent()` names the caller for the rules.
guard <- function(tool, session, host = list()) {
  tool <- attr(tool, "cordon_original") %||% tool
  name <- tool@name
  inner <- S7::S7_data(tool)
  sandboxed <- attr(tool, "cordon_sandboxed")
  restores <- !name %in% relaying_tools && !isFALSE(sandboxed$restores)
  release <- function(result) if (is.null(host$release)) result else host$release(name, result)

  carry_out <- function(arguments) {
    if (is.null(sandboxed)) {
      return(run_outside(session, function() then(do.call(inner, arguments), release)))
    }
    # R's own message could quote a restored argument.
    result <- tryCatch(do.call(inner, arguments), simpleError = function(error) fail("the arguments do not fit ", name))
    then(release(as_text(result)), function(text) {
      if (length(result$plots)) c(ellmer::ContentText(text), result$plots) else text
    })
  }
  guarded <- tool
  S7::S7_data(guarded) <- function(...) {
    arguments <- Filter(Negate(is.null), list(...))
    if (restores) arguments <- restore_arguments(session, name, arguments)
    if (!is.null(host$admit)) host$admit(name, arguments)
    if (!is.null(sandboxed$prepare)) arguments <- do.call(sandboxed$prepare, arguments)
    then(permit(session, name, arguments, !is.null(sandboxed), host), function(permitted) carry_out(arguments))
  }
  attr(guarded, "cordon_original") <- tool
  attr(guarded, "cordon_session") <- session
  guarded
}

refuse <- function(...) ellmer::tool_reject(paste0("cordon: ", ...))

permit <- function(session, name, arguments, is_sandboxed, host) {
  answer <- session$request(
    "check",
    tool = name, arguments = arguments, cwd = if (is_sandboxed) session$workspace else getwd(),
    agent = if (!is.null(host$agent)) host$agent(), sandboxed = is_sandboxed
  )
  if (identical(answer$decision, "allow")) {
    return(TRUE)
  }
  agreed <- identical(answer$decision, "ask") && !is.null(answer$approval)
  if (agreed) agreed <- (host$ask %||% session$ask)(name, arguments, answer$reason)
  then(agreed, function(agreed) {
    if (!isTRUE(agreed)) refuse(answer$refusal)
    session$request("approved", approval = answer$approval)
  })
}

# Only strings make the trip, so every other value keeps its type.
restore_arguments <- function(session, name, arguments) {
  texts_of <- function(value) if (is.list(value)) lapply(value, texts_of) else if (is.character(value)) c(unname(value))
  refill <- function(value, texts) {
    if (is.character(value)) {
      value[!is.na(value)] <- as.character(unlist(texts))
    } else if (is.list(value)) {
      for (key in names(value) %||% seq_along(value)) {
        if (!is.null(value[[key]])) value[[key]] <- refill(value[[key]], texts[[key]])
      }
    }
    value
  }
  answer <- session$request("arguments", tool = name, arguments = texts_of(arguments))
  if (!is.null(answer$refusal)) refuse(answer$refusal)
  refill(arguments, answer$arguments)
}

as_text <- function(result) {
  output <- sub("\n$", "", result$output)
  lines <- c(output[nzchar(output)], if (result$status != 0) sprintf("[exit status: %d]", result$status))
  if (length(lines)) paste(lines, collapse = "\n") else "(no output)"
}

# An error's message goes to the model too.
run_outside <- function(session, call) {
  failed <- function(error) stop(session$redact(conditionMessage(error)), call. = FALSE)
  result <- tryCatch(call(), error = failed)
  if (promises::is.promise(result)) result <- promises::catch(result, failed)
  then(result, function(result) redact_result(session, result))
}

redact_result <- function(session, result) {
  is_content <- function(value) inherits(value, "ellmer::Content")
  if (inherits(result, "ellmer::ContentToolResult")) {
    error <- if (inherits(result@error, "condition")) conditionMessage(result@error) else result@error
    S7::set_props(result, value = redact_result(session, result@value), error = redact_result(session, error))
  } else if (inherits(result, "ellmer::ContentText")) {
    ellmer::ContentText(session$redact(result@text))
  } else if (is_content(result)) {
    if (session$shows_images()) result else ellmer::ContentText("cordon: an attachment is not shown: data is protected")
  } else if (is.list(result) && length(result) && all(vapply(result, is_content, NA))) {
    lapply(result, redact_result, session = session)
  } else if (!is.null(result)) {
    # As ellmer would send it.
    text <- if (is.character(result)) paste(result, collapse = "\n") else jsonlite::toJSON(result, auto_unbox = TRUE)
    text <- as_utf8(as.character(text))
    redacted <- session$redact(text)
    if (identical(redacted, text)) result else redacted
  }
}
