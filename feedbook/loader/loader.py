"""The `Loader` class."""

import copy
import os
import weakref
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from feedbook.formats.finding import Paths, place_of
from feedbook.loader import order, state
from feedbook.loader.arrays import to_tensors
from feedbook.loader.columns import template_of
from feedbook.loader.plan import Plan
from feedbook.loader.prefetch import Batch, stream_batches
from feedbook.loader.ranks import find_rank
from feedbook.loader.source import Request, Shapes
from feedbook.shards.stored import Stored
from feedbook.storage import Cache
from feedbook.storage.retry import RetryPolicy
from feedbook.values import whole_number


class Loader:
    """Shuffled batches that resume exactly, on any number of workers.

    Write ``for batch in loader``. Each batch is a dict from column name to NumPy array, and holds
    this rank's part of the global batch. A loop gives the rest of the current epoch, and the next
    loop gives the next epoch. Every rank takes ``len(loader)`` steps in an epoch. A rank with no
    rows in a batch gets arrays of length 0.

    Args:
        path: A folder of Parquet or Arrow files, one file, a glob, a list of files, a Delta
            table, or a dataset that `feedbook.shards.build` or TFDS stored (its folder or its
            `~feedbook.shards.Stored`). It may be local, or a URI such as ``s3://bucket/data``.
        split: Which rows to load, such as ``"test"`` or ``"train[:90%]"``. The default, None, is
            ``"train"``, or the only split, or all of a list of files. ``"all"`` is every split.
        global_batch_size: Rows in one step, over all ranks together. Required. The ranks' shares
            differ by one row at most.
        seed: A whole number, 0 or more. Required. With the epoch, it fixes the order.
        rank: Which of the training processes this is, from 0. The default, None, asks Ray Train,
            Torch's process group and ``torchrun``, in that order, and is 0 outside them. A loader
            that is made outside them and sent to a worker asks again when a loop starts.
        world_size: The number of ranks. The default, None, is found in the same way, or is 1.
        columns: The names of the columns to read. The default, None, reads all.
        shapes: A dict from a column of equally long lists to the shape of one row, as in
            ``{"x": (2,)}``. It then comes as one array. The default, None, leaves lists ragged.
        drop_last: Leave out an epoch's last global batch if it is short. The default is False.
        transform: Called as ``transform(batch, rng)`` in background threads, and your loop gets
            what it returns. ``rng`` is a ``numpy.random.Generator``, fixed by seed, epoch, step
            and rank. The default, None, leaves the batch as it is.
        device: Give Torch tensors on this device, such as ``"cpu"`` or ``"cuda"``. They are made
            after ``transform``. The default, None, gives NumPy arrays.
        buffer_bytes: The most memory that the row groups in use may take, over all ranks. The
            default is 1 GiB, and each rank holds about its share. Groups that are too large
            for it are read in pieces, so changing it can change the order.
        threads: How many threads read, and how many more run ``transform``. The default, None,
            is the number of cores, but at least 2 and at most 8.
        filesystem: A pyarrow or fsspec filesystem for ``path``, such as an ``S3FileSystem`` with
            your own keys. The default, None, chooses one from the path.
        retry: Which failed reads to try again. The default, None, is ``RetryPolicy()``.
        cache_dir: A folder on local disk that keeps what was read, for later epochs and for the
            other ranks of this machine. The default, None, keeps nothing.
        cache_bytes: The most that the cache may take. The default is 10 GiB.

    >>> import tempfile, feedbook, pyarrow as pa
    >>> splits, root = {"train": pa.table({"id": range(10)})}, tempfile.mkdtemp()
    >>> path = feedbook.shards.build(splits, root, name="ten", version="1.0.0", key="id").path
    >>> loader = feedbook.Loader(path, global_batch_size=4, seed=0)
    >>> batches = iter(loader)
    >>> first, saved = next(batches), loader.state_dict()
    >>> [batch["id"].tolist() for batch in batches]
    [[8, 7, 3, 4], [9, 6]]
    >>> for rank in range(2):
    ...     resumed = feedbook.Loader(path, global_batch_size=4, seed=0, rank=rank, world_size=2)
    ...     resumed.load_state_dict(saved)
    ...     print([batch["id"].tolist() for batch in resumed])
    [[8, 7], [9]]
    [[3, 4], [6]]
    """

    def __init__(
        self,
        path: Paths | Stored,
        split: str | None = None,
        *,
        global_batch_size: int,
        seed: int,
        rank: int | None = None,
        world_size: int | None = None,
        columns: Sequence[str] | None = None,
        drop_last: bool = False,
        transform: Callable[[Batch, np.random.Generator], Any] | None = None,
        device: Any = None,
        buffer_bytes: int = 2**30,
        threads: int | None = None,
        filesystem: Any = None,
        retry: RetryPolicy | None = None,
        shapes: Shapes | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_bytes: int = 10 * 2**30,
    ) -> None:
        self.global_batch_size = whole_number("global_batch_size", global_batch_size)
        self.seed, self.drop_last = whole_number("seed", seed, minimum=0), bool(drop_last)
        if self.seed >= 2**128:
            raise ValueError("seed must be below 2**128.")
        if not (transform is None or callable(transform)):
            raise ValueError(
                f"transform must be a function of a batch and a generator, not {transform!r}."
            )
        self.rank, self.world_size = find_rank(rank, world_size)
        self._seeks_rank = rank is None and world_size is None
        self._transform, self._device = transform, device
        self._threads = threads if threads is None else whole_number("threads", threads)
        cache = None if cache_dir is None else Cache(cache_dir, cache_bytes)
        place = place_of(path.path if isinstance(path, Stored) else path, filesystem, retry, cache)
        request = Request(place, split, columns, shapes)
        self._plan = Plan.open(request, whole_number("buffer_bytes", buffer_bytes))
        self._epoch, self._step, self._just_restored = 0, 0, False
        self._loop: weakref.ref[Generator[Any, None, None]] | None = None

    @property
    def epoch(self) -> int:
        """The number of the current epoch, from 0. It goes up when a loop runs to its end."""
        return self._epoch

    def __len__(self) -> int:
        """The steps in a whole epoch."""
        return order.step_count(self._plan.rows, self.global_batch_size, self.drop_last)

    def __iter__(self) -> Iterator[Any]:
        self.close()
        if self._seeks_rank and self.world_size == 1:
            self.rank, self.world_size = find_rank(None, None)
        loop = self._rest_of_epoch()
        self._loop = weakref.ref(loop)
        return loop

    def set_epoch(self, epoch: int) -> None:
        """Go to the start of an epoch, unless a state from within that epoch was just loaded.

        So a training loop that calls this before each epoch still resumes in mid-epoch.

        Args:
            epoch: The epoch's number, from 0.
        """
        epoch = whole_number("epoch", epoch, minimum=0)
        if not (self._just_restored and epoch == self._epoch):
            self.close()
            self._epoch, self._step, self._just_restored = epoch, 0, False

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was handed out, the same on every rank.

        Returns:
            A small dict that JSON can hold. Save it with the weights, after the step.
        """
        return state.write_state(self._plan.settings | self._settings(), self._epoch, self._step)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Continue from a state that any rank of any world size gave. Nothing is replayed.

        Args:
            state_dict: What `state_dict` returned.

        Raises:
            ValueError: If the data, ``split``, ``seed``, ``global_batch_size`` or ``drop_last``
                differs from the state's, or if ``buffer_bytes`` would change the order.
        """
        state.check_form(state_dict)
        plan = self._plan.for_state(state_dict)
        steps = order.step_count(plan.rows, self.global_batch_size, self.drop_last)
        expected = plan.expected_of(state_dict) | self._settings()
        position = state.read_state(state_dict, expected, steps, plan.hint_for(state_dict))
        self.close()
        self._plan = plan
        (self._epoch, self._step), self._just_restored = position, True

    def close(self) -> None:
        """End the current loop and its threads. Leaving a ``for`` loop does this by itself."""
        if self._loop and (loop := self._loop()):
            loop.close()

    def for_rank(self, rank: int, world_size: int) -> "Loader":
        """A copy for another worker, at the same position.

        Args:
            rank: That worker's number, from 0.
            world_size: The number of workers.
        """
        other = copy.copy(self)
        (other.rank, other.world_size), other._seeks_rank = find_rank(rank, world_size), False
        return other

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_loop": None}

    def _settings(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "global_batch_size": self.global_batch_size,
            "drop_last": self.drop_last,
        }

    def _rest_of_epoch(self) -> Generator[Any, None, None]:
        plan = self._plan
        shape = plan.runs.rows, self.global_batch_size, plan.mixing.lanes
        share = self.rank, self.world_size
        epoch_order = order.EpochOrder(*shape, self.seed, self._epoch, *share, plan.pieces)
        threads = self._threads or min(8, max(2, os.cpu_count() or 1))
        steps, finish = range(self._step, len(self)), self._finisher(self._epoch)
        with closing(stream_batches(plan, epoch_order, steps, finish, threads)) as batches:
            for batch in batches:
                self._step, self._just_restored = self._step + 1, False
                yield batch
        self._epoch, self._step, self._just_restored = self._epoch + 1, 0, False

    def _finisher(self, epoch: int) -> Callable[[int, Batch], Any] | None:
        transform, device, template = (
            self._transform,
            self._device,
            template_of(self._plan.source.schema),
        )
        if device is not None:
            import torch

            # "cuda" means the current GPU of this thread, which the prefetch threads do not share.
            device = torch.empty(0, device=device).device
        elif transform is None:
            return None

        def finish(step: int, batch: Batch) -> Any:
            if transform:
                batch = transform(
                    batch, order.transform_generator(self.seed, epoch, step, self.rank)
                )
            return batch if device is None else to_tensors(batch, template, device)

        return finish
