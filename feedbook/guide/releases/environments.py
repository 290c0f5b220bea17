"""An environment with another Ray, which borrows all its other packages from this one."""

import os
import site
import subprocess
import sys
import venv
from pathlib import Path

from feedbook.guide.verdicts import release_number

_FIRST_WITH_PANDAS_3 = (2, 54)


def python_with(folder: Path, *pip_arguments: str) -> Path:
    python, ready = folder.absolute() / "bin" / "python", folder / ".ready"
    if not (ready.exists() and ready.read_text() == repr(pip_arguments)):
        venv.create(folder, clear=True, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        borrowed = site.getsitepackages()[0]
        (packages / "borrowed.pth").write_text(f"import site; site.addsitedir({borrowed!r})\n")
        quiet = ["--quiet", "--disable-pip-version-check", "--no-warn-conflicts"]
        subprocess.run([python, "-m", "pip", "install", *quiet, *pip_arguments], check=True)
        ready.write_text(repr(pip_arguments))
    return python


def python_with_ray(ray: str) -> Path:
    older_pandas = ["pandas<3"] if release_number(ray) < _FIRST_WITH_PANDAS_3 else []
    return python_with(Path(f".venv-ray-{ray}"), f"ray[data,train,tune]=={ray}", *older_pandas)


def with_borrowed_programs() -> dict[str, str]:
    """Examples call programs, such as tpchgen-cli, that only this environment has."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


if __name__ == "__main__":
    python_with(Path(sys.argv[1]), *sys.argv[2:])
