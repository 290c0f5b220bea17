"""What Ray Data retries, and how many failures it tolerates, unless you change it."""

# Needs Ray 2.56, for `retried_map_errors` and `max_map_retries`.

import ray

context = ray.data.DataContext.get_current()

print("retried_io_errors:")
for pattern in context.retried_io_errors:
    print("   ", pattern)
print("max_map_retries:", context.max_map_retries)
print("max_errored_blocks:", context.max_errored_blocks)
