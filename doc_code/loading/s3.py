"""Write to and read from an S3 server that this script starts on loopback."""

import ray
from moto.server import ThreadedMotoServer
from pyarrow import fs

server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
server.start()
s3 = fs.S3FileSystem(
    endpoint_override=f"http://127.0.0.1:{server.get_host_and_port()[1]}",
    region="us-east-1",
    access_key="example",
    secret_key="example",
    allow_bucket_creation=True,
)
s3.create_dir("numbers")

ray.data.range(1000, override_num_blocks=4).write_parquet("s3://numbers/v1", filesystem=s3)
print("objects:", len(s3.get_file_info(fs.FileSelector("numbers/v1"))))
numbers = ray.data.read_parquet("s3://numbers/v1", filesystem=s3)
print("sum:", sum(row["id"] for row in numbers.take_all()))
server.stop()
