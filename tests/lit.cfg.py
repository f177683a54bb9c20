"""lit's configuration. Run one folder with `make test TESTS=tests/regrid`, or with lit itself."""

import os
import subprocess
import sys
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", tests.parent / "build")).resolve()
llvm_config = lit_config.params.get("llvm_config", "llvm-config-22")
llvm_bin = subprocess.check_output([llvm_config, "--bindir"], text=True).strip()

config.name = "trihex"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".ttir", ".mlir", ".test", ".c", ".py"]
# tests/boot runs only when it is named, by `make test-boot`.
config.excludes = ["Inputs", "boot", "cases", "lit.cfg.py", "run.py"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "tests")

config.environment["PATH"] = os.pathsep.join([str(build / "bin"), llvm_bin, os.environ["PATH"]])
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
config.substitutions += [
    ("%python", sys.executable),
    ("%root", str(tests.parent)),
    ("%build", str(build)),
    ("%llvm_config", llvm_config),
]
