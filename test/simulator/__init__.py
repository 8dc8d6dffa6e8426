"""A strict stand-in for the AX650, beneath axengine: see "The simulator" in docs/ax650.md."""
