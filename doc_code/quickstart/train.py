"""Preprocess in parallel and stream shuffled batches into a model."""

import ray
from sklearn.datasets import load_digits
from sklearn.linear_model import SGDClassifier

pixels, labels = load_digits(return_X_y=True)
rows = [{"pixels": p, "label": y} for p, y in zip(pixels[:1500], labels[:1500], strict=True)]


def scale(batch):
    return {"pixels": batch["pixels"] / 16, "label": batch["label"]}


train = ray.data.from_items(rows, override_num_blocks=4).map_batches(scale, batch_size=None)

model = SGDClassifier(loss="log_loss", average=True, random_state=0)
for epoch in range(3):
    seen = 0
    for batch in train.iter_batches(batch_size=100, local_shuffle_buffer_size=500):
        model.partial_fit(batch["pixels"], batch["label"], classes=range(10))
        seen += len(batch["label"])
    print(f"epoch {epoch}: {seen} rows")

accuracy = model.score(pixels[1500:] / 16, labels[1500:])
print(f"held-out accuracy {accuracy:.2f}, above 0.75: {accuracy > 0.75}")
