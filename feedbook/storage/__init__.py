"""Folders on any filesystem, and retries. It knows no format."""

from feedbook.storage.folder import Folder, PathLike

__all__ = ["Folder", "PathLike"]
