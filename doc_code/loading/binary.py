"""Read any format as bytes and decode it yourself, here WAV."""

import io
import tempfile
import wave
from pathlib import Path

import ray

folder = tempfile.mkdtemp()
for seconds in (1, 2, 3):
    with wave.open(f"{folder}/clip{seconds}.wav", "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(2 * 8000 * seconds))


def decode(row):
    with wave.open(io.BytesIO(row["bytes"])) as clip:
        return {"file": Path(row["path"]).name, "seconds": clip.getnframes() / clip.getframerate()}


clips = ray.data.read_binary_files(folder, include_paths=True).map(decode)
print(sorted((row["file"], row["seconds"]) for row in clips.take_all()))
