"""A slow consumer holds the producers back, at a distance that memory sets."""

import os
import tempfile
import time

import matplotlib.pyplot as plt
import numpy as np
import ray

limits = ray.data.ExecutionResources.for_limits(object_store_memory=40e6)
ray.data.DataContext.get_current().execution_options.resource_limits = limits
made = tempfile.mkdtemp()


def produce(batch):
    tempfile.mkdtemp(dir=made)  # leaves one mark per block
    return {"data": np.zeros((1, 4_000_000), np.uint8)}


dataset = ray.data.range(80, override_num_blocks=80).map_batches(produce, batch_size=None)
produced = []
for _ in dataset.iter_batches(batch_size=None):
    time.sleep(0.08)
    produced.append(len(os.listdir(made)))

lead = max(count - consumed for consumed, count in enumerate(produced, 1))
print(f"the producer was at most {lead} of {len(produced)} blocks ahead")
print("held back:", lead < 30)

plt.plot(range(1, 81), produced, label="produced")
plt.plot(range(1, 81), range(1, 81), label="consumed")
plt.gca().set(title="Production keeps pace with consumption", xlabel="step", ylabel="blocks")
plt.legend()
plt.show()
