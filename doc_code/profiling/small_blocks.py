"""Profile a job that ends in a write, take the advice and measure the gain."""

import tempfile

import ray

import feedbook


def write(dataset):
    dataset.write_csv(tempfile.mkdtemp())


# region Set-up: start the workers, so that neither run pays for their start
write(ray.data.range(8, override_num_blocks=8))
# endregion

reports = {}
for blocks in [150, 4]:
    dataset = ray.data.range(15_000, override_num_blocks=blocks)
    reports[blocks] = feedbook.profile(dataset, write=write)

verdict = reports[150].bottleneck
print(verdict.sentence, *verdict.evidence, verdict.advice, "", sep="\n")
for blocks, report in reports.items():
    tasks = sum(operator.tasks for operator in report.operators)
    print(f"{blocks} blocks: {tasks} tasks, the job took {report.wall_s:.2f} s")

# region Checks
many_s, few_s = reports[150].wall_s, reports[4].wall_s
assert verdict.kind == "overhead", f"another verdict: {reports[150]}"
assert many_s > 2 * few_s, f"150 blocks took {many_s:.2f} s, and 4 took {few_s:.2f} s"
# endregion
