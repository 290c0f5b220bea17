"""Read any format as bytes and decode it yourself, here WAV."""

import io
import tempfile
import wave
from pathlib import Path

import ray

# region Set-up: write three silent clips of 1, 2 and 3 seconds
folder = tempfile.mkdtemp()
for seconds in (1, 2, 3):
    with wave.open(f"{folder}/clip{seconds}.wav", "wb") as clip:
        clip.setparams((1, 2, 8000, 0, "NONE", ""))
        clip.writeframes(bytes(2 * 8000 * seconds))
# endregion


def decode(row):
    with wave.open(io.BytesIO(row["bytes"])) as clip:
        seconds = clip.getnframes() / clip.getframerate()
    return {"file": Path(row["path"]).name, "seconds": seconds}


clips = ray.data.read_binary_files(folder, include_paths=True).map(decode)
for row in sorted(clips.take_all(), key=lambda row: row["file"]):
    print(f"{row['file']}: {row['seconds']} s")
