"""Measures nnferry beside other runtimes and converters. Run it with `./dev bench`."""

import os

# ONNX Runtime sends usage reports unless told not to, in this process and in the converters that it starts.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
