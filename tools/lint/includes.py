"""Reads which files a C++ source includes, without running the preprocessor."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

COMMENT_OR_LITERAL = re.compile(
    r"""(?P<include>^[ \t]*\#[ \t]*include[ \t]*"[^"\n]*")
      | //[^\n]* | /\*.*?\*/
      | R"(?P<delimiter>[^()\s"]*)\(.*?\)(?P=delimiter)"
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])'
    """, re.VERBOSE | re.DOTALL | re.MULTILINE)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


@dataclass(frozen=True)
class Include:
    line: int
    name: str  # As written between the quotes or the angle brackets.
    path: Path | None  # None unless the header is a file of the source tree.


class SourceTree:
    """The C++ files under `root`. All paths are relative to it."""

    def __init__(self, root: Path, public_folders: list[Path]) -> None:
        self.root = root
        self._search_path = [Path(), *public_folders]
        self._includes: dict[Path, list[Include]] = {}

    def code(self, file: Path) -> list[str]:
        """The file's lines, with comments and literals blanked out."""
        text = COMMENT_OR_LITERAL.sub(
            lambda match: match["include"] or " " + "\n" * match[0].count("\n"),
            (self.root / file).read_text())
        return text.split("\n")

    def includes(self, file: Path) -> list[Include]:
        if file not in self._includes:
            self._includes[file] = [
                Include(number, match[1], self._find(match[1], file.parent))
                for number, line in enumerate(self.code(file), 1) if (match := INCLUDE.match(line))]
        return self._includes[file]

    def reached_from(self, file: Path) -> Iterator[tuple[Path, ...]]:
        """The file and each header of the tree that it reaches, as the shortest chain to it."""
        chains: list[tuple[Path, ...]] = [(file,)]
        seen = {file}
        for chain in chains:
            yield chain
            for include in self.includes(chain[-1]):
                if include.path and include.path not in seen:
                    seen.add(include.path)
                    chains.append((*chain, include.path))

    def _find(self, name: str, own_folder: Path) -> Path | None:
        for folder in [own_folder, *self._search_path]:
            candidate = self.root / folder / name
            if candidate.is_file() and candidate.resolve().is_relative_to(self.root):
                return candidate.resolve().relative_to(self.root)
        return None
