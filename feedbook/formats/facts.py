"""What is known about a file before it is opened."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from feedbook.formats.errors import ShardError


@dataclass(frozen=True)
class Shard:
    """One file. For a shard that TFDS wrote, only the name and the rows are known.

    Attributes:
        group_rows: Rows in each group, which is the unit of reading.
        group_bytes: For TFRecord, each group's size in the file.
        group_firsts: For Parquet, each group's first sort position, in hex.
        checksums: CRC-32C of each TFRecord group, or of each Parquet column chunk and the footer.
    """

    file: str
    rows: int
    bytes: int | None = None
    crc32c: int | None = None
    group_rows: list[int] = field(default_factory=list)
    group_bytes: list[int] = field(default_factory=list)
    group_firsts: list[str] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        if PurePosixPath(self.file).is_absolute() or ".." in PurePosixPath(self.file).parts:
            raise ShardError(f"the shard {self.file!r} is outside the dataset's folder.")
        if self.rows < 0 or (self.bytes is not None and self.rows != sum(self.group_rows)):
            raise ShardError(f"{self.file} cannot have {self.rows} rows.")
