"""Print replay.py's verdict on each pair of files: its time, or "wrong".

Usage: replay_many.py FOLDER_OF_REPLAY TOPOLOGY SCHEDULE [TOPOLOGY SCHEDULE]...
"""

import json
import runpy
import sys
from pathlib import Path

replay = runpy.run_path(str(Path(sys.argv[1]) / "replay.py"))
files = [json.loads(Path(name).read_text()) for name in sys.argv[2:]]
for topology, schedule in zip(files[::2], files[1::2], strict=True):
    try:
        print(replay["judge"](topology, schedule)["replay"])
    except replay["Wrong"]:
        print("wrong")
