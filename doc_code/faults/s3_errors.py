"""Ray retries SlowDown by itself, and a passing AccessDenied only when told to."""

import os
import re
import textwrap
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import ray
from moto.server import DomainDispatcherApplication, create_backend_app
from pyarrow import fs
from werkzeug.serving import make_server

import feedbook

# region Set-up: a local S3 that answers chosen downloads with an error
# Files this small need one process to read their footers, not Ray's default of 8.
os.environ["RAY_DATA_PARQUET_FOOTER_NUM_ACTORS"] = "1"

moto, faults = DomainDispatcherApplication(create_backend_app), []
SLOW_DOWN = (503, "SlowDown", "Please reduce your request rate.")
ACCESS_DENIED = (403, "AccessDenied", "Access Denied")


def flaky(request, respond):
    is_get = request["REQUEST_METHOD"] == "GET"
    if faults and is_get and request["PATH_INFO"].endswith(".parquet"):
        status, code, text = faults.pop()
        respond(f"{status} {code}", [])
        return [f"<Error><Code>{code}</Code><Message>{text}</Message></Error>".encode()]
    return moto(request, respond)


server = make_server("127.0.0.1", 0, flaky, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
s3 = fs.S3FileSystem(
    endpoint_override=f"http://127.0.0.1:{server.port}",
    access_key="example",
    secret_key="example",
    region="us-east-1",
    allow_bucket_creation=True,
    # The client's own retries are off, so that every retry here is Ray's.
    retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),
)
s3.create_dir("flaky")
pq.write_table(pa.table({"id": range(10)}), "flaky/rows.parquet", filesystem=s3)


def attempt(label, read, errors):
    faults[:] = errors
    try:
        print(f"{label}: {len(read())} rows")
    except OSError as error:
        message = re.search(r"(Could not read.*)?AWS Error.*", str(error))[0]
        print(f"{label}: failed")
        print(textwrap.indent(textwrap.fill(message, 84), "    "))
    assert len(faults) < len(errors), f"{label}: the read never met the error"


# endregion


def with_pyarrow():
    return s3.open_input_file("flaky/rows.parquet").read()


def with_ray():
    return ray.data.read_parquet("flaky/rows.parquet", filesystem=s3).take_all()


def with_loader():
    retry = feedbook.RetryPolicy(max_attempts=3)
    return feedbook.Loader(
        "flaky", global_batch_size=5, seed=0, filesystem=s3, retry=retry
    )


attempt("one 503, no retries", with_pyarrow, [SLOW_DOWN])
attempt("one 503, Ray", with_ray, [SLOW_DOWN])
attempt("one 403, Ray", with_ray, [ACCESS_DENIED])

feedbook.RetryPolicy().apply_to_ray()
attempt("one 403, Ray with the policy", with_ray, [ACCESS_DENIED])
attempt("403 for ever, feedbook's loader", with_loader, [ACCESS_DENIED] * 1000)
server.shutdown()
