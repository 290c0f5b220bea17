"""To and from NumPy arrays and their files."""

import tempfile

import ray
from sklearn.datasets import load_digits

pictures = load_digits().images  # 1,797 by 8 by 8, as float64

# Step 1: From NumPy
print("Step 1: From NumPy")
dataset = ray.data.from_numpy(pictures)
print(f"one array: {dataset.count()} rows of {dataset.take(1)[0]['data'].shape}")

listed = ray.data.from_numpy(list(pictures[:10]))
print(
    f"a list of 10 pictures: {listed.count()} rows of {listed.take(1)[0]['data'].shape}"
)

stored = ray.data.from_numpy_refs([ray.put(pictures[:900]), ray.put(pictures[900:])])
print(f"two references: {stored.count()} rows in {stored.num_blocks()} blocks")

# Step 2: To NumPy
print("Step 2: To NumPy")
arrays = ray.get(stored.to_numpy_refs(column="data"))
print("to_numpy_refs:", [array.shape for array in arrays])

folder = tempfile.mkdtemp()
stored.write_numpy(folder, column="data")
batch = ray.data.read_numpy(folder).take_batch(1797)["data"]
print("through .npy files:", batch.shape, batch.dtype)
