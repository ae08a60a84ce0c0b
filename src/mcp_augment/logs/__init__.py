"""Reading the audit log: its records, filters on them, and sums over them."""
