"""A small CMake project in a temporary folder, in which tests plant faults."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]


class SampleProject(unittest.TestCase):
    root: Path
    build: Path

    @classmethod
    def setUpClass(cls) -> None:
        # The tests share one build folder, so that CMake examines the compiler only once.
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory())).resolve()
        cls.root, cls.build = scratch / "source", scratch / "build"

    def setUp(self) -> None:
        self.addCleanup(shutil.rmtree, self.root)
        self.append("CMakeLists.txt", f"""
            cmake_minimum_required(VERSION 4.4)
            project(sample LANGUAGES CXX)
            set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
            include_directories(${{PROJECT_SOURCE_DIR}})
            include({SOURCE}/cmake/compiler.cmake)
            include({SOURCE}/cmake/targets.cmake)
            cmake_language(DEFER CALL precog_write_targets)""")

    def append(self, file: str, text: str) -> None:
        path = self.root / file
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as stream:
            print(text, file=stream)

    def add_library(self, folder: str, links: str = "") -> None:
        """Adds a target that is named after its folder, with a source and a header of that name."""
        name = Path(folder).name
        self.append("CMakeLists.txt", f"add_subdirectory({folder})")
        self.append(f"{folder}/CMakeLists.txt", f"add_library({name} STATIC {name}.cc)")
        self.append(f"{folder}/{name}.h", "#pragma once")
        self.append(f"{folder}/{name}.cc", f'#include "{folder}/{name}.h"')
        if links:
            self.link(name, links)

    def link(self, target: str, links: str) -> None:
        self.append("CMakeLists.txt", f"target_link_libraries({target} {links})")

    def lint(self, script: str, *arguments: str) -> str:
        """What the script printed. It must fail if, and only if, it printed something."""
        subprocess.run(["cmake", "-G", "Ninja", "-S", self.root, "-B", self.build], check=True,
                       stdout=subprocess.DEVNULL)
        result = subprocess.run(
            [sys.executable, "-B", SOURCE / "tools/lint" / script, self.build, *arguments],
            cwd=self.root, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr), (1 if result.stdout else 0, ""))
        return result.stdout
