"""What users attach to their images: columns from their own tables."""
