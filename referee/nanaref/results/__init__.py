"""Match records, the store, and verification."""
