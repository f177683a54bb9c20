"""Runs lit with the given arguments, and ends with a line that counts the results."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        status = subprocess.call([sys.executable, *sys.argv[1:], "--output", results])
        tests = json.loads(results.read_text())["tests"] if results.exists() else []
    passed = sum(test["code"] == "PASS" for test in tests)
    print(f"{passed} passed, {len(tests) - passed} failed")
    return 1 if status or passed < len(tests) else 0


if __name__ == "__main__":
    sys.exit(main())
