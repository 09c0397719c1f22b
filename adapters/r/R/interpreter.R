# The adapter's side of the R process in the sandbox: data frames go in, and plots come out.

frames_folder <- "/tmp/.cordon-frames"
plots_folder <- "/tmp/.cordon-Rscript/plots"
# The interpreter's status when it lacks a frame that the code's first line lists. It has then run nothing.
lacks_frames <- 75L
upload_bytes <- 3 * 2^23
most_plots <- 8
largest_plot <- 2^22

# Runs a script of the adapter's own in the sandbox. The rules have judged the tool call that it serves.
errand <- function(session, command, input = NULL, limit = NULL) {
  session$request("run", command = command, input = input, timeout = default_seconds, limit = limit, judged = TRUE)
}

# The script has no limit on its size, and a placeholder in it stays as it is.
errand_script <- function(session, script) {
  errand(session, "LC_ALL=C IFS= read -rd '' -n 16384 script && script+=$(cat); eval \"$script\"", script, result_limit)
}

run_r <- function(session, frames, code, timeout, limit) {
  ids <- vapply(frames, `[[`, "", "id")
  code <- paste(c(if (length(ids)) paste(c("#frames", ids), collapse = " "), code), collapse = "\n")
  evaluate <- function() session$request("eval", language = "r", code = code, timeout = timeout, limit = limit)
  result <- evaluate()
  if (result$status == lacks_frames) {
    for (frame in frames[vapply(ids, grepl, NA, result$output, fixed = TRUE)]) upload(session, frame)
    notes <- grep("^cordon: ", strsplit(result$output, "\n")[[1]], value = TRUE)
    result <- evaluate()
    result$output <- paste(c(notes, result$output), collapse = "\n")
  }
  result[c("status", "output")]
}

# The sandbox's /tmp is in memory, so no protected value reaches a disk.
upload <- function(session, frame) {
  file <- file.path(frames_folder, frame$id)
  step <- function(...) {
    result <- errand(session, ...)
    if (result$status != 0) fail("cannot hand `", frame$name, "` to the sandbox: ", result$output)
  }
  source <- rawConnection(serialize(frame[c("name", "data")], NULL, xdr = FALSE))
  on.exit(close(source))
  step(sprintf("mkdir -p %s && : >%s.part", frames_folder, file))
  while (length(bytes <- readBin(source, "raw", upload_bytes))) {
    step(sprintf("base64 -d >>%s.part", file), jsonlite::base64_enc(bytes))
  }
  step(sprintf("mv %s.part %s", file, file))
}

# No scanner reads a picture.
shows_images <- function(session, plots) {
  if (is.na(plots)) session$request("status")$dataSets == 0 else plots
}

with_plots <- function(session, result, plots) {
  result$plots <- list()
  if (!grepl(paste("is in", plots_folder), result$output, fixed = TRUE)) {
    return(result)
  }
  if (!shows_images(session, plots)) {
    note <- "cordon: plots are not shown, since they could reveal protected data; the user can pass `plots = TRUE`\n"
    result$output <- paste0(result$output, note)
    return(result)
  }
  for (number in seq_len(most_plots)) {
    encoded <- errand(session, sprintf("base64 -w0 %s/%03d.png", plots_folder, number), limit = largest_plot)
    if (encoded$status != 0) break
    # A placeholder or a cut has no place in base64.
    if (grepl("^iVBORw0KGgo[A-Za-z0-9+/]*+=*$", encoded$output, perl = TRUE)) {
      result$plots <- c(result$plots, ellmer::ContentImageInline("image/png", encoded$output))
    } else {
      result$output <- sprintf("%scordon: plot %d is not shown: it is too large, or no PNG\n", result$output, number)
    }
  }
  result
}
