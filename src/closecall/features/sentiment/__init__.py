"""The tone of posts and headlines, from -1 to 1."""
