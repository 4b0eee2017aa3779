potluck_library(torture potluck_sim)
