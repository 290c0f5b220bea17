"""Without batch_size a function gets whole blocks, however large."""

import ray


def model(batch):
    return {"rows": [len(batch["id"])]}


dataset = ray.data.range(10_000, override_num_blocks=2)
whole = dataset.map_batches(model).take_all()
limited = dataset.map_batches(model, batch_size=64).take_all()
for name, calls in [("no batch_size", whole), ("batch_size=64", limited)]:
    print(f"{name}: at most {max(call['rows'] for call in calls):,} rows in a call")

# region Checks
assert whole == [{"rows": 5000}] * 2, f"calls without a batch size: {whole}"
# endregion
