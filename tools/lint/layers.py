"""usage: layers.py BUILD_DIRECTORY

Checks that the code keeps to its layers, and prints each violation:
  - a file includes only the headers of targets that its own target links;
  - links form no cycle, and none is among FORBIDDEN_LINKS;
  - the folders that only decide use no clock, socket, thread or file.
The CMakeLists.txt files are the one statement of what may depend on what.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from targets import Project

# A folder, the subfolder that is exempt, and a folder or library that its targets must not reach.
FORBIDDEN_LINKS = [
    ("agent", None, "client/store"),
    ("tools/doctor", None, "agent"),
    ("client", None, "models"),
    ("client", "client/postgres", "PkgConfig::libpq"),
]

# Time and randomness are passed in to these, so that tests and replays can run them exactly.
PURE_FOLDERS = ["models", "routing"]
# They may include the standard library apart from IMPURE_HEADERS, and these, which only compute.
# Any other outside header, such as those of POSIX, Asio and gRPC, is refused.
PURE_LIBRARIES = ("Eigen/", "absl/container/", "absl/strings/")
IMPURE_HEADERS = {
    "barrier", "condition_variable", "csignal", "cstdio", "ctime", "execution", "filesystem",
    "fstream", "future", "iostream", "latch", "mutex", "print", "semaphore", "shared_mutex",
    "stop_token", "syncstream", "thread"}
# One standard header often brings in another, so the names themselves are refused too.
IMPURE_NAMES = {
    "a clock": r"::\s*now\b|\b(clock_now|clock_gettime|gettimeofday|timespec_get|current_zone)\b"
               r"|(\bstd|(?<!\w))::(time|clock)\s*\(|\btime\s*\(\s*(nullptr|NULL|0)\s*\)",
    "a sleep": r"\b(sleep_for|sleep_until|usleep|nanosleep)\b|(?<![\w.>])sleep\s*\(",
    "a thread": r"\bstd::(j?thread|async|condition_variable\w*|\w*mutex)\b"
                r"|\b(this_thread|thread_local|pthread_\w+)\b",
    "a socket": r"(?<![\w.>])(socket|getaddrinfo)\s*\(",
    "a file": r"\bstd::(filesystem|print|println|cin|cout|cerr|clog)\b"
              r"|\b([io]?fstream|fopen|f?printf)\b",
    "unseeded randomness": r"\b(random_device|getrandom|getentropy)\b|(?<![\w.>])s?rand\s*\(",
}


def files_under(project: Project, folder: Path) -> list[Path]:
    root = project.tree.root
    return sorted(path.relative_to(root) for pattern in ("*.h", "*.cc")
                  for path in (root / folder).rglob(pattern))


def includes_across_layers(project: Project) -> Iterator[str]:
    # Tests may look inside anything.
    folders = {target.folder.parts[0] for target in project.targets.values() if target.folder.parts}
    for folder in sorted(folders - {"tests"}):
        for file in files_under(project, Path(folder)):
            owners = project.owners(file)
            if not owners:
                yield f"{file}: belongs to no target"
                continue
            visible = set().union(*map(project.visible_to, owners))
            for include in project.tree.includes(file):
                needed = project.owners(include.path or project.generated / include.name)
                if (include.path or needed) and visible.isdisjoint(needed):
                    yield (f"{file}:{include.line}: includes {include.name}, but "
                           f"{' or '.join(owners)} does not link "
                           f"{' or '.join(needed) or 'a target that holds it'}")


def cycles(project: Project) -> Iterator[str]:
    # One folder may hold several targets, so folders can form a cycle where targets do not.
    folders = defaultdict(set)
    for target in project.targets.values():
        for link in target.links:
            if link in project.targets and project.targets[link].folder != target.folder:
                folders[f"{target.folder}/"].add(f"{project.targets[link].folder}/")
    for graph in {name: set(target.links) for name, target in project.targets.items()}, folders:
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            yield f"links form a cycle: {' -> '.join(reversed(error.args[1]))}"
            return


def forbidden_links(project: Project) -> Iterator[str]:
    def targets_under(folder: str | None) -> set[str]:
        return {name for name, target in project.targets.items()
                if folder and target.folder.is_relative_to(folder)}

    all_links = {link for target in project.targets.values() for link in target.links}
    for folder, exempt, forbidden in FORBIDDEN_LINKS:
        banned = targets_under(forbidden) or {forbidden} & all_links
        # Otherwise a rename would switch the rule off unnoticed.
        if not banned or not targets_under(folder):
            yield f"the rule that {folder} must not reach {forbidden} matches no target"
        for name in sorted(targets_under(folder) - targets_under(exempt)):
            for reached in sorted(project.linked_by(name) & banned):
                yield f"{name} reaches {reached}, but {folder} must not depend on {forbidden}"


def impurities_in(project: Project, file: Path) -> Iterator[tuple[int, str]]:
    for include in project.tree.includes(file):
        is_standard = re.fullmatch(r"\w+", include.name)
        if include.name in IMPURE_HEADERS or not (
                include.path or is_standard or include.name.startswith(PURE_LIBRARIES)):
            yield include.line, f"<{include.name}>"
    for number, line in enumerate(project.tree.code(file), 1):
        for kind, pattern in IMPURE_NAMES.items():
            if not re.match(r"\s*#\s*include", line) and re.search(pattern, line):
                yield number, kind


def impurities(project: Project) -> Iterator[str]:
    for folder in PURE_FOLDERS:
        files = files_under(project, Path(folder))
        if not files:
            yield f"the rule that {folder}/ is pure matches no file"
        # Each file is reported once, with the shortest chain of includes that leads to it.
        chains = [chain for file in files for chain in project.tree.reached_from(file)]
        shortest = {chain[-1]: chain for chain in sorted(chains, key=len, reverse=True)}
        for file, chain in sorted(shortest.items()):
            route = f" (through {' -> '.join(map(str, chain))})" if len(chain) > 1 else ""
            for line, what in sorted(impurities_in(project, file)):
                yield f"{file}:{line}: {folder}/ must not use {what}{route}"


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    project = Project(Path(sys.argv[1]))
    checks = cycles, forbidden_links, includes_across_layers, impurities
    violations = [violation for check in checks for violation in check(project)]
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
