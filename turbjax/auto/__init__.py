"""Filling with no model: try each method on hidden cells, use what does best, and calibrate its error there."""
