"""Plan builds from a gigabyte to a petabyte, without any data."""

from feedbook import shards

ROW_BYTES = 4096
sizes = {"1 GB": 10**9, "100 GB": 10**11, "1 TB": 10**12, "100 TB": 10**14}
sizes["1 PB"] = 10**15

print("  data passes    buckets  MiB each    shards       tasks       requests")
for name, size in sizes.items():
    plan = shards.plan(num_bytes=size, rows=size // ROW_BYTES)
    print(
        f"{name:>6} {plan.passes:6} {plan.buckets:10,} {plan.bucket_bytes / 2**20:9.0f}"
        f" {plan.shards:9,} {plan.tasks:11,} {plan.requests:14,}"
    )
    assert plan.bucket_bytes <= 256 * 2**20, f"at {name}, a bucket outgrows its task"
