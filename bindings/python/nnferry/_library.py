"""Loads libnnferry so that it, and the libraries that it needs, find their symbols among themselves first.

TensorFlow puts its own protobuf, RE2 and others into the global scope of the process. Loaded in the usual way after
that, libnnferry would call a mixture of two releases of protobuf, and crash.
"""

import os
from ctypes import CDLL

_folder = os.path.join(os.path.dirname(__file__), "lib")
(_name,) = os.listdir(_folder)

try:
    CDLL(_name, os.RTLD_NOLOAD)  # nnferry's C API may have brought it already
except OSError:
    # This one and the extension module are loaded as usual, so that all share an allocator that LD_PRELOAD names.
    CDLL("libstdc++.so.6")
    CDLL(os.path.join(_folder, _name), os.RTLD_DEEPBIND)
