"""Keeps a Ray that someone else's script starts off the network, and changes nothing else."""

import atexit
import os
import shutil
import site
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

from feedbook.ray_private.support import needed_by

_LISTENS_BEYOND_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"


@needed_by("feedbook profile, which keeps a new cluster off the network,")
def keep_new_clusters_private() -> None:
    """A cluster that the script only connects to is left as it is."""
    from ray._private import node, ray_constants, services

    start_node, start_api_server = node.Node.__init__, services.start_api_server

    def start_on_loopback(self: Any, ray_params: Any, *arguments: Any, **options: Any) -> None:
        if options.get("head") and _LISTENS_BEYOND_LOOPBACK not in os.environ:
            os.environ[_LISTENS_BEYOND_LOOPBACK] = "0"
            ray_constants.ENABLE_RAY_CLUSTER = False
        start_node(self, ray_params, *arguments, **options)

    def start_without_metadata_requests(*arguments: Any, **options: Any) -> Any:
        # This process asks the cloud metadata addresses where it runs, unless its home folder
        # holds a cluster's configuration. The workers keep the user's own home.
        home = Path(tempfile.mkdtemp(prefix="fb-home-"))
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        (home / ".ray").symlink_to(Path.home() / ".ray")  # It may hold the auth token.
        with mock.patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
            return start_api_server(*arguments, **options)

    node.Node.__init__ = start_on_loopback
    services.start_api_server = start_without_metadata_requests
