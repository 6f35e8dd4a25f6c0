"""Measures the quality and the speed of `topoplan plan`; see docs/reference/benchmarks.md."""
