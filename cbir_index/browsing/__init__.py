"""Looking at a collection: its folders, its images and its recorded searches."""
