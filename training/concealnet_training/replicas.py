"""Data-parallel training under tf.distribute, on several GPUs or hosts."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from concealnet.errors import InputError
from concealnet.nn.ops import Array


@dataclass(frozen=True)
class Replicas:
    """Each replica computes gradients on a batch of its own. Each host applies their mean to its own weights."""

    strategy: Any

    @classmethod
    def available(cls) -> "Replicas":
        """The hosts in TF_CONFIG, or else this one's GPUs. It must be called before TensorFlow computes anything."""
        if os.environ.get("TF_CONFIG"):
            try:
                return cls(tf.distribute.MultiWorkerMirroredStrategy())
            except (ValueError, TypeError, AttributeError) as error:
                raise InputError(f"TF_CONFIG does not describe a cluster: {error}") from None
        several = len(tf.config.list_logical_devices("GPU")) > 1
        return cls(tf.distribute.MirroredStrategy()) if several else cls.single()

    @classmethod
    def single(cls) -> "Replicas":
        return cls(tf.distribute.get_strategy())

    @property
    def count(self) -> int:
        return int(self.strategy.num_replicas_in_sync)

    @property
    def is_chief(self) -> bool:
        """Only the chief writes files."""
        return self.count == 1 or bool(self.strategy.extended.should_checkpoint)

    def each(self, make: Callable[[int], Any]) -> Any:
        """Arguments for `mean`, made from each replica's number."""
        return self.strategy.experimental_distribute_values_from_function(
            lambda context: tf.nest.map_structure(tf.convert_to_tensor, make(context.replica_id_in_sync_group))
        )

    def all(self, arguments: Any) -> Any:
        """The same arguments for each replica."""
        return self.each(lambda _: arguments)

    def mean(self, function: Callable[[Any], Any], arguments: Any) -> Any:
        """The mean over the replicas of each tensor that `function` returns."""

        def averaged(own: Any) -> Any:
            return tf.distribute.get_replica_context().all_reduce("MEAN", function(own))

        if self.count == 1:
            return function(arguments)
        return self.strategy.experimental_local_results(self.strategy.run(averaged, (arguments,)))[0]

    def check_same(self, description: str) -> None:
        """Workers that started from different places would drift apart unnoticed."""
        digest: Array = np.frombuffer(hashlib.sha256(description.encode()).digest(), np.uint8).astype(np.float32)
        if not np.allclose(self.mean(tf.identity, self.all(digest)), digest):
            raise InputError("the workers differ in their recipe, data or checkpoint; give them one shared output")
