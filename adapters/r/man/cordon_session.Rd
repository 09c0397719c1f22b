\name{cordon_session}
\alias{cordon_session}
\title{One conversation's sandbox}
\description{
Starts \command{cordon serve} for a workspace. The binary is the one that
\env{CORDON_BIN} names, or else \command{cordon} on \env{PATH}. Without it, this
is an error.
}
\usage{
cordon_session(workspace = getwd(), flags = character(), plots = NA, ask = NULL)
}
\arguments{
\item{workspace}{The folder that commands may change.}
\item{flags}{Flags of \command{cordon run}, such as
  \code{c("--allow-host", "cloud.r-project.org")}.}
\item{plots}{Whether a model gets plots, which no scanner can read. With
  \code{NA}, it does unless data is protected.}
\item{ask}{A \code{function(tool, arguments, reason)} that returns \code{TRUE},
  or a promise of it, to allow a call about which a rule asks. By default an
  interactive session asks at the console, and any other refuses.}
}
\value{
An R6 object with these methods:
\describe{
\item{\code{run(command, input, timeout, limit)}}{Runs a bash script, and returns
  its \code{status} and its redacted \code{output}. \code{timeout} is in
  seconds. Past \code{limit} bytes, the middle of the output is left out.}
\item{\code{r(code, timeout, limit)}, \code{python(code, timeout, limit)}}{The
  same for code, in an interpreter that keeps its variables. \code{r()} also
  returns \code{plots}.}
\item{\code{register_data(data, name, columns = NULL)}}{Gives the sandbox's R a
  copy of a data frame, and protects the values in \code{columns}: by default,
  those that Cordon takes for identifiers. Returns their names invisibly.}
\item{\code{redact(text, source = "tool")}}{Replaces secrets and personal data
  by placeholders. For a prompt, \code{source} is \code{"user"}.}
\item{\code{restore(text)}}{Puts personal data back, in text for the user.}
\item{\code{close()}}{Ends the sandbox and erases Cordon's index of the
  registered data. This also happens when R ends.}
}
}
\examples{
\dontrun{
session <- cordon_session()
session$register_data(mtcars)
session$r("nrow(mtcars)")$output
session$close()
}
}
