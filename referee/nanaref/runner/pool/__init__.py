"""Workers that take match specs and give back records."""
