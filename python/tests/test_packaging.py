import shutil
import subprocess
import sys
from importlib.metadata import PathDistribution
from pathlib import Path

from trihex import command

ROOT = Path(__file__).parents[2]


def test_installs_from_a_git_url(tmp_path):
    repository, site = tmp_path / "repository", tmp_path / "site"
    for folder in ("python", "docs"):
        shutil.copytree(ROOT / folder, repository / folder)
    for file in ("pyproject.toml", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, repository)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Test"]):
        subprocess.run(["git", *words], cwd=repository, check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, f"git+{repository.as_uri()}"], check=True)

    def sources(package):
        files = (path for path in package.rglob("*.*") if path.suffix != ".pyc")
        return {path.relative_to(package) for path in files}

    assert sources(site / "trihex") == sources(ROOT / "python" / "trihex")
    installed = PathDistribution(next(site.glob("*.dist-info")))
    assert installed.version in command.run(["--version"]).split()
