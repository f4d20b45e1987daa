import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT


def test_a_full_disk_stops_a_run_resumably(tmp_path):
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=24m tmpfs "$0" && "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True, check=False).returncode:
        pytest.skip("no tmpfs can be mounted here")
    tests = ["-m", "pytest", "-q", f"--basetemp={tmp_path}/tmp", Path(__file__).with_name("on_small_disk.py")]
    done = subprocess.run([*mounted, sys.executable, *tests], cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
