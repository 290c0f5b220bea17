"""One table in memory is one block, and so one task, until you split it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import ray

frame = pd.DataFrame({"id": range(1000)})
table = pa.Table.from_pandas(frame)
datasets = {
    "from_pandas": ray.data.from_pandas(frame),
    "from_arrow": ray.data.from_arrow(table),
    "from_numpy": ray.data.from_numpy(np.zeros((1000, 3))),
    "with override_num_blocks": ray.data.from_arrow(table, override_num_blocks=8),
}
for name, dataset in datasets.items():
    blocks = dataset.iter_batches(batch_size=None, batch_format="pyarrow")
    print(f"{name}: blocks of", [len(block) for block in blocks])
