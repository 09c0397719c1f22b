# Writes a data frame as the CSV from which Cordon learns what to protect.

with_row_names <- function(data) {
  labels <- attr(data, "row.names")
  c(as.list(data), if (is.character(labels) && anyNA(suppressWarnings(as.numeric(labels)))) list(`row name` = labels))
}

as_csv <- function(columns) {
  quoted <- function(text) paste0("\"", gsub("\"", "\"\"", as_utf8(text), fixed = TRUE), "\"")
  rows <- do.call(paste, c(unname(lapply(columns, function(column) quoted(as_cells(column)))), sep = ","))
  paste(c(paste(quoted(names(columns)), collapse = ","), rows), collapse = "\n")
}

# Cordon takes each line of a cell as a value.
as_cells <- function(column) {
  if (length(dim(column)) == 2) {
    return(do.call(paste, c(unname(lapply(as.data.frame(column), as_cells)), sep = "\n")))
  }
  if (is.list(column) && !inherits(column, c("POSIXlt", "vctrs_rcrd", "numeric_version"))) {
    return(vapply(column, function(cell) paste(as_cells(unlist(cell)), collapse = "\n"), ""))
  }
  cells <- as.character(column)
  if (is.numeric(column)) {
    is_short <- grepl("e+", cells, fixed = TRUE)
    cells[is_short] <- sprintf("%.0f", as.double(column[is_short]))
  }
  replace(cells, is.na(cells), "")
}
