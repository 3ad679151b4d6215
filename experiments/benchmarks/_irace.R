# Runs irace on the parameters in a file. Each run is asked for on standard output, as a line of
# "run", the instance, the seed and the values, and its cost is read from standard input.
suppressMessages(library(irace))
arguments <- commandArgs(trailingOnly = TRUE)  # the file, instances, runs and seed
answers <- file("stdin", "r")
say <- function(...) { cat(..., "\n"); flush(stdout()) }
values <- function(setting) sapply(setting[parameters$names], as.character)
parameters <- readParameters(arguments[1], digits = 6)
best <- irace(defaultScenario(list(
  parameters = parameters,
  instances = seq_len(as.integer(arguments[2])) - 1,
  maxExperiments = as.integer(arguments[3]),
  seed = as.integer(arguments[4]) + 1,
  quiet = TRUE,
  logFile = "",
  targetRunner = function(experiment, scenario) {
    say("run", experiment$instance, experiment$seed, values(experiment$configuration))
    list(cost = as.numeric(readLines(answers, 1)))
  }
)))
say("best", 0, 0, values(best[1, ]))
