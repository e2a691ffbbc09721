"""Shows that the precompiled headers of tools/lint/tidy.py hide no finding."""

import shutil
import unittest

from sample_project import SOURCE, SampleProject


class Tidy(SampleProject):
    def test_planted_faults_are_found(self) -> None:
        shutil.copy(SOURCE / ".clang-tidy", self.root)
        self.add_library("common")
        self.append("common/common.h", "inline int* none() { return 0; }")
        self.append("common/moved.cc", """
            #include <string>
            std::string twice(std::string text) {
              std::string first = std::move(text);
              return first + text;
            }""")
        self.append("common/unused.cc", "void run() { int unused = 0; }")
        self.append("common/lacking.cc", "asio::io_context context;")
        sources = [f"common/{name}.cc" for name in ("common", "moved", "unused", "lacking")]
        self.append("CMakeLists.txt", f"target_sources(common PRIVATE {' '.join(sources[1:])})")

        findings = self.lint("tidy.py", *sources)
        self.assertRegex(findings, r"common\.h:.*modernize-use-nullptr")
        self.assertRegex(findings, r"moved\.cc:.*bugprone-use-after-move")
        self.assertRegex(findings, r"unused\.cc:.*clang-diagnostic-unused-variable")
        self.assertRegex(findings, r"lacking\.cc:.*undeclared identifier 'asio'")


if __name__ == "__main__":
    unittest.main()
