"""Check the Python in a Markdown file, with a helper module and a skipped block."""

import subprocess
import sys
from pathlib import Path

Path("rules.py").write_text("def is_large(order): return order['id'] >= 90")
Path("runbook.md").write_text("""\
```python
import ray
ray.init(num_cpus=2, include_dashboard=False)
orders = ray.data.range(100)
```

```python
from rules import is_large
print(orders.filter(is_large).count(), "large orders")
```
It prints:
```text
10 large orders
```

<!-- skip: next -->
```python
orders.write_parquet("s3://production/orders")
```

```python
print(orders.columns())
```
```text
['order_id']
```
""")

command = [sys.executable, "-m", "feedbook", "check", "runbook.md"]
done = subprocess.run(command, capture_output=True, text=True)

# region Print each block's result and the verdicts, without pytest's other lines
report, _, verdicts = done.stdout.partition(" verdicts ")
for line in report.splitlines():
    if line.startswith("runbook.md::"):
        print(*line.split()[:2])
print("", *verdicts.split("\n=")[0].splitlines()[1:], sep="\n")
print("exit code", done.returncode)
# endregion
