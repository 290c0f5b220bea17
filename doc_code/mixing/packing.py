"""Five short documents packed into rows of 8 tokens, cut and kept whole."""

import tempfile

import pyarrow as pa
import pyarrow.parquet as pq

import feedbook

documents = [[11, 12, 13], [21, 22, 23, 24, 25], [], [41, 42], [51, 52, 53]]
folder = tempfile.mkdtemp()
pq.write_table(pa.table({"tokens": documents}), f"{folder}/documents.parquet")

for split_documents in (True, False):
    packed = feedbook.Packed(
        folder, "tokens", length=8, eos=99, split_documents=split_documents
    )
    (batch,) = feedbook.Loader(packed, global_batch_size=4, seed=0, shuffle=False)
    print(f"split_documents={split_documents}")
    print(f"{'tokens':27} {'segment_ids':19} position_ids")
    for row in zip(*batch.values(), strict=True):
        print(*row, sep="   ")
    print()

    # region Checks
    kept = sorted(batch["tokens"][batch["segment_ids"] > 0])
    assert kept == sorted(sum(documents, [99] * 4)), f"other tokens: {kept}"
    # endregion
