"""Corpora in which every token says where it is from, and slow, obvious ways to take rows apart."""

from itertools import groupby

import numpy as np
import pyarrow as pa
from folder_helpers import write

EOS, SPAN = 1, 10_000  # Token n of document d is (d + 1) * SPAN + n.


def corpus(folder, lengths, files=2, group_rows=7, first=0, **options):
    """Returns the documents by (file, row). A length of None is a null."""
    documents = {}
    for number, own in enumerate(np.array_split(np.arange(len(lengths)), files)):
        rows = [
            None if lengths[d] is None else [(first + d + 1) * SPAN + n for n in range(lengths[d])]
            for d in own.tolist()
        ]
        masks = [row and [token % 3 == 0 for token in row] for row in rows]
        write(
            path := folder / f"{number}.parquet",
            {"row_group_size": group_rows, **options},
            tokens=pa.array(rows, pa.list_(pa.int32())),
            mask=pa.array(masks, pa.list_(pa.bool_())),
        )
        documents |= {(str(path), row): tokens for row, tokens in enumerate(rows)}
    return documents


def segments_of(batch, name="tokens"):
    """(position, segment id, values) for each, after checking the ids."""
    for position, ids in enumerate(batch["segment_ids"].tolist()):
        at = 0
        for number, (segment, run) in enumerate(groupby(ids), 1):
            size = len(list(run))
            places = batch["position_ids"][position, at : at + size].tolist()
            if segment:
                assert segment == number and places == list(range(size))
                yield position, segment, batch[name][position, at : at + size].tolist()
            else:
                assert at > 0 and at + size == len(ids) and not any(places)
            at += size


def plain(batches):
    return [{name: values.tolist() for name, values in batch.items()} for batch in batches]


def joined(ranks):
    """The global batches of all ranks' loaders."""
    return [
        {name: [row for part in parts for row in part[name]] for name in parts[0]}
        for parts in zip(*map(plain, ranks), strict=True)
    ]
