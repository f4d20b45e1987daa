"""`python guest programs [FOLDER_OF_NUMPY]` or `python guest commands [confined]`."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    kind, option = [*sys.argv[1:], None][:2]
    sys.path[0] = os.path.dirname(sys.path[0])
    server, module = import_module("guest.server"), import_module(f"guest.{kind}")
    del sys.path[0]
    server.serve(lambda: module.prepare(option))
