"""Settings that must be in place before any test imports TensorFlow."""

import os

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
# With oneDNN it swaps in kernels that round differently, on some processors only.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["CUDA_VISIBLE_DEVICES"] = ""
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
