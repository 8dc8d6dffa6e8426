"""What the robot saw, in one SQLite file, and the search over it."""
