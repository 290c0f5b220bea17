"""A function cannot take a lock along to a worker, but it can make one there."""

import re
import threading

import ray


class Client:
    """Stands for a database or HTTP client, most of which hold a lock or a socket."""

    def __init__(self):
        self.lock = threading.Lock()

    def look_up(self, ids):
        with self.lock:
            return ids * 10


client = Client()


def captures_client(batch):
    return {"price": client.look_up(batch["id"])}


def makes_client(batch):
    return {"price": Client().look_up(batch["id"])}


dataset = ray.data.range(3, override_num_blocks=1)
try:
    dataset.map_batches(captures_client).take_all()
except TypeError as error:
    print("TypeError:", str(error).partition(" <")[0])
    print(re.search("cannot pickle .*", str(error))[0])

print("cured:", dataset.map_batches(makes_client).take_all())
