"""Ray's own checkpoint resumes with the remaining rows, but not in the same order."""

# Needs Ray 2.61, for `DatasetCheckpointConfig`.

import json
import tempfile
from pathlib import Path

import ray
from ray.train import DataConfig, DatasetCheckpointConfig, FailureConfig, RunConfig
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

root = Path(tempfile.mkdtemp())
ray.data.DataContext.get_current().execution_options.preserve_order = True


def train():
    saved = root / "state.json"  # stands for your model's checkpoint
    state = json.loads(saved.read_text()) if saved.exists() else None
    shard, seen = ray.train.get_dataset_shard("train", state_dict=state), []
    for batch in shard.iter_batches(
        batch_size=20, local_shuffle_buffer_size=400, local_shuffle_seed=0
    ):
        seen += batch["id"].tolist()
        if state is None and len(seen) == 100:
            saved.write_text(json.dumps(shard.state_dict()))
        if state is None and len(seen) == 200:
            break
    (root / ("resumed" if state else "first")).write_text(json.dumps(seen))
    if state is None:
        raise RuntimeError("the machine was taken away")


DataParallelTrainer(
    train,
    datasets={"train": ray.data.range(400, override_num_blocks=4)},
    dataset_config=DataConfig(
        dataset_checkpoint_configs={"train": DatasetCheckpointConfig("id")}
    ),
    # The resume needs one CPU to read and one to filter, so this worker reserves none.
    scaling_config=ray.train.ScalingConfig(
        resources_per_worker={"CPU": 0, "memory": 1e8}
    ),
    run_config=RunConfig(
        storage_path=str(root), failure_config=FailureConfig(max_failures=1)
    ),
).fit()

first = json.loads((root / "first").read_text())
resumed = json.loads((root / "resumed").read_text())
epoch = first[:100] + resumed
print(f"100 rows before the save, {len(resumed)} resumed, {len(set(epoch))} distinct")
print("ids after the save, first attempt:", first[100:106])
print("ids after the save, resumed:      ", resumed[:6])

# region Checks
assert sorted(epoch) == list(range(400)), f"{len(set(epoch))} of {len(epoch)} distinct"
assert resumed[:6] != first[100:106], f"both attempts went on with {resumed[:6]}"
# endregion
