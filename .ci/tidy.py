"""Run clang-tidy on C++ files, several to a translation unit.

clang-tidy spends seconds on parsing the headers of each unit, so neighbours with the same flags are joined. Their text
is joined, not #included, because some checks look only at the main file. Files whose private names clash are parted.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FILES_PER_UNIT = 16
# The first release that does not check system headers, which is most of the time of the earlier ones.
PROGRAM = "clang-tidy-22"
CONFIG = Path(__file__).resolve().parent.parent / ".clang-tidy"

Flags = tuple[str, ...]


def read_flags(build_folders: list[Path]) -> dict[Path, Flags]:
    """Each file's compiler flags, without warnings: those are the build's job, and joining would cause false ones."""
    flags = {}
    for folder in build_folders:
        for entry in json.loads((folder / "compile_commands.json").read_text()):
            words = shlex.split(entry["command"])
            flags[Path(entry["file"]).resolve()] = tuple(w for w in words[1 : words.index("-o")] if w[:2] != "-W")
    return flags


def run_joined(files: list[Path], flags: Flags) -> tuple[bool, str]:
    """Whether the files pass as one unit, and the report in terms of their own names and lines."""
    lines = [(f"{file}:{n}", line) for file in files for n, line in enumerate(file.read_text().split("\n"), 1)]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.write("\n".join(line for _, line in lines))
        unit.flush()
        command = [PROGRAM, "--quiet", f"--config-file={CONFIG}", unit.name, "--", *flags, "-ferror-limit=0"]
        result = subprocess.run([*command, f"-iquote{files[0].parent}"], capture_output=True, text=True, check=False)
    report = re.sub(re.escape(unit.name) + r":(\d+)", lambda place: lines[int(place[1]) - 1][0], result.stdout)
    return result.returncode == 0, report or result.stderr


def findings(files: list[Path], flags: Flags) -> str:
    """Empty if the files pass."""
    passed, report = run_joined(files, flags)
    if passed:
        return ""
    broken = set(re.findall(r"^(.+?):\d+:\d+: error: .*\[clang-diagnostic-error\]$", report, re.MULTILINE))
    if not broken or len(files) == 1:
        return report or f"clang-tidy failed without a word on {files}\n"
    apart = [file for file in files if str(file) in broken]
    if len(apart) in (0, len(files)):
        apart = files[::2]
    return findings([file for file in files if file not in apart], flags) + findings(apart, flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-p", type=Path, action="append", required=True, help="a folder with compile_commands.json")
    parser.add_argument("-j", type=int, default=len(os.sched_getaffinity(0)), help="how many units at a time")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    flags = read_flags(arguments.p)
    neighbours: dict[tuple[Path, Flags], list[Path]] = defaultdict(list)
    for file in sorted(file.resolve() for file in arguments.files):
        if file not in flags:
            sys.exit(f"{file} is part of no build")
        neighbours[file.parent, flags[file]].append(file)
    units = [
        files[at : at + FILES_PER_UNIT] for files in neighbours.values() for at in range(0, len(files), FILES_PER_UNIT)
    ]
    with ThreadPoolExecutor(arguments.j) as pool:
        report = "".join(pool.map(lambda files: findings(files, flags[files[0]]), units))
    print(report or f"clang-tidy passed {len(arguments.files)} files")
    return 1 if report else 0


if __name__ == "__main__":
    sys.exit(main())
