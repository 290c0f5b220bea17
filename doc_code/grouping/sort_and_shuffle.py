"""Three kinds of reordering, and what each one moves."""

import ray

# Hand blocks to the consumer in order, not as they finish.
ray.data.DataContext.get_current().execution_options.preserve_order = True
dataset = ray.data.range(12, override_num_blocks=4)  # 0-2, 3-5, 6-8 and 9-11

orders = {
    "sort": dataset.sort("id", descending=True),
    "random_shuffle": dataset.random_shuffle(seed=1),
    "randomize_block_order": dataset.randomize_block_order(seed=2),
}
for name, reordered in orders.items():
    print(f"{name:22}", [row["id"] for row in reordered.take_all()])
