"""The set-up's Aim page."""
