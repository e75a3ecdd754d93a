"""Usage: bundle_make.py BUILD. Gathers BUILD/bundle from built programs; `make bundle` runs it.

The environment gives DATA, TARGET and EDGES (docs/bundle.md). Licences come from Debian's packages.
"""

from __future__ import annotations

import gzip
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
PROGRAMS = ["graft", "export_graphs", "tests/support/graft_tests_cpu"]
CUDA_PROGRAMS = ["tests/support/graft_tests_gpu", "tests/support/graft_tests_turing"]
GLIBC_PART = re.compile(r"ld-linux|lib(c|m|dl|pthread|rt)\.so")
GLIBC_FOR_NVIDIA = ["libdl.so.2", "libpthread.so.0", "librt.so.1"]  # they must match the rest of glibc
COMPILED_IN = [
    "doctest-dev",
    "libboost1.74-dev",
    "libcli11-dev",
    "libeigen3-dev",
    "libspectra-dev",
    "nlohmann-json3-dev",
]
ASSAY_NOTICE = """data/CHEMBL2321810.csv holds the compounds and values of assay CHEMBL2321810 of ChEMBL, by
EMBL-EBI (https://www.ebi.ac.uk/chembl). ChEMBL is under the Creative Commons Attribution-ShareAlike 3.0
Unported licence (https://creativecommons.org/licenses/by-sa/3.0), and so is this file. It joins the two
files of that assay in RDKit's Contrib/FreeWilson/data.
"""


class Refusal(Exception):
    pass


def output_of(*command: object) -> str:
    """Empty if the command fails or is absent."""
    try:
        return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def copy(source: Path, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, folder))


