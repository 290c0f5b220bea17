"""map_batches does the work of map in a fraction of the CPU time."""

import ray


def fahrenheit(data):  # a row of numbers, or a batch of arrays
    return {"degrees": data["id"] * 9 / 5 + 32}


def cpu_seconds(dataset):
    return dataset.get_stats_summary().operators_stats[0].cpu_time.sum


readings = ray.data.range(200_000, override_num_blocks=4).materialize()
by_row = readings.map(fahrenheit).materialize()
by_batch = readings.map_batches(fahrenheit, batch_size=50_000).materialize()

print(f"map:         {cpu_seconds(by_row):.3f} CPU seconds")
print(f"map_batches: {cpu_seconds(by_batch):.3f} CPU seconds")
print("same result:", by_row.max("degrees") == by_batch.max("degrees"))
print("at least 3 times cheaper:", cpu_seconds(by_row) > 3 * cpu_seconds(by_batch))
