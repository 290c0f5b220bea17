"""Compute and filter with expressions, which keep nulls as nulls."""

import pyarrow as pa
import ray
from ray.data.expressions import col

table = {"item": ["tea", "jam", "oats"], "price": [4, 3, None], "count": [5, 1, 2]}
orders = ray.data.from_arrow(pa.table(table))

totals = orders.with_column("total", col("price") * col("count"))
large = totals.filter(expr=col("total") >= 10)

print("totals:    ", {row["item"]: row["total"] for row in totals.take_all()})
print("10 or more:", [row["item"] for row in large.take_all()])
