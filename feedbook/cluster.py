"""A private local Ray: on loopback, silent towards the network, apart from the user's own."""

import os
import site
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

NO_TELEMETRY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "NO_GCE_CHECK": "true",
    "DO_NOT_TRACK": "1",
    "DAFT_ANALYTICS_ENABLED": "0",
    "SCARF_NO_ANALYTICS": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "LITDATA_DISABLE_VERSION_CHECK": "1",
}
_OFFLINE = NO_TELEMETRY | {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Despite its name, this binds Ray to 127.0.0.1.
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
}
_QUIET = {
    "RAY_LOG_TO_DRIVER": "0",
    "RAY_DATA_LOG_LEVEL": "ERROR",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_BACKEND_LOG_LEVEL": "warning",
}


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder for one cluster. It ignores TMPDIR, as Ray's socket paths must fit 107 bytes."""
    return tempfile.TemporaryDirectory(prefix="fb-", dir="/tmp", ignore_cleanup_errors=True)


def private_env(scratch: Path) -> dict[str, str]:
    """Prepare ``scratch`` and return an environment in which any Ray that starts is private."""
    # Ray asks the cloud metadata addresses where it runs, even with usage stats off, unless
    # this file is in the home folder. A scratch home also takes Ray's auth token.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    home = Path.home()
    defaults = {
        "XDG_CACHE_HOME": str(home / ".cache"),
        "PYTHONUSERBASE": site.getuserbase(),
        "AWS_CONFIG_FILE": str(home / ".aws" / "config"),
        "AWS_SHARED_CREDENTIALS_FILE": str(home / ".aws" / "credentials"),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    folders = {"HOME": str(scratch), "RAY_TMPDIR": str(scratch), "TMPDIR": str(scratch)}
    return defaults | with_own_programs(inherited) | _OFFLINE | _QUIET | folders


def with_own_programs(environment: Mapping[str, str]) -> dict[str, str]:
    """Put this Python and its scripts on the PATH, as activating its environment would."""
    folders = [str(Path(sys.executable).parent), environment.get("PATH", os.defpath)]
    return {**environment, "PATH": os.pathsep.join(folders)}


@contextmanager
def private_environment() -> Iterator[Path]:
    """Put this process in `private_env` for a while. Enter it before Ray is first imported."""
    original = dict(os.environ)
    with scratch_folder() as scratch:
        private = private_env(Path(scratch))
        os.environ.clear()
        os.environ.update(private)
        try:
            yield Path(scratch)
        finally:
            os.environ.clear()
            os.environ.update(original)


@contextmanager
def local_ray(**options: Any) -> Iterator[None]:
    """Run a new single-node Ray. The process must already be in a private environment."""
    import ray

    try:
        ray.init(address="local", include_dashboard=False, logging_level="ERROR", **options)
        yield
    finally:
        ray.shutdown()
