"""Networks. Each works on one field, and knows nothing of samplers."""
