# Runs each piece of code that hand-over.sh brings as the console would. A plot becomes a PNG file in `plots`.
local(envir = new.env(parent = baseenv()), {
  folder <- commandArgs(trailingOnly = TRUE)
  code <- file.path(folder, "code")
  plots <- file.path(folder, "plots")
  # Cordon finds a protected value only if it is printed whole, and not as `<U+00E9>`.
  if (!l10n_info()$`UTF-8`) suppressWarnings(Sys.setlocale("LC_CTYPE", "C.UTF-8"))
  options(pillar.min_chars = 1000, pillar.width = 1000)
  options(warn = 1, device = function(...) {
    dir.create(plots, showWarnings = FALSE)
    grDevices::png(file.path(plots, "%03d.png"), width = 800, height = 600, res = 96)
  })

  # The names of the data frames that are loaded, by id.
  frames <- character()
  # Returns the ids that the adapter has yet to send.
  load_frames <- function(ids) {
    gone <- setdiff(names(frames), ids)
    rm(list = intersect(frames[gone], names(globalenv())), envir = globalenv())
    frames <<- frames[names(frames) %in% ids]
    for (id in setdiff(ids, names(frames))) {
      file <- file.path("/tmp/.cordon-frames", id)
      if (!file.exists(file)) next
      frame <- readRDS(file)
      unlink(file)
      assign(frame$name, frame$data, globalenv())
      frames[[id]] <<- frame$name
    }
    setdiff(ids, names(frames))
  }

  run <- function() {
    unlink(plots, recursive = TRUE)
    lines <- readLines(code, encoding = "UTF-8", warn = FALSE)
    has_frames <- isTRUE(startsWith(lines[1], "#frames "))
    missing <- load_frames(if (has_frames) strsplit(lines[[1]], " ")[[1]][-1])
    if (length(missing)) {
      writeLines(missing)
      return(75)
    }
    on.exit(grDevices::graphics.off())
    for (expression in parse(text = if (has_frames) lines[-1] else lines, keep.source = FALSE)) {
      result <- withVisible(eval(expression, globalenv()))
      if (result$visible) eval(quote(print(x)), list(x = result$value), globalenv())
    }
    0
  }
  fail <- function(error) {
    call <- conditionCall(error)
    is_own <- is.null(call) || deparse(call[[1]])[[1]] %in% c("eval", "parse")
    message("Error", if (!is_own) paste(" in", deparse(call)[[1]]), ": ", conditionMessage(error))
    1
  }

  # No connection stays open, since the code may close them all.
  await <- function() {
    go <- fifo(file.path(folder, "go"), "r", blocking = TRUE)
    on.exit(close(go))
    readLines(go, 1)
  }

  repeat {
    number <- tryCatch(await(), interrupt = function(...) character())
    if (length(number) == 0) next
    status <- tryCatch(run(), error = fail, interrupt = function(...) 1)
    while (sink.number() > 0) sink()
    if (length(dir(plots))) cat("cordon: what was plotted is in ", plots, "\n", sep = "")
    flush(stdout())
    unlink(code)
    done <- fifo(file.path(folder, "done"), "w", blocking = TRUE)
    cat(number, " ", status, "\n", sep = "", file = done)
    close(done)
  }
})
