# A session in a fresh workspace, with a state folder and a configuration of its own.
local_session <- function(..., config = NULL, frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  for (name in c("workspace", "config/cordon")) dir.create(file.path(folder, name), recursive = TRUE)
  if (!is.null(config)) writeLines(config, file.path(folder, "config/cordon/config.yaml"))
  withr::local_envvar(
    CORDON_HOME = file.path(folder, "state"), XDG_CONFIG_HOME = file.path(folder, "config"), .local_envir = frame
  )
  withr::local_dir(file.path(folder, "workspace"), .local_envir = frame)
  session <- cordon_session(...)
  withr::defer(session$close(), frame)
  session
}

token <- function() paste0("ghp", "_", withr::with_seed(1, paste(sample(c(letters, LETTERS, 0:9), 36), collapse = "")))

patients <- function() {
  data.frame(name = c("Ragnhild O'Yelaran", "Zo\u00eb Quistgaard"), mrn = c(70000000, 81234567), dose = c(5, 7))
}

put <- function(text, file) writeBin(charToRaw(text), file)
content <- function(file) readChar(file, file.size(file), useBytes = TRUE)
placeholder <- function(text) regmatches(text, regexpr("\\[[A-Z_]+_[0-9]+\\]", text))
server_of <- function(session) session$.__enclos_env__$private$server$.__enclos_env__$private$child
