"""Read Parquet files of handwritten digits and look at them."""

import tempfile

import matplotlib.pyplot as plt
import pyarrow as pa
import pyarrow.parquet as pq
import ray
from sklearn.datasets import load_digits

pixels, labels = load_digits(return_X_y=True)
folder = tempfile.mkdtemp()
table = pa.table({"id": range(len(labels)), "pixels": list(pixels), "label": labels})
pq.write_table(table, f"{folder}/digits.parquet")

digits = ray.data.read_parquet(folder)
print(digits.count(), "rows with the columns", digits.columns())

rows = digits.sort("id").take(8)
print("first labels:", [row["label"] for row in rows])

figure, axes = plt.subplots(1, 8, figsize=(7.5, 1.3))
for ax, row in zip(axes, rows, strict=True):
    ax.imshow([row["pixels"][i : i + 8] for i in range(0, 64, 8)], cmap="gray_r")
    ax.set_title(f"label {row['label']}", loc="center", fontsize=9)
    ax.axis("off")
plt.show()
