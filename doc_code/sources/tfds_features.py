"""Audio and translations in a TFDS folder come as the values that were stored."""

import json
import tempfile
from pathlib import Path

import pyarrow as pa

import feedbook

# region Set-up: a TFRecord folder, described as TFDS did before version 4.5
row = {"id": 0, "speech": [3, -1, 4], "words": {"de": "drei", "en": "three"}}
folder = Path(
    feedbook.shards.build(
        {"train": pa.Table.from_pylist([row])},
        tempfile.mkdtemp(),
        name="spoken",
        version="1.0.0",
        key="id",
        format="tfrecord",
    ).path
)
(folder / "_feedbook.json").unlink()


def feature(kind, **content):
    return {"type": f"tensorflow_datasets.core.features.{kind}", "content": content}


# endregion

features = feature(
    "features_dict.FeaturesDict",
    speech=feature("audio_feature.Audio", shape=[None], dtype="int64"),
    words=feature("translation_feature.Translation", languages=["de", "en"]),
)
(folder / "features.json").write_text(json.dumps(features))

(batch,) = feedbook.Loader(folder, global_batch_size=1, seed=0)
print(batch["speech"][0].tolist(), batch["words"][0])
