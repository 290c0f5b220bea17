"""The released import path of `feedbook.integrations.ray_train`."""

from feedbook.integrations.ray_train import DataConfig, UnknownDataset, get_dataset_shard

__all__ = ["DataConfig", "UnknownDataset", "get_dataset_shard"]
