potluck_library(sim potluck_core potluck_model)
