"""The profiler's end of the way by which the probes of other processes report."""

import pickle
from collections.abc import Iterator
from typing import Any

from feedbook.ray_private.probe.core import NAMESPACE, Event


class Mailbox:
    """It lies in the cluster's key-value store. Probes stop soon after it is closed."""

    def __init__(self, session: str) -> None:
        self._flag, self._prefix = f"open/{session}".encode(), f"events/{session}/".encode()
        _store().internal_kv_put(self._flag, b"", True, NAMESPACE)

    def take(self) -> Iterator[Event]:
        """The new events, those of each process in the order in which it sent them."""
        store = _store()
        if keys := sorted(store.internal_kv_keys(self._prefix, NAMESPACE)):
            letters = store.internal_kv_multi_get(keys, NAMESPACE)
            for key in keys:
                store.internal_kv_del(key, False, NAMESPACE)
                yield from pickle.loads(letters[key])

    def close(self) -> None:
        _store().internal_kv_del(self._flag, False, NAMESPACE)
        _store().internal_kv_del(self._prefix, True, NAMESPACE)


def _store() -> Any:
    from ray.experimental.internal_kv import internal_kv_get_gcs_client

    return internal_kv_get_gcs_client()
