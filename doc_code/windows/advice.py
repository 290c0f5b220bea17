"""Ask a pipeline about its windows, before and after it runs."""

import textwrap

import ray

import feedbook

dataset = ray.data.range(100_000, override_num_blocks=10)  # 80 kB a block

pipe = feedbook.Pipeline(dataset).window(bytes_per_window=350_000)
print(pipe.stats(), end="\n\n")
print("rows in each window:", [window.count() for window in pipe.iter_windows()])
print(pipe.stats(), end="\n\n")

# Two bad sizes. summary() runs nothing, so the 800 GB are never made.
huge = ray.data.range(10**11, override_num_blocks=1000)
too_small = feedbook.Pipeline(dataset).window(blocks_per_window=1)
too_large = feedbook.Pipeline(huge).window(bytes_per_window=200e9)
for advice in too_small.summary().advice + too_large.summary().advice:
    print(textwrap.fill(advice, 80, subsequent_indent="  "))
