"""graft as a consumer gets it: installed, packaged or fetched, and with no nvcc in sight."""

import os
import re
import shutil
from pathlib import Path

from harness import ROOT, GraftTest

BUILD = Path(os.environ["GRAFT"]).parent


def files_in(folder):
    return {path.name for path in folder.rglob("*") if not path.is_dir()}


class PackageTest(GraftTest):
    def environment(self):
        return super().environment() | {"PATH": "/usr/bin:/bin"}

    def configure_examples(self, source, *flags):
        self.shell(["cmake", "-S", source, "-B", "consumer", "-G", "Ninja", *flags])

    def test_the_package_holds_what_is_installed(self):
        self.shell(["cmake", "--install", BUILD, "--prefix", "installed"])
        if not shutil.which("dpkg-shlibdeps"):
            self.skipTest("packages need dpkg-dev")
        self.shell(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder])
        (package,) = self.folder.glob("graft_*.deb")
        self.shell(["dpkg-deb", "--extract", package, "unpacked"])
        self.assertEqual(files_in(self.folder / "unpacked"), files_in(self.folder / "installed"))
        depends = self.shell(["dpkg-deb", "--field", package, "Depends"]).stdout
        self.assertIn("librdkit", depends)
        self.assertNotRegex(depends, "cuda|cublas|-dev")
        self.write_readme_molecules()
        self.shell(
            "unpacked/usr/bin/graft search BBBP.csv --samples 2 --epochs 1 --space scale=mini --out run"
        )
        self.assertIn("arch", self.json("run/result.json"))

    def test_the_examples_and_the_readme_program_run_on_an_installation(self):
        self.shell(["cmake", "--install", BUILD, "--prefix", "first"])
        prefix = (self.folder / "first").rename(self.folder / "moved")
        examples = prefix / "share/doc/graft/examples"
        (program,) = re.findall(r"(?s)```cpp\n(.*?)```", (ROOT / "README.md").read_text())
        (examples / "readme.cpp").write_text(program)
        with open(examples / "CMakeLists.txt", "a") as file:
            file.write("add_executable(readme readme.cpp)\ntarget_link_libraries(readme graft::graft)\n")
        self.configure_examples(examples, f"-DCMAKE_PREFIX_PATH={prefix}")
        self.shell("cmake --build consumer")

        self.write_readme_molecules()
        expected = {
            "time_kernel": r"are 23 hops apart\nattention: [\d.]+ us",
            "custom_training": r"a chain scores 0\.[012]\d and a ring (0\.[789]|1\.0)\d; an embedding has 64",
            "custom_search": r"0\.[89]\d+ after 4 epochs(.|\n)*winner: topology=",
            "readme": "",
        }
        for name, pattern in expected.items():
            done = self.shell(f"consumer/{name}")
            self.assertRegex(done.stdout, pattern or "^$")
            self.assertEqual(done.stderr, "")
        self.graft(
            "train", "BBBP.csv", "--target", "p_np", "--arch", "gnn=gat", "--epochs", 20, "--out", "run"
        )
        self.assertEqual((self.folder / "model.safetensors").read_bytes(), self.model("run"))

    def test_the_library_shows_only_its_own_names_and_neither_prints_nor_exits(self):
        for header in (ROOT / "include/graft").iterdir():
            for included in re.findall(r"#include (.*)", header.read_text()):
                self.assertRegex(included, r'^(<[a-z_]+>|"graft/\w+\.hpp")$')
        for name in self.shell(["nm", "-DCj", "--defined-only", BUILD / "libgraft.so"]).stdout.splitlines():
            self.assertRegex(name, "^(graft::(engine|kernels)::|typeinfo for graft::)")
        # Of our host code. nvcc gives each device function a stub that exits, and that nothing calls.
        objects = [
            path
            for folder in ("api", "options", "nas", "engine", "data", "kernels")
            for path in (BUILD / folder).rglob("*.o")
            if not path.name.endswith(".cu.o")
        ]
        used = set(self.shell(["nm", "-Cj", "--undefined-only", *objects]).stdout.splitlines())
        self.assertIn("madvise", used)
        self.assertFalse(used & {"exit", "_exit", "abort", "signal", "setenv"})
        self.assertFalse(used & {"printf", "puts", "stdout", "stderr", "std::cout", "std::cerr"})

    def test_fetch_content_gives_the_same_target_optimised(self):
        flags = ["-DGRAFT_GIT=unused", f"-DFETCHCONTENT_SOURCE_DIR_GRAFT={ROOT}", "-DGRAFT_CUDA=OFF"]
        self.configure_examples(ROOT / "examples", *flags)
        commands = self.shell("ninja -C consumer -t commands custom_search").stdout.splitlines()
        self.assertIn("libgraft.so", commands[-1])
        (kernel,) = [line for line in commands if line.endswith("kernels/cpu/attention.cpp")]
        self.assertIn("-O3", kernel)
        (own,) = [line for line in commands if line.endswith("custom_search.cpp")]
        self.assertEqual(re.findall(r"(?:-I|-isystem )(\S+)", own), [str(ROOT / "include")])
