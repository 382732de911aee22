"""Timings and checks against other libraries. They need the `peers` extra, and stay out of CI."""
