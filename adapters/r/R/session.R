# One conversation's sandbox, placeholders and data.

cordon_session <- function(workspace = getwd(), flags = character(), plots = NA, ask = NULL) {
  stopifnot(is.character(flags), is.logical(plots), length(plots) == 1, is.null(ask) || is.function(ask))
  session_class$new(normalizePath(workspace, mustWork = TRUE), flags, plots, ask %||% ask_at_console)
}

ask_at_console <- function(tool, arguments, reason) {
  question <- sprintf("cordon: %s\n%s %s\nAllow this once?", reason, tool, to_json(arguments))
  interactive() && isTRUE(utils::askYesNo(question, default = FALSE))
}

# It leaves the user's random number generator alone.
new_id <- function() {
  paste0("r-", substr(readLines("/proc/sys/kernel/random/uuid"), 25, 36))
}

session_class <- R6Class(
  "CordonSession",
  cloneable = FALSE,
  public = list(
    id = NULL,
    workspace = NULL,
    ask = NULL,
    initialize = function(workspace, flags, plots, ask) {
      self$id <- new_id()
      self$workspace <- workspace
      self$ask <- ask
      private$plots <- plots
      private$server <- server_class$new(workspace, c("--session", self$id, flags))
      private$owner <- Sys.getpid()
    },
    request = function(op, ...) {
      if (is.null(private$server)) fail("the session is closed")
      private$server$ask(op, ...)
    },
    run = function(command, input = NULL, timeout = NULL, limit = NULL) {
      self$request("run", command = command, input = input, timeout = timeout, limit = limit)[c("status", "output")]
    },
    python = function(code, timeout = NULL, limit = NULL) {
      self$request("eval", language = "python", code = code, timeout = timeout, limit = limit)[c("status", "output")]
    },
    r = function(code, timeout = NULL, limit = NULL) {
      result <- run_r(self, private$frames, code, timeout, limit)
      with_plots(self, result, private$plots)
    },
    register_data = function(data, name = deparse(substitute(data)), columns = NULL) {
      stopifnot(is.data.frame(data), rlang::is_string(name), nzchar(name))
      protected <- self$protect(data, columns)
      if (is.null(columns) && !length(protected) && nrow(data)) {
        warning("cordon: no column of `", name, "` looks like an identifier; name some in `columns`", call. = FALSE)
      }
      self$share(data, name)
      invisible(protected)
    },
    protect = function(data, columns = NULL) {
      unknown <- setdiff(columns, names(data))
      if (length(unknown)) fail("the data frame has no column `", unknown[[1]], "`")
      chosen <- if (is.null(columns)) with_row_names(data) else as.list(data)[names(data) %in% columns]
      if (!length(chosen) || !nrow(data)) {
        return(character())
      }
      # Data sets are stored by name for all sessions, and one of the same name would be replaced.
      name <- sprintf("%s-%d", self$id, length(private$data_sets) + 1)
      protected <- self$request("addDataset", name = name, csv = as_csv(chosen), columns = as.list(unname(columns)))
      if (length(protected$columns)) private$data_sets <- c(private$data_sets, name)
      as.character(protected$columns)
    },
    share = function(data, name) {
      private$frames[[name]] <- if (!is.null(data)) list(id = new_id(), name = name, data = data)
      if (!is.null(data)) self$withhold_plots()
      invisible(self)
    },
    data_names = function() names(private$frames),
    withhold_plots = function() {
      if (is.na(private$plots)) private$plots <- FALSE
      invisible(self)
    },
    shows_images = function() shows_images(self, private$plots),
    redact = function(text, source = "tool") {
      answer <- self$request("redact", value = I(as_utf8(text)), source = source)
      if (answer$changed) text[!is.na(text)] <- unlist(answer$value)
      text
    },
    restore = function(text) {
      restore <- function(one) if (is.na(one)) one else self$request("restore", text = one)$text
      vapply(as.character(text), restore, "", USE.NAMES = FALSE)
    },
    close = function() {
      server <- private$server
      if (!is.null(server) && identical(private$owner, Sys.getpid())) {
        private$server <- NULL
        private$frames <- list()
        on.exit(server$close())
        tryCatch(server$ask("stop"), cordon_error = function(error) server$ask("stop"))
        for (name in private$data_sets) {
          processx::run(find_binary(), c("forget", "--dataset", name), error_on_status = FALSE, wd = self$workspace)
        }
      }
      invisible()
    },
    print = function(...) {
      cat("<CordonSession> ", self$id, " in ", self$workspace, "\n", sep = "")
      invisible(self)
    }
  ),
  private = list(
    server = NULL,
    owner = NULL,
    plots = NA,
    frames = list(),
    data_sets = character(),
    finalize = function() try(self$close(), silent = TRUE)
  )
)
