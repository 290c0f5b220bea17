"""Run a script that hangs under `feedbook profile`, and read what waits for what."""

import subprocess
import sys
from pathlib import Path

Path("job.py").write_text("""
import ray

ray.init(address="local", num_cpus=2, include_dashboard=False)

class Embed:
    def __call__(self, batch):
        return batch

rows = ray.data.range(1000).repartition(4)
rows.map_batches(Embed, compute=ray.data.ActorPoolStrategy(size=2), num_cpus=1).count()
""")

# In a terminal: feedbook profile job.py. The default is to wait 30 s, not 10.
command = [sys.executable, "-m", "feedbook", "profile", "--stall", "10", "job.py"]

# region Print the alarm, and then end the job
alarm = []
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
    for line in job.stderr:
        if alarm or line.startswith("feedbook: No progress"):
            alarm.append(line)
        if "Guide:" in line:
            break
    job.terminate()
    report = job.communicate()[1]
print("".join(alarm))
assert "The job did not finish" in report, report
assert "2 CPU by 2 actors of MapBatches(Embed)" in "".join(alarm), alarm
# endregion
