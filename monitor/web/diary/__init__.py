"""The diary, and the first-season check."""
