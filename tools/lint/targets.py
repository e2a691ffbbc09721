"""The graph of CMake's targets, which cmake/targets.cmake writes to targets.json."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from includes import SourceTree


@dataclass(frozen=True)
class Target:
    folder: Path  # Like the sources, relative to the root of the tree.
    sources: list[Path]
    links: list[str]  # These may name libraries of the system, which have no Target.
    public_links: list[str]


class Project:
    def __init__(self, build: Path) -> None:
        described = json.loads((build / "targets.json").read_text())
        root = Path(described["root"])

        def relative(path: Path) -> Path:
            return Path(os.path.relpath(path, root))

        self.targets = {
            name: Target(relative(Path(each["folder"])),
                         [relative(Path(each["folder"], source)) for source in each["sources"]],
                         each["links"], each["public_links"])
            for name, each in described["targets"].items()}
        self.generated = relative(Path(described["generated"]))
        public_folders = sorted({target.folder / "include" for target in self.targets.values()})
        self.tree = SourceTree(root.resolve(), public_folders)

    def owners(self, file: Path) -> list[str]:
        """The targets that compile the file or its .cc, or else those of the nearest folder."""
        compiling = [name for name, target in self.targets.items()
                     if file.with_suffix(".cc") in target.sources]
        for folder in file.parents[:-1]:
            if here := [name for name, target in self.targets.items() if target.folder == folder]:
                return compiling or here
        return compiling

    def visible_to(self, name: str) -> set[str]:
        """The target, those that it links, and those that they link publicly."""
        return {name} | self._follow(self.targets[name].links, lambda target: target.public_links)

    def linked_by(self, name: str) -> set[str]:
        """Everything that a program gets by linking the target."""
        return self._follow([name], lambda target: target.links + target.public_links)

    def _follow(self, names: Iterable[str], links: Callable[[Target], list[str]]) -> set[str]:
        found: set[str] = set()
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                if name in self.targets:
                    pending += links(self.targets[name])
        return found
