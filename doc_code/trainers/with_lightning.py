"""Lightning takes the loader as it is, and keeps its state in each checkpoint."""

import logging
import tempfile

import lightning
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from sklearn.datasets import load_digits
from torch.nn.functional import cross_entropy

import feedbook

# region Set-up: 500 handwritten digits as Parquet, with 64 pixels in x and a label in y
folder = tempfile.mkdtemp()
pixels, labels = load_digits(return_X_y=True)
x = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels[:500].astype("float32") / 16)
pq.write_table(pa.table({"x": x, "y": labels[:500]}), f"{folder}/digits.parquet")
logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
# endregion


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.batches = torch.nn.Linear(64, 10), 0

    def training_step(self, batch, _):
        self.batches += 1
        return cross_entropy(self.linear(batch["x"]), batch["y"])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=0.01)


def fit(checkpoint=None):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(
        folder, "{step}", every_n_train_steps=15, save_top_k=-1
    )
    trainer = lightning.Trainer(
        max_epochs=3, callbacks=saver, accelerator="cpu", **quiet
    )
    loader = feedbook.Loader(folder, global_batch_size=50, seed=0, device="cpu")
    trainer.fit(model := Classifier(), loader, ckpt_path=checkpoint)
    print(f"trained on {model.batches} batches, up to step {trainer.global_step}")
    return model.linear.weight


unbroken = fit()
resumed = fit(f"{folder}/step=15.ckpt")

gap = (resumed - unbroken).abs().max().item()
print(f"largest difference from the unbroken run's weights: {gap}")
assert gap == 0, f"the weights differ by {gap}"
