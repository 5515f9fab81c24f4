"""Writes the product lists to the store's own fields, around the entries that its owner chose."""
