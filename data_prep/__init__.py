"""From faces as they lie on disk to WebDataset shards."""

from data_prep.files import source_stamp
from data_prep.sharding import prepare

__all__ = ["prepare", "source_stamp"]
