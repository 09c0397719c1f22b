\name{cordon_shield}
\alias{cordon_shield}
\title{A codeagent data shield that is backed by Cordon}
\description{
Once this package is loaded, every new \code{codeagent::DataShield} that has a
\code{shield_sandbox()} with the backend \code{"required"} or \code{"auto"} is
backed by Cordon. This function makes the same shield, with options. It fails if
the binary is missing, or if it does not recognise codeagent's internals.
}
\usage{
cordon_shield(strategies = list(), flags = character(), plots = NA)
}
\arguments{
\item{strategies}{A list of codeagent's \code{shield_*()} strategies. If it has
  no sandbox, \code{shield_sandbox(backend = "required")} is added.}
\item{flags, plots}{As for \code{\link{cordon_session}}. The shield itself uses
  \code{--config}.}
}
\value{
A \code{DataShield}, whose field \code{cordon} is its \code{\link{cordon_session}}.
}
\examples{
\dontrun{
shield <- cordon_shield(plots = TRUE)
client <- codeagent::codeagent_client(data_shield = shield)
}
}
