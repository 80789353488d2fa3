"""Readings that the grower takes by hand, and what they show of the rig."""
