"""Streaming starts early and repeats the work, and materializing does the opposite."""

import os
import tempfile
import time

import ray

# region Set-up: a decode step that counts its calls
BLOCKS = 12


class Decoder:
    def __init__(self, hold_last_block):
        self.marks = tempfile.mkdtemp()
        self.hold = tempfile.mkdtemp() if hold_last_block else ""

    def decode(self, batch):
        # The last block waits for the loop's first batch, so that the result does
        # not depend on the machine's speed.
        deadline = time.time() + 30
        is_last = batch["id"][0] == BLOCKS - 1
        while is_last and os.path.exists(self.hold) and time.time() < deadline:
            time.sleep(0.01)
        time.sleep(0.05)
        tempfile.mkdtemp(dir=self.marks)
        return batch

    def calls_so_far(self):
        calls = len(os.listdir(self.marks))
        if os.path.exists(self.hold):
            os.rmdir(self.hold)
        return calls


# endregion

counts = {}
for mode in ["stream", "materialize"]:
    decoder = Decoder(hold_last_block=mode == "stream")
    dataset = ray.data.range(BLOCKS, override_num_blocks=BLOCKS)
    dataset = dataset.map_batches(decoder.decode)
    if mode == "materialize":
        dataset = dataset.materialize()

    calls = counts[mode] = []
    for _epoch in range(2):
        for _batch in dataset.iter_batches(batch_size=1):
            calls.append(decoder.calls_so_far())
    print(
        f"{mode + ':':12} {calls[0]} of {BLOCKS} blocks decoded at the first batch, "
        f"{calls[-1]} decodes in 2 epochs"
    )

# region Checks
assert counts["stream"][0] < BLOCKS, f"streaming waited for every block: {counts}"
assert counts["stream"][-1] == 2 * BLOCKS, f"streaming did not repeat: {counts}"
assert set(counts["materialize"]) == {BLOCKS}, f"materialize decoded late: {counts}"
# endregion
