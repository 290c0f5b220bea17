"""Audio files keep their own rate, channels and length until you make them equal."""

import tempfile
from pathlib import Path

import numpy as np
import ray
import soundfile
from scipy.signal import resample_poly

# region Set-up: a tone of 440 Hz, saved as a telephone and as a studio would
folder = tempfile.mkdtemp()
for name, rate, channels, seconds in [
    ("call.wav", 8000, 1, 2),
    ("cd.flac", 44100, 2, 1),
]:
    tone = 0.5 * np.sin(2 * np.pi * 440 * np.arange(rate * seconds) / rate)
    soundfile.write(f"{folder}/{name}", np.tile(tone[:, None], channels), rate)


def pitch_at_16_khz(samples):
    return round(np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples))


# endregion

clips = ray.data.read_audio(folder, include_paths=True)
for row in sorted(clips.take_all(), key=lambda row: row["path"]):
    name, samples = Path(row["path"]).name, row["amplitude"]
    print(f"{name}: shape {samples.shape} at {row['sample_rate']} Hz")
    print(f"  a model that expects 16 kHz hears {pitch_at_16_khz(samples[0])} Hz")


def one_second_at_16_khz(row):
    mono = resample_poly(row["amplitude"].mean(axis=0), 16_000, row["sample_rate"])
    return {"samples": np.pad(mono, (0, 16_000))[:16_000]}


batch = clips.map(one_second_at_16_khz).take_batch()["samples"]
print(f"resampled: shape {batch.shape}, heard as {[*map(pitch_at_16_khz, batch)]} Hz")
