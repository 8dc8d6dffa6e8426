"""A strict simulator of the driver that axengine calls: see "The simulator" in docs/ax650.md."""
