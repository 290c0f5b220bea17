import collections
import dataclasses

import pytest
import torch
from folder_helpers import epochs, ids
from torch.utils.data import DataLoader, IterableDataset

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


class Wrapped(IterableDataset):
    def __init__(self, loader):
        self.loader = loader

    def __iter__(self):
        yield from self.loader


@pytest.mark.parametrize("wrap", [Wrapped, lambda loader: loader.as_dataset()])
@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (4, True)])
def test_a_dataloader_gives_the_loaders_epochs(make_loader, wrap, workers, persistent):
    loader, expected = make_loader(), epochs(make_loader(), 5)
    outer = DataLoader(
        wrap(loader), batch_size=None, num_workers=workers, persistent_workers=persistent
    )
    assert epochs(outer, 2) == expected[:2]
    assert (loader.epoch, loader.state_dict()["epoch"]) == (2, 2)
    loader.load_state_dict(loader.state_dict() | {"epoch": 1, "step": 3})
    assert epochs(outer, 2) == [expected[1][3:], expected[2]]
    loader.set_epoch(3)
    assert ids(batch for _, batch in zip(range(6), outer, strict=False)) == expected[3]
    assert ids(loader) == expected[4]


def test_spawned_workers(make_loader):
    options = {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True}
    loader = make_loader()
    assert epochs(DataLoader(loader.as_dataset(), batch_size=None, **options), 2) == epochs(
        make_loader(), 2
    )
    assert loader.epoch == 2


def test_a_state_behind_plain_workers_is_refused_in_mid_epoch(make_loader):
    loader = make_loader(global_batch_size=1)
    for _ in DataLoader(loader.as_dataset(), batch_size=None, num_workers=2):
        with pytest.raises(RuntimeError, match="StatefulDataLoader"):
            loader.state_dict()
        break


def test_a_wrapper_that_divides_the_rows_itself_still_gets_them_all(make_loader):
    class ByRank(Wrapped):
        def __iter__(self):
            worker = torch.utils.data.get_worker_info()
            return iter(self.loader.for_rank(worker.id, worker.num_workers))

    batches = ids(DataLoader(ByRank(make_loader()), batch_size=None, num_workers=2))
    assert sorted(row for batch in batches for row in batch) == list(range(41))


def test_a_loader_in_a_dataloader_names_the_cure(make_loader):
    with pytest.raises(TypeError, match="as_dataset"):
        next(iter(DataLoader(make_loader())))


def test_device_reaches_into_containers_and_keeps_their_types(make_loader):
    from transformers import BatchEncoding

    pair, holder = (
        collections.namedtuple("Pair", "x y"),
        dataclasses.make_dataclass("Holder", ["x"], frozen=True),
    )

    def pack(batch, _):
        return [BatchEncoding({"x": pair(batch["id"], holder(torch.ones(1)))}), "text"]

    encoding, text = next(iter(make_loader(device="meta", transform=pack)))
    assert isinstance(encoding, BatchEncoding) and text == "text"
    assert encoding["x"].x.device.type == encoding["x"].y.x.device.type == "meta"
