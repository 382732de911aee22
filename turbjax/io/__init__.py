"""People's own files, in and out."""
