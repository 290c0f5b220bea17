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
for blocks in [150, 8]:
    dataset = ray.data.range(15_000, override_num_blocks=blocks)
    reports[blocks] = feedbook.profile(dataset, write=write)

finding = next(one for one in reports[150].findings if one.cause == "small-blocks")
print(finding.summary, *finding.evidence, finding.cure, "", sep="\n")
for blocks, report in reports.items():
    tasks = sum(operator.tasks for operator in report.operators)
    print(f"{blocks} blocks: {tasks} tasks, the job took {report.wall_s:.2f} s")

# region Checks
many_s, few_s = reports[150].wall_s, reports[8].wall_s
assert many_s > 2 * few_s, f"150 blocks took {many_s:.2f} s, and 8 took {few_s:.2f} s"
# endregion
