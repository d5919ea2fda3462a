pairqual_library(cases pairqual_base)
