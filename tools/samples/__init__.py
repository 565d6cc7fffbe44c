"""Making pictures, videos and altered copies, for the tests and the benchmarks."""
