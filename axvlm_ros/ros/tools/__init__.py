"""Programs around the node: a client, a player, `vlm_wait`, and live tests."""
