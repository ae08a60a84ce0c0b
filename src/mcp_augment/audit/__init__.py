"""The audit log: writing its records, and reading, filtering and summing them."""
