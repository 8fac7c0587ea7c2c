"""Measures nnferry beside other runtimes and converters. Run it with `./dev bench`."""
