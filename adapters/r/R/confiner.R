# Decides what becomes of each tool that is registered on a codeagent chat.

executing_tools <- c("Bash", "RunR", "Python", "ExploreData", "Lint", "Format")
writing_tools <- c("Write", "Edit", "MultiEdit", "NotebookEdit")

# Returns a function from a tool to the one that takes its place, or to NULL.
confiner <- function(shield, private, chat) {
  session <- shield$cordon
  own <- c(code_tools(session), file_tools(session), style_tools(session))
  permissions <- list()

  confine <- function(tool, name, permitted) {
    force(permitted)
    host <- host_of(shield, private, chat)
    host$admit <- function(name, arguments) {
      admit(private, name, arguments)
      check_permission(permitted, name, arguments)
    }
    guard(tool, session, host)
  }
  function(tool) {
    if (!inherits(tool, "ellmer::ToolDef")) {
      # A provider's own tool runs on the provider's side.
      return(if (private$sandbox$network != "deny") tool)
    }
    name <- tool@name
    if (identical(attr(tool, "cordon_session"), session)) {
      return(tool)
    }
    tool <- attr(tool, "cordon_original") %||% tool
    if (!name %in% names(own)) {
      return(if (!is_withdrawn(tool)) confine(tool, name, NULL))
    }
    if (name %in% c("Bash", writing_tools)) permissions[[name]] <<- permissions_of(tool)
    if (name == "Bash") {
      for (other in c("RunR", "Python", "ExploreData")) {
        suppressMessages(chat$register_tool(confine(own[[other]], other, permissions$Bash)))
      }
    }
    confine(own[[name]], name, if (name %in% executing_tools) permissions$Bash else permissions[[name]])
  }
}

host_of <- function(shield, private, chat) {
  list(
    agent = function() if (is.null(gate_of(chat))) "subagent",
    release = function(name, result) shield$scan_egress(result, list(tool_name = name)),
    ask = function(name, arguments, reason) {
      ask <- gate_of(chat)$ask_fn
      if (!is.function(ask)) {
        return(shield$cordon$ask(name, arguments, reason))
      }
      message("cordon: ", reason)
      ask(name, arguments)
    }
  )
}

# codeagent applies `shield_sandbox()` in its permission gate, which a subagent lacks, and takes several tools that
# run code, write or use the network as ones that read.
admit <- function(private, name, arguments) {
  private$assert_open()
  capability <- codeagent()$.tool_capability(name)
  if (name %in% writing_tools) capability <- "write"
  if (name %in% web_tools) capability <- "net"
  decide <- function(arguments, capability) {
    decision <- codeagent()$.data_shield_sandbox_decision(name, arguments, capability, private$sandbox)
    if (decision$action != "pass") refuse(decision$reason)
  }
  if (name %in% executing_tools) decide(list(), "exec")
  decide(arguments, capability)
  # It hands the address to curl, which also reads files and logs in to other machines.
  if (name == "WebFetch" && !isTRUE(grepl("^https?://", arguments$url))) refuse("WebFetch takes only http and https")
  policy <- private$resolve_tool_policy(name)
  if ("deny" %in% c(policy$execution, policy$ingress)) refuse("the shield's tool policy denies ", name)
}

check_permission <- function(permissions, name, arguments) {
  if (is.null(permissions)) {
    return()
  }
  permits <- codeagent()$.make_permission_checker(name, permissions$mode, permissions$rules, permissions$ask_fn)
  if (!permits(arguments)) ellmer::tool_reject(paste("Permission denied for", name))
}
