"""The real client against a scripted API. Serves the demo, the doctor, the tests and the benchmarks."""
