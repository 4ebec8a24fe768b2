# Tests and benchmarks of the drivers for real devices.
