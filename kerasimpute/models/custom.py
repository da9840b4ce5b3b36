"""A network of the user's own, as an imputer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import keras
import numpy as np
from keras import ops

from kerasimpute.errors import DataError, ModelError
from kerasimpute.layers.time_ops import Tensor
from kerasimpute.models.network import NetworkModel
from kerasimpute.models.sliding import masked_mse
from kerasimpute.training.compiled import Batch


@keras.saving.register_keras_serializable(package="kerasimpute")
class Custom(NetworkModel):
    """Trains your network to restore masked readings, and adds all that the other models have.

    The network maps standardised `[batch, time, channel]` series of any length to estimates of
    the same shape. With one input it gets NaN in the gaps. With two it gets 0 there, and a mask
    that is 1 at each reading. A column is one channel, and an angle is two.

    Args:
        network: A Functional or Sequential model, or a function from the number of channels to one.
        window: The rows in one training window.
        look_ahead: False if the network reads only earlier rows, so that live fills need not wait.
        **kwargs: As for `ImputationModel`.
    """

    method = "custom"
    batch_size, epochs = 32, 20

    def __init__(
        self,
        network: keras.Model | Callable[[int], keras.Model],
        *,
        window: int = 48,
        look_ahead: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if window < 2:
            raise DataError(f"The window must have 2 rows or more, not {window}.")
        self.network: Any = network
        self.window, self.look_ahead = window, look_ahead
        self.training_rows = self.rows_before = window
        self.rows_after, self.shrinks = window * look_ahead, look_ahead

    def build_network(self, channels: int) -> None:
        if not isinstance(self.network, keras.Layer):
            self.network = self.network(channels)
        inputs, outputs = (
            [x.shape[1:] for x in getattr(self.network, side, None) or []]
            for side in ("inputs", "outputs")
        )
        series = [(None, channels)]
        if inputs not in (series, 2 * series) or outputs != series:
            raise ModelError(
                f"The network must start from keras.Input({series[0]}), or two of them, and return "
                f"one series of that shape; it takes {inputs} and returns {outputs}. A column is "
                "one channel, and an angle is two."
            )
        gap = np.zeros((1, self.window, channels), "float32")
        if not np.isfinite(self.estimate(gap, gap, None)).all():
            raise ModelError(
                "The network returns NaN for a series with gaps. Read them with an ImputationCell, "
                "or give it two inputs: the values with 0 in the gaps, and their mask."
            )

    def estimate(
        self, values: Tensor, known: Tensor, clock: Tensor, training: bool = False
    ) -> Tensor:
        # Zero over zero puts NaN in the gaps.
        inputs = [values, known] if len(self.network.inputs) == 2 else ops.divide(values, known)
        return ops.cast(self.network(inputs, training=training), "float32")

    def training_loss(self, batch: Batch, training: bool = False) -> Tensor:
        values, shown = batch["values"], batch["known"] - batch["hidden"]
        estimates = self.estimate(values * shown, shown, None, training)
        return masked_mse(estimates, values, batch["hidden"])

    def get_config(self) -> dict[str, Any]:
        own = {"window": self.window, "look_ahead": self.look_ahead}
        network = keras.saving.serialize_keras_object(self.network)
        return super().get_config() | own | {"network": network}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        network = keras.saving.deserialize_keras_object(config["network"], custom_objects)
        if not network.built:  # Keras puts off building a Sequential until the whole file is read
            network.build_from_config(config["network"].get("build_config"))
        return super().from_config(config | {"network": network})
