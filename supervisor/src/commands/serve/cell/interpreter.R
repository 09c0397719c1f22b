# Runs each piece of code that hand-over.sh brings as the console would. A plot becomes a PNG file in `plots`.
local(envir = new.env(parent = baseenv()), {
  folder <- commandArgs(trailingOnly = TRUE)
  code <- file.path(folder, "code")
  plots <- file.path(folder, "plots")
  go <- fifo(file.path(folder, "go"), "r", blocking = TRUE)
  options(warn = 1, device = function(...) {
    dir.create(plots, showWarnings = FALSE)
    grDevices::png(file.path(plots, "%03d.png"), width = 800, height = 600, res = 96)
  })

  run <- function() {
    unlink(plots, recursive = TRUE)
    on.exit(grDevices::graphics.off())
    for (expression in parse(text = readLines(code, encoding = "UTF-8", warn = FALSE), keep.source = FALSE)) {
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

  repeat {
    number <- tryCatch(readLines(go, 1), interrupt = function(...) character())
    if (length(number) == 0) next
    status <- tryCatch(run(), error = fail, interrupt = function(...) 1)
    while (sink.number() > 0) sink()
    flush(stdout())
    unlink(code)
    done <- fifo(file.path(folder, "done"), "w", blocking = TRUE)
    cat(number, " ", status, "\n", sep = "", file = done)
    close(done)
  }
})
