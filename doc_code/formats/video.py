"""A video becomes a row for each frame, and far more bytes than its file."""

# Needs Ray 2.59, for `fps` and `resize`.

import os
import tempfile

import av
import ray
from skimage import data

# region Set-up: four seconds at 25 frames a second, which pan across a photo
path, photo = f"{tempfile.mkdtemp()}/pan.mp4", data.coffee()
with av.open(path, "w") as file:
    stream = file.add_stream("libx264", rate=25, width=320, height=240)
    for left in range(100):
        frame = av.VideoFrame.from_ndarray(photo[:240, left : left + 320].copy())
        file.mux(stream.encode(frame))
    file.mux(stream.encode())
# endregion

print(f"the file: {os.path.getsize(path) / 1e3:.0f} kB")
readings = {
    "every frame": ray.data.read_videos(path),
    "fps=2, resized": ray.data.read_videos(path, fps=2, resize=(96, 128)),
}
for name, frames in readings.items():
    frames = frames.materialize()
    shape, size = frames.take(1)[0]["frame"].shape, frames.size_bytes()
    print(f"{name}: {frames.count()} rows of {shape}, {size / 1e3:,.0f} kB")
print("frame_index:", sorted(int(row["frame_index"]) for row in frames.iter_rows()))
