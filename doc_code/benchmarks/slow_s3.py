"""Runs a command beside an S3 server on loopback that adds 30 ms to each request."""

import logging
import os
import subprocess
import sys
import threading
import time
from typing import Any

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

DELAY_S = 0.03
moto = DomainDispatcherApplication(create_backend_app)


def delayed(request: Any, respond: Any) -> Any:
    time.sleep(DELAY_S)
    return moto(request, respond)


logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = make_server("127.0.0.1", 0, delayed, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
environment = os.environ | {"SLOW_S3": f"http://127.0.0.1:{server.port}"}
sys.exit(subprocess.run(sys.argv[1:], env=environment).returncode)
