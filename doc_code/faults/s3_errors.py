"""Ray retries SlowDown by itself, and a passing AccessDenied only when told to."""

import threading

import pyarrow as pa
import pyarrow.parquet as pq
import ray
from moto.server import DomainDispatcherApplication, create_backend_app
from pyarrow import fs
from werkzeug.serving import make_server

import feedbook

moto, faults = DomainDispatcherApplication(create_backend_app), []


def flaky(request, respond):
    if faults and request["REQUEST_METHOD"] == "GET" and request["PATH_INFO"].endswith(".parquet"):
        status, code = faults.pop()
        respond(f"{status} {code}", [])
        return [f"<Error><Code>{code}</Code></Error>".encode()]
    return moto(request, respond)


server = make_server("127.0.0.1", 0, flaky, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
keys = {"access_key": "example", "secret_key": "example", "region": "us-east-1"}
s3 = fs.S3FileSystem(
    endpoint_override=f"http://127.0.0.1:{server.port}", allow_bucket_creation=True, **keys
)
s3.create_dir("flaky")
pq.write_table(pa.table({"id": range(10)}), "flaky/rows.parquet", filesystem=s3)


def read(status, code):
    faults[:] = [(status, code)]
    try:
        return f"{len(ray.data.read_parquet('flaky/rows.parquet', filesystem=s3).take_all())} rows"
    except (OSError, ray.exceptions.RayError):
        return "failed"


print("one SlowDown:", read(503, "SlowDown"))
print("one AccessDenied:", read(403, "AccessDenied"))
feedbook.RetryPolicy().apply_to_ray()
print("one AccessDenied, with the policy:", read(403, "AccessDenied"))

faults[:] = [(403, "AccessDenied")] * 1000
try:
    policy = feedbook.RetryPolicy(max_attempts=3)
    feedbook.Loader("flaky", global_batch_size=5, seed=0, filesystem=s3, retry=policy)
except OSError as error:
    print("permanent:", str(error).partition(" during")[0])
server.shutdown()
