"""Measures `topoplan place` beside Scotch; see docs/reference/benchmarks.md."""
