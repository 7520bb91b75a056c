"""The default model: a blend whose members must each earn their weight."""