def add_data(bundle: Path, graft: Path) -> dict:
    folder, target = bundle / "data", os.environ.get("TARGET") or None
    folder.mkdir()
    given = [Path(name) for name in [os.environ.get("DATA"), *os.environ.get("EDGES", "").split(":")] if name]
    for path in given:
        if not path.is_file():
            raise Refusal(f"{path} is not a file")
        if (folder / path.name).exists():
            raise Refusal(f"two files are named {path.name}")
        copy(path, folder)
    if os.environ.get("DATA"):
        data, *edges = given
    else:
        data, edges = folder / "CHEMBL2321810.csv", given
        data.write_bytes(subprocess.check_output([SOURCE / "scripts" / "assay"]))
        (bundle / "licences" / "ChEMBL.txt").write_text(ASSAY_NOTICE)

    def read_by_graft(*arguments: object) -> str:
        done = subprocess.run([graft, *map(str, arguments)], capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise Refusal(done.stderr.strip())
        return done.stdout

    summary = read_by_graft("inspect", data.absolute(), "--json", *([f"--target={target}"] if target else []))
    for path in edges:
        read_by_graft("bench", "gin", "--edges", path.absolute(), "--width", 4, "--device", "cpu")
    molecules = json.loads(summary)["graphs"]
    return {"data": data.name, "target": target, "molecules": molecules, "edges": [p.name for p in edges]}


def add_programs(bundle: Path, programs: list[Path]) -> set[Path]:
    """Gives the shared libraries that it copied."""
    listing = "\n".join(output_of("ldd", program) for program in programs)
    libraries = {Path(path) for path in re.findall(r"(/.*) \(0x", listing)}
    libc = next(path for path in libraries if path.name.startswith("libc.so"))
    loader = next(path for path in libraries if path.name.startswith("ld-linux"))
    libraries |= {libc.with_name(name) for name in GLIBC_FOR_NVIDIA}
    for library in libraries:
        copy(library, bundle / ("glibc" if GLIBC_PART.match(library.name) else "lib"))

    launcher = (SOURCE / "bench" / "bundle" / "launch").read_text()
    launcher = launcher.replace("@GLIBC@", platform.libc_ver()[1]).replace("@LOADER@", loader.name)
    (bundle / "bin").mkdir()
    for program in programs:
        copied = copy(program, bundle / "libexec")
        subprocess.run(["strip", copied], check=True)
        if program.name.startswith(
            "graft_tests"
        ):  # they are near half of the bundle; its launcher unpacks them
            subprocess.run(["gzip", "--best", copied], check=True)
        (bundle / "bin" / program.name).write_text(launcher)
        (bundle / "bin" / program.name).chmod(0o755)
    return libraries


def package_of(library: Path) -> str:
    """Debian lists some files of /usr/lib under /lib."""
    path = str(library.resolve())
    found = output_of("dpkg-query", "--search", path) or output_of("dpkg-query", "--search", path[4:])
    return found.partition(":")[0]


def add_licences(folder: Path, libraries: set[Path], cuda: bool) -> None:
    lines = [
        "The libraries in lib/ and glibc/ are unchanged copies from Debian, and you may replace them. Each",
        "package's terms are in the file of its name. Its source is at https://snapshot.debian.org/package/",
        "under the name and version given here.\n",
    ]
    owners = {library.name: package_of(library) for library in libraries}
    for package in sorted({*owners.values(), *COMPILED_IN}):
        files = ", ".join(sorted(name for name in owners if owners[name] == package)) or "compiled in"
        terms = Path("/usr/share/doc", package, "copyright")
        if not package or not terms.is_file():
            print(f"graft: add the licence of {package or files} before you pass this on", file=sys.stderr)
            continue
        (folder / f"{package}.txt.gz").write_bytes(gzip.compress(terms.read_bytes()))  # Boost's are 2 MB
        for name in re.findall(r"/usr/share/common-licenses/([\w.-]*\w)", terms.read_text()):
            if (common := Path("/usr/share/common-licenses", name)).is_file():
                copy(common, folder / "common-licenses")
        source = output_of(
            "dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}", package
        )
        lines.append(f"{package} (source: {source}): {files}")
    if cuda:
        lines.append("\nNVIDIA's CUDA runtime is linked into the programs, under the CUDA Toolkit's licence:")
        lines.append("https://docs.nvidia.com/cuda/eula/")
    lines.append("\nFiles in data/ that have no notice here were added by whoever made the bundle.")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def gather(build: Path, bundle: Path) -> None:
    (bundle / "licences").mkdir(parents=True)
    manifest = add_data(bundle, build / "graft")
    cuda_programs = [build / name for name in CUDA_PROGRAMS if (build / name).exists()]
    libraries = add_programs(bundle, [build / name for name in PROGRAMS] + cuda_programs)
    add_licences(bundle / "licences", libraries, bool(cuda_programs))
    for script in [*SOURCE.glob("bench/*.py"), *SOURCE.glob("bench/peers/*.py")]:
        copy(script, bundle / script.parent.relative_to(SOURCE))
    shutil.copytree(SOURCE / "tests" / "fixtures" / "golden", bundle / "fixtures" / "golden")
    for name in ("bench/bundle/run", "docs/bundle.md", "docs/bench.md", "docs/peers.md"):
        copy(SOURCE / name, bundle)
    manifest["graft"] = output_of(build / "graft", "--version")
    manifest["commit"] = output_of("git", "-C", SOURCE, "describe", "--always", "--dirty") or None
    manifest["glibc"] = platform.libc_ver()[1]
    (bundle / "manifest.json").write_text(json.dumps(manifest, indent=1) + "\n")


def main(build: Path) -> int:
    bundle = build / "bundle"
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        try:
            gather(build, Path(scratch) / "new")
        except Refusal as refusal:
            print(refusal, file=sys.stderr)
            return 2
        if bundle.exists():
            bundle.rename(Path(scratch) / "old")
        (Path(scratch) / "new").rename(bundle)
    size = sum(path.stat().st_size for path in bundle.rglob("*") if path.is_file())
    print(f"{bundle}: {size / 1e6:.1f} MB. Copy the folder to the host, and start `run` in it.")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute()))
