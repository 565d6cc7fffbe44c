"""Distances on the Earth."""

import numpy as np

from cbir_index.arrays import Array, Floats

NEAR_KM = 5.0  # about a town
_EARTH_RADIUS_KM = 6371.0


def distance_km(position: tuple[float, float], places: Array) -> Floats:
    """To each row's `latitude` and `longitude`, by the haversine formula."""
    ours, theirs = np.radians(position[0]), np.radians(places["latitude"])
    across = np.sin(np.radians(places["longitude"] - position[1]) / 2) ** 2
    haversine = np.sin((theirs - ours) / 2) ** 2 + np.cos(ours) * np.cos(theirs) * across
    return 2 * _EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
