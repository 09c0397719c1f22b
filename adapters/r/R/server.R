# The `cordon serve` process of one session.

protocol <- 1L
# processx copies whatever the pipe did not take, so a long request is written in pieces.
piece_bytes <- 131072

fail <- function(..., class = NULL) {
  stop(errorCondition(paste0("cordon: ", ...), class = c(class, "cordon_error")))
}

find_binary <- function() {
  path <- Sys.which(Sys.getenv("CORDON_BIN", "cordon"))[[1]]
  if (!nzchar(path)) {
    fail("the binary was not found; put `cordon` on PATH, or name it in CORDON_BIN", class = "cordon_missing")
  }
  normalizePath(path)
}

# `enc2utf8()` alone would spell out unmarked UTF-8 as `<c3><a9>` in the C locale.
as_utf8 <- function(text) {
  Encoding(text)[Encoding(text) == "unknown" & validUTF8(text)] <- "UTF-8"
  enc2utf8(text)
}

to_json <- function(value) {
  jsonlite::toJSON(value, auto_unbox = TRUE, null = "null", na = "null", digits = NA, force = TRUE)
}

# So that the sandbox's R finds the same packages as this one.
server_environment <- function() {
  path <- c(Sys.getenv("PATH"), if (!nzchar(Sys.which("Rscript"))) R.home("bin"))
  variables <- c(R_LIBS = paste(.libPaths(), collapse = ":"), PATH = paste(path, collapse = ":"))
  c(variables, unclass(Sys.getenv())[setdiff(names(Sys.getenv()), names(variables))])
}

# Starts on demand, also after it has died.
server_class <- R6Class(
  "CordonServer",
  cloneable = FALSE,
  public = list(
    initialize = function(workspace, flags) {
      private$workspace <- workspace
      private$flags <- flags
      private$start()
    },
    ask = function(op, ...) {
      line <- to_json(rapply(list(op = op, ...), as_utf8, "character", how = "replace"))
      # A fork must not read its parent's answers.
      if (is.null(private$child) || private$owner != Sys.getpid()) private$start()
      private$exchange(c(charToRaw(line), as.raw(10)))
    },
    close = function() {
      if (!is.null(private$child)) close(private$child$get_input_connection())
      private$child <- NULL
    }
  ),
  private = list(
    workspace = NULL,
    flags = NULL,
    child = NULL,
    owner = NULL,
    start = function() {
      private$owner <- Sys.getpid()
      # It is not killed when R ends: at the end of its input it ends its interpreters, and then itself.
      private$child <- process$new(
        find_binary(), c("serve", "--workspace", private$workspace, private$flags),
        stdin = "|", stdout = "|", wd = private$workspace, env = server_environment(),
        encoding = "UTF-8", cleanup = FALSE
      )
      is_ready <- FALSE
      on.exit(if (!is_ready) self$close())
      is_ready <- identical(private$exchange(raw())$protocol, protocol)
      if (!is_ready) fail("the R package and the binary are of different versions; update both")
    },
    exchange = function(bytes) {
      answer <- NULL
      # After an interrupt, the next answer would be to this request.
      on.exit(if (is.null(answer)) {
        private$child$kill()
        private$child <- NULL
      })
      answer <- tryCatch(
        {
          send(private$child, bytes)
          jsonlite::parse_json(receive(private$child))
        },
        error = function(error) fail("`cordon serve` ended without answering, so the call did not complete")
      )
      for (note in answer$notes) message("cordon: ", note)
      if (!is.null(answer$error)) fail(answer$error)
      answer
    }
  )
)

send <- function(child, bytes) {
  source <- rawConnection(bytes)
  on.exit(close(source))
  while (length(piece <- readBin(source, "raw", piece_bytes))) {
    while (length(piece <- child$write_input(piece))) Sys.sleep(1e-4)
  }
}

receive <- function(child) {
  pieces <- character()
  repeat {
    child$poll_io(-1)
    piece <- child$read_output()
    pieces[[length(pieces) + 1]] <- piece
    if (endsWith(piece, "\n")) break
    stopifnot(child$is_incomplete_output())
  }
  paste(pieces, collapse = "")
}
