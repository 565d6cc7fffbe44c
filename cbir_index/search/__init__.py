"""From a described query to ordered hits."""
