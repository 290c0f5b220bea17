"""count() returns the number that a source claims, without reading a row."""

import pyarrow as pa
import ray
from ray.data import Datasource, ReadTask
from ray.data.block import BlockMetadata


class ThreeRows(Datasource):
    def __init__(self, claim):
        super().__init__()
        self.claim = claim

    def estimate_inmemory_data_size(self):
        return None

    def get_read_tasks(self, parallelism, per_task_row_limit=None, data_context=None):
        about = BlockMetadata(
            num_rows=self.claim, size_bytes=None, exec_stats=None, input_files=None
        )
        return [ReadTask(lambda: [pa.table({"id": [1, 2, 3]})], about)]


for claim in (1000, None):
    dataset = ray.data.read_datasource(ThreeRows(claim), override_num_blocks=1)
    counted, read = dataset.count(), len(dataset.take_all())
    print(f"num_rows={claim}: count() gives {counted} rows, reading gives {read} rows")
