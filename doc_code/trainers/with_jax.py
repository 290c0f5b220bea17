"""A JAX loop, whose jitted step is compiled once because the last batch is padded."""

import tempfile

import jax
import jax.numpy as jnp
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.datasets import load_digits

import feedbook

# region Set-up: 500 handwritten digits as Parquet, with 64 pixels in x and a label in y
folder = tempfile.mkdtemp()
pixels, labels = load_digits(return_X_y=True)
x = pa.FixedShapeTensorArray.from_numpy_ndarray(pixels[:500].astype("float32") / 16)
pq.write_table(pa.table({"x": x, "y": labels[:500]}), f"{folder}/digits.parquet")
# endregion

compiled_for = []


@jax.jit
def step(weights, batch):
    compiled_for.append(batch["x"].shape)  # This line runs only when JAX compiles.

    def mean_loss(weights):
        scores = jax.nn.log_softmax(batch["x"] @ weights)
        losses = -scores[jnp.arange(len(scores)), batch["y"]]
        return losses.mean(where=~batch["is_padding"])

    loss, gradient = jax.value_and_grad(mean_loss)(weights)
    return weights - 0.5 * gradient, loss


loader = feedbook.Loader(
    folder,
    global_batch_size=64,
    seed=0,
    pad_last=True,
    rank=jax.process_index(),
    world_size=jax.process_count(),
)
weights = jnp.zeros((64, 10))
for epoch in range(3):
    for batch in loader:
        weights, loss = step(weights, batch)
    print(f"epoch {epoch}: last loss {loss:.1f}")
print("compiled for:", compiled_for)
