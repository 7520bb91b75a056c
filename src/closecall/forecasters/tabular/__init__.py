"""What the models that read one row at a time share."""
