"""The first page, and the pages that it leads to: a photo, a berry, and a zone's timer and plan."""
