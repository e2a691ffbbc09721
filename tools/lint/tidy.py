"""usage: tidy.py BUILD_DIRECTORY FILE...

Runs clang-tidy on each source by itself, with the flags of the build and its warnings as errors.

Most of clang-tidy's time would go to parsing the same libraries again for each source, so clang
precompiles them. Beyond the standard library, a source is given only headers that it includes
itself or through our own, and so it still fails if it lacks the #include of another library.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from includes import SourceTree
from targets import Project

STANDARD_HEADERS = """algorithm atomic chrono cmath condition_variable deque expected filesystem
    format fstream functional future list map memory mutex optional print random ranges set span
    thread unordered_map variant vector""".split()
# Slow to parse, and included by many sources.
LIBRARY_HEADERS = ["asio/io_context.hpp", "catch2/catch.hpp"]
# A use of std::format, so that its many templates are instantiated once, in the precompiled header.
WARM_UP = 'inline std::string precog_lint_format() { return std::format("{}", 0); }\n'
# Precompiling takes about as long as it saves in this many sources.
FEWEST_USERS = 3
IGNORED_WARNINGS = Path(__file__).with_name("ignored_warnings.txt")


def standard_library_flags(compiler: list[str]) -> list[str]:
    """Makes clang read the libstdc++ of the build's compiler, which it may not find by itself."""
    def search_path(*flags: str) -> list[str]:
        report = subprocess.run([*compiler, "-xc++", "-E", "-v", *flags, os.devnull], check=True,
                                capture_output=True, text=True,
                                env={**os.environ, "LC_ALL": "C"}).stderr
        listed = report.partition("<...> search starts here:\n")[2].partition("End of search")[0]
        return [os.path.realpath(line.strip()) for line in listed.splitlines()]

    others = search_path("-nostdinc++")
    return ["-nostdinc++", *(f"-isystem{each}" for each in search_path() if each not in others)]


def split_command(command: str) -> tuple[list[str], list[str]]:
    """The compiler, and its flags with one word for each, without the input and the output."""
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    # The compiler may come after a launcher, such as ccache.
    first_flag = next(index for index, word in enumerate(words) if word.startswith("-"))
    # .clang-tidy makes warnings errors, whether or not the build does.
    flags = [word for word in words[first_flag:words.index("-o")] if word != "-Werror"]
    return words[:first_flag], flags


def library_headers(tree: SourceTree, source: Path) -> tuple[str, ...]:
    """Those of LIBRARY_HEADERS that the source reaches."""
    # A macro may change what a header declares, as CATCH_CONFIG_RUNNER does.
    if any(line.startswith("#define") for line in tree.code(source)):
        return ()
    names = {include.name
             for chain in tree.reached_from(source) for include in tree.includes(chain[-1])}
    return tuple(header for header in LIBRARY_HEADERS if header in names)


def precompile(header: Path, libraries: tuple[str, ...], flags: list[str]) -> list[str]:
    """Returns the flags that make clang use the result."""
    names = [*STANDARD_HEADERS, *libraries]
    header.write_text("".join(f"#include <{name}>\n" for name in names) + WARM_UP)
    output = str(header.with_suffix(".pch"))
    subprocess.run(["clang++-22", "-xc++-header", "-fpch-instantiate-templates", *flags,
                    str(header), "-o", output], check=True)
    return ["-include-pch", output]


def tidy(source: Path, flags: list[str]) -> bool:
    result = subprocess.run(
        ["clang-tidy-22", "--quiet", str(source), "--", "-fno-caret-diagnostics",
         f"--warning-suppression-mappings={IGNORED_WARNINGS}", *flags],
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(result.stdout, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    build = Path(sys.argv[1])
    tree = Project(build).tree
    commands = {Path(entry["file"]).resolve(): split_command(entry["command"])
                for entry in json.loads((build / "compile_commands.json").read_text())}
    sources = [Path(name).resolve() for name in sys.argv[2:]]
    if unknown := [str(source) for source in sources if source not in commands]:
        sys.exit(f"no target compiles {', '.join(unknown)}")
    standard_library = standard_library_flags(commands[sources[0]][0])
    flags = {source: commands[source][1] + standard_library for source in sources}

    # Clang refuses a header that was precompiled with another optimisation level or thread model.
    groups = defaultdict(list)
    for source in sources:
        dialect = tuple(flag for flag in flags[source] if flag.startswith(("-O", "-pthread")))
        groups[library_headers(tree, source.relative_to(tree.root)), dialect].append(source)

    with (tempfile.TemporaryDirectory() as scratch,
          ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool):
        precompiled = {}
        for index, ((libraries, _), users) in enumerate(groups.items()):
            if len(users) >= FEWEST_USERS:
                shared = [flag for flag in flags[users[0]]
                          if all(flag in flags[user] for user in users)]
                job = pool.submit(precompile, Path(scratch, f"{index}.h"), libraries, shared)
                precompiled.update({user: job for user in users})
        for source, job in precompiled.items():
            flags[source] += job.result()
        passed = list(pool.map(lambda source: tidy(source, flags[source]), sources))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
