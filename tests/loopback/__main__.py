"""Serves one fixed reply until standard input closes. The first line printed is the URL; add /v1 for OpenAI."""

import argparse
import asyncio
import resource
import sys
from pathlib import Path

from tests.loopback import Loopback

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
parser.add_argument("--reply", default="ok", help="the reply's text")
parser.add_argument("--reply-file", type=Path, help="a file that holds the reply's text")
options = parser.parse_args()
text = options.reply_file.read_text() if options.reply_file else options.reply
most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65536), most_files))

with Loopback(lambda prompt: asyncio.sleep(options.latency, text), options.port, record=False) as server:
    print(server.gemini_url, flush=True)
    sys.stdin.read()
