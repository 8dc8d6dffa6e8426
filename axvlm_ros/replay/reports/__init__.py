"""The files that a run leaves: JSONL, JUnit XML, HTML and an MCAP of descriptions."""
