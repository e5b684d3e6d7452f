# Writes workspace.RData, with R 4 and haven. two_row_header.xls was saved from the cells that its test lists.
survey <- tibble::tibble(
  score = c(1L, NA, 3L, 2L, 3L, 1L),
  size = ordered(c("S", "XL", "M", "S", NA, "M"), c("S", "M", "XL")),
  smokes = c(TRUE, NA, FALSE, TRUE, FALSE, FALSE),
  trust = haven::labelled_spss(c(1, 2, 6, 99, 2, 2), c(Low = 1, Medium = 2, High = 6), na_values = 99, label = "Trust"),
  day = as.Date("2020-01-01") + 0:5
)
counts <- matrix(c(1L, 4L, NA, 2L, 2L, 1L, 3L, 3L), 4, dimnames = list(NULL, c("a", "b")))
helper <- function(x) x
save(survey, counts, helper, file = "workspace.RData")
