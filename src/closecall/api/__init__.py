"""From a user's arguments to a spec, and from a result to the object that the user gets."""
