"""What Hugging Face's save_to_disk wrote loads as it is."""

import tempfile

import datasets

import feedbook

# region Set-up: save a dataset of two splits
datasets.disable_progress_bars()
train = datasets.Dataset.from_dict({"text": ["good", "bad"], "label": [1, 0]})
test = datasets.Dataset.from_dict({"text": ["fine"], "label": [1]})
folder = tempfile.mkdtemp()
# endregion

datasets.DatasetDict(train=train, test=test).save_to_disk(folder)

for split in ["train", "test"]:
    (batch,) = feedbook.Loader(folder, split, global_batch_size=8, seed=0)
    print(split, {name: values.tolist() for name, values in batch.items()})
