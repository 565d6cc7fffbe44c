"""Moving spares to a quarantine folder or the trash, and back."""
