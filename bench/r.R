#!/usr/bin/env Rscript
# Times calls through the R adapter beside the bare binary. CORDON_BIN names the binary, and the package is installed.

library(cordon)
rounds <- 10
turns <- 20
target_ms <- 5

folder <- tempfile(tmpdir = "/var/tmp")
dir.create(file.path(folder, "workspace"), recursive = TRUE)
binary <- normalizePath(Sys.getenv("CORDON_BIN", "target/release/cordon"), mustWork = TRUE)
Sys.setenv(CORDON_BIN = binary, CORDON_HOME = file.path(folder, "state"), XDG_CONFIG_HOME = folder)
setwd(file.path(folder, "workspace"))
session <- cordon_session()
tools <- cordon_tools(session)

milliseconds <- function(call) {
  start <- Sys.time()
  call()
  1000 * as.numeric(Sys.time() - start, units = "secs")
}
median_of <- function(call, times = rounds) median(replicate(times, milliseconds(call)))

# bash does the timing, since starting any process from R takes milliseconds.
bare <- function(script, times = rounds) {
  loop <- 'for _ in $(seq $1); do a=$EPOCHREALTIME; "${@:2}" >/dev/null 2>&1; echo "$a $EPOCHREALTIME"; done'
  command <- c(binary, "run", "--session", session$id, "-c", script)
  clock <- read.table(text = processx::run("bash", c("-c", loop, "bash", times, command))$stdout, dec = ".")
  1000 * median(clock[[2]] - clock[[1]])
}

compare <- function(label, call, script) {
  call()
  # They take turns, so that a busy moment falls on both alike.
  times <- replicate(turns, c(median_of(call), bare(script)))
  through <- median(times[1, ])
  alone <- median(times[2, ])
  verdict <- if (through - alone <= target_ms) "met" else "MISSED"
  cat(sprintf("%-22s %5.1f ms, bare %5.1f ms, %+5.1f ms: %s\n", label, through, alone, through - alone, verdict))
}

writeLines(sprintf("value_%d <- compute(%d)", 1:500, 1:500), "code.R")
compare("session$run", function() session$run("true"), "true")
compare("Bash", function() tools$Bash(command = "true"), "true")
compare("Bash, 1 MB of output", function() tools$Bash(command = "seq 150000"), "seq 150000")
compare("RunR", function() tools$RunR(code = "1 + 1"), "true")
compare("Python", function() tools$Python(code = "1 + 1"), "true")
compare("Read, 500 lines", function() tools$Read(file_path = "code.R"), "cat -n code.R")
compare("Write", function() tools$Write(file_path = "new.R", content = "x <- 1\n"), "echo 'x <- 1' >new.R")

rows <- 200000
trial <- data.frame(name = sprintf("Subject %s", format(as.hexmode(seq_len(rows) * 977))), dose = seq_len(rows) / 7)
cat(sprintf("register %d rows: %.0f ms\n", rows, milliseconds(function() session$register_data(trial))))
cat(sprintf("first RunR on them: %.0f ms\n", milliseconds(function() tools$RunR(code = "nrow(trial)"))))
compare("RunR, with that data", function() tools$RunR(code = "nrow(trial)"), "echo 200000")
writeLines(sprintf("value_%d <- compute(%d)", seq_len(rows), seq_len(rows)), "large.R")
edit <- function() tools$Edit(file_path = "large.R", old_string = "(199999)", new_string = "(199999)")
cat(sprintf("Edit in %.0f MB: %.0f ms\n", file.size("large.R") / 1e6, median_of(edit, 3)))

session$close()
setwd("/")
unlink(folder, recursive = TRUE)
