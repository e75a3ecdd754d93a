"""The README's commands, each --help, and the manual's links."""

import os
import re
import shutil
from pathlib import Path

from harness import ROOT, GraftTest, rows_of

# The first is what runs this test, and test_package has the others' work.
NOT_RUN_HERE = {"make test", "make package", "sudo make install"}


class ManualTest(GraftTest):
    def test_the_readme_commands_run_as_written(self):
        (self.folder / "build").symlink_to(Path(os.environ["GRAFT"]).parent)
        for name in ("Makefile", "scripts"):
            (self.folder / name).symlink_to(ROOT / name)
        for name in ("BBBP.csv", "new.csv", "file.csv"):
            self.write_readme_molecules(name)
        self.write_node_tables()
        prose = re.sub(r"(?s)```.*?```", "", (ROOT / "README.md").read_text())
        commands = [line.split("#")[0].strip() for line in re.findall(r"(?m)^    (\S.*)$", prose)]
        self.assertGreater(len(commands), 10)
        launcher = shutil.which(os.environ["MPIRUN"])
        for command in commands:
            if command in NOT_RUN_HERE or (command.startswith("mpirun") and not launcher):
                continue
            # The program is built already.
            self.shell(re.sub("^mpirun", str(launcher), re.sub("^make", "make --assume-old=graft", command)))
        for name in ("predictions.csv", "runs/demo/predictions.csv"):
            self.assertEqual([row["error"] for row in rows_of(self.folder / name)], [""] * 40)

    def test_every_help_has_defaults_and_an_example(self):
        overview = self.graft("--help").stdout
        self.assertIn("Example:\n  graft ", overview)
        names = re.findall(r"(?m)^  (\w+)  ", overview.split("Subcommands:")[1])
        self.assertIn("predict", names)
        for name in names:
            text = self.graft(name, "--help").stdout
            self.assertIn(f"Example:\n  graft {name}", text)
            # An option that takes a value is followed by its type.
            for option in re.findall(r"(?m)^  (--[\w-]+ [A-Z].*(?:\n {10,}.*)*)", text):
                with self.subTest(command=name):
                    self.assertRegex(option, r"(?i)^\S+ \S+=|default|REQUIRED")

    def test_links_lead_to_pages_and_headings(self):
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
                target = page.parent / path if path else page
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    self.assertTrue(target.exists())
                    if anchor:
                        headings = re.findall(r"(?m)^#+ (.*)$", target.read_text().lower())
                        self.assertIn(anchor, [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings])
