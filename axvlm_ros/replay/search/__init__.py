"""Finding things in recordings. Start reading at `searching.search`."""
