\name{cordon_tools}
\alias{cordon_tools}
\alias{cordon_guard}
\title{Tools for an ellmer chat}
\description{
\code{cordon_tools()} makes tools that work in a session's sandbox: Bash, RunR,
Python, ExploreData, Read, Write, Edit, MultiEdit, LS, Glob and Grep.

\code{cordon_guard()} wraps a tool of your own, which still runs in your R
process. Its calls go through Cordon's rules and restoration, and its results
and errors through redaction.
}
\usage{
cordon_tools(session)

cordon_guard(tool, session)
}
\arguments{
\item{session}{A \code{\link{cordon_session}}.}
\item{tool}{An \code{ellmer::tool()}.}
}
\value{
A named list of ellmer tools, or one tool.
}
\examples{
\dontrun{
chat <- ellmer::chat_anthropic()
chat$register_tools(cordon_tools(cordon_session()))
}
}
