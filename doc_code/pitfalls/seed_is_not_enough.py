"""A seeded shuffle still follows whichever block finishes first."""

import time

import ray


def run(slow_block):
    def load(batch):
        time.sleep(2 if batch["id"][0] // 50 == slow_block else 0)  # a slow disk, today
        return batch

    dataset = ray.data.range(100, override_num_blocks=2).map_batches(load, batch_size=None)
    batches = dataset.iter_batches(
        batch_size=10, local_shuffle_buffer_size=100, local_shuffle_seed=1
    )
    return [batch["id"].tolist() for batch in batches]


# Start the workers, so that the slow disk alone decides which block is late.
ray.data.range(8, override_num_blocks=8).map(lambda row: time.sleep(0.2) or row).take_all()
print("with a seed, two runs agree:", run(0) == run(1))

ray.data.DataContext.get_current().execution_options.preserve_order = True
print("with preserve_order too:", run(0) == run(1))
