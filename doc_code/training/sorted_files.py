"""Files sorted by label wreck a model, and shuffling them restores it."""

import tempfile

import numpy as np
import ray
import torch
from sklearn.datasets import load_digits
from torch import nn

# region Set-up: write 1,500 digits, sorted by label, to 150 files of 10
pixels, labels = load_digits(return_X_y=True)
pixels, folder = pixels.astype("float32") / 16, tempfile.mkdtemp()
by_label = np.argsort(labels[:1500], kind="stable")
for number, rows in enumerate(np.array_split(by_label, 150)):
    np.save(f"{folder}/{number:03}.npy", np.column_stack([pixels[rows], labels[rows]]))
# endregion


def train(dataset):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(3):
        for batch in dataset.iter_torch_batches(batch_size=50):
            x, y = batch["data"][:, :-1].float(), batch["data"][:, -1].long()
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimizer.step()
    guesses = model(torch.from_numpy(pixels[1500:])).argmax(1).numpy()
    return (guesses == labels[1500:]).mean(), y.unique().tolist()


# The same order in every run, so that only the shuffle differs.
ray.data.DataContext.get_current().execution_options.preserve_order = True
shuffles = {"no shuffle": None, "shuffled files": ray.data.FileShuffleConfig(seed=0)}
accuracies = []
for name, shuffle in shuffles.items():
    dataset = ray.data.read_numpy(folder, shuffle=shuffle, override_num_blocks=10)
    accuracy, digits = train(dataset)
    accuracies.append(accuracy)
    print(f"{name:14}  accuracy {accuracy:.2f}  digits in the last batch: {digits}")

# region Checks
in_order, shuffled = accuracies
assert in_order < 0.5 < shuffled, f"{in_order:.2f} in order, {shuffled:.2f} shuffled"
assert len(digits) > 1, f"the last shuffled batch held only {digits}"
# endregion
