"""The cells of recipes.toml, and the config that graft is given for each."""

from __future__ import annotations

import tomllib
from pathlib import Path

from processes import Failure

RECIPES = Path(__file__).with_name("recipes.toml")


class Recipes:
    def __init__(self, path: Path = RECIPES):
        self.document = tomllib.loads(path.read_text())

    def tables(self) -> dict[str, list[str]]:
        """The names of the cells, such as cora/gin, by their table's title."""
        return {
            table["title"]: [
                f"{dataset}/{model}" for dataset in table["datasets"] for model in table["models"]
            ]
            for table in self.document["table"]
        }

    def options(self, cell: str) -> dict:
        """Without a machine's paths, and with the command."""
        dataset, model = cell.split("/")
        options = {"command": "train"} | self.document["every"] | self.document["model"][model]
        options |= self.document["dataset"][dataset]
        search = options.pop("search", {})
        if options["command"] == "search":
            options |= ({"final_epochs": options.pop("epochs")} if "epochs" in options else {}) | search
        return options | self.document.get("cell", {}).get(cell, {})


def locate(names: list[str], folder: Path, out: Path) -> str:
    """Nothing below `out` counts, since its folders have the datasets' names."""
    for name in names:
        if name.startswith("builtin:"):
            return name
        paths = {path.resolve() for path in folder.rglob(name)}
        found = sorted(str(path) for path in paths if not path.is_relative_to(out.resolve()))
        if len(found) > 1:
            raise Failure(f"several files could be its data: {', '.join(found)}")
        if found:
            return found[0]
    raise Failure(f"{folder} has no {' or '.join(names)}; docs/datasets.md says where to get it")


def config_of(options: dict, folder: Path, out: Path) -> dict:
    config = {key: value for key, value in options.items() if key != "command"}
    config["data"] = locate(options["data"], folder, out)
    if "split_file" in config:
        config["split_file"] = str(Path(config["data"]).with_name(config["split_file"]))
    return config
