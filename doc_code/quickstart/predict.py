"""Apply a model to every row and store the predictions."""

import tempfile

import pyarrow.parquet as pq
import ray
from sklearn.datasets import load_digits
from sklearn.neighbors import KNeighborsClassifier

pixels, labels = load_digits(return_X_y=True)
model = KNeighborsClassifier(3).fit(pixels[:1500], labels[:1500])


class Classify:
    def __init__(self, model):
        self.model = model

    def __call__(self, batch):
        return {"id": batch["id"], "prediction": self.model.predict(batch["pixels"])}


output = tempfile.mkdtemp()
unseen = ray.data.from_items([{"id": i, "pixels": pixels[i]} for i in range(1500, len(pixels))])
unseen.map_batches(
    Classify,
    fn_constructor_args=[model],
    compute=ray.data.ActorPoolStrategy(size=1),
    batch_size=100,
).write_parquet(output)

stored = pq.read_table(output).to_pandas()
print(len(stored), "predictions stored,", (stored.prediction == labels[stored.id]).sum(), "correct")
