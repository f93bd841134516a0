"""Speed and memory, beside peers. Run `python -m pipelines.benchmarks --help`."""
