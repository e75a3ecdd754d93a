"""What the machine that runs a bundle has: a GPU, NVIDIA's libraries and tools, and PyTorch."""

from __future__ import annotations

import glob
import os
import platform
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from against_peer import missing_packages

NO_GPU = "no GPU can be used: "  # graft's own words


@dataclass
class Host:
    gpu_problem: str | None  # why graft cannot use a GPU
    cards: str  # as nvidia-smi lists them
    sanitizer: str | None
    peer_problem: str | None
    cuda_libraries: str  # folders for graft's programs alone, so that PyTorch keeps its own
    facts: dict[str, str]

    @property
    def turing(self) -> bool:
        return bool(self.cards) and all(", 7.5," in card for card in self.cards.splitlines())


def output_of(command: list[str], environment: dict[str, str] | None = None) -> tuple[bool, str]:
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, errors="replace", timeout=15
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return False, str(error)
    return done.returncode == 0, (done.stdout + done.stderr).strip()


def toolkits() -> list[str]:
    """The newest first, after any that the user names."""
    named = [os.environ[name] for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    return [*named, *sorted(glob.glob("/usr/local/cuda*"), reverse=True), "/opt/cuda"]


def cuda_libraries(cuda_major: str) -> str:
    """The folders of the first toolkit, PyTorch wheel or conda environment that has the build's cuBLAS."""
    folders = [Path(toolkit, "lib64") for toolkit in toolkits()]
    folders += [folder for entry in sys.path for folder in sorted(Path(entry).glob("nvidia/*/lib"))]
    folders.append(Path(sys.prefix, "lib"))
    cublas = next((folder for folder in folders if (folder / f"libcublas.so.{cuda_major}").exists()), None)
    found = [cublas] if cublas else []
    if cublas and cublas.parent.name == "cublas":  # CUDA 12's wheels have a folder for each library
        found += [cublas.parents[1] / name / "lib" for name in ("cusparse", "nvjitlink")]
    return ":".join(map(str, found))


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{name[1] if name else platform.machine()}, {len(os.sched_getaffinity(0))} cores"


def system() -> str:
    release = Path("/etc/os-release")
    name = re.search(r'PRETTY_NAME="(.*)"', release.read_text()) if release.exists() else None
    return f"{name[1] if name else 'Linux'}, kernel {platform.release()}, {' '.join(platform.libc_ver())}"


def examine(graft: Path, build: str) -> Host:
    """`build` is what `graft --version` prints."""
    cuda = re.search(r"CUDA (\d+)", build)
    libraries = cuda_libraries(cuda[1] if cuda else "")
    _, said = output_of([str(graft), "check", "--quick"], os.environ | {"GRAFT_CUDA_LIBRARIES": libraries})
    query = "--query-gpu=name,compute_cap,memory.total,driver_version"
    listed, cards = output_of(["nvidia-smi", query, "--format=csv,noheader"])
    search = [os.environ.get("PATH", ""), *(f"{toolkit}/bin" for toolkit in toolkits())]
    sanitizer = shutil.which("compute-sanitizer", path=":".join(search))
    missing = missing_packages()
    facts = {"GPU, capability, memory, driver": cards if listed else "none listed", "CPU": processor()}
    facts |= {"system": system(), "Python": f"{platform.python_version()}, {sys.executable}"}
    if sanitizer:
        facts["compute-sanitizer"] = output_of([sanitizer, "--version"])[1].rpartition("\n")[2]
    return Host(
        gpu_problem=said.partition(NO_GPU)[2].partition("\n")[0] or None,
        cards=cards if listed else "",
        sanitizer=sanitizer,
        peer_problem=f"this Python lacks {', '.join(missing)}; set PYTHON to another" if missing else None,
        cuda_libraries=libraries,
        facts=facts,
    )
