"""Everything that lets a model saved by an earlier release open in this one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

# Where a `.keras` file's config has the metadata. Earlier releases look for its version there.
METADATA_KEY = "card"
# What files leave out if they were saved before the field existed.
_METADATA_DEFAULTS = {"blind_spreads": "[]", "profiles": "[]", "provenance": "null"}
_CONFIG_DEFAULTS: dict[str, dict[str, Any]] = {
    "Bridge": {"refiner_size": (48, 64, (1, 3, 9, 24), 0), "spread_power": 1.0}
}
_SETTINGS_DEFAULTS = {
    "settings_drift_share": 0.95,
    "settings_patience": 1.0,
    "settings_deseasoned": 0.0,
    "settings_disagreement": 0.0,
}


def upgrade_metadata(strings: dict[str, str]) -> dict[str, str]:
    return _METADATA_DEFAULTS | strings


def upgrade_config(class_name: str, config: dict[str, Any]) -> dict[str, Any]:
    config = _CONFIG_DEFAULTS.get(class_name, {}) | config
    if class_name == "Pretrained" and config.get("layout"):
        [channels], _ = config["layout"]["relatives_step"]
        no_inflation = {
            "inflation_related": [[1, channels], "int32"],
            "inflation_log_factors": [[channels, 2], "float32"],
            "inflation_powers": [[4], "float32"],
        }
        settings = {name: [[], "float32"] for name in _SETTINGS_DEFAULTS}
        config["layout"] = no_inflation | settings | config["layout"]
    return config


def upgrade_weights(store: Any, weights: Sequence[Any]) -> dict[str, Any]:
    """A layer's stored weights, with those that earlier formats lack.

    Formats 1 to 3 had no variance inflation, and zeros give none. Up to format 4, the smoother's
    settings were constants.
    """
    absent = {
        str(place): np.full(weight.shape, _SETTINGS_DEFAULTS.get(weight.name, 0), weight.dtype)
        for place, weight in enumerate(weights)
        if weight.name.startswith(("inflation_", "settings_"))
    }
    return absent | {place: store[place] for place in store.keys()}  # noqa: SIM118 (it is no dict)


def link_former_paths(model: Any) -> None:
    """Let a built model's layers find their weights where format versions 1 and 2 stored them.

    Keras stores weights under a path of attribute and class names. It loads a layer from whichever
    of the attributes that lead to it is in the file, so each former path becomes one more.
    """
    vars(model)["fallback"] = model.shrinkage
    if model.method != "bridge":
        return
    refiner = model.refiner
    vars(model).update(
        {"caution": model.refiner_shrinkage, "layers/surroundings": model.gap_features}
    )
    vars(refiner).update(
        analogues=refiner.attention,
        read_clues=refiner.read_features,
        think=refiner.hidden_layer,
        decide=refiner.head,
    )
    for index, block in enumerate(refiner.blocks):
        path = f"blocks/container_{index}" if index else "blocks/container"
        vars(refiner).update({f"{path}/dense": block.mix, f"{path}/dense_1": block.project})
