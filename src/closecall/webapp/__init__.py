"""The local app: pages and buttons for a workspace."""
