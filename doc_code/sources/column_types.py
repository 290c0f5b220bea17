"""Two files disagree on their types, and every value comes through unchanged."""

import datetime
import tempfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

# region Set-up: one row in each of two files, with Spark's kind of timestamps
folder = tempfile.mkdtemp()
transposed = np.arange(6).reshape(1, 2, 3).transpose(0, 2, 1)


def write(name, **columns):
    columns["picture"] = pa.FixedShapeTensorArray.from_numpy_ndarray(transposed)
    path = f"{folder}/{name}.parquet"
    pq.write_table(pa.table(columns), path, use_deprecated_int96_timestamps=True)


# endregion

write(
    "a",
    count=pa.array([1], pa.int32()),
    city=pa.array(["Oslo"]).dictionary_encode(),
    point=[[0.5, 1.5]],
    until=[datetime.datetime(2020, 1, 1)],
)
write(
    "b",
    count=pa.array([2**40], pa.int64()),
    city=pa.nulls(1),
    point=[[2.5, 3.5]],
    until=[datetime.datetime(9999, 12, 31)],
)

(batch,) = feedbook.Loader(folder, global_batch_size=2, seed=0, shapes={"point": (2,)})
for name in ["count", "city", "point"]:
    print(name, batch[name].dtype, batch[name].shape, batch[name].tolist())
print("until", batch["until"].dtype, [str(time) for time in batch["until"].tolist()])
print("picture", batch["picture"].shape, batch["picture"][0].tolist())
