"""`axvlm tune`: labelled frames -> probabilities -> thresholds, judged on held-out groups."""
