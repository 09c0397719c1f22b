# From the parameters of `shield_sandbox()` to Cordon's configuration.

sandbox_of <- function(strategies) {
  sandboxes <- Filter(function(strategy) identical(strategy$type, "sandbox"), strategies)
  if (length(sandboxes)) sandboxes[[length(sandboxes)]]$config
}

may_fall_back <- function(strategies) {
  sandbox <- sandbox_of(strategies)
  identical(sandbox$backend, "auto") && identical(sandbox$on_unavailable, "policy")
}

write_policy <- function(sandbox, file) {
  data <- unname(sandbox$protected_paths)
  roots <- c(data, sandbox$temp_root)
  is_writable <- c(rep(sandbox$modes$protected_data, length(data)), sandbox$modes$temp) != "r"
  paths <- list(read = roots[!is_writable], write = roots[is_writable], readOnly = as_glob(roots[!is_writable]))
  policy <- list(
    paths = lapply(paths, I),
    sandbox = if (sandbox$modes$project == "r") list(readOnlyWorkspace = TRUE),
    env = if (sandbox$modes$temp != "r") list(set = list(TMPDIR = sandbox$temp_root)),
    network = if (sandbox$network == "deny") list(deny = I("*"))
  )
  # JSON is YAML.
  writeLines(to_json(Filter(Negate(is.null), policy)), file, useBytes = TRUE)
}

as_glob <- function(path) gsub("([][*?{}\\\\])", "\\\\\\1", path)
