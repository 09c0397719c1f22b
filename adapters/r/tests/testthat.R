library(testthat)
library(cordon)

test_check("cordon")
