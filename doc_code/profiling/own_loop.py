"""See how long a training loop waits for data, and why."""

import numpy as np
import ray
from scipy.ndimage import median_filter, zoom
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier

import feedbook

# region Set-up: 800 digits, and a costly way to clean them
digits = load_digits()
pairs = zip(digits.images[:800], digits.target, strict=False)
raw = ray.data.from_items([{"image": x, "label": y} for x, y in pairs])
raw = raw.repartition(8).materialize()


def clean(batch):
    smooth = [median_filter(zoom(image, 6), 7)[::6, ::6] for image in batch["image"]]
    return {"x": np.reshape(smooth, (len(smooth), 64)), "label": batch["label"]}


# endregion


def train(dataset):
    model = SGDClassifier()
    for _epoch in range(4):
        for batch in dataset.iter_batches(batch_size=100):
            model.partial_fit(batch["x"], batch["label"], classes=range(10))


with feedbook.Profiler() as lazy:
    train(raw.map_batches(clean))
with feedbook.Profiler() as kept:
    train(raw.map_batches(clean).materialize())

finding = next(one for one in lazy.report.findings if one.cause == "ran-again")
print(finding.summary, finding.cure, "", sep="\n")
for name, report in [("lazy", lazy.report), ("materialized", kept.report)]:
    loop = report.consumer
    print(
        f"{name}: {report.wall_s:.1f} s in all. For {loop.batches} batches, the loop "
        f"waited {loop.wait_s:.1f} s and trained {loop.step_s:.1f} s."
    )

# region Checks
assert lazy.report.consumer.wait_s > 2 * kept.report.consumer.wait_s
# endregion
