"""Ray runs a function as a task and a class as an actor, outside your process."""

import os

import ray


@ray.remote
def square(number):
    return number**2, os.getpid()


@ray.remote
class Counter:
    def __init__(self):
        self.calls = 0

    def count(self):
        self.calls += 1
        return self.calls, os.getpid()


print(f"driver: runs this script in process {os.getpid()}")

result, task_process = ray.get(square.remote(7))
print(f"task:   square(7) gave {result} in process {task_process}")

counter = Counter.remote()
answers = [ray.get(counter.count.remote()) for _ in range(3)]
for calls, process in answers:
    print(f"actor:  count() gave {calls} in process {process}")
ray.kill(counter)

# region Checks
actor_processes = {process for _, process in answers}
assert len(actor_processes) == 1, f"the actor moved between {actor_processes}"
assert os.getpid() not in {task_process, *actor_processes}, "work ran in the driver"
# endregion
