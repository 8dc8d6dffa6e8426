"""The `axvlm` command, one file a verb."""
