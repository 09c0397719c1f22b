test_that("file tools write, edit, read and search text as it is", {
  tools <- cordon_tools(local_session())
  text <- "a <- '$(x)' & \"\\1\"\n\u597d *\n\n"
  tools$Write(file_path = "-d/it's.R", content = text)
  expect_identical(charToRaw(content("-d/it's.R")), charToRaw(text))
  tools$Edit(file_path = "-d/it's.R", old_string = "*", new_string = "&\\")
  expect_match(tools$Read(file_path = "-d/it's.R", offset = 2, limit = 1), "^2\t\u597d &\\\\\n\\[more follows")
  expect_equal(tools$Glob(pattern = "**/*.R"), "./-d/it's.R")
  expect_equal(tools$LS(), "-d/")
  expect_match(tools$Grep(pattern = "A <-", ignore_case = TRUE, glob = "*.R"), "it's.R:1:a <-")
  expect_equal(tools$Grep(pattern = "x; touch ran"), "No match.")
  expect_match(tools$Grep(pattern = "("), "parenthes")
  tools$Write(file_path = "/tmp/scratch.R", content = "6 * 7")
  expect_equal(tools$Bash(command = "Rscript /tmp/scratch.R"), "[1] 42")
  expect_match(tools$Read(file_path = "absent"), "no such file")
})

test_that("a long file is written whole", {
  tools <- cordon_tools(local_session())
  text <- strrep("\u597d 'a'\n", 100000)
  tools$Write(file_path = "long", content = text)
  expect_identical(charToRaw(content("long")), charToRaw(text))
})

test_that("an edit keeps CRLF, and changes nothing unless all of it fits", {
  tools <- cordon_tools(local_session())
  put("a\r\nb\r\nb", "file")
  edits <- list(list(old_string = "a\nb", new_string = "x\nb"), list(old_string = "b", new_string = "y"))
  expect_match(tools$MultiEdit(file_path = "file", edits = edits), "edit 2 occurs 2 times")
  expect_equal(content("file"), "a\r\nb\r\nb")
  edits[[2]]$replace_all <- TRUE
  tools$MultiEdit(file_path = "file", edits = edits)
  expect_equal(content("file"), "x\r\ny\r\ny")
  writeBin(as.raw(c(97, 0, 97)), "binary")
  expect_match(tools$Edit(file_path = "binary", old_string = "a", new_string = "b"), "binary file")
  expect_match(tools$Read(file_path = "binary"), "binary file")
})

test_that("file tools restore personal data, and never write a secret's placeholder", {
  session <- local_session(config = "dictionary: [\"O'Brien Holdings\"]")
  tools <- cordon_tools(session)
  put(paste0("owner: O'Brien Holdings\nkey: ", token(), "\n"), "settings")
  read <- tools$Read(file_path = "settings")
  expect_no_match(read, paste0("Brien|", token()))
  tools$Edit(file_path = "settings", old_string = "owner: [TERM_1]", new_string = "payer: [TERM_1]")
  secret <- regmatches(read, regexpr("\\[SECRET:[^]]+\\]", read))
  expect_error(tools$Write(file_path = "settings", content = secret), "cannot be restored")
  expect_error(tools$Write(file_path = "a", content = "", other = "[TERM_1]"), "arguments do not fit Write$")
  expect_equal(content("settings"), paste0("payer: O'Brien Holdings\nkey: ", token(), "\n"))
})

test_that("a private key is redacted in numbered lines", {
  tools <- cordon_tools(local_session())
  body <- withr::with_seed(2, replicate(4, paste(sample(c(letters, LETTERS), 64, TRUE), collapse = "")))
  writeLines(c(paste("-----BEGIN RSA", "PRIVATE KEY-----"), body, "-----END RSA PRIVATE KEY-----"), "notes")
  expect_no_match(tools$Read(file_path = "notes"), paste(body, collapse = "|"))
})

test_that("the kernel stands behind the rules", {
  tools <- cordon_tools(local_session(config = "policy: {builtin: false}"))
  put("MODE=canary\n", ".env")
  put("canary\n", "../outside")
  file.symlink("../outside", "link")
  seen <- c(
    tools$Read(file_path = ".env"), tools$Read(file_path = "link"), tools$Grep(pattern = "can"),
    tools$RunR(code = "readLines('.env')"), tools$Python(code = "open('link').read()")
  )
  expect_no_match(seen, "canary")
  tools$Write(file_path = "link", content = "changed")
  expect_equal(content("../outside"), "canary\n")
})

test_that("a rule that asks goes to the user, and file tools need no right to a shell", {
  answer <- FALSE
  rules <- c("rules:", "- {id: careful, action: ask, match: {tools: [bash]}}")
  tools <- cordon_tools(local_session(config = rules, ask = function(tool, arguments, reason) answer))
  expect_error(tools$Bash(command = "touch ran"), "cordon approve")
  expect_equal(tools$LS(), "(no output)")
  answer <- TRUE
  expect_equal(tools$Bash(command = "echo ran"), "ran")
  expect_match(tools$Bash(command = "echo ran", run_in_background = TRUE), "writes to /tmp/job")
})

test_that("a background job outlives its call", {
  tools <- cordon_tools(local_session())
  tools$Bash(command = "until [[ -e go ]]; do sleep 0.01; done; touch went", run_in_background = TRUE)
  expect_equal(tools$Bash(command = "touch go; until [[ -e went ]]; do sleep 0.01; done"), "(no output)")
})

test_that("ExploreData describes and queries a frame without changing it", {
  session <- local_session()
  tools <- cordon_tools(session)
  session$register_data(patients(), "trial")
  expect_match(tools$ExploreData(data_name = "trial"), "2 rows, 3 columns\n- name: character")
  expect_equal(tools$ExploreData(data_name = "trial", code = "trial$dose <- 1; sum(trial$dose) # two"), "[1] 2")
  expect_equal(tools$RunR(code = "sum(trial$dose)"), "[1] 12")
  expect_match(tools$ExploreData(data_name = "other"), "registered: trial")
})

test_that("a tool of the user's own is checked, and whatever it returns or throws is redacted", {
  session <- local_session()
  own <- function(fun) {
    cordon_guard(ellmer::tool(fun, "d", name = "own", arguments = list(path = ellmer::type_string())), session)
  }
  results <- list(
    token(), data.frame(key = token()), list(ellmer::ContentText(token())),
    ellmer::ContentToolResult(value = list(token())), ellmer::ContentToolResult(error = simpleError(token()))
  )
  for (result in results) {
    seen <- paste(utils::capture.output(utils::str(own(function(path) result)(path = "a"))), collapse = "")
    expect_match(seen, "SECRET")
    expect_no_match(seen, token())
  }
  expect_identical(own(function(path) iris)(path = "a"), iris)
  expect_error(own(function(path) stop(token()))(path = "a"), "^\\[SECRET:")
  expect_error(own(function(path) "read")(path = ".env"), "credential")
})
