"""A node's answers, saved with their frames as a spec: for `axvlm record` and the console."""
