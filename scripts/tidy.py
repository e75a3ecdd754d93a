#!/usr/bin/env python3
"""Runs clang-tidy once on each tracked C++ and CUDA source. Usage: tidy.py BUILD JOBS

The build compiles some files several times, and clang-tidy would check every such command. CUDA files are
checked as the emulator compiles them, so a build without the toolkit leaves them out.
"""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EXTRA_FLAGS = [
    # Of Highway's instruction sets one is enough, since they share their source.
    "-DHWY_COMPILE_ONLY_STATIC",
    # Boost 1.74, under RDKit, counts past the end of an enum, which this clang refuses.
    "-DBOOST_MPL_AUX_STATIC_CAST_HPP_INCLUDED",
    "-DBOOST_MPL_AUX_STATIC_CAST(T, value)=(__is_enum(T) ? static_cast<T>(0) : static_cast<T>(value))",
    "-Wno-unknown-warning-option",
    "-Wno-unused-command-line-argument",
]


def tracked_sources() -> list[Path]:
    names = subprocess.check_output(["git", "ls-files", "*.cpp", "*.cu"], text=True).splitlines()
    return [Path(name).resolve() for name in names]


def first_commands(build: Path) -> dict[Path, dict[str, str]]:
    commands: dict[Path, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # GCC's precompiled headers are no use to Clang, and would hide a missing #include.
        entry["command"] = re.sub(r" -include \S*cmake_pch.hxx", "", entry["command"])
        if not re.match(r"(\S*ccache )?\S*nvcc ", entry["command"]) and "cmake_pch" not in entry["file"]:
            commands.setdefault(Path(entry["file"]).resolve(), entry)
    return commands


def check(database: Path, source: Path) -> bool:
    flags = [f"--extra-arg={flag}" for flag in EXTRA_FLAGS]
    command = ["clang-tidy-22", "--quiet", "-p", str(database), *flags, str(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, jobs: int) -> int:
    commands = first_commands(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    # A source that this build leaves out takes the command of a neighbour, where its folder has any.
    sources = tracked_sources()
    if not any(source.suffix == ".cu" for source in commands):
        print("clang-tidy: without the CUDA toolkit, the CUDA backend and the emulator are left out")
        sources = [s for s in sources if s in commands or not {"cuda", "emulator"} & set(s.parts[-3:])]
    with ThreadPoolExecutor(jobs) as pool:
        passed = list(pool.map(lambda source: check(database, source), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
