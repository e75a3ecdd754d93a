#!/usr/bin/env python3
"""Runs clang-tidy once on each tracked C++ and CUDA source. Usage: tidy.py BUILD JOBS

The build compiles some files several times, and clang-tidy would check every such command. CUDA files are
checked as the emulator compiles them, so a build without the toolkit leaves them out. Sources that the
build compiles together are checked together.
"""

import json
import re
import shlex
import subprocess
import sys
from bisect import bisect_right
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STANDARD_HEADERS = ROOT / "cmake/precompiled.hpp"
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


def members_of(unit: Path) -> list[Path]:
    """The sources that one of CMake's unity files includes."""
    return [Path(name).resolve() for name in re.findall(r'^#include "(.*)"$', unit.read_text(), re.MULTILINE)]


def text_of(source: Path) -> str:
    return source.read_text().removesuffix("\n") + "\n"


def paste_units(commands: dict[Path, dict[str, str]], folder: Path) -> dict[Path, list[Path]]:
    """Puts the text of its sources in place of each unity file, since some checks skip included files."""
    pasted: dict[Path, list[Path]] = {}
    for number, unit in enumerate([source for source in commands if source.match("Unity/unity_*.cxx")]):
        copy = folder / f"{number}_{unit.stem}.cpp"
        pasted[copy] = members_of(unit)
        copy.write_text("".join(map(text_of, pasted[copy])))
        entry = commands.pop(unit)
        command = shlex.join([*shlex.split(entry["command"])[:-1], str(copy)])
        commands[copy] = entry | {"file": str(copy), "command": command}
    return pasted


def with_source_lines(report: str, copy: Path, members: list[Path]) -> str:
    """Turns each place in a pasted unit back into one in its source."""
    starts = list(accumulate((text_of(member).count("\n") for member in members[:-1]), initial=0))

    def place(match: re.Match[str]) -> str:
        line = int(match[1])
        index = bisect_right(starts, line - 1) - 1
        return f"{members[index]}:{line - starts[index]}"

    report = re.sub(r"(?m)^ *\d+ \|", "      |", report)  # the margin's numbers are the unit's
    return re.sub(rf"{re.escape(str(copy))}:(\d+)", place, report)


def flags_of(entry: dict[str, str]) -> tuple[str, ...]:
    """Without the compiler, the source and the output."""
    words = shlex.split(entry["command"])
    return tuple(words[next(at for at, word in enumerate(words) if word.startswith("-")) : words.index("-o")])


def precompile(header: Path, flags: tuple[str, ...], result: Path) -> Path:
    command = ["clang++-22", *flags, *EXTRA_FLAGS, "-fpch-instantiate-templates", "-x", "c++-header"]
    subprocess.run([*command, header, "-o", result], check=True, capture_output=True)
    return result


def check(database: Path, source: Path, members: list[Path], precompiled: Path | None) -> bool:
    """`members` is empty unless the source is a pasted unit."""
    extra = EXTRA_FLAGS + (["-include-pch", str(precompiled)] if precompiled else [])
    flags = [f"--config-file={ROOT / '.clang-tidy'}", *(f"--extra-arg={flag}" for flag in extra)]
    command = ["clang-tidy-22", "--quiet", "-p", str(database), *flags, str(source)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        report = done.stdout + done.stderr
        print(with_source_lines(report, source, members) if members else report, flush=True)
    return done.returncode == 0


def main(build: Path, jobs: int) -> int:
    commands = first_commands(build)
    database = build / "tidy"
    database.mkdir(exist_ok=True)
    pasted = paste_units(commands, database)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    # A source that this build leaves out takes the command of a neighbour, where its folder has any.
    covered = {member for members in pasted.values() for member in members}
    sources = [*pasted, *(source for source in tracked_sources() if source not in covered)]
    if not any(source.suffix == ".cu" for source in commands):
        print("clang-tidy: without the CUDA toolkit, the CUDA backend and the emulator are left out")
        sources = [s for s in sources if s in commands or not {"cuda", "emulator"} & set(s.parts[-3:])]
    with ThreadPoolExecutor(jobs) as pool:
        flags = {source: flags_of(commands[source]) for source in sources if source in commands}
        shared = [those for those, uses in Counter(flags.values()).items() if uses >= FEWEST_TO_SHARE]
        results = [database / f"{number}.pch" for number in range(len(shared))]
        headers = dict(zip(shared, pool.map(partial(precompile, STANDARD_HEADERS), shared, results)))
        passed = list(
            pool.map(lambda s: check(database, s, pasted.get(s, []), headers.get(flags.get(s, ()))), sources)
        )
    print(f"clang-tidy: {sum(passed)} of {len(passed)} units are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
