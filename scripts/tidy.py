#!/usr/bin/env python3
"""Runs clang-tidy once on each tracked C++ and CUDA source. Usage: tidy.py BUILD JOBS

The build compiles some files several times, and clang-tidy would check every such command. CUDA files are
checked as the emulator compiles them, so a build without the toolkit leaves them out.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

STANDARD_HEADERS = Path(__file__).resolve().parents[1] / "cmake/precompiled.hpp"
FEWEST_TO_SHARE = 5  # sources with the same flags, for which precompiling those pays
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
        # GCC's precompiled headers are no use to Clang.
        entry["command"] = re.sub(r" -include \S*cmake_pch.hxx", "", entry["command"])
        if not re.match(r"(\S*ccache )?\S*nvcc ", entry["command"]) and "cmake_pch" not in entry["file"]:
            commands.setdefault(Path(entry["file"]).resolve(), entry)
    return commands


def flags_of(entry: dict[str, str]) -> tuple[str, ...]:
    """Without the compiler, the source and the output."""
    words = shlex.split(entry["command"])
    return tuple(words[next(at for at, word in enumerate(words) if word.startswith("-")) : words.index("-o")])


def precompile(header: Path, flags: tuple[str, ...], result: Path) -> Path:
    command = ["clang++-22", *flags, *EXTRA_FLAGS, "-fpch-instantiate-templates", "-x", "c++-header"]
    subprocess.run([*command, header, "-o", result], check=True, capture_output=True)
    return result


def check(database: Path, source: Path, precompiled: Path | None = None) -> bool:
    extra = EXTRA_FLAGS + (["-include-pch", str(precompiled)] if precompiled else [])
    flags = [f"--extra-arg={flag}" for flag in extra]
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
        flags = {source: flags_of(commands[source]) for source in sources if source in commands}
        shared = [those for those, uses in Counter(flags.values()).items() if uses >= FEWEST_TO_SHARE]
        results = [database / f"{number}.pch" for number in range(len(shared))]
        headers = dict(zip(shared, pool.map(partial(precompile, STANDARD_HEADERS), shared, results)))
        passed = list(pool.map(lambda s: check(database, s, headers.get(flags.get(s, ()))), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
