potluck_library(real potluck_model potluck_cli)
