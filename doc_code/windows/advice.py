"""Ask a pipeline about its windows, before and after it runs."""

import ray

import feedbook

dataset = ray.data.range(100_000, override_num_blocks=10)  # 80 kB a block

pipe = feedbook.Pipeline(dataset).window(bytes_per_window=350_000)
print(pipe.stats(), end="\n\n")
print("rows in each window:", [window.count() for window in pipe.iter_windows()])
print(pipe.stats(), end="\n\n")

print(*feedbook.Pipeline(dataset).window(blocks_per_window=1).summary().advice)
