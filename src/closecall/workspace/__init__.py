"""A folder of a user's bars, list, holdings, model and results, and the routines that the app runs on it."""
