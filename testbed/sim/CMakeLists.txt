potluck_library(sim potluck_core)
