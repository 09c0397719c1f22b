"""R itself under `cordon run`, with default settings."""

import pytest
from harness import notes, ok
from r_host import library, r_user  # noqa: F401

# ruff: noqa: F811
PACKAGE = {
    "DESCRIPTION": "Package: twice\nVersion: 1.0\nTitle: Doubles\nDescription: Doubles a number, in C.\n"
    "Author: Ann\nMaintainer: Ann <ann@example.org>\nLicense: GPL-3\n",
    "NAMESPACE": "useDynLib(twice)\nexport(twice)\n",
    "R/twice.R": 'twice <- function(x) .Call("twice_c", x, PACKAGE = "twice")\n',
    "src/twice.c": "#include <Rinternals.h>\nSEXP twice_c(SEXP x) { return ScalarReal(2 * asReal(x)); }\n",
}
MAKE_LIBRARY = """Rscript -e 'dir.create(Sys.getenv("R_LIBS_USER"), recursive = TRUE, showWarnings = FALSE)'"""


def quietly(box, script):
    result = box.run(script)
    assert notes(result) == []
    return ok(result)


@pytest.fixture
def source(r_user):
    del r_user.env["R_LIBS"]
    for path, text in PACKAGE.items():
        r_user.write(f"twice/{path}", text)
    return r_user


def test_the_users_library_shows_through_and_is_not_changed(source):
    ok(source.outside(f"{MAKE_LIBRARY} && R CMD INSTALL twice"))
    use = "Rscript -e 'twice::twice(21)'"
    assert quietly(source, use) == "[1] 42\n"
    quietly(source, "sed -i 's/2 \\*/3 */' twice/src/twice.c && R CMD INSTALL --preclean twice")
    assert (quietly(source, use), ok(source.outside(use))) == ("[1] 63\n", "[1] 42\n")


def test_forks_clusters_and_plots_work_beside_a_hidden_renviron(r_user):
    r_user.write(".Renviron", "MODE=canary\n")
    r_user.write(".Rprofile", "options(answer = 42)\n")
    code = """
        cluster <- parallel::makeCluster(1)
        png("plot.png"); plot(1); invisible(dev.off())
        cat(unlist(parallel::mclapply(1:2, sqrt, mc.cores = 2))[1], unlist(parallel::parLapply(cluster, 4, sqrt)))
        cat("", getOption("answer"), nzchar(Sys.getenv("MODE")), parallel::detectCores() > 0, file.size("plot.png") > 0)
    """
    r_user.write("job.R", code)
    assert quietly(r_user, "Rscript job.R") == "1 2 42 FALSE TRUE TRUE"


def test_a_library_that_renviron_names_is_found(source):
    source.write(source.home / ".Renviron", 'MODE=canary\r\nR_LIBS_USER = "${HOME}/my libs"\r\n')
    ok(source.outside(f"{MAKE_LIBRARY} && R CMD INSTALL twice"))
    assert (source.home / "my libs/twice").exists()
    assert quietly(source, """Rscript -e 'cat(twice::twice(21), nzchar(Sys.getenv("MODE")))'""") == "42 FALSE"


def test_a_command_cannot_leave_code_for_the_next_start_of_r(r_user):
    r_user.write("planted.R", "cat('planted')\n")
    start_up = """.First <- function() source("planted.R"); save.image()"""
    plant = f"Rscript -e '{start_up}'; echo R_PROFILE_USER=planted.R > .Renviron"
    assert len(notes(r_user.run(plant))) >= 1
    assert ok(r_user.outside("R --no-echo --restore -e 'cat(1)'")) == "1"
    ok(r_user.outside(plant))
    assert ok(r_user.outside("R --no-echo --restore -e 'cat(1)'")) == "plantedplanted1"
