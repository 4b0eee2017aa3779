potluck_library(pages potluck_report)
