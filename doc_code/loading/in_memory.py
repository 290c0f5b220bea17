"""One table in memory is one block, and so one task, until you split it."""

import numpy as np
import pandas as pd
import pyarrow as pa
import ray


# region Measuring: count the tasks that run a map_batches over a dataset
def count_tasks(dataset):
    def name_task(batch):
        return {"task": [ray.get_runtime_context().get_task_id()]}

    calls = dataset.map_batches(name_task, batch_size=25).take_all()
    return len({call["task"] for call in calls})


# endregion

frame = pd.DataFrame({"id": range(1000)})
table = pa.Table.from_pandas(frame)
array = np.zeros((1000, 3))

datasets = {
    "from_pandas": ray.data.from_pandas(frame),
    "from_arrow": ray.data.from_arrow(table),
    "from_numpy": ray.data.from_numpy(array),
    # Three ways to cut the same rows into 8 blocks.
    "from_pandas, repartition": ray.data.from_pandas(frame).repartition(8),
    "from_arrow, override": ray.data.from_arrow(table, override_num_blocks=8),
    "from_numpy, a list": ray.data.from_numpy(np.array_split(array, 8)),
}
for name, dataset in datasets.items():
    blocks = dataset.materialize()
    print(f"{name:25} blocks: {blocks.num_blocks()}, tasks: {count_tasks(blocks)}")
