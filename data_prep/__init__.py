"""From faces as they lie on disk to WebDataset shards."""

from data_prep.sharding import prepare
from data_prep.sources.files import source_stamp

__all__ = ["prepare", "source_stamp"]
