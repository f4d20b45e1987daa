"""`python guest MODULE ARGUMENT...` serves forks that `MODULE.prepare(ARGUMENT...)` has set up."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    kind, *arguments = sys.argv[1:]
    sys.path[0] = os.path.dirname(sys.path[0])
    server, module = import_module("guest.server"), import_module(f"guest.{kind}")
    del sys.path[0]
    server.serve(lambda: module.prepare(*arguments))
