"""Runs a file's tests in a network namespace of their own, where the default ports are free."""

import os
import subprocess
import sys
import unittest


def main() -> None:
    if "PRECOG_ISOLATED" in os.environ:
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        unittest.main()
    elif os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"]).returncode != 0:
        print("TEST_SKIPPED: it needs root and a network namespace")
    else:
        os.execvpe("unshare", ["unshare", "--net", *sys.orig_argv],
                   os.environ | {"PRECOG_ISOLATED": "1"})
